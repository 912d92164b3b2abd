/** A condition that has no value. Its message may reach the model, so it is short and holds no fact's value. */
export class EvaluationError extends Error {
  override readonly name = "EvaluationError";
  /** Set when the cause is something that the host did not give. */
  readonly lacks: "now" | "context" | "fetch" | undefined;
  /** Whether the cause is a missing field, or a value of another type, in the call's own result or arguments. */
  readonly absent: boolean;

  constructor(message: string, lacks?: EvaluationError["lacks"], options?: { readonly absent: boolean }) {
    super(message);
    this.lacks = lacks;
    this.absent = options?.absent ?? false;
  }
}
