import type { HostConversation, Step } from "../../conversation/index.js";
import { after, type Message } from "../../core/index.js";
import { outOfTime } from "../../decide/index.js";
import type { Budgets } from "../../policy/index.js";
import { HISTORY, LOOP, PROGRESS, type Progress, type Stop } from "./progress.js";
import type { HostRunOptions } from "./types.js";

/** Another call of `runAgent`, in any process, has taken up the conversation. */
export class TakenOverError extends Error {
  override readonly name = "TakenOverError";
}

/** A run while it is active: what it was given, how far it has come, and its clock. */
export class Run {
  /** Aborts when the caller's signal does, or when the time is up. */
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  readonly #timer: ReturnType<typeof after>;
  readonly #abort = (): void => this.#controller.abort(this.options.signal?.reason);
  /** How much of the history is stored. */
  #saved: number;
  #unsaved: ((step: Step) => void)[] = [];
  /** When the clock was last read. */
  at: number;

  constructor(
    readonly conversation: HostConversation,
    readonly options: HostRunOptions,
    readonly budgets: Budgets,
    readonly progress: Progress,
    readonly history: Message[],
  ) {
    this.#saved = history.length;
    this.signal = this.#controller.signal;
    this.at = conversation.steps.now();
    this.#timer = after(this.remainingMs(), () => this.#timeOut());
    if (options.signal?.aborted) this.#abort();
    options.signal?.addEventListener("abort", this.#abort);
  }

  /** Leaves work for the next save, so that it is stored together with what follows from it. */
  later(work: (step: Step) => void): void {
    this.#unsaved.push(work);
  }

  /** Stores the progress, the new messages and the work that was left for later, in one step. */
  async save(): Promise<void> {
    const { history, progress } = this;
    await this.conversation.update((step) => {
      if (step.state.get(LOOP, PROGRESS)?.owner !== progress.owner)
        throw new TakenOverError("Another request has taken up the run.");
      step.state.set(LOOP, PROGRESS, { ...progress });
      for (let at = this.#saved; at < history.length; at += 1)
        step.state.set(HISTORY, String(at), history[at] as Message);
      for (const work of this.#unsaved) work(step);
    });
    this.#saved = history.length;
    this.#unsaved = [];
  }

  /** Reads the clock, and counts the time since it was last read. */
  tick(): number {
    const now = this.conversation.steps.now();
    this.progress.activeMs += Math.max(0, now - this.at);
    this.at = now;
    return now;
  }

  remainingMs(): number {
    return Math.max(0, this.budgets.timeMs - this.progress.activeMs);
  }

  /** Why nothing more may start, if that is so. It reads the clock, since a run that never waits lets no timer fire. */
  interruption(): Stop | undefined {
    this.tick();
    if (this.remainingMs() === 0) this.#timeOut();
    if (!this.signal.aborted) return undefined;
    return this.options.signal?.aborted
      ? { status: "aborted", reason: "The run was cancelled." }
      : outOfTime(this.budgets);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.options.signal?.removeEventListener("abort", this.#abort);
  }

  #timeOut(): void {
    this.#controller.abort(new DOMException("The run timed out.", "TimeoutError"));
  }
}
