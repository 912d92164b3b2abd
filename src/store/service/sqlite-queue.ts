import type { Database } from "../sql/index.js";
import { ifAlone, VERSION } from "../sql/index.js";
import type { Job, Queue } from "./queue.js";

/** For a process that has yet to open the file. If nobody else has it open, every lease is a dead worker's. */
export async function endDeadLeases(file: string): Promise<void> {
  const known = `SELECT 1 FROM checkrein.versions WHERE version = ${VERSION}`;
  const leased = `attempt >= 0 AND EXISTS (${known})`;
  await ifAlone(
    file,
    `UPDATE checkrein.threads SET abandoned = 1 WHERE id IN (SELECT thread_id FROM checkrein.jobs WHERE ${leased});
     UPDATE checkrein.jobs SET due_at = 0 WHERE ${leased}`,
  );
}

/** A job is due when it is new or its lease has run out. Every process is on one machine, so they share a clock. */
export function sqliteQueue(db: Database): Queue {
  const postpone = (jobs: readonly Job[], ms: number): Promise<void> =>
    db.transaction((tx) => {
      for (const { id, attempt } of jobs) {
        tx.run("UPDATE checkrein.jobs SET due_at = ? WHERE id = ? AND attempt = ?", Date.now() + ms, id, attempt);
      }
    });
  const due = "SELECT id FROM checkrein.jobs WHERE agent = ? AND due_at <= ? ORDER BY due_at LIMIT ?";
  return {
    async prepare() {},
    async add(tx, jobs) {
      const due_at = Date.now();
      tx.insert(
        "jobs",
        jobs.map(({ id, threadId, agent }) => ({ id, thread_id: threadId, agent, attempt: -1, due_at })),
      );
    },
    hasDue: async (agent) => (await db.all(due, agent, Date.now(), 1)).length > 0,
    take: (tx, agent, count, leaseMs) =>
      tx.all<Job>(
        `UPDATE checkrein.jobs SET attempt = attempt + 1, due_at = ? WHERE id IN (${due})
         RETURNING id, thread_id AS threadId, agent, attempt`,
        Date.now() + leaseMs,
        agent,
        Date.now(),
        count,
      ),
    renew: postpone,
    giveBack: (job) => postpone([job], 1000),
    remove: async (tx, jobs) =>
      tx.run(
        "DELETE FROM checkrein.jobs WHERE id = ANY(?)",
        jobs.map(({ id }) => id),
      ),
    async close() {},
  };
}
