import {
  type Allowed,
  ConfigError,
  checkOptions,
  messageOf,
  mintCallId,
  type Outcome,
  redactSecrets,
  waitFor,
} from "../core/index.js";
import {
  ABORTED,
  type BegunCall,
  CHECK_TIMEOUT_MS,
  type CheckedCall,
  checkCall,
  contextOf,
  type Denial,
  denial,
  type GuardedTool,
  lookUpsFor,
  type Proposal,
  propose,
  STORE_ERROR,
} from "../decide/index.js";
import { NOT_PENDING } from "./approvals.js";
import { type Authorized, authorize, findCall, type Request } from "./authorize.js";
import { denied } from "./end-call.js";
import type { HostCallOptions, HostEnding } from "./host.js";
import { lookUp } from "./look-ups.js";
import type { CallQueue } from "./queue.js";
import { expireWrites, idempotencyKeyOf, report, reportable } from "./report.js";
import { endingOf, type Ran, runTool } from "./run-tool.js";
import type { Setup } from "./setup.js";
import { DeletedError, LedgerError, type Step, type Steps } from "./steps/index.js";

// The path of every call, with all of its waiting. What each step does to the state is in authorize.ts and report.ts.

/** What this process holds of one open conversation. */
export interface Session {
  /** The guard's tools and policy as they are now. */
  readonly setup: Setup;
  readonly steps: Steps;
  readonly queue: CallQueue;
  /** The calls whose tool is running here, or whose result is waiting for the ledger. */
  readonly running: Set<string>;
  /** Set when the user's message was a retry: the run that it began the first time. */
  retriedRun: number | undefined;
}

const RETRY_MS = 200;
/** How long a process goes on trying to store a result after its caller has stopped waiting. */
const KEEP_RESULT_MS = 3_600_000;
const NO_EXECUTE = denial("not_run", "This tool has no `execute`. Its host runs it, with authorize() and report().");

/** Waits for its turn, then authorises the call, runs its tool and reports how that ended. */
export async function call(session: Session, proposal: Proposal, options: HostCallOptions): Promise<Outcome> {
  const tool = session.setup.offered.get(proposal.name);
  const writes = tool?.policy.effect === "write";
  const turn = await session.queue.enter({ alone: writes, signal: options.signal });
  try {
    const refusal = turn ? (tool && !canRun(tool, options) ? NO_EXECUTE : undefined) : ABORTED;
    const authorized = await authorizeCall(session, { proposal, options, refusal });
    if (!writes) turn?.share();
    return await finish(session, authorized, options);
  } finally {
    turn?.leave();
  }
}

export interface Attempt {
  readonly proposal: Proposal;
  readonly options: HostCallOptions;
  /** Denies it unchecked. */
  readonly refusal?: Denial | undefined;
  /** The answered hold that it carries out. */
  readonly approvalId?: string | undefined;
}

/** Checks, looks up and decides. Whatever goes wrong on the way denies the call. */
export async function authorizeCall(session: Session, attempt: Attempt): Promise<Authorized> {
  try {
    const request = await prepare(session, attempt);
    return await update(session, (step) => authorize(step, request));
  } catch (error) {
    const { proposal, options, approvalId } = attempt;
    const outcome = denied(options.id ?? mintCallId(), denialFor(error));
    const { callId } = outcome;
    const notes = [redactSecrets(messageOf(error))];
    // An answer that could not be carried out is still there, so its call has not ended.
    if (approvalId === undefined) {
      session.steps.announce({
        type: "call_ended",
        callId,
        tool: proposal.name,
        arguments: proposal.text,
        outcome,
        notes,
        ms: 0,
      });
    }
    return outcome;
  }
}

/** All that a decision needs and must wait for: the shape of the arguments, and the policy's look-ups. */
export async function prepare(
  { setup, steps, retriedRun }: Session,
  { proposal, options, refusal, approvalId }: Attempt,
): Promise<Request> {
  const { name, text } = proposal;
  let checked = refusal ?? (await checkCall(setup.offered, proposal, options.signal));
  if (checked.kind === "checked" && options.signal?.aborted) checked = ABORTED;
  const request = { policy: setup.policy, name, text, checked, options, approvalId, run: retriedRun };
  if (checked.kind === "deny" || checked.tool.policy.fetch.length === 0) return request;

  const context = contextOf(steps.records.values);
  const lookUps = await steps.run(({ state, now }) =>
    lookUpsFor(checked as CheckedCall, { state, now, context: contextOf(state) }),
  );
  return {
    ...request,
    ...(await lookUp(lookUps, setup, { signal: options.signal, execute: options.lookUp ?? options.execute, context })),
  };
}

/** Runs a call that has begun and reports it, or waits for the request that is doing so. */
export async function finish(
  session: Session,
  authorized: Authorized,
  { execute, signal, once }: HostCallOptions,
): Promise<Outcome> {
  if (authorized.status === "elsewhere") return waitForOutcome(session, authorized.callId, signal);
  if (authorized.status !== "begun") return authorized;
  const { steps, running } = session;
  const { call, checked } = authorized;
  const { callId } = call;
  const { tool, args } = checked;
  const context = contextOf(steps.records.values);
  const idempotencyKey = (): string => idempotencyKeyOf(steps.id, call);
  running.add(callId);
  const ran = await runTool({ tool, callId, args, context, idempotencyKey, execute, signal });
  const keep = steps.isStored || once === true;
  return keepTrying(session, call, () => storeReport(session, call, { tool, args, ran, keep }));
}

/** Takes the report of a call that its host ran, perhaps in another process. */
export async function reportCall(session: Session, callId: string, ending: HostEnding): Promise<Outcome> {
  checkOptions("report", ending, ["result", "error", "interrupted"]);
  const { result, error, interrupted } = (ending ?? {}) as { result?: unknown; error?: unknown; interrupted?: true };
  if (Object.keys(ending ?? {}).length === 0 || (error !== undefined && result !== undefined)) {
    throw new ConfigError("report() takes { result }, or { error } for a tool that threw.");
  }
  return keepTrying(session, { callId }, async () => {
    const call = await update(session, ({ state }) => reportable(state, callId));
    if ("status" in call) return call;
    const { tools, argumentLimits } = session.setup;
    const tool = tools.get(call.tool);
    const ran: Ran = interrupted
      ? { ending: { kind: "broken", code: "interrupted" }, notes: [] }
      : await endingOf(tool, error === undefined && "result" in ending ? { result } : { error });
    // What JSON cannot hold, such as a date, is made again from the text.
    const again = call.plain ? call : await checkCall(tools, propose(call.tool, call.arguments, argumentLimits));
    return storeReport(session, call, { tool, args: "args" in again ? again.args : call.args, ran, keep: true });
  });
}

function storeReport(
  { setup: { policy }, steps }: Session,
  { callId, at }: BegunCall,
  { tool, args, ran, keep }: { tool: GuardedTool | undefined; args: unknown; ran: Ran; keep: boolean },
): Promise<Outcome> {
  const listed = steps.isStored || policy.reads.has("calls");
  const given = { policy, tool: tool?.policy, args, ending: ran.ending, notes: ran.notes, keep, listed };
  const work = (step: Step): Outcome => {
    const call = reportable(step.state, callId);
    return "status" in call ? call : report(step, call, given).outcome;
  };
  // The tool has run, so a clock that fails now must not lose its outcome.
  return steps.run(work, () => steps.nowOr(at));
}

/** Holds on to a result until the ledger is back. If that takes too long, the caller is told that it is not recorded. */
async function keepTrying(
  { running }: Session,
  { callId, effect }: { callId: string; effect?: BegunCall["effect"] },
  store: () => Promise<Outcome>,
): Promise<Outcome> {
  const lost: Outcome = { status: effect === "read" ? "failed" : "unknown", callId, code: "store_error" };
  try {
    const outcome = await store();
    running.delete(callId);
    return outcome;
  } catch (error) {
    const stored = retry(store, error).finally(() => running.delete(callId));
    const ending = await waitFor(stored, CHECK_TIMEOUT_MS);
    return (ending.kind === "returned" && ending.value) || lost;
  }
}

async function retry(store: () => Promise<Outcome>, firstError: unknown): Promise<Outcome | undefined> {
  const since = Date.now();
  for (let error = firstError; error instanceof LedgerError && Date.now() - since < KEEP_RESULT_MS; ) {
    const delay = Math.min(RETRY_MS + (Date.now() - since) / 10, 5000);
    // Once nobody waits for it, this must not keep a process from ending.
    await new Promise((done) => setTimeout(done, delay).unref?.());
    try {
      return await store();
    } catch (again) {
      error = again;
    }
  }
  return undefined;
}

/** A write that another request is running ends by its deadline at the latest. */
export async function waitForOutcome(
  session: Session,
  callId: string,
  signal: AbortSignal | undefined,
): Promise<Outcome> {
  try {
    while (!signal?.aborted) {
      const found = await update(session, ({ state }) => findCall(state, callId));
      if (found?.status !== "elsewhere") return found ?? denied(callId, NOT_PENDING);
      await new Promise((done) => setTimeout(done, RETRY_MS));
    }
    return { status: "unknown", callId, code: "aborted" };
  } catch {
    return { status: "unknown", callId, code: "store_error" };
  }
}

/** Takes a step, which first ends the writes that are past their deadline. */
export function update<T>({ steps, running }: Session, work: (step: Step) => T): Promise<T> {
  return steps.run((step) => {
    expireWrites(step, running);
    return work(step);
  });
}

/** A call that has begun, for a host that runs it itself. */
export function allowed({ steps }: Session, { call, checked }: Authorized & { status: "begun" }): Allowed {
  const { callId, tool, deadline, wouldDeny, changedArgs } = call;
  const idempotencyKey = idempotencyKeyOf(steps.id, call);
  const extras = { ...(wouldDeny && { wouldDeny }), ...(changedArgs !== undefined && { changedArgs }) };
  return { status: "allowed", callId, tool, args: checked.args, idempotencyKey, deadline, ...extras };
}

export function canRun({ definition }: GuardedTool, { execute }: HostCallOptions): boolean {
  return Boolean(execute ?? definition.execute);
}

export function denialFor(error: unknown): Denial {
  if (error instanceof LedgerError) return STORE_ERROR;
  if (error instanceof DeletedError)
    return denial("store_error", "The conversation has been deleted, so the call did not run.");
  return denial("internal_error", "The call could not be checked, so it did not run.");
}
