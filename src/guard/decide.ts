import type { MaybePromise } from "../core/index.js";
import { isThenable, messageOf, redactSecrets, waitFor } from "../core/index.js";
import type { Scope } from "../policy/index.js";
import { answerIn, reviewAnswer } from "./answer.js";
import {
  type AllowedCall,
  type Call,
  CHECK_TIMEOUT_MS,
  type Decision,
  type Denial,
  denial,
  type Runtime,
  STORE_ERROR,
} from "./call.js";
import { doubtRecord } from "./doubt.js";
import { factRecord } from "./facts.js";
import { attemptFacts } from "./learn.js";
import type { Reading } from "./ledger.js";
import { addLocally, Bill, removeLocally } from "./limits.js";
import { Review } from "./review.js";
import type { AllowedTool } from "./setup.js";
import type { ConversationState } from "./state.js";

type Readings = readonly Reading[] | undefined;

export function scopeOf(state: ConversationState, args: unknown, now: number): Scope {
  state.facts.expire(now);
  return {
    args,
    context: state.context,
    now,
    userMessages: state.userMessages.items,
    facts: state.facts.tables,
    result: undefined,
    item: undefined,
    answer: undefined,
    locals: undefined,
  };
}

/**
 * The stages after shape: facts, rules, doubt, limits, approval.
 * With `reserve`, an allowed call holds its reservations and, under a journal, is on record as begun.
 */
export function decide(runtime: Runtime, tool: AllowedTool, call: Call, reserve: boolean): MaybePromise<Decision> {
  const { state, setup } = runtime;
  const { shadow, answer, name } = setup.policy;
  call.review ??= new Review(scopeOf(state, call.args, call.at), call.approved?.shown);
  const { review } = call;

  review.checkNeeds(tool.policy.needs, shadow);
  if (review.denial) return review.denial;

  review.checkRules(tool.policy.rules);
  const given = answerIn(answer, call.name, call.args);
  if (given) reviewAnswer(answer, given.text, review);
  const attempts = attemptFacts(tool.policy, review, call.at, shadow);
  const refusal = review.denial ?? doubtOf(state, call);
  if (refusal) return refusal;

  const bill = new Bill(name, tool.policy.limits, review, state, call.at);
  const allowed: AllowedCall = { kind: "allow", call, tool, scope: review.scope, attempts, reservation: bill };
  const repeating = repetitionOf(state, call);
  const taking = reserve && bill.payable && !review.needsApproval && !repeating;
  if (taking) addLocally(state, bill);

  const conclude = (readings: Readings): Decision => {
    bill.report(readings);
    const stopped = runtime.recorder.failure === undefined ? review.denial : STORE_ERROR;
    const decision = stopped ?? (review.needsApproval ? { kind: "hold", review } : (repeating ?? allowed));
    if (taking && decision.kind !== "allow") removeLocally(state, bill);
    return decision;
  };
  const readings =
    taking && runtime.recorder.journal ? record(runtime, allowed) : askLedger(runtime, call, bill, taking);
  return isThenable(readings) ? readings.then(conclude) : conclude(readings);
}

function doubtOf(state: ConversationState, call: Call): Denial | undefined {
  if (state.doubts.entries.size === 0) return undefined;
  const { identity, sentIdentity } = call;
  for (const { identities } of state.doubts.entries.values()) {
    if (!identities.includes(identity) && !identities.includes(sentIdentity)) continue;
    return denial("in_doubt", "The same call was made before and may have happened. A person must check it first.");
  }
  return undefined;
}

function repetitionOf(state: ConversationState, call: Call): Denial | undefined {
  if (call.maxRepeats === undefined || (state.repeats.get(call.identity) ?? 0) < call.maxRepeats) return undefined;
  return denial("repeating", `This call has already run ${call.maxRepeats} times, which is budgets.repeats.`);
}

/** Gives no readings when the ledger is out of reach. */
function askLedger({ setup }: Runtime, call: Call, bill: Bill, taking: boolean): MaybePromise<Readings> {
  if (bill.all.length === 0) return undefined;
  const unreachable = (error: unknown): undefined => {
    call.note(`The ledger is out of reach: ${redactSecrets(messageOf(error))}`);
    return undefined;
  };
  try {
    const readings = taking ? setup.ledger.reserve(bill.all, bill.at) : setup.ledger.peek(bill.all, bill.at);
    if (!isThenable(readings)) return readings;
    return waitFor(readings, CHECK_TIMEOUT_MS).then((ending) => {
      if (ending.kind === "returned") return ending.value;
      return unreachable(ending.kind === "threw" ? ending.error : "it gave no answer in time");
    });
  } catch (error) {
    return unreachable(error);
  }
}

/**
 * Commits the call's beginning together with its reservation. A read that counts for nothing need not wait for that,
 * unless the loop makes it: the model's reply, which was paid for, is then stored with it.
 */
function record(runtime: Runtime, allowed: AllowedCall): MaybePromise<Readings> {
  const { call, tool, attempts, reservation } = allowed;
  const event = { type: "call_started", callId: call.callId, tool: call.name, args: call.args } as const;
  const write = tool.policy.effect === "write";
  if (!write && !call.forLoop && attempts.length + tool.policy.limits.length === 0) {
    runtime.recorder.emit(event, call.at);
    return undefined;
  }
  const records = attempts.map(factRecord);
  if (write) records.push(doubtRecord(runtime, allowed));
  const reserve = reservation.all.length > 0 ? { charges: reservation.all, now: reservation.at } : undefined;
  return runtime.recorder.commit({ records, event, reserve });
}
