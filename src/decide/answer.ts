import { cut, type Problem, type ShadowProblem } from "../core/index.js";
import type { AnswerPolicy } from "../policy/index.js";
import { type CheckResult, type Explain, Findings } from "./findings.js";
import { type Circumstances, scopeOf } from "./scope.js";
import { headOf } from "./state.js";

export type AnswerVerdict = { readonly wouldDeny?: readonly ShadowProblem[] } & (
  | { readonly verdict: "allow"; readonly answer: string }
  | { readonly verdict: "deny"; readonly problems: readonly Problem[] }
);

/** Judges text that a model gives as its answer. */
export function decideAnswer(
  policy: AnswerPolicy,
  text: string,
  circumstances: Circumstances & { readonly explain?: Explain | undefined },
): { verdict: AnswerVerdict; checks: readonly CheckResult[] } {
  const findings = new Findings(scopeOf(circumstances, {}), circumstances.explain);
  checkAnswerRules(policy, text, findings);
  const { from } = policy;
  // Where a tool builds the answer from checked fields, the model's own prose would go around those checks.
  if (from && from.arg === undefined && !findings.denial && text.trim() !== headOf(circumstances.state).answer) {
    findings.object("policy", { message: `Give the answer by calling ${from.tool}.` }, { shadow: false });
  }
  const { denial, wouldDeny, checks } = findings;
  const verdict: AnswerVerdict = denial
    ? { verdict: "deny", problems: denial.problems }
    : { verdict: "allow", answer: publishAnswer(policy, text) };
  return { verdict: wouldDeny ? { ...verdict, wouldDeny } : verdict, checks };
}

/** Checks the answer as an end user would get it: trimmed and cut. A blank one is no answer. */
export function checkAnswerRules(policy: AnswerPolicy, text: unknown, findings: Findings): void {
  const answer = typeof text === "string" ? cut(text.trim(), policy.maxLength) : "";
  if (answer === "") {
    findings.object("policy", { message: "The answer is blank." }, { shadow: false });
    return;
  }
  findings.scope.answer = answer;
  findings.checkRules(policy.rules);
}

/** The answer, cut and redacted. */
export function publishAnswer({ maxLength, redact }: AnswerPolicy, text: string): string {
  const whole = text.trim();
  const answer = cut(whole, maxLength);
  // A placeholder can be longer than what it hides.
  return redact ? cut(redact(whole, answer.length), maxLength) : answer;
}
