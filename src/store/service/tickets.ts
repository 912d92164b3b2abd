import type { Snapshot } from "../guard/journal.js";
import type { Database, Reader, Transaction } from "../sql/index.js";
import { grouped } from "../sql/index.js";
import type { StoredResult } from "./changes.js";
import { StaleError, snapshotsOf } from "./journal.js";
import type { Job, Queue } from "./queue.js";
import { cancelApprovals, decisionsFor, type Review } from "./reviews.js";
import { endRun, type RunRow } from "./runs.js";
import { lockThreads, type ThreadRow, wake } from "./threads.js";

/** A worker's hold on a thread, with all that it needs to go on. */
export interface Ticket {
  readonly job: Job;
  readonly thread: ThreadRow;
  readonly snapshot: Snapshot | undefined;
  /** The thread's oldest run that has not ended. */
  readonly run: RunRow | undefined;
  readonly decisions: readonly Review[];
}

export interface Done {
  readonly ticket: Ticket;
  /** The journal's, after its last commit. */
  readonly revision: number;
  /** Absent if the run was not moved on. */
  readonly ending?: { readonly status: string; readonly result: Partial<StoredResult> } | undefined;
}

export class Tickets {
  /** Lets go of the thread. Gives true if it has more work, for which a new job is queued. */
  readonly finish: (done: Done) => Promise<boolean>;

  constructor(
    private readonly db: Database,
    private readonly queue: Queue,
  ) {
    this.finish = grouped((group) => db.transaction((tx) => finishAll(tx, queue, group)));
  }

  /** Taking a thread raises its revision, which fences off any worker that had it before. */
  async take(agent: string, count: number, leaseMs: number): Promise<Ticket[]> {
    if (!(await this.queue.hasDue(agent))) return [];
    return this.db.transaction(async (tx) => {
      const taken = await this.queue.take(tx, agent, count, leaseMs);
      if (taken.length === 0) return [];
      const threads = await lockThreads(
        tx,
        taken.map(({ threadId }) => threadId),
      );
      const current = (job: Job): boolean => threads.get(job.threadId)?.job_id === job.id;
      const jobs = taken.filter(current);
      const ids = jobs.map(({ threadId }) => threadId);
      const begun = ids.filter((id) => threads.get(id)?.revision !== 0);
      const [runs, snapshots, decisions] = await Promise.all([
        openRuns(tx, ids),
        begun.length > 0 ? snapshotsOf(tx, begun) : undefined,
        begun.length > 0 ? decisionsFor(tx, begun) : [],
        jobs.length < taken.length &&
          this.queue.remove(
            tx,
            taken.filter((job) => !current(job)),
          ),
      ]);
      tx.run("UPDATE checkrein.threads SET revision = revision + 1, wanted = 0 WHERE id = ANY(?)", ids);
      const starting = [...runs.values()].flatMap(([run]) => (run?.status === "queued" ? run.id : []));
      tx.run("UPDATE checkrein.runs SET status = 'running' WHERE id = ANY(?)", starting);
      return jobs.map((job) => {
        const thread = threads.get(job.threadId) as ThreadRow;
        thread.revision += 1;
        const own = decisions.filter(({ threadId }) => threadId === thread.id);
        return { job, thread, snapshot: snapshots?.get(thread.id), run: runs.get(thread.id)?.[0], decisions: own };
      });
    });
  }

  /** The runs of these threads that someone has cancelled. */
  async cancelled(threadIds: readonly string[]): Promise<Set<string | null>> {
    const sql = "SELECT cancelled_run FROM checkrein.threads WHERE id = ANY(?) AND cancelled_run IS NOT NULL";
    return new Set((await this.db.all<ThreadRow>(sql, threadIds)).map(({ cancelled_run }) => cancelled_run));
  }
}

async function finishAll(tx: Transaction, queue: Queue, group: readonly Done[]): Promise<(boolean | Error)[]> {
  const ids = group.map(({ ticket }) => ticket.thread.id);
  const [threads, runs] = await Promise.all([lockThreads(tx, ids), openRuns(tx, ids)]);
  const finished: Job[] = [];
  const idle: string[] = [];
  const again: ThreadRow[] = [];

  const results = group.map(({ ticket, revision, ending }) => {
    const thread = threads.get(ticket.thread.id);
    if (thread?.revision !== revision) return new StaleError("Another process has taken over this conversation.");
    const open = runs.get(thread.id) ?? [];
    const [run] = open;
    let waitsForPerson = run?.status === "held";
    if (ending && run && run.id === ticket.run?.id) {
      waitsForPerson = ending.status === "held";
      if (waitsForPerson) {
        tx.update("runs", [{ id: run.id, status: thread.wanted ? "queued" : "held" }]);
      } else {
        endRun(tx, run, ending.status, ending.result);
        cancelApprovals(tx, [thread.id]);
        open.shift();
      }
    }
    if (ticket.decisions.length > 0) {
      tx.run(
        "UPDATE checkrein.reviews SET applied = 1 WHERE id = ANY(?)",
        ticket.decisions.map(({ id }) => id),
      );
    }
    const more = thread.wanted === 1 || (open.length > 0 && !waitsForPerson);
    thread.job_id = null;
    finished.push(ticket.job);
    if (more) again.push(thread);
    else idle.push(thread.id);
    return more;
  });

  tx.run("UPDATE checkrein.threads SET job_id = NULL WHERE id = ANY(?)", idle);
  await Promise.all([queue.remove(tx, finished), wake(tx, queue, again)]);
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
