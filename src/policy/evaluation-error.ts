import { suspendStackTraces } from "./stack-traces.js";

/** A condition that has no value. Its message may reach the model, so it is short and holds no fact's value. */
export class EvaluationError extends Error {
  override readonly name = "EvaluationError";
  /** Set when the cause is a time or a context that the host did not give. */
  readonly lacks: "now" | "context" | undefined;

  constructor(message: string, lacks?: "now" | "context") {
    // It is an everyday outcome, as when `failed_when` meets a good result.
    const resume = suspendStackTraces();
    super(message);
    resume();
    this.lacks = lacks;
  }
}
