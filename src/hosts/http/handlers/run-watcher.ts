import type { Runs } from "../../../store/index.js";

const POLL_MS = 100;

interface Waiter {
  readonly runId: string;
  readonly mark: string | undefined;
  wake(mark: string | undefined): void;
}

/** Watches every streamed run with one query a tick. It polls, because the run may be on any machine. */
export class RunWatcher {
  private readonly waiters = new Set<Waiter>();
  private polling = false;

  constructor(private readonly runs: Runs) {}

  /** Waits until the run's mark is no longer `mark`, and gives the new one. After `ms` or an abort, gives `mark`. */
  next(runId: string, mark: string | undefined, ms: number, signal: AbortSignal): Promise<string | undefined> {
    return new Promise((resolve) => {
      const wake = (found: string | undefined): void => {
        this.waiters.delete(waiter);
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        resolve(found);
      };
      const giveUp = (): void => wake(mark);
      const waiter = { runId, mark, wake };
      const timer = setTimeout(giveUp, signal.aborted ? 0 : ms);
      signal.addEventListener("abort", giveUp);
      this.waiters.add(waiter);
      this.schedule();
    });
  }

  private schedule(): void {
    if (this.polling || this.waiters.size === 0) return;
    this.polling = true;
    setTimeout(async () => {
      const waiters = [...this.waiters];
      // While the database is down, streams wait for it, up to their next keep-alive.
      const marks = await this.runs.marks(waiters.map(({ runId }) => runId)).catch(() => undefined);
      for (const { runId, mark, wake } of waiters) if (marks && marks.get(runId) !== mark) wake(marks.get(runId));
      this.polling = false;
      this.schedule();
    }, POLL_MS);
  }
}
