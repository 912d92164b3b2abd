import {
  ConfigError,
  cut,
  EVENT_VERSION,
  type EventBase,
  type EventBody,
  type EventListener,
  type JsonObject,
  messageOf,
  type Outcome,
  quote,
  redactSecrets,
  stringify,
  type TraceEvent,
  waitFor,
} from "../../core/index.js";
import {
  CALL_IDS,
  CALLS,
  CHECK_TIMEOUT_MS,
  CONTEXT,
  contextOf,
  ENDED,
  HEAD,
  HELD,
  headOf,
  IN_DOUBT,
  ONLY,
  type Reading,
  type Shared,
  type State,
  TABLES,
  UNREPORTED,
  type WritableState,
} from "../../decide/index.js";
import type { Changes, Commit, CommitResult, GuardInfo, Ledger, RecordQuery } from "./ledger.js";
import { Draft, Records } from "./records.js";

/** The most characters of one result that are stored. */
export const MAX_STORED_RESULT = 256_000;
/** Once a process has written this many characters, it drops its copy of a stored conversation. */
const MAX_CACHED = 4_000_000;
/** A step that keeps finding more keys to read in one section gets the whole section. */
const MAX_READS_BY_KEY = 3;
const ALWAYS_LOADED: readonly string[] = [HEAD, CONTEXT, TABLES, HELD, IN_DOUBT];

/** What a read changes by merely running. */
const ROUTINE: readonly string[] = [HEAD, UNREPORTED, ENDED, CALLS, CALL_IDS];

/** What the work of a step reads and changes. None of it takes effect unless the whole step is stored. */
export interface Step {
  readonly id: string;
  readonly state: WritableState;
  readonly now: number;
  /** Above that of every earlier step. */
  readonly revision: number;
  readonly shared: Shared & { readonly claimed?: boolean | undefined };
  readonly events: EventBody[];
  /** What the ledger is to check and count along with the step. */
  readonly asks: { -readonly [Key in Exclude<keyof Commit, "at" | "changes">]?: Commit[Key] };
  /** Has the ledger read `asks.charges` and store nothing, so that the next try knows them. */
  needsReadings?: boolean;
}

/** The ledger failed, or gave no answer in time. The step may or may not have been stored. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";
}

export class DeletedError extends Error {
  override readonly name = "DeletedError";
}

/** A `context.user` other than the one that the conversation belongs to. */
export class OtherUserError extends ConfigError {
  constructor(id: string) {
    super(`The conversation ${quote(id)} belongs to another user.`);
  }
}

export interface StepsOptions {
  readonly id: string;
  readonly ledger: Ledger;
  /** Without them, the conversation is the one that the ledger stores. */
  readonly records?: Records | undefined;
  readonly clock: () => number;
  /** The guard as it is now, with the further sections that its synchronous methods read. An operator has none. */
  readonly guard?: (() => { readonly info: GuardInfo; readonly answerSections: readonly string[] }) | undefined;
  /** Put back before each step, if another process has stored a different one for the same user. */
  readonly context?: JsonObject | undefined;
  /** For the first `opened` event. */
  readonly seeded?: JsonObject | undefined;
}

/** Changes one conversation a step at a time, however many processes have it open. */
export class Steps {
  readonly id: string;
  readonly isStored: boolean;
  listeners: readonly EventListener[] = [];
  readonly #options: StepsOptions;
  #records: Records;
  #stale: boolean;
  #cached = 0;
  #seq = 0;
  /** Tells the conversation from a later one with its id. */
  #since: number | undefined;
  /** The policy that the last `opened` event named. */
  #opened: GuardInfo["policy"] | undefined;
  #busy = false;
  readonly #waiting: (() => void)[] = [];

  constructor(options: StepsOptions) {
    this.id = options.id;
    this.#options = options;
    this.isStored = this.#stale = options.records === undefined;
    this.#records = options.records ?? new Records(0, false);
  }

  /** As of the last step. */
  get records(): Records {
    return this.#records;
  }

  /** Throws when the host's clock does, or gives no number: nothing would ever expire by it. */
  now(): number {
    const now = this.#options.clock();
    if (!Number.isFinite(now)) throw new Error("The clock gave no number.");
    return now;
  }

  nowOr<T>(fallback: T): number | T {
    try {
      return this.now();
    } catch {
      return fallback;
    }
  }

  /**
   * Does `work` on the latest state, and stores what it changed. `work` is tried again whenever it lacked a record,
   * another process came first, or the ledger knew better, so it must have no effect outside its step.
   */
  async run<T>(work: (step: Step) => T, clock = () => this.now()): Promise<T> {
    if (this.#busy) await new Promise<void>((proceed) => this.#waiting.push(proceed));
    this.#busy = true;
    try {
      const wanted: Draft["missing"][] = [];
      let shared: Step["shared"] = {};
      let giveUpAt: number | undefined;
      let hasRead = false;
      for (let isFirstTry = true; ; isFirstTry = false) {
        if (!isFirstTry) giveUpAt ??= Date.now() + CHECK_TIMEOUT_MS;
        if (giveUpAt && Date.now() > giveUpAt) throw new LedgerError("Other processes keep changing the conversation.");
        if (this.#stale) hasRead = await this.#load(wanted);

        const state = new Draft(this.#records);
        const revision = Math.max(this.#records.revision, this.#seq) + 1;
        const step: Step = { id: this.id, state, now: clock(), revision, shared, events: [], asks: {} };
        if (this.#options.context) useContext(state, this.id, this.#options.context);
        const value = attempt(work, step, state);
        if (state.missing.length > 0) {
          state.undo();
          wanted.push(state.missing);
          hasRead = await this.#load(wanted);
          continue;
        }

        const events = this.#stamp(step);
        const changed = state.writes.length + step.events.length > 0;
        const next = changed ? Math.max(revision, events.at(-1)?.seq ?? 0) : this.#records.revision;
        const asksLedger = this.#asksLedger(step);
        if (this.isStored && !changed && !asksLedger) {
          if (hasRead) return value;
          hasRead = await this.#load(wanted);
          continue;
        }
        if (this.isStored || asksLedger) {
          const lesson = await this.#commit(step, state, events, next);
          if (lesson) {
            shared = { ...shared, ...lesson };
            continue;
          }
        }
        this.#records.revision = next;
        this.#since ??= state.get(CONTEXT, ONLY)?.since;
        this.#deliver(events);
        return value;
      }
    } finally {
      const proceed = this.#waiting.shift();
      this.#busy = proceed !== undefined;
      proceed?.();
    }
  }

  /** Tells the listeners of something that could not be stored. */
  announce(body: EventBody): void {
    const revision = Math.max(this.#records.revision, this.#seq) + 1;
    const opened = this.#opened;
    this.#deliver(this.#stamp({ state: this.#records.values, now: Date.now(), revision, events: [body] }));
    if (this.isStored) this.#opened = opened;
  }

  #asksLedger({ asks, shared }: Step): boolean {
    if (shared.unreachable) return false;
    const mayBePaused = asks.write !== undefined && this.#options.ledger.durable;
    return mayBePaused || Boolean(asks.charges?.length || asks.release?.charges.length || asks.claim);
  }

  /** Gives nothing if the step was stored, and otherwise what the next try should know. */
  async #commit(step: Step, state: Draft, events: TraceEvent[], next: number): Promise<Step["shared"] | undefined> {
    let changes: Changes | undefined;
    try {
      if (this.isStored) changes = this.#changesOf(state, events, next);
    } finally {
      // Until the ledger has the step, `pending()` and the like must not show it.
      state.undo();
    }
    const { now: at, asks } = step;
    const { charges = [], reserve, release, write, claim } = asks;
    const isRoutine =
      asks.isRoutine &&
      !claim &&
      charges.length === 0 &&
      state.writes.every(({ section }) => ROUTINE.includes(section));
    const commit: Commit = step.needsReadings
      ? { at, charges }
      : { at, changes, charges, reserve, release, write, claim, isRoutine };
    let result: CommitResult;
    try {
      result = await this.#inTime(this.#options.ledger.commit(commit));
    } catch (error) {
      if (!this.isStored) return { unreachable: true };
      this.#stale = true;
      throw ledgerError(error);
    }
    if (result.status === "stale") {
      this.#stale = true;
      return {};
    }
    if (result.status !== "stored" || step.needsReadings) {
      const { paused = step.shared.paused, claimed = step.shared.claimed } = result.status === "conflict" ? result : {};
      if (result.readings.length < charges.length) throw new LedgerError("The ledger did not read every counter.");
      const readings = new Map(charges.map(({ key }, index) => [key, result.readings[index] as Reading]));
      return { readings: charges.length > 0 ? readings : step.shared.readings, paused, claimed };
    }
    state.redo();
    for (const [, key, json] of changes?.records ?? []) this.#cached += key.length + (json?.length ?? 0);
    if (this.#cached > MAX_CACHED) this.#stale = true;
    return undefined;
  }

  #changesOf(state: Draft, events: readonly TraceEvent[], next: number): Changes {
    const latest = new Map(state.writes.map((write) => [`${write.section} ${write.key}`, write]));
    const deadlines = [...state.all(IN_DOUBT).values()].flatMap((call) => (call.unknown ? [] : call.deadline));
    return {
      id: this.id,
      revision: this.#records.revision,
      next,
      records: Array.from(latest.values(), ({ section, key, value }) => [
        section,
        key,
        value === undefined ? null : stringify(value),
      ]),
      events: events.map((event) => ("outcome" in event ? { ...event, outcome: bounded(event.outcome) } : event)),
      user: userOf(contextOf(state)),
      dueAt: deadlines.length > 0 ? Math.min(...deadlines) : undefined,
      guard: this.#options.guard?.().info,
    };
  }

  /** Reads what the step has lacked, and starts afresh if the conversation has changed. True once the copy is current. */
  async #load(wanted: readonly Draft["missing"][]): Promise<boolean> {
    const always = this.#stale ? [...ALWAYS_LOADED, ...(this.#options.guard?.().answerSections ?? [])] : [];
    const query = queryFor(wanted, always, this.#stale ? undefined : this.#records);
    const { revision, records } = await this.#inTime(this.#options.ledger.read(this.id, query)).catch((error) => {
      throw ledgerError(error);
    });
    if (!this.#stale) {
      this.#stale = revision !== this.#records.revision;
      if (!this.#stale) this.#records.fill(query, records);
      return !this.#stale;
    }
    const fresh = new Records(revision, records.length === 0);
    fresh.fill(query, records);
    const since = fresh.values.get(CONTEXT, ONLY)?.since;
    if (this.#since !== undefined && since !== this.#since)
      throw new DeletedError("The conversation has been deleted.");
    [this.#records, this.#since, this.#stale, this.#cached] = [fresh, since, false, 0];
    return true;
  }

  /** A database may never answer. */
  #inTime<T>(answer: Promise<T>): Promise<T> {
    if (!this.#options.ledger.durable) return answer;
    return waitFor(answer, CHECK_TIMEOUT_MS).then((ending) => {
      if (ending.kind === "returned") return ending.value;
      throw ending.kind === "threw" ? ending.error : new Error("it gave no answer in time");
    });
  }

  #stamp({ state, now, revision, events }: Pick<Step, "now" | "revision" | "events"> & { state: State }): TraceEvent[] {
    if (events.length === 0 || (!this.isStored && this.listeners.length === 0)) return [];
    const policy = this.#options.guard?.().info.policy;
    let bodies = events;
    if (policy && policy !== this.#opened) {
      const facts = this.#opened ? undefined : this.#options.seeded;
      const since = this.isStored ? state.get(CONTEXT, ONLY)?.since : undefined;
      bodies = [
        { type: "opened", policy: { name: policy.name, hash: policy.hash }, context: contextOf(state), since, facts },
        ...events,
      ];
    }
    const { run } = headOf(state);
    return bodies.map((body, at) => {
      // The body was made for this event alone, so it is added to and not copied.
      const event = body as EventBody & { -readonly [Key in keyof EventBase]: EventBase[Key] };
      event.version = EVENT_VERSION;
      event.conversationId = this.id;
      event.run = run;
      event.seq = revision + at;
      event.at = now;
      return event;
    });
  }

  #deliver(events: readonly TraceEvent[]): void {
    for (const event of events) {
      this.#seq = event.seq;
      if (event.type === "opened") this.#opened = this.#options.guard?.().info.policy;
      for (const listener of this.listeners) tell(listener, event);
    }
  }
}

/** Overlapping requests may bring different contexts, and each is judged by its own. The user is the same for all. */
export function useContext(state: WritableState, id: string, context: JsonObject): void {
  const stored = state.get(CONTEXT, ONLY);
  if (!stored || stringify(stored.context) === stringify(context)) return;
  const user = userOf(stored.context);
  if (user !== undefined && userOf(context) !== user) throw new OtherUserError(id);
  state.set(CONTEXT, ONLY, { ...stored, context });
}

/** A failure counts only if the work had every record that it read. */
function attempt<T>(work: (step: Step) => T, step: Step, state: Draft): T {
  try {
    return work(step);
  } catch (error) {
    if (state.missing.length > 0) return undefined as T;
    state.undo();
    throw error;
  }
}

/** `wanted` has what each try lacked. What `loaded` already has is left out. */
function queryFor(
  wanted: readonly Draft["missing"][],
  always: readonly string[],
  loaded: Records | undefined,
): RecordQuery {
  const sections = new Set(always);
  const all = wanted.flat();
  for (const [section, key] of all) if (key === undefined) sections.add(section);
  for (const section of new Set(all.map(([name]) => name))) {
    const reads = wanted.filter((missing) => missing.some(([name]) => name === section)).length;
    if (reads > MAX_READS_BY_KEY) sections.add(section);
  }
  const keys = new Map<string, [string, string]>();
  for (const [section, key = ""] of all) {
    if (!sections.has(section) && !loaded?.knows(section, key)) keys.set(`${section} ${key}`, [section, key]);
  }
  return { sections: [...sections].filter((section) => !loaded?.hasSection(section)), keys: [...keys.values()] };
}

/** A listener only watches: its failure must not make a call that ran look like one that did not. */
export function tell(listener: EventListener, event: TraceEvent): void {
  try {
    (listener(event) as Promise<void> | undefined)?.catch?.(() => {});
  } catch {}
}

function ledgerError(cause: unknown): LedgerError {
  return new LedgerError(`The ledger is out of reach: ${redactSecrets(messageOf(cause))}`, { cause });
}

export function userOf({ user }: JsonObject): string | undefined {
  if (user === undefined || user === null) return undefined;
  return typeof user === "string" ? user : stringify(user);
}

/** An outcome as it is stored: a long result is cut, as text, and `cutFrom` says so. */
export function bounded(outcome: Outcome): Outcome {
  if (!("result" in outcome)) return outcome;
  try {
    const text = typeof outcome.result === "string" ? outcome.result : stringify(outcome.result);
    if (text.length <= MAX_STORED_RESULT) return outcome;
    return { ...outcome, result: cut(text, MAX_STORED_RESULT), cutFrom: text.length };
  } catch {
    return { ...outcome, result: "[The tool ran, and its result cannot be written as JSON.]" };
  }
}
