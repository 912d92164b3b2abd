import { isDeepStrictEqual } from "node:util";
import type { Json, TraceEvent } from "../../core/index.js";
import type { Batch, Journal, Reading, StateRecord } from "../../guard/index.js";

const FLUSH_MS = 2_000;

/**
 * Spares a call that changes no state the wait for the disk. Its events, which the store only counts, go with the next
 * real commit or a moment later.
 */
export class LazyJournal implements Journal {
  readonly #journal: Journal;
  /** The facts that are on disk, since learning one again changes nothing. */
  readonly #facts = new Map<string, Json>();
  #head: Batch["records"] = [];
  #events: TraceEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(journal: Journal, stored: readonly StateRecord[] = []) {
    this.#journal = journal;
    this.#note(stored, true);
  }

  async commit(batch: Batch): Promise<readonly Reading[] | undefined> {
    const { records, reserve, release } = batch;
    const isNew = ([key, value]: StateRecord): boolean =>
      key !== "head" && !isDeepStrictEqual(this.#facts.get(key), value);
    if (reserve || release || records.some(isNew)) {
      const readings = await this.#store(batch);
      this.#note(records, !reserve);
      return readings;
    }
    this.#head = records.filter(([key]) => key === "head");
    this.#events.push(...batch.events.map(withoutResult));
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
    return undefined;
  }

  /** Never rejects: nothing but counts is lost if it fails. */
  async flush(): Promise<void> {
    if (this.#events.length > 0) await this.#store({ records: this.#head, events: [] }).catch(() => {});
  }

  #note(records: readonly StateRecord[], surelyStored: boolean): void {
    for (const [key, value] of records) {
      if (surelyStored && value !== null && key.startsWith("fact:")) this.#facts.set(key, value);
      else this.#facts.delete(key);
    }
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
