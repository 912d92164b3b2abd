import { type Batch, type Journal, SNAPSHOT_VERSION, type Snapshot, type StateRecord } from "../guard/journal.js";
import { type Reading, refuses } from "../guard/ledger.js";
import { Changes, type Subject, writeChanges } from "./changes.js";
import { Counters } from "./counters.js";
import type { Database, Reader, Transaction } from "./database.js";
import { grouped } from "./grouped.js";
import { lockThreads, type ThreadRow } from "./threads.js";

/** Another process has written the conversation or taken it over since it was opened here. */
export class StaleError extends Error {
  override readonly name = "StaleError";
}

interface Commit {
  readonly revision: number;
  readonly batch: Batch;
  readonly changes: Changes;
}

interface Committed {
  readonly readings: readonly Reading[] | undefined;
  /** After the commit. */
  readonly thread: ThreadRow;
}

export type Committer = (commit: Commit) => Promise<Committed>;

/**
 * The thread's revision is the fencing token. It rises with each commit and whenever a worker takes the thread,
 * and a commit is stored only if the revision is still the one that its journal last saw.
 */
export class StoredJournal implements Journal {
  /** Why a commit was rejected. */
  failure: unknown;
  /** Hears of the thread after each commit, before the guard goes on. */
  onCommit: ((thread: ThreadRow) => void) | undefined;
  private readonly decided = new Set<string>();

  constructor(
    private readonly committer: Committer,
    readonly subject: Subject,
    public revision: number,
  ) {}

  async commit(batch: Batch): Promise<readonly Reading[] | undefined> {
    try {
      const changes = new Changes({ ...this.subject }, batch, this.decided);
      const { readings, thread } = await this.committer({ revision: this.revision, batch, changes });
      this.revision = thread.revision;
      this.onCommit?.(thread);
      return readings;
    } catch (error) {
      this.failure ??= error;
      throw error;
    }
  }
}

export function committer(db: Database): Committer {
  const commit = (group: Commit[]): Promise<(Committed | Error)[]> => db.transaction((tx) => commitAll(tx, group));
  // One batch that the database refuses must not fail the others. Had the group been stored after all, a second try is stale.
  const apart = async (group: Commit[]): Promise<(Committed | Error)[]> =>
    (await Promise.all(group.map((one) => commit([one]).catch((error: Error) => [error])))).flat();
  return grouped((group) => (group.length === 1 ? commit(group) : commit(group).catch(() => apart(group))));
}

async function commitAll(tx: Transaction, group: readonly Commit[]): Promise<(Committed | Error)[]> {
  const charges = group.flatMap(({ batch }) => [...(batch.reserve?.charges ?? []), ...(batch.release?.charges ?? [])]);
  const [threads, counters] = await Promise.all([
    lockThreads(
      tx,
      group.map(({ changes }) => changes.subject.threadId),
    ),
    Counters.lock(tx, charges),
  ]);
  const results: (Committed | Error)[] = [];
  const stored: Changes[] = [];
  for (const { revision, batch, changes } of group) {
    const thread = threads.get(changes.subject.threadId);
    if (thread?.revision !== revision) {
      results.push(new StaleError("Another process has taken over this conversation."));
      continue;
    }
    const { reserve, release } = batch;
    const readings = reserve && (await counters.reserve(reserve.charges, reserve.now));
    if (!reserve || !refuses(reserve.charges, readings ?? [])) {
      if (release) await counters.release(release.charges, release.at);
      thread.revision += 1;
      stored.push(changes);
    }
    results.push({ readings, thread: { ...thread } });
  }
  counters.save();
  const ids = stored.map(({ subject }) => subject.threadId);
  tx.run("UPDATE checkrein.threads SET revision = revision + 1, updated_at = ? WHERE id = ANY(?)", Date.now(), ids);
  writeChanges(tx, stored);
  return results;
}

/** The stored state of those threads that have any. */
export async function snapshotsOf(db: Reader, ids: readonly string[]): Promise<Map<string, Snapshot>> {
  const rows = await db.all<{ thread_id: string; body: string }>(
    "SELECT thread_id, body FROM checkrein.records WHERE thread_id = ANY(?)",
    ids,
  );
  const snapshots = new Map<string, Snapshot & { records: StateRecord[] }>();
  for (const { thread_id: id, body } of rows) {
    if (!snapshots.has(id)) snapshots.set(id, { version: SNAPSHOT_VERSION, id, records: [] });
    snapshots.get(id)?.records.push(JSON.parse(body));
  }
  return snapshots;
}
