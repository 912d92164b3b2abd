import type { Database } from "./database.js";
import type { Store } from "./store.js";
import { DAY, startOf } from "./tallies.js";

/** Rows in one transaction, so that a running service is never kept waiting for long. */
const STEP = 200;

export interface Pruned {
  threads: number;
  runs: number;
  /** Old threads in which a run or an unknown write is still open. */
  kept: number;
}

/** Deletes the threads in which nothing has happened since `before`. No limit's total changes. */
export async function prune({ db, runs }: Store, before: number, { dryRun = false } = {}): Promise<Pruned> {
  const pruned = { threads: 0, runs: 0, kept: 0 };
  for (let after: string | undefined = ""; after !== undefined; ) {
    const old: { id: string; turns: number }[] = await db.all(
      "SELECT id, turns FROM checkrein.threads WHERE id > ? AND identity IS NULL AND updated_at < ? ORDER BY id LIMIT ?",
      ...[after, before, STEP],
    );
    const gone = new Set(
      await runs.deleteThreads(
        old.map(({ id }) => id),
        { before, dryRun },
      ),
    );
    for (const { id, turns } of old) {
      pruned[gone.has(id) ? "threads" : "kept"] += 1;
      if (gone.has(id)) pruned.runs += turns;
    }
    after = old[STEP - 1]?.id;
  }
  return pruned;
}

/**
 * Forgets what can no longer matter: counters whose whole window has passed, claims and links past their time,
 * and what each user spent before yesterday, which for a public agent lists every address that has asked.
 */
export async function sweep(db: Database, now: number): Promise<void> {
  for (let swept = STEP; swept === STEP; ) {
    swept = await db.transaction(async (tx) => {
      const spent = await tx.all<{ id: string }>(
        "SELECT id FROM checkrein.counters WHERE updated_at + within_ms <= ? ORDER BY id LIMIT ? FOR UPDATE",
        now,
        STEP,
      );
      const ids = spent.map(({ id }) => id);
      tx.run("DELETE FROM checkrein.entries WHERE counter_id = ANY(?)", ids);
      tx.run("DELETE FROM checkrein.counters WHERE id = ANY(?)", ids);
      return ids.length;
    });
  }
  await db.transaction((tx) => {
    tx.run("DELETE FROM checkrein.claims WHERE until < ?", now);
    tx.run("DELETE FROM checkrein.sign_ins WHERE expires_at < ?", now);
    tx.run("DELETE FROM checkrein.tallies WHERE kind = 'spend' AND subject > '' AND at < ?", startOf(DAY, now) - DAY);
  });
}
