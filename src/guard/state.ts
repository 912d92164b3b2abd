import type { Message, Outcome, PendingCall, ShadowProblem } from "../core/index.js";
import { ConfigError, deepFreeze, isObject, type Json, type JsonObject, messageOf } from "../core/index.js";
import { Counter } from "./counter.js";
import { Facts } from "./facts.js";
import { SNAPSHOT_VERSION, type Snapshot, type StateRecord } from "./journal.js";
import type { Charge } from "./ledger.js";
import { type Changes, Log, Section } from "./records.js";
import type { UnknownCall } from "./types.js";

export interface HeldCall extends PendingCall {
  /** The text as sent, to be checked again. */
  readonly arguments: string;
  /** False when validation made something that JSON cannot hold, so that `args` only depicts it. */
  readonly plain: boolean;
  /** The checks that the approver is shown. */
  readonly shown: readonly string[];
  readonly forLoop: boolean;
}

/** What a call reserved, by where it is counted. */
export interface Reservation {
  readonly at: number;
  readonly runNumber: number;
  readonly run: readonly Charge[];
  readonly conversation: readonly Charge[];
  readonly all: readonly Charge[];
}

export interface DoubtfulCall extends UnknownCall {
  readonly arguments: string;
  /** A call that has one of these is the same write. */
  readonly identities: readonly string[];
  /** What comes back if it did not happen. */
  readonly sums: Reservation;
  /** Stored before the tool ran, and nothing since. */
  readonly unfinished: boolean;
  readonly forLoop: boolean;
}

/** How one of the loop's calls ended. It is stored with the call's effects, so that a crash cannot part them. */
export interface Settled {
  readonly tool: string;
  readonly status: Outcome["status"];
  readonly code?: string | undefined;
  /** What the model reads. */
  readonly text: string;
  /** From the tool that gives the answer: the answer, or false if it was blocked. */
  readonly answer?: string | false | undefined;
  readonly wouldDeny?: readonly ShadowProblem[] | undefined;
}

const NO_CONTEXT: JsonObject = Object.freeze({});

/** Everything that a conversation remembers, and its form as records. */
export class ConversationState {
  context = NO_CONTEXT;
  /** The number of the last event. */
  seq = 0;
  readonly changes: Changes | undefined;
  readonly facts: Facts;
  readonly userMessages: Log<string>;
  readonly history: Log<Message>;
  readonly counters: Section<Counter>;
  readonly runCounters: Section<Counter>;
  /** By approval id. */
  readonly held: Section<HeldCall>;
  /** By call id, as is `settled`. */
  readonly doubts: Section<DoubtfulCall>;
  readonly settled: Section<Settled>;
  /** How often each of the loop's calls has run in this run. */
  readonly repeats: Section<number>;
  /** How often the host has given each call id. */
  readonly givenIds: Section<number>;
  /** The loop's own progress. */
  readonly loop: Section<unknown>;

  constructor(
    readonly id: string,
    journaled: boolean,
  ) {
    const changes = journaled ? new Map() : undefined;
    this.changes = changes;
    this.facts = new Facts(changes);
    this.userMessages = new Log("user", changes);
    this.history = new Log("message", changes);
    this.counters = new Section("counter", changes);
    this.runCounters = new Section("run-counter", changes);
    this.held = new Section("held", changes);
    this.doubts = new Section("doubt", changes);
    this.settled = new Section("settled", changes);
    this.repeats = new Section("repeat", changes);
    this.givenIds = new Section("id", changes);
    this.loop = new Section("loop", changes);
  }

  static restore(snapshot: Snapshot, journaled: boolean): ConversationState {
    checkEnvelope(snapshot);
    const state = new ConversationState(snapshot.id, journaled);
    try {
      for (const [key, value] of snapshot.records) state.#restore(key, value);
      if ([...state.userMessages.items, ...state.history.items].includes(undefined as never)) {
        throw new Error("some of its messages are missing");
      }
    } catch (error) {
      throw new ConfigError(`The snapshot is damaged: ${messageOf(error)}.`);
    }
    return state;
  }

  /** Which user message the conversation is at. */
  get run(): number {
    return this.userMessages.items.length;
  }

  beginRun(text: string): void {
    this.userMessages.push(text);
    this.runCounters.clear();
    this.repeats.clear();
  }

  head(): StateRecord {
    return ["head", { context: this.context, seq: this.seq }];
  }

  records(): StateRecord[] {
    const { facts, userMessages, history, counters, runCounters, held, doubts, settled, repeats, givenIds, loop } =
      this;
    const parts = [facts, userMessages, history, counters, runCounters, held, doubts, settled, repeats, givenIds, loop];
    return [this.head(), ...parts.flatMap((part) => part.records())];
  }

  #restore(name: string, value: Json): void {
    const [section = ""] = name.split(":", 1);
    const key = name.slice(section.length + 1);
    const restore = Object.hasOwn(RESTORERS, section) ? RESTORERS[section] : undefined;
    if (!restore) throw new Error(`it has a record of the unknown kind ${JSON.stringify(section)}`);
    restore(this, key, value as never);
  }
}

const RESTORERS: Record<string, (state: ConversationState, key: string, value: never) => unknown> = {
  head: (state, _, { context, seq }: { context: JsonObject; seq: number }) =>
    Object.assign(state, { context: deepFreeze(context), seq }),
  fact: (state, key, value) => state.facts.restore(key, value),
  user: (state, key, value) => Object.assign(state.userMessages.items, { [key]: value }),
  message: (state, key, value) => Object.assign(state.history.items, { [key]: value }),
  counter: (state, key, value) => state.counters.entries.set(key, Counter.from(value)),
  "run-counter": (state, key, value) => state.runCounters.entries.set(key, Counter.from(value)),
  held: (state, key, value) => state.held.entries.set(key, deepFreeze(value)),
  doubt: (state, key, value) => state.doubts.entries.set(key, deepFreeze(value)),
  settled: (state, key, value) => state.settled.entries.set(key, value),
  repeat: (state, key, value) => state.repeats.entries.set(key, value),
  id: (state, key, value) => state.givenIds.entries.set(key, value),
  loop: (state, key, value) => state.loop.entries.set(key, value),
};

function checkEnvelope(snapshot: unknown): void {
  const { version, id, records } = isObject(snapshot) ? snapshot : ({} as Record<string, unknown>);
  if (typeof version === "number" && version > SNAPSHOT_VERSION) {
    throw new ConfigError(
      `The snapshot has version ${version}, and this checkrein reads version ${SNAPSHOT_VERSION}. Upgrade checkrein.`,
    );
  }
  if (version !== SNAPSHOT_VERSION || typeof id !== "string" || !Array.isArray(records)) {
    throw new ConfigError("This is not a snapshot. Give open() the object that conversation.snapshot() returned.");
  }
}
