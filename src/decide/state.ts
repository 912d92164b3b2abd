import type { Fix, Json, JsonObject, Outcome, PendingCall, ShadowProblem } from "../core/index.js";
import type { EvaluationError } from "../policy/index.js";

// A conversation's state is a set of JSON records, each under a section and a key. This file lists the guard's own.

/** The name of a section whose records are of type `V`. */
export type Section<V> = string & { readonly holds?: V };

/** A stored conversation loads records as they are asked for, so `all` is as costly as its section is large. */
export interface State {
  get<V>(section: Section<V>, key: string): V | undefined;
  all<V>(section: Section<V>): ReadonlyMap<string, V>;
  /** Whether a record that was asked for is not loaded yet, so that the step will be tried again. */
  readonly willRetry?: boolean;
}

/** A record is replaced, never changed in place, and is never null. */
export interface WritableState extends State {
  set<V>(section: Section<V>, key: string, value: NoInfer<V>): void;
  delete(section: Section<unknown>, key: string): void;
}

/** The key of a section's only record. */
export const ONLY = "";

/** What most steps read. */
export interface Head {
  /** How many messages the user has sent. */
  readonly run: number;
  /** How many the model has sent to the user. */
  readonly replies: number;
  /** How many calls have run. */
  readonly ran: number;
  /** The latest write that succeeded, while no user message is known. */
  readonly lastWrite?: { readonly identities: readonly string[]; readonly at: number };
  /** The revision of the latest `forget`. */
  readonly forgotAt?: number;
  /** What the `answer.from` tool gave in this run. */
  readonly answer?: string | undefined;
}

export interface StoredFact {
  readonly value: Json;
  readonly expiresAt?: number | undefined;
}

export interface Fact extends StoredFact {
  readonly table: string;
  readonly key: string;
}

export interface TableNotes {
  /** When to drop the entries that have expired. Absent if none was given a time. */
  readonly sweepAt?: number;
  /** Why entries are missing, and until when that matters. */
  readonly incomplete?: { readonly reason: string; readonly until?: number | undefined } | undefined;
  /** In a replay: its entries rest on something that the log lacks. */
  readonly lacks?: EvaluationError["lacks"];
}

/** One call's share of one counter. Numbers stand for the decimals that they print as. */
export interface Charge {
  /** JSON text of `[policy name, limit id, across]`, with the `per` value as a fourth item when there is one. */
  readonly key: string;
  /** Finite, and not negative. */
  readonly amount: number;
  readonly max: number;
  /** An amount counts while `now - at < withinMs`, or for ever without a window. */
  readonly withinMs?: number | undefined;
  /** Whether the decision took this charge to pass `max`. Absent when nothing rests on that. */
  over?: boolean | undefined;
}

export interface LimitCharge extends Charge {
  readonly across: "run" | "conversation" | "all";
  /** A sum comes back when its call had no effect, and a count does not. */
  readonly isSum: boolean;
}

/** A person's answer to a held call. */
export interface Approval {
  readonly approve: boolean;
  readonly by: string;
  readonly reason?: string | undefined;
  /** Arguments in place of the model's, as JSON text. */
  readonly arguments?: string | undefined;
  /** It came from the conversation's own user, so it waives no `ask`. */
  readonly byUser: boolean;
  readonly withdrawn?: true | undefined;
  readonly at: number;
}

export interface HeldCall extends PendingCall {
  /** The text as sent, to be checked again. */
  readonly arguments: string;
  /** False when validation made something that JSON cannot hold, so that `args` only depicts it. */
  readonly plain: boolean;
  readonly identities: readonly string[];
  /** The labels of the checks that the approver is shown. */
  readonly shown: readonly string[];
  readonly reply?: string | undefined;
  readonly changedArgs?: unknown;
  /** The conversation's user and revision when it was held. A call from version 1 has neither. */
  readonly user?: string | undefined;
  readonly revision?: number;
  /** The same write has succeeded while it waited. */
  readonly isOvertaken?: true;
  /** Present once a person has answered, until a host carries that out. */
  readonly approval?: Approval;
}

/** A call that was allowed, with all that is needed to take its report in another process. */
export interface BegunCall {
  readonly callId: string;
  readonly tool: string;
  readonly effect: "read" | "write";
  readonly arguments: string;
  readonly args: unknown;
  readonly plain: boolean;
  /** A call that has one of these is the same call. */
  readonly identities: readonly string[];
  /** Present when the call was made under another conversation id, from which its key came. */
  readonly idempotencyKey?: string;
  readonly at: number;
  readonly deadline: number;
  readonly run: number;
  readonly revision: number;
  readonly reply?: string | undefined;
  readonly charges: readonly LimitCharge[];
  readonly fetched?: JsonObject | undefined;
  /** What it forgot as it began, if the conditions that follow its result may read that. */
  readonly forgotten?: readonly Fact[] | undefined;
  /** The tables from which it forgets a key that only its result can give. */
  readonly forgetsLater?: readonly string[] | undefined;
  readonly wouldDeny?: readonly ShadowProblem[] | undefined;
  readonly fixes?: readonly Fix[] | undefined;
  readonly changedArgs?: unknown;
  /** Present once it has ended as `unknown`. Unless it was `reported` so, a late report still settles it. */
  readonly unknown?: { readonly code: string; readonly reported: boolean; readonly index?: number | undefined };
  /** The sums that came back when a person found that it had not happened. */
  readonly givenBack?: readonly LimitCharge[];
}

export interface EndedCall {
  readonly tool: string;
  readonly outcome: Outcome;
}

export const HEAD: Section<Head> = "head";
/** `since` is the revision at which the conversation began, which tells it from a later one with the same id. */
export const CONTEXT: Section<{ readonly context: JsonObject; readonly since: number }> = "context";
/** By their number, from 0. */
export const USER_MESSAGES: Section<string> = "user";
export const ASSISTANT_MESSAGES: Section<string> = "assistant";
export const CALLS: Section<{ readonly tool: string; readonly args: unknown; readonly status: string }> = "call";
/** The run that each message id began or belongs to. */
export const MESSAGE_IDS: Section<number> = "message-id";
/** By the table's name. */
export const TABLES: Section<TableNotes> = "table";
/** The revision at which a table, or one key of it, was last forgotten. */
export const FORGOTTEN: Section<number> = "forgotten";
/** By approval id. */
export const HELD: Section<HeldCall> = "held";
/** The writes that are running or unknown. These and the next two are by call id. */
export const IN_DOUBT: Section<BegunCall> = "doubt";
/** The other calls that may still be reported. */
export const UNREPORTED: Section<BegunCall> = "unreported";
export const ENDED: Section<EndedCall> = "ended";
/** How often the host has given each call id. */
export const CALL_IDS: Section<number> = "id";
/** When each write last succeeded, by identity. */
export const SUCCEEDED: Section<{ readonly run: number; readonly reply?: string | undefined }> = "succeeded";
/** How often each call has run, by identity, where `budgets.repeats` is enforced. */
export const REPEATS: Section<{ readonly run: number; readonly times: number }> = "repeat";

export function factsOf(table: string): Section<StoredFact> {
  return `fact.${table}`;
}

const NEW_HEAD: Head = { run: 0, replies: 0, ran: 0 };
const NO_CONTEXT: JsonObject = Object.freeze({});

export function headOf(state: State): Head {
  return state.get(HEAD, ONLY) ?? NEW_HEAD;
}

export function changeHead(state: WritableState, changes: Partial<Head>): void {
  const head = headOf(state);
  const {
    run = head.run,
    replies = head.replies,
    ran = head.ran,
    lastWrite = head.lastWrite,
    forgotAt = head.forgotAt,
  } = changes;
  const answer = run === head.run ? (changes.answer ?? head.answer) : undefined;
  state.set(HEAD, ONLY, { run, replies, ran, lastWrite, forgotAt, answer });
}

export function contextOf(state: State): JsonObject {
  return state.get(CONTEXT, ONLY)?.context ?? NO_CONTEXT;
}

/** The records of a section whose keys are the numbers from 0, in order. */
export function listIn<V>(state: State, section: Section<V>): V[] {
  const items: V[] = [];
  for (const [index, item] of state.all(section)) items[Number(index)] = item;
  return items.filter(() => true);
}
