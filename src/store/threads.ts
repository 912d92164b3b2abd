import { randomUUID } from "node:crypto";
import type { Transaction } from "./database.js";
import type { Queue } from "./queue.js";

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

/** The statuses of a run that has not ended. */
export const OPEN = "('queued', 'running', 'held')";

export async function lockThreads(tx: Transaction, ids: readonly string[]): Promise<Map<string, ThreadRow>> {
  if (ids.length === 0) return new Map();
  const rows = await tx.all<ThreadRow>("SELECT * FROM checkrein.threads WHERE id = ANY(?) ORDER BY id FOR UPDATE", ids);
  return new Map(rows.map((row) => [row.id, row]));
}

/** Sees to it that a worker looks at each of these locked threads after this transaction. */
export async function wake(tx: Transaction, queue: Queue, threads: readonly ThreadRow[]): Promise<void> {
  const idle = threads.filter(({ job_id }) => job_id === null);
  for (const thread of idle) thread.job_id = randomUUID();
  tx.update(
    "threads",
    threads.map(({ id, job_id, turns }) => ({ id, job_id, turns, wanted: 1 })),
  );
  await queue.add(
    tx,
    idle.map(({ id, agent, job_id }) => ({ id: job_id as string, threadId: id, agent })),
  );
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
