import { setTimeout as sleep } from "node:timers/promises";
import {
  type Commit,
  DeletedError,
  type HostConversation,
  type Ledger,
  LedgerError,
  OtherUserError,
} from "../../../conversation/index.js";
import { messageOf, type TraceEvent, type Usage } from "../../../core/index.js";
import { type Exhausted, HELD, IN_DOUBT, outOfTime } from "../../../decide/index.js";
import {
  type Addition,
  type Lease,
  LeaseLostError,
  lockThread,
  type Reservation,
  type RunEnding,
  type RunRow,
  recordRun,
  type SpendRequest,
  type Store,
} from "../../../store/index.js";
import { type HostRunOptions, runAgent } from "../../loop/index.js";
import type { ServedAgent } from "../agents.js";
import type { Log } from "../settings.js";

export interface RunnerOptions {
  readonly store: Store;
  readonly log: Log;
  reserve(request: SpendRequest): Promise<Reservation>;
}

const ENDINGS: Readonly<Record<string, string>> = { failed: "failed", unknown: "may or may not have happened" };
const SPEND_POLL_MS = 200;
const RUN_ENDED = "The run ended while the call waited.";

/** Moves the oldest open run of one thread on, for as long as its lease lasts. */
export class ThreadRunner {
  readonly #stopping = new AbortController();
  /** The calls that this runner has begun and that have not ended, with their effects. */
  readonly #running = new Map<string, string | undefined>();
  #stoppedBy: string | undefined;
  /** What became of the calls that were open when the run was stopped. */
  readonly #stopNotes: string[] = [];
  #leaseLost = false;

  constructor(
    readonly lease: Lease,
    private readonly agent: ServedAgent,
    private readonly options: RunnerOptions,
  ) {
    const { thread, run } = lease;
    if (thread.cancelled_run === run?.id) this.stop(thread.cancelled_by ?? "checkrein");
  }

  /** A write that has begun is left to end first, since breaking it off would make its outcome unknown. */
  stop(by: string): void {
    this.#stoppedBy ??= by;
    if (![...this.#running.values()].includes("write")) this.#stopping.abort();
  }

  /** Rejects if a step could not be stored. The thread is then taken again from its last stored step. */
  async run(): Promise<RunEnding | undefined> {
    const { run } = this.lease;
    if (run?.status === "held") return undefined;
    try {
      return await this.#moveOn(run);
    } catch (error) {
      if (this.#leaseLost) throw new LeaseLostError(this.lease);
      if (error instanceof LedgerError || error instanceof DeletedError) throw error;
      this.options.log(`The run ${run?.id} broke: ${messageOf(error)}`);
      if (run) await withdrawHeldCalls(this.options.store, run, { by: "checkrein", reason: RUN_ENDED });
      return { status: "internal_error", reason: "The service met a fault of its own. Its log has the cause." };
    }
  }

  async #moveOn(run: RunRow | undefined): Promise<RunEnding | undefined> {
    const conversation = await this.#load();
    const known = conversation.steps.records.values;
    if (this.lease.thread.abandoned) {
      const unreported = [...known.all(IN_DOUBT).values()].filter(({ unknown }) => !unknown);
      for (const { callId } of unreported) await conversation.report(callId, { interrupted: true });
    }
    // A held call must not outlive its run, or a later run would carry out its approval.
    if (!run?.started || this.#stoppedBy !== undefined) await this.#withdrawAll(conversation);
    if (!run) return undefined;

    const options: HostRunOptions = {
      conversation,
      model: this.agent.model,
      instructions: this.agent.instructions,
      input: run.started ? undefined : JSON.parse(run.query),
      signal: this.#stopping.signal,
      beforeRequest: (allowance) => this.#reserve(run, String(conversation.context.user), allowance),
    };
    const { status, answer, reason, steps, validationErrors, usage } = await runAgent(options);
    if (status === "store_error") throw new LedgerError(reason);
    if (status !== "held") await this.#withdrawAll(conversation);
    return { status, answer, reason, steps, validationErrors, usage };
  }

  async #load(): Promise<HostConversation> {
    const { store } = this.options;
    const { id, user_name: user } = this.lease.thread;
    const ledger: Ledger = {
      ...store.ledger,
      commit: (commit) => store.ledgerWith(() => this.#additionTo(commit)).commit(commit),
    };
    const options = { ledger, onEvent: (event: TraceEvent) => this.#track(event) };
    try {
      return await this.agent.guard.load(id, { ...options, context: { user } });
    } catch (error) {
      // A version 1 thread of a caller without a key names the last address that asked, and not the first.
      if (error instanceof OtherUserError) return this.agent.guard.load(id, options);
      throw error;
    }
  }

  /** Each commit checks the lease, learns of a cancellation, and updates the run's row. */
  #additionTo({ changes }: Commit): Addition {
    const { thread, run } = this.lease;
    const events = changes?.events.filter(({ type }) => type !== "opened") ?? [];
    // Only this process knows how its call ended, so it may say so whoever has the thread by now.
    const isReport =
      events.length > 0 && events.every((event) => event.type === "call_ended" && this.#running.has(event.callId));
    return {
      agent: this.agent.name,
      runId: run?.id,
      check: async (tx) => {
        const stored = await lockThread(tx, thread.id);
        if (stored && stored.cancelled_run === run?.id) this.stop(stored.cancelled_by ?? "checkrein");
        if (isReport || stored?.revision === thread.revision) return;
        this.#leaseLost = true;
        throw new LeaseLostError(this.lease);
      },
      write: (tx, stored) =>
        run &&
        recordRun(
          tx,
          run.id,
          stored.map((event) => this.#withStopReason(event)),
        ),
    };
  }

  #track(event: TraceEvent): void {
    if (event.type === "call_started") this.#running.set(event.callId, event.effect);
    if (event.type !== "call_ended") return;
    const { callId, tool, outcome } = event;
    const wasWriting = this.#running.get(callId) === "write";
    this.#running.delete(callId);
    if (this.#stoppedBy === undefined) return;
    if (outcome.status === "denied" && outcome.code === "aborted")
      this.#stopNotes.push(`Its call to ${tool} did not run.`);
    else if (wasWriting)
      this.#stopNotes.push(`Its call to ${tool} had already begun, and ${ENDINGS[outcome.status] ?? "succeeded"}.`);
    this.stop(this.#stoppedBy);
  }

  #withStopReason(event: TraceEvent): TraceEvent {
    if (event.type !== "run_ended" || event.status !== "aborted") return event;
    return { ...event, reason: [`The run was stopped by ${this.#stoppedBy}.`, ...new Set(this.#stopNotes)].join(" ") };
  }

  async #withdrawAll(conversation: HostConversation): Promise<void> {
    const by = this.#stoppedBy ?? "checkrein";
    const reason = this.#stoppedBy === undefined ? RUN_ENDED : undefined;
    const held = (): string[] => [...conversation.steps.records.values.all(HELD).keys()];
    for (const id of held()) await conversation.resolve(id, { approve: false, withdrawn: true, by, reason });
    if (held().length > 0) throw new LedgerError("A held call could not be withdrawn.");
  }

  /** Waits while other requests may use up a daily cap, and ends the run once they have. */
  async #reserve(run: RunRow, user: string, allowance: Usage): Promise<Exhausted | undefined> {
    const caps = run.caps === null ? { user: {}, total: {} } : JSON.parse(run.caps);
    const { totalTokens: tokens, cost = 0 } = allowance;
    const { budgets } = this.agent.guard.policy;
    for (const since = Date.now(); !this.#stopping.signal.aborted; await sleep(SPEND_POLL_MS)) {
      const found = await this.options
        .reserve({ lease: this.lease, runId: run.id, user, caps, tokens, cost })
        .catch((error) => {
          this.#leaseLost ||= error instanceof LeaseLostError;
          throw new LedgerError(messageOf(error));
        });
      if (found.status === "reserved") return undefined;
      if (found.status === "capped") return capped(found);
      if (Date.now() - since >= budgets.timeMs) return outOfTime(budgets);
    }
    return undefined;
  }
}

function capped({ whose, what }: Reservation & { status: "capped" }): Exhausted {
  const [who, flag] = whose === "user" ? ["This user", "--user-daily"] : ["The service", "--daily"];
  const reason = `${who} has used today's allowance (${flag}-${what}). It renews at 00:00 UTC.`;
  return { status: what === "tokens" ? "token_budget" : "cost_budget", reason };
}

/** Takes a run's calls off the list of what waits for a person. */
export async function withdrawHeldCalls(
  { reviews }: Store,
  { id }: RunRow,
  who: { by: string; reason?: string },
): Promise<void> {
  const { items } = await reviews.list("approval", { runId: id, status: "pending", limit: 1000 });
  for (const held of items) await reviews.decide(held, { approve: false, withdrawn: true, ...who });
}
