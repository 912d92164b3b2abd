import { type EventBody, type JsonObject, messageOf, stringify, type TraceEvent } from "../../core/index.js";
import {
  CALL_IDS,
  CALLS,
  CHECK_TIMEOUT_MS,
  contextOf,
  ENDED,
  HEAD,
  IN_DOUBT,
  type Reading,
  UNREPORTED,
} from "../../decide/index.js";
import { Cache, inTime, outOfReach } from "./cache.js";
import type { Changes, Commit, CommitResult, GuardInfo, Ledger } from "./ledger.js";
import { Draft, type Missing, type Records } from "./records.js";
import { ClockError, LedgerError, type Step, useContext, userOf } from "./step.js";
import { bounded, Trace } from "./trace.js";

/** What a read changes by merely running. */
const ROUTINE: readonly string[] = [HEAD, UNREPORTED, ENDED, CALLS, CALL_IDS];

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

/**
 * Changes one conversation a step at a time, however many processes have it open. No lock is held: a step works on
 * this process's copy, and the ledger refuses it if that copy was out of date.
 */
export class Steps {
  readonly id: string;
  readonly isStored: boolean;
  readonly trace: Trace;
  readonly #options: StepsOptions;
  /** Only a stored conversation has one. */
  readonly #cache: Cache | undefined;
  #isBusy = false;
  readonly #waiting: (() => void)[] = [];

  constructor(options: StepsOptions) {
    const { id, ledger, records, seeded } = options;
    this.id = id;
    this.#options = options;
    this.isStored = records === undefined;
    this.#cache = this.isStored ? new Cache(id, ledger) : undefined;
    this.trace = new Trace({ isStored: this.isStored, seeded });
  }

  /** Whether a step has found the conversation deleted. Only a new load can go on. */
  get isDeleted(): boolean {
    return this.#cache?.isDeleted ?? false;
  }

  /** As of the last step. */
  get records(): Records {
    return this.#cache?.records ?? (this.#options.records as Records);
  }

  /** Throws `ClockError` when the host's clock throws, or gives no number: nothing would ever expire by it. */
  now(): number {
    try {
      const now = this.#options.clock();
      if (Number.isFinite(now)) return now;
      throw new Error("it gave no number");
    } catch (cause) {
      throw new ClockError(`The clock failed: ${messageOf(cause)}`, { cause });
    }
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
    if (this.#isBusy) await new Promise<void>((proceed) => this.#waiting.push(proceed));
    this.#isBusy = true;
    try {
      const cache = this.#cache;
      const { ledger } = this.#options;
      const lacked: Missing[][] = [];
      let shared: Step["shared"] = {};
      let giveUpAt: number | undefined;
      let mustRead = false;
      // Whether the ledger has shown during this step that the copy is up to date.
      let isCurrent = false;
      for (let tries = 0; ; tries += 1) {
        if (tries > 0) giveUpAt ??= Date.now() + CHECK_TIMEOUT_MS;
        if (giveUpAt && Date.now() > giveUpAt) throw new LedgerError("Other processes keep changing the conversation.");
        if (cache) {
          const sections = this.#options.guard?.().answerSections ?? [];
          mustRead ||= cache.isStale || !sections.every((section) => cache.records.hasSection(section));
          if (mustRead) isCurrent = (await cache.load(lacked, sections)) || (await cache.load(lacked, sections));
          mustRead = false;
        }

        const state = new Draft(this.records);
        const revision = this.#nextRevision();
        const step: Step = { id: this.id, state, now: clock(), revision, shared, events: [], asks: {} };
        if (this.#options.context) useContext(state, this.id, this.#options.context);
        const value = attempt(work, step, state);
        if (state.willRetry) {
          state.undo();
          lacked.push(state.missing);
          mustRead = true;
          continue;
        }

        const policy = this.#options.guard?.().info.policy;
        const events = this.trace.stamp(step, policy);
        const changed = state.writes.length + step.events.length > 0;
        const next = changed ? Math.max(revision, events.at(-1)?.seq ?? 0) : this.records.revision;
        if ((cache && changed) || this.#asksLedger(step)) {
          const commit = this.#commitOf(step, state, events, next);
          let result: CommitResult;
          try {
            result = await inTime(ledger, ledger.commit(commit));
          } catch (cause) {
            shared = { ...shared, ...this.#afterFailure(cause) };
            continue;
          }
          const correction = this.#afterCommit(step, state, commit, result);
          if (correction) {
            shared = { ...shared, ...correction };
            continue;
          }
        } else if (cache && !isCurrent) {
          // A step that only reads has no commit to fail, so its copy is checked by a read.
          mustRead = true;
          continue;
        }
        this.records.revision = next;
        this.trace.deliver(events, policy);
        return value;
      }
    } finally {
      const proceed = this.#waiting.shift();
      this.#isBusy = proceed !== undefined;
      proceed?.();
    }
  }

  /** Tells the listeners of something that could not be stored. */
  announce(body: EventBody): void {
    const { id, trace, records } = this;
    const policy = this.#options.guard?.().info.policy;
    const step = { id, state: records.values, now: Date.now(), revision: this.#nextRevision(), events: [body] };
    // The ledger has not had this `opened` event, so the next stored step must make its own.
    trace.deliver(trace.stamp(step, policy), this.isStored ? trace.opened : policy);
  }

  /** Revisions and events are numbered from one sequence. */
  #nextRevision(): number {
    return Math.max(this.records.revision, this.trace.seq) + 1;
  }

  /** Whether the step rests on what conversations share, so that even one in memory must ask the ledger. */
  #asksLedger({ asks, shared }: Step): boolean {
    if (shared.unreachable) return false;
    const mayBePaused = asks.write !== undefined && this.#options.ledger.durable;
    return mayBePaused || Boolean(asks.charges?.length || asks.release?.charges.length || asks.claim);
  }

  #commitOf(step: Step, state: Draft, events: TraceEvent[], next: number): Commit {
    try {
      return commitOf(step, state, this.#cache && this.#changesOf(state, events, next));
    } finally {
      // Until the ledger has the step, `pending()` and the like must not show it.
      state.undo();
    }
  }

  /** A conversation in memory goes on without the ledger, and a stored one cannot. */
  #afterFailure(cause: unknown): Step["shared"] {
    if (!this.#cache) return { unreachable: true };
    this.#cache.isStale = true;
    throw outOfReach(cause);
  }

  /** Gives nothing if the step was stored, and otherwise what the next try should know. */
  #afterCommit(step: Step, state: Draft, { changes }: Commit, result: CommitResult): Step["shared"] | undefined {
    const cache = this.#cache;
    if (result.status === "stale") {
      if (cache) cache.isStale = true;
      return {};
    }
    if (result.status !== "stored" || step.needsReadings) return correctionOf(step, result);
    state.redo();
    if (changes) cache?.noteStored(changes);
    return undefined;
  }

  #changesOf(state: Draft, events: readonly TraceEvent[], next: number): Changes {
    const latest = new Map(state.writes.map((write) => [`${write.section} ${write.key}`, write]));
    const deadlines = [...state.all(IN_DOUBT).values()].flatMap((call) => (call.unknown ? [] : call.deadline));
    return {
      id: this.id,
      revision: this.records.revision,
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
}

/** A failure counts only if the work had every record that it read. */
function attempt<T>(work: (step: Step) => T, step: Step, state: Draft): T {
  try {
    return work(step);
  } catch (error) {
    if (state.willRetry) return undefined as T;
    state.undo();
    throw error;
  }
}

function commitOf({ now: at, asks, needsReadings }: Step, { writes }: Draft, changes: Changes | undefined): Commit {
  const { charges = [], reserve, release, write, claim } = asks;
  if (needsReadings) return { at, charges };
  const isRoutine =
    asks.isRoutine && !claim && charges.length === 0 && writes.every(({ section }) => ROUTINE.includes(section));
  return { at, changes, charges, reserve, release, write, claim, isRoutine };
}

/** What the ledger knew and the step did not. */
function correctionOf({ asks, shared }: Step, result: Exclude<CommitResult, { status: "stale" }>): Step["shared"] {
  const { charges = [] } = asks;
  const { paused = shared.paused, claimed = shared.claimed } = result.status === "conflict" ? result : {};
  if (result.readings.length < charges.length) throw new LedgerError("The ledger did not read every counter.");
  const readings = new Map(charges.map(({ key }, index) => [key, result.readings[index] as Reading]));
  return { readings: charges.length > 0 ? readings : shared.readings, paused, claimed };
}
