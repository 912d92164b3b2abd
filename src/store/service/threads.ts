import { randomUUID } from "node:crypto";
import type { Transaction } from "../sql/index.js";
import type { NewJob, Queue } from "./queue.js";

/** One conversation. Whatever changes its runs or reviews locks this row first. */
export interface ThreadRow {
  readonly id: string;
  readonly agent: string;
  readonly user_name: string;
  turns: number;
  /** Rises each time a worker takes it, which fences off the worker before. */
  revision: number;
  /** Its one job, while that is queued or being worked on. This is what keeps its runs one at a time. */
  job_id: string | null;
  /** 1 if work has arrived since a worker took the job. */
  wanted: number;
  readonly cancelled_run: string | null;
  readonly cancelled_by: string | null;
  /** How many workers have taken up its job after another had failed to finish it. */
  readonly tries: number;
  /** 1 if the process that last had it is known to be gone. */
  readonly abandoned: number;
  readonly created_at: number;
  readonly updated_at: number;
}

export async function lockThreads(tx: Transaction, ids: readonly string[]): Promise<Map<string, ThreadRow>> {
  if (ids.length === 0) return new Map();
  const rows = await tx.all<ThreadRow>("SELECT * FROM checkrein.threads WHERE id = ANY(?) ORDER BY id FOR UPDATE", ids);
  return new Map(rows.map((row) => [row.id, row]));
}

const batches = new WeakMap<Transaction, { ids: string[]; rows: Promise<Map<string, ThreadRow>> }>();

/** The threads that one transaction asks for in one tick are locked by one statement. */
export async function lockThread(tx: Transaction, id: string): Promise<ThreadRow | undefined> {
  let batch = batches.get(tx);
  if (!batch) {
    const ids: string[] = [];
    const rows = Promise.resolve().then(() => {
      batches.delete(tx);
      return lockThreads(tx, ids);
    });
    batch = { ids, rows };
    batches.set(tx, batch);
  }
  batch.ids.push(id);
  return (await batch.rows).get(id);
}

/** Sees to it that a worker looks at each thread after this transaction: the `locked` ones, and those to be `created`. */
export async function wake(
  tx: Transaction,
  queue: Queue,
  locked: readonly ThreadRow[],
  created: readonly ThreadRow[] = [],
): Promise<void> {
  const jobs: NewJob[] = [];
  for (const thread of [...locked, ...created]) {
    if (thread.job_id !== null) continue;
    thread.job_id = randomUUID();
    jobs.push({ id: thread.job_id, threadId: thread.id, agent: thread.agent });
  }
  const updated_at = Date.now();
  tx.insert(
    "threads",
    created.map((thread) => ({ ...thread })),
  );
  tx.update(
    "threads",
    locked.map(({ id, job_id, turns }) => ({ id, job_id, turns, wanted: 1, updated_at })),
  );
  await queue.add(tx, jobs);
}

/** Deletes locked threads with their runs. Their conversations are the ledger's to erase. */
export function eraseThreads(tx: Transaction, ids: readonly string[]): void {
  tx.run(
    "DELETE FROM checkrein.run_rules WHERE run_id IN (SELECT id FROM checkrein.runs WHERE thread_id = ANY(?))",
    ids,
  );
  tx.run("DELETE FROM checkrein.runs WHERE thread_id = ANY(?)", ids);
  tx.run("DELETE FROM checkrein.threads WHERE id = ANY(?)", ids);
}

/** Shows a held run as queued again. */
export function resume(tx: Transaction, runId: string | null): void {
  tx.run("UPDATE checkrein.runs SET status = 'queued' WHERE id = ? AND status = 'held'", runId);
}
