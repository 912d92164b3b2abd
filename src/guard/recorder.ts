import {
  EVENT_VERSION,
  type EventBase,
  type EventBody,
  type EventListener,
  isThenable,
  messageOf,
  type Opened,
  redactSecrets,
  type TraceEvent,
} from "../core/index.js";
import type { Batch, Journal, StateRecord } from "./journal.js";
import { type Reading, refuses } from "./ledger.js";
import { toRecord } from "./records.js";
import type { ConversationState } from "./state.js";

/** What is stored only if its reservation is granted. */
export interface Intent extends Pick<Batch, "reserve" | "release"> {
  readonly records?: readonly StateRecord[];
  readonly event?: EventBody;
}

/** Sends a conversation's events to its listeners, and its events and changes to its journal. */
export class Recorder {
  /** Why the journal refused a commit. Memory is then ahead of the disk, so nothing more may run. */
  failure: string | undefined;
  #listeners: readonly EventListener[];
  #opened: Opened | undefined;
  #unstored: TraceEvent[] = [];
  #lastCommit: Promise<unknown> | undefined;

  constructor(
    private readonly state: ConversationState,
    private readonly clock: () => number,
    readonly journal: Journal | undefined,
    listeners: readonly EventListener[],
    opened: Opened,
  ) {
    this.#listeners = listeners;
    this.#opened = opened;
  }

  /** Whether events are worth building. */
  get listening(): boolean {
    return this.#listeners.length > 0 || this.journal !== undefined;
  }

  /** Gives the function that stops it. */
  listen(listener: EventListener): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.toSpliced(this.#listeners.lastIndexOf(listener), 1);
    };
  }

  emit(body: EventBody, at?: number): void {
    if (!this.listening) return;
    const event = this.#stamp(body, at);
    if (this.journal) this.#unstored.push(event);
    this.#deliver(event);
  }

  /** Stores what has changed. Gives the readings of a reservation, and sets `failure` instead of rejecting. */
  commit(intent: Intent = {}): Promise<readonly Reading[] | undefined> {
    const store = (): Promise<readonly Reading[] | undefined> => this.#store(intent);
    const commit = this.#lastCommit ? this.#lastCommit.then(store) : store();
    this.#lastCommit = commit;
    return commit;
  }

  async #store({ records = [], event, reserve, release }: Intent): Promise<readonly Reading[] | undefined> {
    const { changes } = this.state;
    if (!this.journal || !changes || this.failure !== undefined) return undefined;
    if (changes.size + this.#unstored.length + records.length === 0 && !event && !reserve && !release) return undefined;
    try {
      const announced = event ? [this.#stamp(event)] : [];
      const changed = [...changes];
      const events = this.#unstored;
      changes.clear();
      this.#unstored = [];
      const latest = new Map([...changed.map(([key, value]) => toRecord(key, value)), ...records, this.state.head()]);
      const batch = { records: [...latest], events: [...events, ...announced], reserve, release };
      const readings = await this.journal.commit(batch);
      if (reserve && refuses(reserve.charges, readings ?? [])) {
        for (const [key, value] of changed) if (!changes.has(key)) changes.set(key, value);
        this.#unstored = [...events, ...this.#unstored];
      } else {
        for (const one of announced) this.#deliver(one);
      }
      return readings;
    } catch (error) {
      this.failure = redactSecrets(messageOf(error));
      return undefined;
    }
  }

  #stamp(body: EventBody, at: number = this.clock()): TraceEvent {
    const opened = this.#opened;
    this.#opened = undefined;
    if (opened) this.emit(opened, at);
    // The body is made for this event alone, and adding to it is much cheaper than copying it.
    const event = body as EventBody & { -readonly [Key in keyof EventBase]: EventBase[Key] };
    this.state.seq += 1;
    event.version = EVENT_VERSION;
    event.conversationId = this.state.id;
    event.run = this.state.run;
    event.seq = this.state.seq;
    event.at = at;
    return event;
  }

  #deliver(event: TraceEvent): void {
    for (const listener of this.#listeners) {
      // A listener only watches: its failure must not turn a call that ran into one that seems not to have.
      try {
        const returned: unknown = listener(event);
        if (isThenable(returned)) returned.then(undefined, () => {});
      } catch {}
    }
  }
}
