import {
  type Allowed,
  ConfigError,
  checkOptions,
  type EventListener,
  type Held,
  type JsonObject,
  messageOf,
  mintCallId,
  type Outcome,
  type PendingCall,
  redactSecrets,
  SHAPE_CODES,
  stringify,
  waitFor,
} from "../core/index.js";
import {
  ABORTED,
  type AnswerVerdict,
  type BegunCall,
  CHECK_TIMEOUT_MS,
  checkCall,
  contextOf,
  type Decision,
  type Denial,
  decideAnswer,
  denial,
  type GuardedTool,
  HELD,
  type HeldCall,
  IN_DOUBT,
  lookUpsFor,
  noteResult,
  type Proposal,
  propose,
  STORE_ERROR,
  UNREPORTED,
} from "../decide/index.js";
import { checkDecision, NOT_PENDING, pendingIn, recordApproval, UNRECORDED } from "./approvals.js";
import { type Authorized, authorize, decideIn, findCall, type Request } from "./authorize.js";
import { describe } from "./describe.js";
import { denied } from "./end-call.js";
import type { HostApprovalDecision, HostCallOptions, HostConversation, HostEnding, ResumeOptions } from "./host.js";
import { lookUp } from "./look-ups.js";
import { recordAssistant, recordUser } from "./messages.js";
import { CallQueue } from "./queue.js";
import { Draft } from "./records.js";
import { expireWrites, idempotencyKeyOf, reconcile, report, unknownCallOf } from "./report.js";
import { endingOf, type Ran, runTool } from "./run-tool.js";
import type { Setup } from "./setup.js";
import { type Snapshot, snapshotOf } from "./snapshot.js";
import { DeletedError, LedgerError, type Step, type Steps } from "./steps.js";
import type { Finding, UnknownCall, Verdict } from "./types.js";

const CALL_OPTIONS = ["id", "signal", "reply", "execute", "once", "claim", "maxRepeats"];
const RETRY_MS = 200;
/** How long a process goes on trying to store a result after its caller has stopped waiting. */
const KEEP_RESULT_MS = 3_600_000;

const NO_EXECUTE = denial("not_run", "This tool has no `execute`. Its host runs it, with authorize() and report().");
const NEVER_ALLOWED = denial("not_run", "No call with this id has been allowed.");
const RUNNING = denial("in_doubt", "This call is already running. Its outcome is not known yet.");

/**
 * The path of every call. `call` waits for its turn, then is `authorize`, the tool, and `report`.
 * The waiting is here; what each step does to the state is in `authorize.ts` and `report.ts`.
 */
export class OpenConversation implements HostConversation {
  readonly id: string;
  readonly #queue = new CallQueue();
  /** The calls whose tool is running in this process, or whose result it holds. */
  readonly #running = new Set<string>();
  /** Set when the user's message was a retry: the run that it began the first time. */
  #retriedRun: number | undefined;

  constructor(
    readonly steps: Steps,
    private readonly currentSetup: () => Setup,
  ) {
    this.id = steps.id;
  }

  get setup(): Setup {
    return this.currentSetup();
  }

  get context(): JsonObject {
    return contextOf(this.steps.records.values);
  }

  async call(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Outcome> {
    checkOptions("call", options, CALL_OPTIONS);
    const proposal = propose(name, args, this.setup.argumentLimits);
    const tool = this.setup.offered.get(proposal.name);
    const writes = tool?.policy.effect === "write";
    const turn = await this.#queue.enter({ alone: writes, signal: options.signal });
    try {
      const refusal = turn ? (tool && !canRun(tool, options) ? NO_EXECUTE : undefined) : ABORTED;
      const { request, authorized } = await this.#authorize(proposal, options, { refusal });
      if (!writes) turn?.share();
      return await this.#finish(request, authorized);
    } finally {
      turn?.leave();
    }
  }

  async authorize(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Allowed | Outcome> {
    checkOptions("authorize", options, CALL_OPTIONS);
    const { request, authorized } = await this.#authorize(propose(name, args, this.setup.argumentLimits), options);
    if (authorized.status === "elsewhere") return denied(String(options.id), RUNNING);
    return authorized.status === "begun" ? this.#allowed(request, authorized.call) : authorized;
  }

  async report(callId: string, given: HostEnding): Promise<Outcome> {
    checkOptions("report", given, ["result", "error", "interrupted"]);
    const { error, interrupted, result } = (given ?? {}) as { error?: unknown; interrupted?: true; result?: unknown };
    if (Object.keys(given ?? {}).length === 0 || (error !== undefined && result !== undefined)) {
      throw new ConfigError("report() takes { result }, or { error } for a tool that threw.");
    }
    const threw = error !== undefined || !("result" in given);
    return this.#keepTrying(callId, async () => {
      const call = await this.update((step) => reportable(step, callId));
      if (!("identities" in call)) return call;
      const tool = this.setup.tools.get(call.tool);
      const ran: Ran = interrupted
        ? { ending: { kind: "broken", code: "interrupted" }, notes: [] }
        : await endingOf(tool, threw ? { error } : { result });
      const again = call.plain
        ? call
        : await checkCall(this.setup.tools, propose(call.tool, call.arguments, this.setup.argumentLimits));
      return this.#report(call, tool, "args" in again ? again.args : call.args, ran, { keep: true });
    });
  }

  /** Checks, looks up and decides. Whatever goes wrong on the way denies the call. */
  async #authorize(
    proposal: Proposal,
    options: HostCallOptions,
    { refusal, approvalId }: { refusal?: Denial | undefined; approvalId?: string } = {},
  ): Promise<{ request?: Request; authorized: Authorized }> {
    try {
      const request = await this.#prepare(proposal, options, refusal, approvalId);
      return { request, authorized: await this.update((step) => authorize(step, request)) };
    } catch (error) {
      const outcome = denied(options.id ?? mintCallId(), denialFor(error));
      const notes = [redactSecrets(messageOf(error))];
      // An answer that could not be carried out is still there, so its call has not ended.
      if (approvalId === undefined) {
        this.steps.announce({
          type: "call_ended",
          callId: outcome.callId,
          tool: proposal.name,
          arguments: proposal.text,
          outcome,
          notes,
          ms: 0,
        });
      }
      return { authorized: outcome };
    }
  }

  async #prepare(
    proposal: Proposal,
    options: HostCallOptions,
    refusal?: Denial,
    approvalId?: string,
  ): Promise<Request> {
    const { setup } = this;
    const { name, text } = proposal;
    const shaped = refusal ?? (await checkCall(setup.offered, proposal, options.signal));
    const checked = options.signal?.aborted && !refusal ? ABORTED : shaped;
    const request = { policy: setup.policy, name, text, checked, options, approvalId, run: this.#retriedRun };
    if (checked.kind === "deny" || checked.tool.policy.fetch.length === 0) return request;
    const lookUps = await this.steps.run(({ state, now }) =>
      lookUpsFor(checked, { state, now, context: contextOf(state) }),
    );
    return { ...request, ...(await lookUp(lookUps, setup, { ...options, context: this.context })) };
  }

  /** Runs a call that has begun and reports it, or waits for the request that is doing so. */
  async #finish(request: Request | undefined, authorized: Authorized): Promise<Outcome> {
    if (authorized.status === "elsewhere")
      return this.#waitForOutcome(authorized.callId ?? "", request?.options.signal);
    if (authorized.status !== "begun") return authorized;
    const { call } = authorized;
    const { checked, options, approvalId } = request as Request & { checked: { tool: GuardedTool; args: unknown } };
    const { callId } = call;
    const { tool } = checked;
    const args = call.plain ? call.args : checked.args;
    const idempotencyKey = (): string => idempotencyKeyOf(this.id, call);
    this.#running.add(callId);
    const ran = await runTool({
      tool,
      callId,
      args,
      context: this.context,
      idempotencyKey,
      execute: options.execute,
      signal: options.signal,
    });
    const keep = this.steps.isStored || options.once === true || approvalId !== undefined;
    return this.#keepTrying(callId, () => this.#report(call, tool, args, ran, { keep }), call.effect);
  }

  #report(
    begun: BegunCall,
    tool: GuardedTool | undefined,
    args: unknown,
    { ending, notes }: Ran,
    { keep }: { keep: boolean },
  ): Promise<Outcome> {
    const { policy } = this.setup;
    const listed = this.steps.isStored || policy.reads.has("calls");
    const work = (step: Step): Outcome => {
      const call = reportable(step, begun.callId);
      return "identities" in call
        ? report(step, call, { policy, tool: tool?.policy, args, ending, notes, keep, listed }).outcome
        : call;
    };
    // The tool has run, so a clock that fails now must not lose its outcome.
    return this.steps.run(work, () => this.#nowOr(begun.at));
  }

  /** A result is kept until the ledger is back. Its caller is told that the call is unknown if that takes too long. */
  async #keepTrying(callId: string, store: () => Promise<Outcome>, effect?: "read" | "write"): Promise<Outcome> {
    const lost = (): Outcome => ({ status: effect === "read" ? "failed" : "unknown", callId, code: "store_error" });
    const retry = async (since: number): Promise<Outcome> => {
      for (let waited = 0; waited < KEEP_RESULT_MS; waited = Date.now() - since) {
        await pause(Math.min(RETRY_MS + waited / 10, 5000), { keepsAlive: waited < CHECK_TIMEOUT_MS });
        try {
          return await store();
        } catch (error) {
          if (!(error instanceof LedgerError)) break;
        }
      }
      return lost();
    };
    try {
      const outcome = await store();
      this.#running.delete(callId);
      return outcome;
    } catch (error) {
      const retrying = error instanceof LedgerError ? retry(Date.now()) : Promise.resolve(lost());
      const ending = await waitFor(
        retrying.finally(() => this.#running.delete(callId)),
        CHECK_TIMEOUT_MS,
      );
      return ending.kind === "returned" ? ending.value : lost();
    }
  }

  async #waitForOutcome(callId: string, signal: AbortSignal | undefined): Promise<Outcome> {
    try {
      for (; !signal?.aborted; await pause(RETRY_MS, { keepsAlive: true })) {
        const found = await this.update(({ state }) => findCall(state, callId));
        if (found?.status !== "elsewhere") return found ?? denied(callId, NOT_PENDING);
      }
      return { status: "unknown", callId, code: "aborted" };
    } catch {
      return { status: "unknown", callId, code: "store_error" };
    }
  }

  #allowed(request: Request | undefined, call: BegunCall): Allowed {
    const { callId, tool, deadline, wouldDeny, changedArgs } = call;
    const args = call.plain || request?.checked.kind !== "checked" ? call.args : request.checked.args;
    const idempotencyKey = idempotencyKeyOf(this.id, call);
    return {
      status: "allowed",
      callId,
      tool,
      args,
      idempotencyKey,
      deadline,
      ...(wouldDeny && { wouldDeny }),
      ...(changedArgs !== undefined && { changedArgs }),
    };
  }

  async resolve(approvalId: string, decision: HostApprovalDecision): Promise<Allowed | Outcome> {
    checkDecision(decision);
    const { signal, execute } = decision;
    const answer = {
      ...decision,
      args: decision.args === undefined ? undefined : JSON.parse(stringify(decision.args)),
    };
    const turn = await this.#queue.enter({ alone: true, signal });
    let callId = String(approvalId);
    try {
      let held = await this.update(({ state }) => state.get(HELD, approvalId));
      if (!held) return denied(callId, NOT_PENDING);
      callId = held.callId;
      if (!turn || signal?.aborted) return denied(callId, ABORTED);
      if (answer.args !== undefined) {
        // A slip in an approver's arguments must not cost the held call.
        const checked = await checkCall(
          this.setup.offered,
          propose(held.tool, decision.args, this.setup.argumentLimits),
        );
        if (checked.kind === "deny" && SHAPE_CODES.has(checked.code)) return denied(callId, checked);
      }
      const refusal = await this.update((step) => {
        held = step.state.get(HELD, approvalId);
        if (!held) return NOT_PENDING;
        // An earlier answer stands, except that a call which has not run yet can always be turned down.
        if (held.approval && (answer.approve || !held.approval.approve)) {
          return answer.args === undefined || stringify(answer.args) === held.approval.arguments
            ? undefined
            : NOT_PENDING;
        }
        const why = recordApproval(step, held, answer);
        held = step.state.get(HELD, approvalId);
        return why?.code === "approval_expired" ? undefined : why;
      });
      if (refusal) return denied(callId, refusal);
      return (
        (await this.#carryOut(held as HeldCall, { signal, execute })) ?? (await this.#waitForOutcome(callId, signal))
      );
    } catch (error) {
      return denied(callId, error instanceof LedgerError ? UNRECORDED : denialFor(error));
    } finally {
      turn?.leave();
    }
  }

  async resume(options: ResumeOptions = {}): Promise<(Allowed | Outcome)[]> {
    checkOptions("resume", options, ["signal", "execute", "only"]);
    const { only, signal, execute } = options;
    const due = await this.update(({ state, now }) =>
      [...state.all(HELD).values()].filter(
        (held) => (held.approval || now >= held.expiresAt) && (only ?? held.approvalId) === held.approvalId,
      ),
    );
    const outcomes: (Allowed | Outcome)[] = [];
    for (const held of due.sort((a, b) => a.expiresAt - b.expiresAt)) {
      const turn = await this.#queue.enter({ alone: true, signal });
      if (signal?.aborted) turn?.leave();
      if (!turn || signal?.aborted) break;
      const outcome = await this.#carryOut(held, { signal, execute }).finally(() => turn.leave());
      const stillWaits = this.steps.records.values.get(HELD, held.approvalId) !== undefined;
      if (outcome && !stillWaits) outcomes.push(outcome);
    }
    return outcomes;
  }

  /** Takes an answered call through every stage again. Undefined if another request came first. */
  async #carryOut(held: HeldCall, options: HostCallOptions): Promise<Allowed | Outcome | undefined> {
    const { approvalId, approval, callId } = held;
    const proposal = propose(held.tool, approval?.arguments ?? held.arguments, this.setup.argumentLimits);
    const refusal = approval?.approve ? undefined : NOT_PENDING;
    const { request, authorized } = await this.#authorize(
      proposal,
      { ...options, id: callId },
      { refusal, approvalId },
    );
    if (authorized.status === "elsewhere") return undefined;
    const tool = this.setup.tools.get(held.tool);
    if (authorized.status === "begun" && tool && !canRun(tool, options)) return this.#allowed(request, authorized.call);
    return this.#finish(request, authorized);
  }

  async check(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Verdict> {
    checkOptions("check", options, CALL_OPTIONS);
    try {
      const request = await this.#prepare(propose(name, args, this.setup.argumentLimits), options);
      const { checked } = request;
      if (checked.kind === "deny") return verdictOf(checked, undefined);
      return verdictOf(await this.steps.run((step) => decideIn(step, { ...request, checked })), checked.args);
    } catch (error) {
      return verdictOf(denialFor(error), undefined);
    }
  }

  async holdIfAsked(name: string, args: unknown, options: HostCallOptions = {}): Promise<Held | Outcome | undefined> {
    const request = await this.#prepare(propose(name, args, this.setup.argumentLimits), options);
    const { checked } = request;
    return this.update((step) => {
      const earlier = options.once ? findCall(step.state, String(options.id)) : undefined;
      if (earlier) return earlier.status === "held" ? earlier : undefined;
      if (checked.kind === "deny" || decideIn(step, { ...request, checked }).kind !== "hold") return undefined;
      return authorize(step, request) as Outcome;
    });
  }

  async setAside(name: string, args: unknown, message: string, options: HostCallOptions = {}): Promise<Outcome> {
    const proposal = propose(name, args, this.setup.argumentLimits);
    const { request, authorized } = await this.#authorize(proposal, options, { refusal: denial("not_run", message) });
    return this.#finish(request, authorized);
  }

  user(text: string, options: { readonly id?: string | undefined } = {}): Promise<void> {
    const id = checkMessage("user", text, options);
    return this.update((step) => recordUser(step, this.setup.policy, text, id)).then((run) => {
      this.#retriedRun = run;
    });
  }

  assistant(text: string, options: { readonly id?: string | undefined } = {}): Promise<void> {
    const id = checkMessage("assistant", text, options);
    return this.update((step) => {
      if (recordAssistant(step, text, id)) step.events.push({ type: "assistant_said", text });
    });
  }

  noteUntrusted(source: string, result: unknown): Promise<void> {
    return this.update(({ state, events }) => {
      noteResult(state, this.setup.policy, { callId: "", tool: source, args: {}, result, value: result, trusted: [] });
      events.push({ type: "untrusted_read", source });
    });
  }

  checkAnswer(text: string): AnswerVerdict {
    const state = new Draft(this.steps.records);
    try {
      const { verdict } = decideAnswer(this.setup.policy.answer, text, {
        state,
        now: this.steps.now(),
        context: this.context,
      });
      if (state.missing.length === 0) return verdict;
    } catch {}
    return { verdict: "deny", problems: [{ message: "The answer could not be checked." }] };
  }

  async reconcile(callId: string, finding: Finding): Promise<boolean> {
    checkFinding(finding);
    return this.update((step) => reconcile(step, callId, finding)).catch(() => false);
  }

  pending(): PendingCall[] {
    return pendingIn(this.steps.records.values);
  }

  unknown(): UnknownCall[] {
    const now = this.#nowOr(0);
    return [...this.steps.records.values.all(IN_DOUBT).values()]
      .filter(({ unknown, deadline, callId }) => unknown || (now >= deadline && !this.#running.has(callId)))
      .sort((a, b) => a.at - b.at)
      .map((call) => unknownCallOf(this.id, call));
  }

  describe(outcome: Allowed | Outcome): string {
    return describe(outcome, this.setup.maxResultLength);
  }

  snapshot(): Snapshot {
    if (this.steps.isStored)
      throw new ConfigError("A conversation from load() is already stored. snapshot() is for one from open().");
    return snapshotOf(this.id, this.steps.records);
  }

  update<T>(work: (step: Step) => T): Promise<T> {
    return this.steps.run((step) => {
      expireWrites(step, this.#running);
      return work(step);
    });
  }

  listen(listener: EventListener): () => void {
    const { steps } = this;
    steps.listeners = [...steps.listeners, listener];
    return () => {
      steps.listeners = steps.listeners.toSpliced(steps.listeners.lastIndexOf(listener), 1);
    };
  }

  #nowOr(fallback: number): number {
    try {
      return this.steps.now();
    } catch {
      return fallback;
    }
  }
}

const canRun = ({ definition }: GuardedTool, { execute }: HostCallOptions): boolean =>
  Boolean(execute ?? definition.execute);

/** The call that a report would end, or else the outcome that it already has. */
function reportable({ state }: Step, callId: string): BegunCall | Outcome {
  const call = state.get(IN_DOUBT, callId) ?? state.get(UNREPORTED, callId);
  if (call && !call.unknown?.reported) return call;
  const found = findCall(state, callId);
  return found && found.status !== "elsewhere" ? found : denied(callId, NEVER_ALLOWED);
}

function denialFor(error: unknown): Denial {
  if (error instanceof DeletedError)
    return denial("store_error", "The conversation has been deleted, so the call did not run.");
  return error instanceof LedgerError
    ? STORE_ERROR
    : denial("internal_error", "The call could not be checked, so it did not run.");
}

export function verdictOf(decision: Decision | Denial, args: unknown): Verdict {
  const wouldDeny = "findings" in decision ? decision.findings.wouldDeny : undefined;
  let verdict: Verdict = { verdict: "allow", args };
  if (decision.kind === "deny") verdict = { verdict: "deny", code: decision.code, problems: decision.problems };
  if (decision.kind === "hold")
    verdict = { verdict: "hold", args, problems: decision.findings.questions.map(({ problem }) => problem) };
  return wouldDeny ? { ...verdict, wouldDeny } : verdict;
}

function checkMessage(method: string, text: unknown, options: { readonly id?: unknown }): string | undefined {
  if (typeof text !== "string") throw new ConfigError(`${method}() takes the text of the message.`);
  checkOptions(method, options, ["id"]);
  return options.id === undefined || options.id === "" ? undefined : String(options.id);
}

/** Guessing either way would free a write to run twice, or keep money that was never spent. */
export function checkFinding(finding: Finding): void {
  if (typeof finding?.happened !== "boolean") throw new ConfigError("reconcile() needs { happened: true or false }.");
  checkOptions("reconcile", finding, ["happened", "by"]);
}

function pause(ms: number, { keepsAlive }: { keepsAlive: boolean }): Promise<void> {
  return new Promise((done) => {
    const timer = setTimeout(done, ms);
    if (!keepsAlive) timer.unref?.();
  });
}
