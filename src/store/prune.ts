import { OPERATIONS } from "../conversation/index.js";
import { COUNTERS, type Counter } from "../decide/index.js";
import { DAY, lockConversations, startOf } from "./ledger/index.js";
import { eraseThreads, lockThreads } from "./service/index.js";
import { type Database, pagesOf, storedKey, type Transaction } from "./sql/index.js";

/** Rows in one transaction, so that a running service is never kept waiting for long. */
const STEP = 200;

/** What keeps an idle conversation, unless `prune` is told otherwise. An open run always does. */
export const REASONS_TO_KEEP = ["held", "unknown", "limits"] as const;
export type ReasonToKeep = (typeof REASONS_TO_KEEP)[number] | "run";

export interface PruneOptions {
  /** Conversations in which nothing has happened since then are deleted. */
  readonly before: number;
  readonly evenWith?: readonly ReasonToKeep[] | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface Pruned {
  conversations: number;
  runs: number;
  /** The idle conversations that were kept, each under its first reason. */
  readonly kept: Record<ReasonToKeep, number>;
}

/** Deletes idle conversations whole: records, events, reviews and runs. No shared limit's total changes. */
export async function prune(db: Database, options: PruneOptions): Promise<Pruned> {
  const pruned = { conversations: 0, runs: 0, kept: { run: 0, held: 0, unknown: 0, limits: 0 } };
  // A thread whose runs were all cancelled before they began has no conversation.
  const idle = [
    "SELECT id FROM checkrein.conversations WHERE updated_at < ? AND id > ? ORDER BY id LIMIT ?",
    `SELECT id FROM checkrein.threads AS t WHERE NOT EXISTS (SELECT 1 FROM checkrein.conversations WHERE id = t.id)
     AND updated_at < ? AND id > ? ORDER BY id LIMIT ?`,
  ];
  for (const sql of idle) {
    for await (const page of pagesOf<{ id: string }>(db, {
      sql,
      parameters: [options.before],
      column: "id",
      size: STEP,
    })) {
      const ids = page.map(({ id }) => id).filter((id) => id !== OPERATIONS);
      await db.transaction((tx) => pruneSome(tx, ids, options, pruned));
    }
  }
  return pruned;
}

async function pruneSome(tx: Transaction, ids: string[], options: PruneOptions, pruned: Pruned): Promise<void> {
  const { before, evenWith = [], dryRun } = options;
  const [threads, conversations] = await Promise.all([lockThreads(tx, ids), lockConversations(tx, ids)]);
  const reasons = await reasonsToKeep(tx, ids);
  const gone: string[] = [];
  for (const id of ids) {
    const [thread, conversation] = [threads.get(id), conversations.get(id)];
    if (!(thread ?? conversation) || [thread, conversation].some((row) => row && row.updated_at >= before)) continue;
    // A thread's id is never used again, so deleting it cannot start its limits afresh.
    const waived = thread ? [...evenWith, "limits"] : evenWith;
    const kept = reasons.find((one) => one.id === id && !waived.includes(one.reason));
    if (kept) {
      pruned.kept[kept.reason] += 1;
      continue;
    }
    gone.push(id);
    pruned.conversations += 1;
    pruned.runs += thread?.turns ?? 0;
  }
  if (dryRun) return;
  eraseThreads(tx, gone);
  tx.run(
    "DELETE FROM checkrein.notices WHERE review_id IN (SELECT id FROM checkrein.reviews WHERE conversation_id = ANY(?))",
    gone,
  );
  for (const table of ["events", "records", "reviews"]) {
    tx.run(`DELETE FROM checkrein.${table} WHERE conversation_id = ANY(?)`, gone);
  }
  tx.run("DELETE FROM checkrein.conversations WHERE id = ANY(?)", gone);
}

async function reasonsToKeep(tx: Transaction, ids: string[]): Promise<{ id: string; reason: ReasonToKeep }[]> {
  const now = Date.now();
  const open = await tx.all<{ id: string; reason: ReasonToKeep }>(
    `SELECT thread_id AS id, 'run' AS reason FROM checkrein.runs WHERE thread_id = ANY(?) AND ended_at IS NULL
     UNION ALL SELECT conversation_id, 'held' FROM checkrein.reviews WHERE conversation_id = ANY(?) AND call_key <> ''
       AND (status = 'pending' AND expires_at > ? OR status = 'approved' AND outcome IS NULL)
     UNION ALL SELECT conversation_id, 'unknown' FROM checkrein.reviews
       WHERE conversation_id = ANY(?) AND status = 'pending' AND expires_at IS NULL
     UNION ALL SELECT id, 'unknown' FROM checkrein.conversations WHERE id = ANY(?) AND due_at IS NOT NULL`,
    ...[ids, ids, now, ids, ids],
  );
  const counters = await tx.all<{ id: string; body: string }>(
    "SELECT conversation_id AS id, body FROM checkrein.records WHERE conversation_id = ANY(?) AND section = ?",
    ...[ids, storedKey(COUNTERS)],
  );
  const live = counters.filter(({ body }) => {
    const { total, run, spentAt = Infinity }: Counter = JSON.parse(body);
    // Run 0 never ends in a host that sees no user, such as the gateway.
    return total !== "0" && !run && now < spentAt;
  });
  return [...open, ...live.map(({ id }) => ({ id, reason: "limits" as const }))];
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
