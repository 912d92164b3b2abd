import { figure } from "../../core/index.js";
import { EvaluationError } from "../evaluation-error.js";

/** A step is one operation, one list element, or eight characters. */
export const MAX_STEPS = 5_000_000;

// Evaluation is synchronous and never nests, so one counter serves the whole process.
let left = MAX_STEPS;

export function resetCost(): void {
  left = MAX_STEPS;
}

export function spend(steps: number): void {
  left -= steps;
  if (left < 0) throw new EvaluationError(`The condition needs more than ${figure(MAX_STEPS)} steps.`);
}

export function spendOnText(characters: number): void {
  spend(Math.floor(characters / 8));
}

export function isExhausted(): boolean {
  return left < 0;
}

/**
 * Holds an error back while `&&`, `||`, `all` or `exists` looks for an operand that decides without it.
 * One that lacks something wins, since having it might have decided the matter. An `absent` one never hides another.
 */
export function defer(thrown: unknown, earlier: EvaluationError | undefined): EvaluationError {
  if (!(thrown instanceof EvaluationError)) throw thrown;
  spend(200);
  const weight = ({ lacks, absent }: EvaluationError): number => (lacks ? 2 : absent ? 0 : 1);
  return earlier && weight(earlier) >= weight(thrown) ? earlier : thrown;
}
