import { cut } from "../core/index.js";
import type { AnswerPolicy } from "../policy/index.js";
import type { Review } from "./review.js";

/** Checks the answer as an end user would get it: trimmed and cut. A blank one is no answer. */
export function reviewAnswer(policy: AnswerPolicy, text: unknown, review: Review): void {
  const answer = typeof text === "string" ? cut(text.trim(), policy.maxLength) : "";
  if (answer === "") {
    review.denial ??= { kind: "deny", code: "policy", problems: [{ message: "The answer is blank." }] };
    return;
  }
  review.scope.answer = answer;
  review.checkRules(policy.rules);
}

/** The answer, cut and redacted. */
export function publishAnswer({ maxLength, redact }: AnswerPolicy, text: string): string {
  const whole = text.trim();
  const answer = cut(whole, maxLength);
  // A placeholder can be longer than what it hides.
  return redact ? cut(redact(whole, answer.length), maxLength) : answer;
}

/** The text of the answer, if these are the arguments of the tool that gives it. */
export function answerIn({ from }: AnswerPolicy, tool: string, args: unknown): { text: unknown } | undefined {
  return from?.tool === tool ? { text: (args as Record<string, unknown> | undefined)?.[from.arg] } : undefined;
}
