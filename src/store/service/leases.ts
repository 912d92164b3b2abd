import { stringify, type TraceEvent } from "../../core/index.js";
import { type Database, grouped, type Reader, type Transaction, type Value } from "../sql/index.js";
import type { Job, Queue } from "./queue.js";
import { endRun, type RunRow, type StoredResult } from "./runs.js";
import { lockThreads, type ThreadRow, wake } from "./threads.js";

/** A worker's right to work on one thread. It lasts while the stored thread has this `revision`. */
export interface Lease {
  readonly job: Job;
  readonly thread: ThreadRow;
  /** The thread's oldest run that has not ended. */
  readonly run: RunRow | undefined;
}

/** How a run ended, or `held`. */
export interface RunEnding extends Partial<StoredResult> {
  readonly status: string;
}

export class LeaseLostError extends Error {
  override readonly name = "LeaseLostError";

  constructor({ thread }: Lease) {
    super(`Another worker has taken over the thread ${thread.id}.`);
  }
}

interface Release {
  readonly lease: Lease;
  /** Absent if the run was not moved on. */
  readonly ending: RunEnding | undefined;
}

export class Leases {
  /** Lets go of the thread. Gives true if it has more work, for which a new job is queued. */
  readonly release: (release: Release) => Promise<boolean>;

  constructor(
    private readonly db: Database,
    private readonly openQueue: () => Promise<Queue>,
  ) {
    this.release = grouped(async (group) => {
      const queue = await openQueue();
      return db.transaction((tx) => releaseAll(tx, queue, group));
    });
  }

  async take(agent: string, count: number, leaseMs: number): Promise<Lease[]> {
    const queue = await this.openQueue();
    if (!(await queue.hasDue(agent))) return [];
    return this.db.transaction(async (tx) => {
      const taken = await queue.take(tx, agent, count, leaseMs);
      if (taken.length === 0) return [];
      const threadIds = taken.map(({ threadId }) => threadId);
      const [threads, runs] = await Promise.all([lockThreads(tx, threadIds), openRuns(tx, threadIds)]);
      const leases: Lease[] = [];
      const outdated: Job[] = [];
      for (const job of taken) {
        const thread = threads.get(job.threadId);
        if (thread?.job_id !== job.id) outdated.push(job);
        else leases.push({ job, thread: { ...thread, revision: thread.revision + 1 }, run: runs.get(thread.id)?.[0] });
      }
      await queue.remove(tx, outdated);
      tx.run(
        "UPDATE checkrein.threads SET revision = revision + 1, wanted = 0, abandoned = 0 WHERE id = ANY(?)",
        leases.map(({ thread }) => thread.id),
      );
      tx.run(
        "UPDATE checkrein.runs SET status = 'running' WHERE id = ANY(?)",
        leases.flatMap(({ run }) => (run?.status === "queued" ? run.id : [])),
      );
      return leases;
    });
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<void> {
    const jobs = leases.map(({ job }) => job);
    if (jobs.length > 0) await (await this.openQueue()).renew(jobs, leaseMs);
  }

  /** Stored before the work, so that it counts although the work ends the process. */
  countTry(lease: Lease): Promise<void> {
    return this.#change(lease, "tries = tries + 1");
  }

  /** Lets any worker take the thread again, a second from now. */
  async giveBack({ job }: Lease): Promise<void> {
    await (await this.openQueue()).giveBack(job);
  }

  /** For a process that is about to exit, so that the next worker waits for no result of its. */
  async abandon(lease: Lease): Promise<void> {
    await this.#change(lease, "abandoned = 1, tries = 0");
    await this.giveBack(lease);
  }

  /** Those of these leases whose run someone has cancelled, with who did. */
  async cancelled(leases: readonly Lease[]): Promise<Map<Lease, string>> {
    const ids = leases.flatMap(({ run }) => run?.id ?? []);
    const sql = "SELECT id, stopped_by FROM checkrein.runs WHERE id = ANY(?) AND stopped_by IS NOT NULL";
    const rows = ids.length > 0 ? await this.db.all<{ id: string; stopped_by: string }>(sql, ids) : [];
    return new Map(rows.map(({ id, stopped_by }) => [leases.find(({ run }) => run?.id === id) as Lease, stopped_by]));
  }

  /** The deadline of the write that the thread has running, if it has one. */
  async writeDeadline({ thread }: Lease): Promise<number | undefined> {
    const sql = "SELECT due_at FROM checkrein.conversations WHERE id = ?";
    return (await this.db.all<{ due_at: number | null }>(sql, thread.id))[0]?.due_at ?? undefined;
  }

  #change({ thread }: Lease, changes: string): Promise<void> {
    const sql = `UPDATE checkrein.threads SET ${changes} WHERE id = ? AND revision = ?`;
    return this.db.transaction((tx) => tx.run(sql, thread.id, thread.revision));
  }
}

/** Keeps a run's row in step with its conversation, in the commit that stores these events. */
export function recordRun(tx: Transaction, id: string, events: readonly TraceEvent[]): void {
  const changes: Record<string, Value> = {};
  for (const event of events) {
    if (event.type === "opened") changes.policy = stringify(event.policy);
    if (event.type === "run_started") changes.started = 1;
    if (event.type === "model_replied" || event.type === "model_failed" || event.type === "run_ended")
      changes.reserved_tokens = null;
    if (event.type !== "run_ended") continue;
    const { status, answer, reason, steps, validationErrors, usage } = event;
    changes.result = stringify({ answer, reason, steps, validationErrors, usage } satisfies StoredResult);
    // A run is shown as held only once its lease is released, since a decision may already have arrived.
    if (status !== "held") Object.assign(changes, { status, ended_at: Date.now() });
  }
  if (Object.keys(changes).length > 0) tx.update("runs", [{ id, ...changes }]);
}

async function releaseAll(tx: Transaction, queue: Queue, group: readonly Release[]): Promise<(boolean | Error)[]> {
  const ids = group.map(({ lease }) => lease.thread.id);
  const [threads, runs] = await Promise.all([lockThreads(tx, ids), openRuns(tx, ids)]);
  const released: Job[] = [];
  const again: ThreadRow[] = [];

  const results = group.map(({ lease, ending }) => {
    const thread = threads.get(lease.thread.id);
    if (thread?.revision !== lease.thread.revision) return new LeaseLostError(lease);
    const open = runs.get(thread.id) ?? [];
    const [run] = open;
    let waitsForPerson = run?.status === "held";
    if (ending && run && run.id === lease.run?.id) {
      const { status, ...result } = ending;
      waitsForPerson = status === "held";
      if (waitsForPerson) tx.update("runs", [{ id: run.id, status: thread.wanted ? "queued" : "held" }]);
      else endRun(tx, open.shift() as RunRow, status, result);
    }
    const hasMore = thread.wanted === 1 || (open.length > 0 && !waitsForPerson);
    thread.job_id = null;
    released.push(lease.job);
    if (hasMore) again.push(thread);
    return hasMore;
  });

  tx.run(
    "UPDATE checkrein.threads SET job_id = NULL, tries = 0 WHERE id = ANY(?)",
    released.map(({ threadId }) => threadId),
  );
  await Promise.all([queue.remove(tx, released), wake(tx, queue, again)]);
  return results;
}

/** Each thread's runs that have not ended, oldest first. */
async function openRuns(db: Reader, threadIds: readonly string[]): Promise<Map<string, RunRow[]>> {
  const sql = "SELECT * FROM checkrein.runs WHERE thread_id = ANY(?) AND ended_at IS NULL ORDER BY turn";
  const byThread = new Map<string, RunRow[]>();
  for (const run of await db.all<RunRow>(sql, threadIds)) {
    byThread.set(run.thread_id, [...(byThread.get(run.thread_id) ?? []), run]);
  }
  return byThread;
}
