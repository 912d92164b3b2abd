import type { JsonObject, LimitUse } from "../core/index.js";
import {
  type BoundPolicy,
  type Check,
  EvaluationError,
  type Limit,
  type Remember,
  type Scope,
} from "../policy/index.js";
import { checkAnswerRules } from "./answer.js";
import type { CheckedCall } from "./arguments.js";
import { type Reading, readCounter } from "./counters.js";
import { type Denial, denial, type Explain, Findings, labelOf, reasonOf } from "./findings.js";
import { type Circumstances, scopeOf } from "./scope.js";
import { type Fact, headOf, IN_DOUBT, type LimitCharge, REPEATS, SUCCEEDED } from "./state.js";

/** Where no user message is known, a write that repeats the latest one within this time is a duplicate. */
const DUPLICATE_MS = 60_000;

/** What the ledger has said of the things that conversations share. Until it has, nothing is taken to be in the way. */
export interface Shared {
  /** By the key of the counter. */
  readonly readings?: ReadonlyMap<string, Reading> | undefined;
  readonly paused?: boolean | undefined;
  readonly unreachable?: boolean | undefined;
}

/** All that a decision rests on, beside the call itself. */
export interface Situation extends Circumstances {
  readonly policy: BoundPolicy;
  readonly shared: Shared;
  /** The labels of the checks that an approver was shown, and whether that was the conversation's own user. */
  readonly approved?: { readonly shown: readonly string[]; readonly byUser: boolean } | undefined;
  /** Names the model's reply that the call is in. */
  readonly reply?: string | undefined;
  /** The run of the message that the call answers, if a retry has made that an earlier one. */
  readonly run?: number | undefined;
  readonly maxRepeats?: number | undefined;
  readonly explain?: Explain | undefined;
}

/** What each limit that applies would count, and how full it is. */
export interface Counted {
  readonly charge: LimitCharge;
  readonly use: LimitUse;
}

export type Decision = { readonly findings: Findings; readonly counted: readonly Counted[] } & (
  | { readonly kind: "allow"; readonly attempts: readonly Fact[] }
  | { readonly kind: "hold" }
  | Denial
);

/** Judges a checked call. It reads no store, runs no tool and changes nothing. The first stage that objects decides. */
export function decide(call: CheckedCall, situation: Situation): Decision {
  const { policy, shared } = situation;
  const tool = call.tool.policy;
  const findings = new Findings(scopeOf(situation, call.args), situation.explain);
  const deny = (why: Denial, counted: Counted[] = []): Decision => ({
    kind: "deny",
    code: why.code,
    problems: why.problems,
    findings,
    counted,
  });
  const writes = tool.effect === "write";

  if (writes && shared.paused) return deny(denial("paused", "An operator has paused this tool. Tell the user."));

  for (const { name } of tool.fetch)
    findings.checkNeed({ name, require: () => requireFetched(situation, name) }, policy);
  if (!findings.denial) for (const need of tool.needs) findings.checkNeed(need, policy);
  if (findings.denial) return deny(findings.denial);

  findings.checkRules(tool.rules);
  const { from } = policy.answer;
  if (from?.tool === tool.name && from.arg !== undefined) {
    checkAnswerRules(policy.answer, (call.args as JsonObject)[from.arg], findings);
  }
  const attempts = attemptFacts(tool.remember, findings, policy);
  if (findings.denial) return deny(findings.denial);

  const repeat = writes ? (inDoubt(call, situation) ?? duplicate(call, situation)) : undefined;
  if (repeat) return deny(repeat);

  const counted = countLimits(tool.limits, findings, situation);
  if (findings.denial) return deny(findings.denial, counted);
  if (writes && shared.unreachable) return deny(STORE_ERROR);

  if (findings.questions.some(({ check }) => !isWaived(check, situation))) return { kind: "hold", findings, counted };
  const tooOften = overRepeats(call, situation);
  return tooOften ? deny(tooOften, counted) : { kind: "allow", findings, counted, attempts };
}

export const STORE_ERROR = denial("store_error", "The call could not be recorded, so it did not run.");
export const DUPLICATE = denial(
  "duplicate",
  "The same call has already been made, and it succeeded. It was not run a second time.",
);

/** The look-ups that a call's policy wants made before it is decided. One whose arguments fail has an error instead. */
export function lookUpsFor(call: CheckedCall, circumstances: Circumstances): LookUp[] {
  const scope = scopeOf(circumstances, call.args);
  return call.tool.policy.fetch.map(({ name, tool, args }) => {
    try {
      return { name, tool, args: args.evaluate(scope) };
    } catch (error) {
      return { name, tool, error: error instanceof EvaluationError ? error : new EvaluationError(reasonOf(error)) };
    }
  });
}

export interface LookUp {
  readonly name: string;
  readonly tool: string;
  readonly args?: JsonObject;
  readonly error?: EvaluationError;
}

function requireFetched({ fetched }: Situation, name: string): void {
  const value = fetched?.get(name) ?? new EvaluationError(`The look-up of ${name} gave nothing.`);
  if (value instanceof EvaluationError) throw value;
}

/** The facts that a call notes before it runs. One that cannot be noted denies it. */
function attemptFacts(remembers: readonly Remember[], findings: Findings, { shadow }: BoundPolicy): Fact[] {
  let facts: Fact[] = [];
  for (const remember of remembers) {
    try {
      if (remember.on === "attempt") facts = facts.concat(factsFrom(remember, findings.scope));
    } catch (error) {
      const message = `The call could not be noted in ${remember.table}: ${reasonOf(error)}`;
      findings.object("policy", { message }, { shadow, error });
    }
  }
  return facts;
}

/** Throws `EvaluationError`. */
export function factsFrom(remember: Remember, scope: Scope): Fact[] {
  const { table, expiresMs } = remember;
  const expiresAt = expiresMs === undefined ? undefined : (scope.now ?? 0) + expiresMs;
  return remember.entries(scope).map(([key, value]) => ({ table, key, value, expiresAt }));
}

export function isSameCall(one: { identities: readonly string[] }, other: { identities: readonly string[] }): boolean {
  return one.identities.some((identity) => other.identities.includes(identity));
}

function inDoubt(call: CheckedCall, { state }: Situation): Denial | undefined {
  for (const earlier of state.all(IN_DOUBT).values()) {
    if (!isSameCall(call, earlier)) continue;
    const next = earlier.unknown ? "A person must check it first." : "Its outcome is not known yet.";
    return denial("in_doubt", `The same call was made before and may have happened. ${next}`);
  }
  return undefined;
}

function duplicate(call: CheckedCall, { state, reply, now = 0, run }: Situation): Denial | undefined {
  const { repeatable, place } = call.tool.policy;
  if (repeatable) return undefined;
  const head = headOf(state);
  const earlier =
    head.run > 0 || reply !== undefined ? call.identities.map((identity) => state.get(SUCCEEDED, identity)) : [];
  const inThisReply = reply !== undefined && earlier.some((one) => one?.reply === reply);
  const sinceUserSpoke =
    head.run > 0
      ? earlier.some((one) => one && one.run >= (run ?? head.run))
      : head.lastWrite !== undefined && now - head.lastWrite.at < DUPLICATE_MS && isSameCall(call, head.lastWrite);
  // Without a policy every tool counts as a write, and most of those that a model repeats only read.
  const hasPolicy = place !== undefined;
  return inThisReply || (hasPolicy && sinceUserSpoke) ? DUPLICATE : undefined;
}

/** Tells `findings` how each limit fares, in the policy's order. */
export function countLimits(limits: readonly Limit[], findings: Findings, situation: Situation): Counted[] {
  const counted: Counted[] = [];
  for (const limit of limits) {
    try {
      const charge = chargeOf(limit, findings.scope, situation.policy.name);
      if (!charge) {
        findings.passed(limit, "skipped");
        continue;
      }
      const { amount, max } = charge;
      const { used, over } = readingOf(charge, situation);
      charge.over = over;
      counted.push({ charge, use: { id: limit.id, says: limit.says, used, amount, max } });
      if (!over) {
        findings.passed(limit, "pass");
        continue;
      }
      if (limit.withinMs !== undefined && used > 0 && amount <= max && situation.now === undefined) {
        throw new EvaluationError("the time of the call is not known.", "now");
      }
      const detail = limit.sum
        ? `${used} of ${max} is used, and this call would add ${amount}`
        : `${used} of ${max} used`;
      findings.failed(limit, `${limit.says} (${detail}.)`, [
        { expression: `used of ${limit.id}`, value: String(used) },
      ]);
    } catch (error) {
      findings.errored(limit, error);
    }
  }
  return counted;
}

function chargeOf(limit: Limit, scope: Scope, policyName: string): LimitCharge | undefined {
  if (limit.when && limit.when.evaluate(scope) !== true) return undefined;
  const amount = limit.sum ? limit.sum.evaluate(scope) : 1;
  const max = limit.max.evaluate(scope);
  if (amount < 0) throw new EvaluationError("the amount is negative.");
  if (!Number.isFinite(amount) || !Number.isFinite(max)) throw new EvaluationError("an amount is not a finite number.");
  const { id, across, withinMs, per } = limit;
  const key = JSON.stringify(per ? [policyName, id, across, per.evaluate(scope)] : [policyName, id, across]);
  return { key, amount, max, withinMs, across, isSum: limit.sum !== undefined, over: undefined };
}

function readingOf(charge: LimitCharge, { state, shared, now = 0 }: Situation): Reading {
  if (charge.across !== "all") {
    return readCounter(state, charge, { now, run: charge.across === "run" ? headOf(state).run : undefined });
  }
  if (shared.unreachable) throw new EvaluationError("the ledger is out of reach.");
  return shared.readings?.get(charge.key) ?? { used: 0, over: false };
}

function isWaived(check: Check, { approved }: Situation): boolean {
  if (!approved || (approved.byUser && check.otherwise === "ask")) return false;
  return approved.shown.includes(labelOf(check));
}

function overRepeats({ identities }: CheckedCall, { state, maxRepeats }: Situation): Denial | undefined {
  if (maxRepeats === undefined) return undefined;
  const earlier = state.get(REPEATS, identities[0]);
  if ((earlier?.run === headOf(state).run ? earlier.times : 0) < maxRepeats) return undefined;
  return denial("repeating", `This call has already run ${maxRepeats} times, which is budgets.repeats.`);
}
