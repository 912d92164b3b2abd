import { ConfigError, type EventBody, type JsonObject, quote, stringify } from "../../core/index.js";
import { CONTEXT, ONLY, type Shared, type WritableState } from "../../decide/index.js";
import type { Commit } from "./ledger.js";

/** What the work of a step reads and changes. None of it takes effect unless the whole step is stored. */
export interface Step {
  readonly id: string;
  readonly state: WritableState;
  readonly now: number;
  /** Above that of every earlier step. */
  readonly revision: number;
  /** What the ledger said to an earlier try at this step. `claimed`: its `asks.claim` was already taken. */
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

export class ClockError extends Error {
  override readonly name = "ClockError";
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

/** Overlapping requests may bring different contexts, and each is judged by its own. The user is the same for all. */
export function useContext(state: WritableState, id: string, context: JsonObject): void {
  const stored = state.get(CONTEXT, ONLY);
  if (!stored || stringify(stored.context) === stringify(context)) return;
  const user = userOf(stored.context);
  if (user !== undefined && userOf(context) !== user) throw new OtherUserError(id);
  state.set(CONTEXT, ONLY, { ...stored, context });
}

export function userOf({ user }: JsonObject): string | undefined {
  if (user === undefined || user === null) return undefined;
  return typeof user === "string" ? user : stringify(user);
}
