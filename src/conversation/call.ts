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
  checkCall,
  contextOf,
  type Denial,
  denial,
  type GuardedTool,
  IN_DOUBT,
  lookUpsFor,
  type Proposal,
  propose,
  readResult,
  STORE_ERROR,
} from "../decide/index.js";
import { NOT_PENDING } from "./approvals.js";
import { type Authorized, authorize, findCall, type Request } from "./authorize.js";
import { denied } from "./end-call.js";
import type { HostCallOptions, HostEnding } from "./host.js";
import { lookUp } from "./look-ups.js";
import type { CallQueue } from "./queue.js";
import { expireWrites, idempotencyKeyOf, report, reportable } from "./report.js";
import { type Ran, runTool, thrown } from "./run-tool.js";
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

const CALL_OPTIONS = ["id", "signal", "reply", "execute", "lookUp", "once", "claim", "rejoin", "maxRepeats", "inRun"];
const RETRY_MS = 200;
/** How long a process goes on trying to store a result after its caller has stopped waiting. */
const KEEP_RESULT_MS = 3_600_000;
const NO_EXECUTE = denial("not_run", "This tool has no `execute`. Its host runs it, with authorize() and report().");

/** Waits for its turn, then authorises the call, runs its tool and reports how that ended. */
export async function call(session: Session, name: string, args: unknown, options: HostCallOptions): Promise<Outcome> {
  const proposal = proposalOf(session, "call", name, args, options);
  const tool = session.setup.offered.get(proposal.name);
  const writes = tool?.policy.effect === "write";
  const turn = await session.queue.enter({ alone: writes, signal: options.signal });
  try {
    let refusal = turn ? undefined : ABORTED;
    if (tool && !canRun(tool, options)) refusal ??= NO_EXECUTE;
    const authorized = await authorizeCall(session, { proposal, options, refusal });
    if (!writes) turn?.share();
    return await finish(session, authorized, options);
  } finally {
    turn?.leave();
  }
}

export function proposalOf(
  { setup }: Session,
  method: string,
  name: string,
  args: unknown,
  options: HostCallOptions,
): Proposal {
  checkOptions(method, options, CALL_OPTIONS);
  return propose(name, args, setup.argumentLimits);
}

export interface Attempt {
  readonly proposal: Proposal;
  readonly options: HostCallOptions;
  /** Denies it unchecked. */
  readonly refusal?: Denial | undefined;
  /** The answered hold that it carries out. */
  readonly approvalId?: string | undefined;
}

/** Whatever goes wrong on the way denies the call. */
export function authorizeCall(session: Session, attempt: Attempt): Promise<Authorized> {
  return decideCall(session, attempt, authorize).catch((error) => {
    const { proposal, options, approvalId } = attempt;
    const outcome = denied(options.id ?? mintCallId(), denialFor(error));
    const { callId } = outcome;
    const notes = [redactSecrets(messageOf(error))];
    // A held call keeps its approval when this fails, so the trace must not show it as ended.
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
  });
}

/** Checks the shape of a call and makes its policy's look-ups, then takes the step that decides it. */
export async function decideCall<T>(
  session: Session,
  { proposal, options, refusal, approvalId }: Attempt,
  work: (step: Step, request: Request) => T,
): Promise<T> {
  const { setup, steps, retriedRun } = session;
  const shaped = refusal ?? (await checkCall(setup.offered, proposal, options.signal));
  const checked = shaped.kind === "checked" && options.signal?.aborted ? ABORTED : shaped;
  let request: Request = {
    policy: setup.policy,
    name: proposal.name,
    text: proposal.text,
    checked,
    options,
    approvalId,
    run: options.inRun ?? retriedRun,
  };
  if (checked.kind === "checked" && checked.tool.policy.fetch.length > 0) {
    const { signal, lookUp: execute = options.execute } = options;
    const lookUps = await steps.run(({ state, now }) => lookUpsFor(checked, { state, now, context: contextOf(state) }));
    request = {
      ...request,
      ...(await lookUp(lookUps, setup, { signal, execute, context: contextOf(steps.records.values) })),
    };
    // A look-up that was cut short says nothing about the call, and must not use up its approval.
    if (signal?.aborted) request = { ...request, checked: ABORTED };
  }
  return await update(session, (step) => work(step, request));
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
  const store = (): Promise<Outcome> => storeReport(session, call, { tool, args, ran, keep });
  try {
    return await store();
  } catch (error) {
    return keepTrying(session, call, store, error);
  }
}

/** Takes the report of a call that its host ran, perhaps in another process. */
export async function reportCall(session: Session, callId: string, ending: HostEnding): Promise<Outcome> {
  checkOptions("report", ending, ["result", "error", "interrupted"]);
  const { result, error, interrupted } = (ending ?? {}) as { result?: unknown; error?: unknown; interrupted?: true };
  if (Object.keys(ending ?? {}).length === 0 || (error !== undefined && result !== undefined)) {
    throw new ConfigError("report() takes { result }, or { error } for a tool that threw.");
  }
  const store = async (): Promise<Outcome> => {
    // The step that stores the report looks again, so a write that this process knows as running needs no read first.
    const known = session.steps.records.values.get(IN_DOUBT, callId);
    const call = known && !known.unknown ? known : await update(session, ({ state }) => reportable(state, callId));
    if ("status" in call) return call;
    const { tools, argumentLimits } = session.setup;
    const tool = tools.get(call.tool);
    let ran: Ran = { ending: { kind: "broken", code: interrupted ? "interrupted" : "bad_result" }, notes: [] };
    if (error !== undefined || result instanceof Error || !(interrupted || "result" in ending))
      ran = thrown(error ?? result, tool);
    else if (tool && !interrupted) ran = { ending: await readResult(tool, result), notes: [] };
    // What JSON cannot hold, such as a date, is made again from the text.
    const again = call.plain ? call : await checkCall(tools, propose(call.tool, call.arguments, argumentLimits));
    return storeReport(session, call, { tool, args: "args" in again ? again.args : call.args, ran, keep: true });
  };
  return store().catch((failure) => keepTrying(session, { callId }, store, failure));
}

function storeReport(
  { setup: { policy }, steps, running }: Session,
  { callId, at }: BegunCall,
  { tool, args, ran, keep }: { tool: GuardedTool | undefined; args: unknown; ran: Ran; keep: boolean },
): Promise<Outcome> {
  const listed = steps.isStored || policy.reads.has("calls");
  const given = { policy, tool: tool?.policy, args, ending: ran.ending, notes: ran.notes, keep, listed };
  const work = (step: Step): Outcome => {
    running.delete(callId);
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
  firstError: unknown,
): Promise<Outcome> {
  const since = Date.now();
  const retry = async (error: unknown): Promise<Outcome | undefined> => {
    if (!(error instanceof LedgerError) || Date.now() - since > KEEP_RESULT_MS) return undefined;
    running.add(callId);
    // Once nobody waits for it, this must not keep a process from ending.
    await new Promise((done) => setTimeout(done, Math.min(RETRY_MS + (Date.now() - since) / 10, 5000)).unref?.());
    return store().catch(retry);
  };
  const ending = await waitFor(
    retry(firstError).finally(() => running.delete(callId)),
    CHECK_TIMEOUT_MS,
  );
  if (ending.kind === "returned" && ending.value) return ending.value;
  return { status: effect === "read" ? "failed" : "unknown", callId, code: "store_error" };
}

/** Waits for a write that another request is running. That ends by its deadline at the latest. */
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
