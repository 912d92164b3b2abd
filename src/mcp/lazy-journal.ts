import type { TraceEvent } from "../core/events.js";
import type { Batch, Journal, Reading } from "../guard/index.js";

const FLUSH_MS = 2_000;

/**
 * Spares a call that changes no state the wait for the disk. Its events, which the store only counts, go with the next
 * real commit or a moment later.
 */
export class LazyJournal implements Journal {
  readonly #journal: Journal;
  #head: Batch["records"] = [];
  #events: TraceEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  async commit(batch: Batch): Promise<readonly Reading[] | undefined> {
    if (batch.reserve || batch.release || batch.records.some(([key]) => key !== "head")) return this.#store(batch);
    this.#head = batch.records;
    this.#events.push(...batch.events.map(withoutResult));
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
    return undefined;
  }

  /** Never rejects: nothing but counts is lost if it fails. */
  async flush(): Promise<void> {
    if (this.#events.length > 0) await this.#store({ records: this.#head, events: [] }).catch(() => {});
  }

  #store(batch: Batch): Promise<readonly Reading[] | undefined> {
    // A batch whose reservation is refused is not stored, so it takes nothing along.
    const events = batch.reserve ? batch.events : [...this.#events.splice(0), ...batch.events];
    if (batch.reserve) {
      this.#head = batch.records.filter(([key]) => key === "head");
    } else {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    const stored = this.#last.then(() => this.#journal.commit({ ...batch, events }));
    this.#last = stored.catch(() => {});
    return stored;
  }
}

/** A result may be megabytes, and is not needed for counting. */
function withoutResult(event: TraceEvent): TraceEvent {
  return event.type === "call_ended" && event.outcome.status === "ok"
    ? { ...event, outcome: { ...event.outcome, result: undefined } }
    : event;
}
