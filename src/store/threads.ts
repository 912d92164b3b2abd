import { randomUUID } from "node:crypto";
import type { Transaction } from "./database.js";
import type { NewJob, Queue } from "./queue.js";

/** One conversation. Whatever changes its runs or reviews locks this row first. */
export interface ThreadRow {
  readonly id: string;
  /** Set for a gateway's conversation, which has no runs and no worker. */
  readonly identity: string | null;
  readonly agent: string;
  readonly user_name: string;
  turns: number;
  revision: number;
  /** Its one job, while that is queued or being worked on. This is what keeps its runs one at a time. */
  job_id: string | null;
  /** 1 if work has arrived since a worker took the job. */
  wanted: number;
  readonly cancelled_run: string | null;
  readonly cancelled_by: string | null;
  readonly created_at: number;
  readonly updated_at: number;
}

export async function lockThreads(tx: Transaction, ids: readonly string[]): Promise<Map<string, ThreadRow>> {
  if (ids.length === 0) return new Map();
  const rows = await tx.all<ThreadRow>("SELECT * FROM checkrein.threads WHERE id = ANY(?) ORDER BY id FOR UPDATE", ids);
  return new Map(rows.map((row) => [row.id, row]));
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

/** Deletes locked threads with all that belongs to them. Shared counters and tallies stay. */
export function eraseThreads(tx: Transaction, ids: readonly string[]): void {
  tx.run(
    "DELETE FROM checkrein.run_rules WHERE run_id IN (SELECT id FROM checkrein.runs WHERE thread_id = ANY(?))",
    ids,
  );
  for (const table of ["runs", "events", "records", "reviews"]) {
    tx.run(`DELETE FROM checkrein.${table} WHERE thread_id = ANY(?)`, ids);
  }
  tx.run("DELETE FROM checkrein.threads WHERE id = ANY(?)", ids);
}
