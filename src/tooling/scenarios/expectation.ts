import { type Outcome, rulesOf, SHAPE_CODES, type ShadowProblem } from "../../core/index.js";
import type { AnswerVerdict } from "../../decide/index.js";

/** What a step expects, or what it got. In an expectation, what is undefined is not compared. */
export interface Observation {
  readonly verdict: "allow" | "deny" | "hold";
  readonly code?: string | undefined;
  readonly rules?: readonly string[] | undefined;
  readonly wouldDeny: readonly string[];
  readonly status?: string | undefined;
  /** Who may decide a held call. */
  readonly otherwise?: string | undefined;
  readonly shown?: string | undefined;
}

/** A need has no id, and goes by its code. */
const shadowsOf = (problems: readonly ShadowProblem[] = []): string[] => [
  ...new Set(problems.map(({ rule, code }) => rule ?? code)),
];

export function observeOutcome(outcome: Outcome): Observation {
  const wouldDeny = shadowsOf(outcome.wouldDeny);
  if (outcome.status === "held") return { verdict: "hold", rules: rulesOf(outcome.problems), wouldDeny };
  if (outcome.status === "denied")
    return { verdict: "deny", code: outcome.code, rules: rulesOf(outcome.problems), wouldDeny };
  if (outcome.status === "withheld")
    return { verdict: "allow", status: "withheld", rules: rulesOf(outcome.problems), wouldDeny };
  return { verdict: "allow", status: outcome.status, code: "code" in outcome ? outcome.code : undefined, wouldDeny };
}

export function observeAnswer(answer: AnswerVerdict): Observation {
  const wouldDeny = shadowsOf(answer.wouldDeny);
  if (answer.verdict === "deny") return { verdict: "deny", rules: rulesOf(answer.problems), wouldDeny };
  return { verdict: "allow", shown: answer.answer, wouldDeny };
}

export function meets(got: Observation, expected: Observation): boolean {
  const sameSet = (a: readonly string[], b: readonly string[]): boolean =>
    a.every((one) => b.includes(one)) && b.every((one) => a.includes(one));
  return (
    (["verdict", "code", "status", "otherwise", "shown"] as const).every(
      (key) => (expected[key] ?? got[key]) === got[key],
    ) &&
    (expected.rules === undefined || sameSet(expected.rules, got.rules ?? [])) &&
    sameSet(expected.wouldDeny, got.wouldDeny) &&
    !isSlip(got, expected)
  );
}

/** A misspelt tool or argument, or a copied step, is denied too, and a test of a rule must not pass on that. */
function isSlip(got: Observation, expected: Observation): boolean {
  return (
    got.verdict === "deny" && expected.code === undefined && (SHAPE_CODES.has(got.code) || got.code === "duplicate")
  );
}

/** Advice for the mismatches whose cause the two lines do not show. */
export function adviceFor(got: Observation, expected: Observation): string | undefined {
  if (expected.verdict === "deny" && isSlip(got, expected)) {
    return `No rule or limit denied the call. If that is meant, add "code: ${got.code}".`;
  }
  if (got.code === "duplicate") {
    return 'The same write has already succeeded. Put a "user" step between the two, or mark the tool "repeatable: true".';
  }
  if (got.verdict !== "allow") return undefined;
  if (expected.verdict !== "allow") {
    return got.wouldDeny.length > 0
      ? "Shadow mode let it through. To test the policy as enforced, add --enforce."
      : undefined;
  }
  if (expected.status === "ok" && got.status === "withheld")
    return 'The result breaks a rule. If that is meant, add "status: withheld".';
  if (expected.status === "ok" && got.status !== "ok") {
    return `The pretended result does not count as a success. If that is meant, add "status: ${got.status}".`;
  }
  return undefined;
}

/** In the words of the scenario format. */
export function observationText({
  verdict,
  code,
  rules = [],
  wouldDeny,
  status,
  otherwise,
  shown,
}: Observation): string {
  const parts = [
    verdict,
    status !== undefined && status !== "ok" && `status ${status}`,
    code !== undefined && `code ${code}`,
    rules.length > 0 && `rules [${rules.join(", ")}]`,
    otherwise !== undefined && `otherwise ${otherwise}`,
    wouldDeny.length > 0 && `would_deny [${wouldDeny.join(", ")}]`,
    shown !== undefined && `shown ${JSON.stringify(shown)}`,
  ];
  return parts.filter(Boolean).join(", ");
}
