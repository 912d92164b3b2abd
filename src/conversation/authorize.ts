import { type EventBody, type JsonObject, mintCallId, type Outcome, toJson } from "../core/index.js";
import {
  addToCounter,
  type BegunCall,
  CALL_IDS,
  type CheckedCall,
  contextOf,
  type Decision,
  type Denial,
  decide,
  denial,
  ENDED,
  HELD,
  type HeldCall,
  headOf,
  IN_DOUBT,
  REPEATS,
  type Situation,
  STORE_ERROR,
  type State,
  storableArgs,
  UNREPORTED,
} from "../decide/index.js";
import { type BoundPolicy, EvaluationError } from "../policy/index.js";
import { asApproved, endWait, hold, refusalOf } from "./approvals.js";
import { type CallSummary, deny } from "./end-call.js";
import { forgetAtStart, readsAfterResult, remember } from "./facts.js";
import type { HostCallOptions } from "./host.js";
import type { Step } from "./steps/index.js";
import type { Verdict } from "./types.js";

/** A call on its way to a decision. */
export interface Request {
  readonly policy: BoundPolicy;
  readonly name: string;
  readonly text: string;
  readonly checked: CheckedCall | Denial;
  readonly options: HostCallOptions;
  /** Set when this carries out the answer to a held call. */
  readonly approvalId?: string | undefined;
  readonly run?: number | undefined;
  readonly fetched?: ReadonlyMap<string, unknown> | undefined;
  /** Makes the events of its look-ups, once the call has an id. */
  readonly lookedUp?: ((callId: string) => EventBody[]) | undefined;
}

export type Authorized =
  | Outcome
  | { readonly status: "begun"; readonly call: BegunCall; readonly checked: CheckedCall }
  /** This very call is being run, or its approval has been carried out, by another request. */
  | { readonly status: "elsewhere"; readonly callId: string };

const ALREADY_RUN = denial("not_run", "This call has already been decided, and is not run again.");

/** Decides a call and acts on that: it is denied, held, or stored as begun with its share of every limit. */
export function authorize(step: Step, request: Request): Authorized {
  const { state } = step;
  const { approvalId, options } = request;
  const held = approvalId === undefined ? undefined : state.get(HELD, approvalId);
  if (approvalId !== undefined && !held) return { status: "elsewhere", callId: String(options.id) };
  const earlier = options.once && !held ? findCall(state, String(options.id)) : undefined;
  if (earlier) return earlier;

  // An answered call passes every stage again, unless its answer alone already denies it.
  const checked = held ? (refusalOf(held, step, request.policy) ?? asApproved(held, request.checked)) : request.checked;
  const decision = checked.kind === "deny" ? undefined : decideIn(step, request, checked, { held });
  const stillWaits = held && endWait(step, held, decision ?? checked);
  if (stillWaits) return stillWaits;

  const call = summarize(step, request, { checked, held, wouldDeny: decision?.findings.wouldDeny });
  if (request.lookedUp) step.events.push(...request.lookedUp(call.callId));
  if (!decision || checked.kind === "deny") return deny(step, call, checked as Denial);
  if (decision.kind === "deny") return deny(step, call, decision);
  if (decision.kind === "hold") return hold(step, call, checked, decision, request);

  if (options.claim && !held) {
    if (step.shared.claimed) return deny(step, call, ALREADY_RUN);
    if (step.shared.unreachable) return deny(step, call, STORE_ERROR);
    step.asks.claim = { key: `call ${step.id} ${call.callId}` };
  }
  const begun = begin(step, call, checked, decision, request);
  step.asks.isRoutine = begun.effect === "read";
  state.set(begun.effect === "write" ? IN_DOUBT : UNREPORTED, begun.callId, begun);
  step.events.push({
    type: "call_started",
    callId: begun.callId,
    tool: begun.tool,
    args: checked.args,
    effect: begun.effect,
  });
  return { status: "begun", call: begun, checked };
}

/** Decides as if no shared limit were full and nothing paused, and asks the ledger to refuse the step if that is wrong. */
export function decideIn(
  step: Step,
  { policy, options, run, fetched }: Pick<Request, "policy" | "options" | "run" | "fetched">,
  checked: CheckedCall,
  { held, replayed }: { held?: HeldCall | undefined; replayed?: Partial<Situation> } = {},
): Decision {
  const { state, now, shared, asks } = step;
  const approved = held?.approval && { shown: held.shown, byUser: held.approval.byUser };
  const { reply = held?.reply, maxRepeats } = options;
  const context = contextOf(state);
  const situation = { policy, state, now, context, shared, fetched, approved, reply, run, maxRepeats };
  const decision = decide(checked, replayed ? { ...situation, ...replayed } : situation);
  asks.charges = decision.counted.map(({ charge }) => charge).filter(({ across }) => across === "all");
  // An approver is shown how full each limit is, so a hold needs the counters themselves and not only which are over.
  step.needsReadings = decision.kind === "hold" && asks.charges.length > 0 && !shared.readings;
  if (checked.tool.policy.effect === "write" && !shared.paused) asks.write = checked.tool.policy.name;
  return decision;
}

export function verdictOf(decision: Decision | Denial, args: unknown): Verdict {
  const wouldDeny = "findings" in decision ? decision.findings.wouldDeny : undefined;
  let verdict: Verdict = { verdict: "allow", args };
  if (decision.kind === "deny") verdict = { verdict: "deny", code: decision.code, problems: decision.problems };
  if (decision.kind === "hold")
    verdict = { verdict: "hold", args, problems: decision.findings.questions.map(({ problem }) => problem) };
  return wouldDeny ? { ...verdict, wouldDeny } : verdict;
}

/** Counts a call, notes its `on: attempt` facts, and forgets what it may outdate. */
export function begin(
  step: Step,
  call: CallSummary,
  checked: CheckedCall,
  { attempts, counted, findings }: Omit<Decision & { kind: "allow" }, "kind">,
  { options, fetched }: Pick<Request, "options" | "fetched">,
): BegunCall {
  const { state, now, revision } = step;
  const { policy: tool } = checked.tool;
  const { run } = headOf(state);
  const charges = counted.map(({ charge }) => charge);
  step.asks.reserve = true;
  for (const charge of charges) {
    if (charge.across !== "all") addToCounter(state, charge, { now, run: charge.across === "run" ? run : undefined });
  }
  if (options.maxRepeats !== undefined) {
    const earlier = state.get(REPEATS, checked.identities[0]);
    state.set(REPEATS, checked.identities[0], { run, times: earlier?.run === run ? earlier.times + 1 : 1 });
  }
  const { forgotten, forgetsLater } = forgetAtStart(step, tool, findings.scope);
  for (const fact of attempts) remember(state, fact);
  const { args, plain } = storableArgs(checked);
  return {
    callId: call.callId,
    tool: call.tool,
    effect: tool.effect,
    arguments: call.arguments,
    args,
    plain,
    identities: checked.identities,
    at: now,
    deadline: now + tool.timeoutMs,
    run,
    revision,
    reply: call.reply,
    charges,
    fetched: fetched && stillNeeded(fetched, checked),
    forgotten,
    forgetsLater,
    wouldDeny: call.wouldDeny,
    fixes: call.fixes,
    changedArgs: call.changedArgs,
  };
}

/** The fetched values that the conditions after the result read. */
function stillNeeded(fetched: ReadonlyMap<string, unknown>, { tool }: CheckedCall): JsonObject {
  const names = readsAfterResult(tool.policy).flatMap((reads) => reads.names);
  const kept = [...fetched].filter(([name, value]) => names.includes(name) && !(value instanceof EvaluationError));
  return toJson(Object.fromEntries(kept)) as JsonObject;
}

/** How a call stands, if it has ended, is held, or is a write that is running. A read that never ended may run again. */
export function findCall(state: State, callId: string): Outcome | { status: "elsewhere"; callId: string } | undefined {
  const ended = state.get(ENDED, callId);
  if (ended) return ended.outcome;
  if (state.get(IN_DOUBT, callId)) return { status: "elsewhere", callId };
  for (const { callId: id, approvalId, problems } of state.all(HELD).values()) {
    if (id === callId) return { status: "held", callId, approvalId, problems };
  }
  return undefined;
}

function summarize(
  step: Step,
  { name, text, options }: Request,
  {
    checked,
    held,
    wouldDeny,
  }: { checked: CheckedCall | Denial; held: HeldCall | undefined } & Pick<CallSummary, "wouldDeny">,
): CallSummary {
  const passed = checked.kind === "checked" ? checked : undefined;
  const changedArgs = held?.approval?.arguments === undefined ? held?.changedArgs : JSON.parse(held.approval.arguments);
  return {
    callId: held?.callId ?? (options.once ? String(options.id) : newCallId(step, options.id)),
    tool: name,
    arguments: text,
    args: passed ? passed.args : held?.args,
    fixes: passed?.fixes,
    reply: options.reply ?? held?.reply,
    wouldDeny,
    changedArgs,
    keep: options.once,
  };
}

/** Providers reuse ids, and a second call must not inherit the first one's idempotency key. */
function newCallId(step: Step, given: string | undefined): string {
  if (!given) return mintCallId();
  const id = String(given);
  const earlier = step.state.get(CALL_IDS, id);
  const isTaken = findCall(step.state, id) !== undefined;
  const uses = (earlier ?? (isTaken ? 1 : 0)) + 1;
  step.state.set(CALL_IDS, id, uses);
  return uses === 1 ? id : newCallId(step, `${id}~${uses}`);
}
