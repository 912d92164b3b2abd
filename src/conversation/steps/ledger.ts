import type { TraceEvent } from "../../core/index.js";
import type { Charge, Reading } from "../../decide/index.js";

/** One record of a conversation, with its value as JSON text. A key is any text, of any length. */
export type StoredRecord = readonly [section: string, key: string, json: string];

export interface RecordQuery {
  /** Sections that are wanted whole. */
  readonly sections: readonly string[];
  readonly keys: readonly (readonly [section: string, key: string])[];
}

/** What one step changed in a stored conversation. */
export interface Changes {
  readonly id: string;
  /** The revision that the step read: 0 for a conversation that was never stored. Any other makes the commit stale. */
  readonly revision: number;
  /** The revision afterwards. It equals `revision` when the step changed nothing and only asks. */
  readonly next: number;
  /** Each section and key once. Null deletes the record. */
  readonly records: readonly (readonly [section: string, key: string, json: string | null])[];
  /** Their results are bounded in size, and their secrets are not yet redacted. No `seq` is above `next`. */
  readonly events: readonly TraceEvent[];
  /** The conversation's `context.user`, as text. */
  readonly user: string | undefined;
  /** The earliest deadline of a write that is running. Past it, `loadForReview` makes that write `unknown`. */
  readonly dueAt: number | undefined;
  /** Absent for a step that an operator takes without the policy. */
  readonly guard: GuardInfo | undefined;
}

export interface GuardInfo {
  /** Such as `library`, `ai-sdk`, `mcp` or `http`. */
  readonly host: string;
  readonly policy: { readonly name: string; readonly hash: string; readonly source: string | undefined };
  /** The policy's `answer.from` tool. */
  readonly answerTool: string | undefined;
}

/** One step. It is stored whole or not at all. */
export interface Commit {
  readonly at: number;
  /** Absent for a conversation in memory, which shares only the rest. */
  readonly changes?: Changes | undefined;
  /** Shared counters, with distinct keys. It is a conflict if one's `over` is given and is not what the counter says. */
  readonly charges?: readonly Charge[] | undefined;
  /** Whether to add `charges`, or only to read them. */
  readonly reserve?: boolean | undefined;
  /** Takes back charges that were reserved at `at`. One that has left its window is already gone. */
  readonly release?: { readonly charges: readonly Charge[]; readonly at: number } | undefined;
  /** The tool of a write. It is a conflict if that tool is paused. */
  readonly write?: string | undefined;
  /** It is a conflict if this key has been claimed before. The claim may be forgotten after `until`. */
  readonly claim?: { readonly key: string; readonly until?: number | undefined } | undefined;
  /** It only notes a read, and no later decision rests on it. It must outlive its process, but need not wait for the disk. */
  readonly isRoutine?: boolean | undefined;
}

export type CommitResult =
  /** `readings` are of `charges`, in order, from before they were added. */
  | { readonly status: "stored"; readonly readings: readonly Reading[] }
  | { readonly status: "stale" }
  | {
      readonly status: "conflict";
      readonly readings: readonly Reading[];
      readonly paused?: boolean | undefined;
      readonly claimed?: boolean | undefined;
    };

/**
 * Stores conversations, and the counters that they share. Each method is atomic, across processes for a database,
 * and holds nothing between calls. A method that rejects denies the call.
 */
export interface Ledger {
  /** Whether it outlives the process. */
  readonly durable: boolean;
  /** Those of the wanted records that exist, and the revision that they all belong to. */
  read(id: string, query: RecordQuery): Promise<{ revision: number; records: readonly StoredRecord[] }>;
  commit(commit: Commit): Promise<CommitResult>;
  /** Erases a conversation's records and text, and raises its revision. False if it has no records. */
  delete(id: string): Promise<boolean>;
}

/** Whether a decision took any of these charges to be other than the counters say. A missing reading counts. */
export function contradicts(charges: readonly Charge[], readings: readonly Reading[]): boolean {
  return charges.some(({ over }, at) => over !== undefined && readings[at]?.over !== over);
}
