/** A condition that has no value. Its message may reach the model, so it is short and holds no fact's value. */
export class EvaluationError extends Error {
  override readonly name = "EvaluationError";
  /** Set when the cause is a time or a context that the host did not give. */
  readonly lacks: "now" | "context" | undefined;

  constructor(message: string, lacks?: "now" | "context") {
    super(message);
    this.lacks = lacks;
  }
}
