import { messageOf } from "../core/index.js";
import type { Remember, Scope, ToolPolicy } from "../policy/index.js";
import type { Call } from "./call.js";
import type { Fact, Facts } from "./facts.js";
import type { Review } from "./review.js";

const NO_FACTS: readonly Fact[] = [];

/** The facts that a call notes before it runs. An error denies it; in a replay, where it runs anyway, `known` is told. */
export function attemptFacts(
  policy: ToolPolicy,
  review: Review,
  at: number,
  shadow: boolean,
  known?: Facts,
): readonly Fact[] {
  let facts = NO_FACTS;
  for (const remember of policy.remember) {
    if (remember.on !== "attempt") continue;
    try {
      facts = facts.concat(factsOf(remember, review.scope, at));
    } catch (error) {
      known?.missed(remember.table, error);
      review.unnoted(remember.table, error, shadow);
    }
  }
  return facts;
}

/** After a call that ran: forgets what a write may have outdated, then remembers what a success shows. */
export function learn(facts: Facts, policy: ToolPolicy, call: Call, scope: Scope, succeeded: boolean): void {
  if (policy.remember.length + policy.forget.length === 0) return;
  // Every expression is read before any table changes, so that their order in the policy does not matter.
  const learned = policy.remember.flatMap((remember) => {
    try {
      return succeeded && remember.on === "result" ? factsOf(remember, scope, call.at) : [];
    } catch (error) {
      facts.missed(remember.table, error);
      call.note(`Nothing was remembered in ${remember.table}: ${messageOf(error)}`);
      return [];
    }
  });
  const outdated = policy.forget.map(({ table, key }) => {
    try {
      return { table, key: key?.evaluate(scope) };
    } catch (error) {
      facts.missed(table, error);
      call.note(`All of ${table} was forgotten, since its key could not be read: ${messageOf(error)}`);
      return { table, key: undefined };
    }
  });
  for (const { table, key } of outdated) {
    if (key === undefined) facts.empty(table);
    else facts.delete(table, key);
  }
  for (const fact of learned) facts.set(fact);
}

function factsOf(remember: Remember, scope: Scope, at: number): Fact[] {
  const { table, expiresMs } = remember;
  const expiresAt = expiresMs === undefined ? undefined : at + expiresMs;
  return remember.entries(scope).map(([key, value]) => ({ table, key, value, expiresAt }));
}
