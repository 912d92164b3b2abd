import { ConfigError, checkOptions, type Outcome, sha256, stringify } from "../core/index.js";
import {
  ABORTED,
  addToCounter,
  type BegunCall,
  type Broken,
  CALLS,
  type Circumstances,
  changeHead,
  contextOf,
  denial,
  ENDED,
  HELD,
  headOf,
  IN_DOUBT,
  isSameCall,
  type Judgement,
  judgeResult,
  type LimitCharge,
  noteResult,
  type Returned,
  readRedacted,
  type State,
  SUCCEEDED,
  scopeOf,
  taint,
  takeFromCounter,
  UNREPORTED,
} from "../decide/index.js";
import type { BoundPolicy, ToolPolicy } from "../policy/index.js";
import { findCall } from "./authorize.js";
import { denied, endCall } from "./end-call.js";
import { forget, learn, withForgotten } from "./facts.js";
import type { Step } from "./steps/index.js";
import type { Finding, UnknownCall } from "./types.js";

/** The tool was never started, or knows that it sent nothing. */
export interface NotRun {
  readonly kind: "cancelled" | "not_sent";
}

export interface Report {
  readonly policy: BoundPolicy;
  /** Undefined if a new policy no longer allows the tool. */
  readonly tool: ToolPolicy | undefined;
  /** The checked arguments, with whatever JSON cannot hold. */
  readonly args: unknown;
  readonly ending: Returned | Broken | NotRun;
  readonly notes: readonly string[];
  /** Whether its outcome may be asked for again. */
  readonly keep: boolean;
  /** Whether to list it in `calls`. */
  readonly listed: boolean;
  /** What a replay knows of the time and the context. */
  readonly circumstances?: Partial<Circumstances> & { readonly explain?: "objections" | "all" | undefined };
}

/** The call that a report would end, or else the outcome that it already has. */
export function reportable(state: State, callId: string): BegunCall | Outcome {
  const call = state.get(IN_DOUBT, callId) ?? state.get(UNREPORTED, callId);
  if (call && !call.unknown?.reported) return call;
  const found = findCall(state, callId);
  return found && found.status !== "elsewhere"
    ? found
    : denied(callId, denial("not_run", "No call with this id has been allowed."));
}

export interface Reported {
  readonly outcome: Outcome;
  /** Of the result rules, in a replay. */
  readonly checks?: Judgement["checks"] | undefined;
  readonly notes: readonly string[];
}

/** Ends a call that was allowed: judges its result, learns from it, and gives back what it did not use. */
export function report(step: Step, call: BegunCall, given: Report): Reported {
  const { state } = step;
  const { policy, tool, ending, args, keep, listed } = given;
  const { callId } = call;
  state.delete(call.effect === "write" && !call.givenBack ? IN_DOUBT : UNREPORTED, callId);
  if (!tool || (ending.kind !== "returned" && ending.kind !== "broken")) return reportWithoutResult(step, call, given);

  const fetched = call.fetched && new Map(Object.entries(call.fetched));
  const circumstances = { state: withForgotten(state, call), now: call.at, context: contextOf(state), fetched };
  const scope = scopeOf(given.circumstances ? { ...circumstances, ...given.circumstances } : circumstances, args);
  if (ending.kind === "returned") scope.result = ending.value;
  const judgement = judgeResult(ending, { callId, tool, policy, scope, explain: given.circumstances?.explain });
  const { outcome, fault, wouldDeny, checks } = judgement;
  const { status } = outcome;

  step.asks.isRoutine = call.effect === "read" && !policy.reads.has("calls") && !("answer" in outcome);
  const notes = [...given.notes];
  if (fault !== undefined) {
    notes.push(`The result could not be read: ${fault}`);
    scope.result = undefined;
    taint(state);
  }
  learn(step, call, { tool, scope, judgement, notes });
  if (ending.kind === "returned" && "result" in outcome) {
    const { result } = outcome;
    const value = readRedacted(ending, result, tool.parse);
    noteResult(state, policy, {
      callId,
      tool: call.tool,
      args,
      result,
      value,
      trusted: status === "ok" ? tool.trusted : [],
    });
  }
  if (judgement.hadNoEffect && !call.givenBack) giveBack(step, call, sumsOf(call));
  if (status === "ok" || status === "withheld") noteSuccess(step, call);
  if (status === "ok" && outcome.answer !== undefined) changeHead(state, { answer: outcome.answer });

  const shadowed = wouldDeny ? { ...call, wouldDeny: [...(call.wouldDeny ?? []), ...wouldDeny] } : call;
  const isFinal = ending.kind === "returned" || ending.code !== "interrupted";
  return { outcome: end(step, shadowed, outcome, { notes, keep, listed, isFinal }), checks, notes };
}

function reportWithoutResult(step: Step, call: BegunCall, { ending: { kind }, notes, keep, listed }: Report): Reported {
  const { callId } = call;
  if (kind === "cancelled" || kind === "not_sent") {
    const stillCounted = call.givenBack ? call.charges.filter(({ isSum }) => !isSum) : call.charges;
    giveBack(step, call, stillCounted);
    const outcome: Outcome = kind === "cancelled" ? denied(callId, ABORTED) : { status: "failed", callId, code: kind };
    return { outcome: endCall(step, call, outcome, { notes, keep }), notes };
  }
  const outcome: Outcome = { status: call.effect === "write" ? "unknown" : "failed", callId, code: "bad_result" };
  const all = [...notes, "The policy no longer has this tool, so its result could not be judged."];
  return { outcome: end(step, call, outcome, { notes: all, keep, listed, isFinal: true }), notes: all };
}

/** Lists a call that ran, and keeps an unknown write in doubt. Unless that `isFinal`, a late report may settle it. */
function end(
  step: Step,
  call: BegunCall,
  outcome: Outcome,
  { notes, keep, listed, isFinal }: Pick<Report, "notes" | "keep" | "listed"> & { isFinal: boolean },
): Outcome {
  const { state } = step;
  const { callId, tool, args, unknown } = call;
  const index = unknown ? unknown.index : headOf(state).ran;
  if (!unknown) changeHead(state, { ran: headOf(state).ran + 1 });
  if (listed && index !== undefined) state.set(CALLS, String(index), { tool, args, status: outcome.status });
  if (outcome.status !== "unknown") return endCall(step, call, outcome, { notes, keep });
  if (!call.givenBack)
    state.set(IN_DOUBT, callId, { ...call, unknown: { code: outcome.code, reported: isFinal, index } });
  // The write was traced as unknown at its deadline, and a second event would open a second review.
  if (unknown) return state.get(ENDED, callId)?.outcome ?? outcome;
  return endCall(step, call, outcome, { notes, keep: true, idempotencyKey: idempotencyKeyOf(step.id, call) });
}

/** Ends as `unknown` the writes that nothing has reported by their deadline, but for those that this process is running. */
export function expireWrites(step: Step, running?: ReadonlySet<string>): void {
  const all = step.state.all(IN_DOUBT);
  if (all.size === 0) return;
  for (const call of [...all.values()]) {
    if (call.unknown || step.now < call.deadline || running?.has(call.callId)) continue;
    for (const table of call.forgetsLater ?? []) forget(step, table);
    const outcome = { status: "unknown", callId: call.callId, code: "interrupted" } as const;
    end(step, call, outcome, { notes: [], keep: true, listed: true, isFinal: false });
  }
}

/** Guessing either way would free a write to run twice, or keep money that was never spent. */
export function checkFinding(finding: Finding): void {
  if (typeof finding?.happened !== "boolean") throw new ConfigError("reconcile() needs { happened: true or false }.");
  checkOptions("reconcile", finding, ["happened", "by", "reason"]);
}

/** Settles an unknown write as a person found it. False if there is none, or another copy of the conversation has. */
export function reconcile(step: Step, callId: string, { happened, by, reason }: Finding): boolean {
  const { state, shared } = step;
  const call = state.get(IN_DOUBT, callId);
  if (!call?.unknown || shared.unreachable) return false;
  state.delete(IN_DOUBT, callId);
  if (shared.claimed) return false;
  step.asks.claim = { key: `reconcile ${idempotencyKeyOf(step.id, call)} ${call.at}` };
  const givenBack = happened ? [] : sumsOf(call);
  giveBack(step, call, givenBack);
  if (happened) noteSuccess(step, call);
  else if (!call.unknown.reported) state.set(UNREPORTED, callId, { ...call, givenBack });
  step.events.push({ type: "reconciled", callId, happened, by, reason });
  return true;
}

/** Keeps a write from running twice, also by way of an equal call that is held. If a person had found that it did not happen, its sums count again. */
function noteSuccess(step: Step, call: BegunCall): void {
  const { state, now } = step;
  const { effect, identities, reply, givenBack } = call;
  if (effect !== "write") return;
  const { run } = headOf(state);
  if (run === 0) changeHead(state, { lastWrite: { identities, at: now } });
  if (run > 0 || reply !== undefined) for (const identity of identities) state.set(SUCCEEDED, identity, { run, reply });
  for (const held of state.all(HELD).values()) {
    if (isSameCall(held, call)) state.set(HELD, held.approvalId, { ...held, isOvertaken: true });
  }
  if (!givenBack) return;
  for (const charge of givenBack) {
    if (charge.across === "conversation") addToCounter(state, charge, { now });
    if (charge.across === "run" && call.run === run) addToCounter(state, charge, { now, run });
  }
  step.asks.charges = givenBack
    .filter(({ across }) => across === "all")
    .map((charge) => ({ ...charge, over: undefined }));
  step.asks.reserve = true;
}

const sumsOf = ({ charges }: BegunCall): LimitCharge[] => charges.filter(({ isSum }) => isSum);

function giveBack(step: Step, { at, run }: BegunCall, charges: readonly LimitCharge[]): void {
  for (const charge of charges) {
    if (charge.across !== "all")
      takeFromCounter(step.state, charge, { now: at, run: charge.across === "run" ? run : undefined });
  }
  step.asks.release = { charges: charges.filter(({ across }) => across === "all"), at };
}

export function idempotencyKeyOf(
  conversationId: string,
  { idempotencyKey, callId, identities }: Pick<BegunCall, "idempotencyKey" | "callId" | "identities">,
): string {
  return idempotencyKey ?? sha256(stringify([conversationId, callId, identities[0]])).slice(0, 32);
}

export function unknownCallOf(conversationId: string, call: BegunCall): UnknownCall {
  const { callId, tool, args, unknown, at } = call;
  return {
    callId,
    tool,
    args,
    code: unknown?.code ?? "interrupted",
    idempotencyKey: idempotencyKeyOf(conversationId, call),
    at,
  };
}
