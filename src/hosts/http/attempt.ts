import type { TraceEvent } from "../../core/index.js";
import { messageOf } from "../../core/index.js";
import type { HostConversation } from "../../guard/index.js";
import { StoredJournal } from "../../store/journal.js";
import type { Review } from "../../store/reviews.js";
import type { RunRow } from "../../store/runs.js";
import type { Store } from "../../store/store.js";
import type { Done, Ticket } from "../../store/tickets.js";
import { runAgent } from "../loop/index.js";
import type { ServedAgent } from "./agents.js";
import type { Log } from "./settings.js";

/** A run that has outlived this many workers is taken to be what ends them. */
const MAX_ATTEMPTS = 50;

/** One worker's turn at one thread: it carries out what people have decided, and moves the oldest open run on. */
export class Attempt {
  private readonly journal: StoredJournal;
  private readonly cancelling = new AbortController();
  /** The id of the write that is under way. */
  private writing: string | undefined;

  constructor(
    readonly ticket: Ticket,
    private readonly agent: ServedAgent,
    store: Store,
    private readonly log: Log,
  ) {
    const { thread, run, job } = ticket;
    const answerTool = agent.guard.policy.answer.from?.tool;
    const subject = {
      threadId: thread.id,
      agent: agent.name,
      user: (run ?? thread).user_name,
      runId: undefined,
      answerTool,
    };
    this.journal = new StoredJournal(store.committer, subject, thread.revision);
    this.turnTo(run?.id);
    // A write begins only after its commit, so a cancellation that is stored by then stops it.
    this.journal.onCommit = ({ cancelled_run }) => {
      if (cancelled_run === run?.id) this.cancel();
    };
    const hopeless = job.attempt >= MAX_ATTEMPTS;
    if (hopeless && run) log(`The run ${run.id} is given up: ${MAX_ATTEMPTS} workers took it and none could end it.`);
    if (thread.cancelled_run === run?.id || hopeless) this.cancelling.abort();
  }

  /** A write that has begun is left to end, since breaking it off would make its outcome unknown. */
  cancel(): void {
    if (this.writing === undefined) this.cancelling.abort();
  }

  /** Rejects if a step could not be stored. The thread is then taken again from its last stored step. */
  async work(): Promise<Done> {
    let ending: Done["ending"];
    try {
      ending = await this.proceed();
    } catch (error) {
      if (this.journal.failure === undefined) this.log(`The run ${this.ticket.run?.id} broke: ${messageOf(error)}`);
      ending = {
        status: "internal_error",
        result: { reason: "The service met a fault of its own. Its log has the cause." },
      };
    }
    if (this.journal.failure !== undefined) throw this.journal.failure;
    if (ending?.status === "store_error") throw new Error("A step could not be stored.");
    return { ticket: this.ticket, revision: this.journal.revision, ending };
  }

  private async proceed(): Promise<Done["ending"]> {
    const { thread, snapshot, run, decisions } = this.ticket;
    if (!run && decisions.length === 0) return undefined;
    const conversation = this.agent.guard.open({
      id: thread.id,
      snapshot,
      context: { user: this.journal.subject.user },
      journal: this.journal,
      onEvent: (event) => this.hear(event),
    });
    for (const review of decisions) {
      // Opening may have ended an interrupted write, which belongs to the open run and not to this review's.
      if (review.runId !== this.journal.subject.runId) await conversation.save();
      this.turnTo(review.runId ?? undefined);
      await this.carryOut(review, conversation);
      if (!(await conversation.save())) return { status: "store_error", result: {} };
    }
    this.turnTo(run?.id);
    return run && run.status !== "held" ? this.moveOn(run, conversation) : undefined;
  }

  /** Names the run that the next events belong to. */
  private turnTo(runId: string | undefined): void {
    const { name, hash } = this.agent.guard.policy;
    this.journal.subject.runId = runId;
    this.journal.subject.policy = runId === this.ticket.run?.id ? JSON.stringify({ name, hash }) : undefined;
  }

  private async carryOut(review: Review, conversation: HostConversation): Promise<void> {
    const { by = "checkrein", reason } = review.decision ?? {};
    if (review.kind === "write") {
      await conversation.reconcile(review.call.callId, { happened: review.status === "happened", by });
    } else if (conversation.pending().some(({ approvalId }) => approvalId === review.id)) {
      const { signal } = this.cancelling;
      const cancelled = review.status === "cancelled" || signal.aborted;
      const decision = cancelled
        ? { approve: false, by: this.ticket.thread.cancelled_by ?? "checkrein", reason: "The run ended first." }
        : { approve: review.status === "approved", by, reason, signal };
      await conversation.resolve(review.id, decision);
    }
  }

  private async moveOn(run: RunRow, conversation: HostConversation): Promise<Done["ending"]> {
    const { model, instructions } = this.agent;
    const input = run.started ? undefined : JSON.parse(run.query);
    const { signal } = this.cancelling;
    const { status, answer, reason, steps, validationErrors, usage } = await runAgent({
      conversation,
      model,
      instructions,
      input,
      signal,
    });
    return { status, result: { answer, reason, steps, validationErrors, usage } };
  }

  private hear(event: TraceEvent): void {
    if (event.type === "call_ended" && event.callId === this.writing) this.writing = undefined;
    if (event.type !== "call_started") return;
    if (this.agent.guard.policy.tools.get(event.tool)?.effect === "write") this.writing = event.callId;
  }
}
