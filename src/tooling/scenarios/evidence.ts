import type { Seen } from "../../core/index.js";
import { admit, checkShape } from "../../guard/admit.js";
import { answerIn, reviewAnswer } from "../../guard/answer.js";
import { Call } from "../../guard/call.js";
import { expressionsOf } from "../../guard/checks.js";
import { scopeOf } from "../../guard/decide.js";
import type { CheckResult, OpenConversation } from "../../guard/index.js";
import { distinct, Review } from "../../guard/review.js";
import type { Limit, Rule, Scope } from "../../policy/index.js";
import type { Sighting } from "./expectation.js";

/** How one need, rule or limit met a step. */
export type Evidence = Pick<CheckResult, "kind" | "id" | "result" | "seen">;

/** What the checks make of a step, found out before it changes anything. The verdict comes from the step itself. */
export interface Preview {
  readonly results: readonly CheckResult[];
  /** The checks that object, and those that were expected to. */
  readonly evidence: readonly Evidence[];
}

export const UNCHECKED: Preview = { results: [], evidence: [] };

export async function previewCall(
  conversation: OpenConversation,
  name: string,
  text: string,
  expected: Sighting,
): Promise<Preview> {
  const { setup, state } = conversation.runtime;
  const now = setup.clock();
  const { checks: results } = await conversation.rehearse(name, text, { now, hasContext: true });
  const suspects = suspectsOf(results, expected);
  const call = new Call("", name, text, now);
  const tool = suspects.some((one) => !objects(one)) && admit(setup, call);
  if (!tool || "kind" in tool || (await checkShape(tool, call)))
    return { results, evidence: evidenceOf(suspects, () => []) };

  const { answer } = setup.policy;
  const scope = scopeOf(state, call.args, now);
  const given = answerIn(answer, name, call.args);
  if (given) reviewAnswer(answer, given.text, new Review(scope));
  const checks = [...tool.policy.rules, ...tool.policy.limits, ...(given ? answer.rules : [])];
  return { results, evidence: evidenceOf(suspects, (id) => seenBy(checks, id, scope)) };
}

export function previewAnswer(conversation: OpenConversation, text: string, expected: Sighting): Preview {
  const { setup, state } = conversation.runtime;
  const results: CheckResult[] = [];
  const review = new Review(scopeOf(state, {}, setup.clock()), undefined, results);
  reviewAnswer(setup.policy.answer, text, review);
  const evidence = evidenceOf(suspectsOf(results, expected), (id) =>
    seenBy(setup.policy.answer.rules, id, review.scope),
  );
  return { results, evidence };
}

const objects = ({ result }: CheckResult): boolean => result === "fail" || result === "error";

function suspectsOf(results: readonly CheckResult[], { verdict, rules = [], wouldDeny }: Sighting): CheckResult[] {
  const named = [...rules, ...wouldDeny];
  // A step that expects an objection, names none and gets none is shown them all.
  const all = named.length === 0 && verdict !== "allow" && !results.some(objects);
  return results.filter((one) => objects(one) || (one.kind !== "need" && (all || named.includes(one.id))));
}

/** The guard keeps the values only of a check that objects. Those of the others come from `look`. */
function evidenceOf(suspects: readonly CheckResult[], look: (id: string) => Seen[]): Evidence[] {
  return suspects.map((one) => ({
    kind: one.kind,
    id: one.id,
    result: one.result,
    seen: objects(one) ? one.seen : look(one.id),
  }));
}

function seenBy(checks: readonly (Rule | Limit)[], id: string, scope: Scope): Seen[] {
  const expressions = checks.filter((check) => check.id === id).flatMap(expressionsOf);
  return distinct(expressions.flatMap((expression) => expression.explain(scope)));
}
