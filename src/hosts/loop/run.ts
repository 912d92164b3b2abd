import type { Model } from "../../core/index.js";
import { after } from "../../core/index.js";
import type { Budgets, OpenConversation } from "../../guard/index.js";
import type { Progress, Stop } from "./progress.js";
import { unstored } from "./stops.js";

/** A run while it is active: what it was given, how far it has come, and its clock. */
export class Run {
  readonly runtime: OpenConversation["runtime"];
  /** Aborts when the caller's signal does, or when the time is up. */
  readonly signal: AbortSignal;
  /** The approvals that the loop itself has turned down. */
  readonly withdrawn = new Set<string>();
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #abort = (): void => this.#controller.abort(this.caller?.reason);
  /** When the clock was last read. */
  at: number;

  constructor(
    readonly conversation: OpenConversation,
    readonly progress: Progress,
    readonly model: Model,
    readonly instructions: string | undefined,
    readonly budgets: Budgets,
    private readonly caller: AbortSignal | undefined,
  ) {
    this.runtime = conversation.runtime;
    this.signal = this.#controller.signal;
    this.at = this.runtime.setup.clock();
    this.#timer = after(this.remainingMs(), () => this.#timeOut());
    if (caller?.aborted) this.#abort();
    caller?.addEventListener("abort", this.#abort);
  }

  /** Reads the clock, and counts the time since it was last read. */
  tick(): number {
    const now = this.runtime.setup.clock();
    this.progress.activeMs += Math.max(0, now - this.at);
    this.at = now;
    return now;
  }

  remainingMs(): number {
    return Math.max(0, this.budgets.timeMs - this.progress.activeMs);
  }

  /** Why nothing more may start, if that is so. It reads the clock, since a run that never waits lets no timer fire. */
  interruption(): Stop | undefined {
    const { failure } = this.runtime.recorder;
    if (failure !== undefined) return unstored(failure);
    this.tick();
    if (this.remainingMs() === 0) this.#timeOut();
    if (!this.signal.aborted) return undefined;
    if (this.caller?.aborted) return { status: "aborted", reason: "The run was cancelled." };
    return {
      status: "timeout",
      reason: `The run used up its ${this.budgets.timeMs / 1000} s. Raise budgets.time to allow more.`,
    };
  }

  /** Marks the progress as changed, so that the next commit stores it. */
  touch(): void {
    this.runtime.state.loop.set("progress", this.progress);
  }

  close(): void {
    this.tick();
    clearTimeout(this.#timer);
    this.caller?.removeEventListener("abort", this.#abort);
  }

  #timeOut(): void {
    this.#controller.abort(new DOMException("The run timed out.", "TimeoutError"));
  }
}
