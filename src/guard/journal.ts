import type { Json, TraceEvent } from "../core/index.js";
import type { Charge, Reading } from "./ledger.js";

export const SNAPSHOT_VERSION = 1;

/** One piece of a conversation's state. A key is any text, of any length. In a batch, a null value deletes it. */
export type StateRecord = readonly [key: string, value: Json];

/** A conversation as JSON: its facts, counters, held calls and history. The order of the records does not matter. */
export interface Snapshot {
  readonly version: typeof SNAPSHOT_VERSION;
  readonly id: string;
  readonly records: readonly StateRecord[];
}

export interface Batch {
  /** The records that changed since the last batch, each key once. */
  readonly records: readonly StateRecord[];
  readonly events: readonly TraceEvent[];
  /** As `Ledger.reserve`. If it is refused, nothing of the batch is stored. */
  readonly reserve?: { readonly charges: readonly Charge[]; readonly now: number } | undefined;
  /** As `Ledger.release`. */
  readonly release?: { readonly charges: readonly Charge[]; readonly at: number } | undefined;
}

/**
 * Keeps one conversation on disk as it changes. The stored records, as a `Snapshot`, resume it.
 *
 * The guard commits before a write runs and after it, before any call that is counted or that the loop makes, before
 * each model request, and before it answers its caller. A write that began and has no stored end is `unknown` on the next open.
 * The journal must be the conversation's only writer, by a lease or a revision check: approvals rely on that,
 * not on `Ledger.claim`. Once a commit rejects, that conversation runs nothing more and must be opened again.
 */
export interface Journal {
  /** Stores the batch in one transaction. Gives the readings of `reserve`, if any. Commits never overlap. */
  commit(batch: Batch): Promise<readonly Reading[] | undefined>;
}
