import { loadForReview, upgradeRecords } from "../conversation/index.js";
import { messageOf, stringify, type TraceEvent } from "../core/index.js";
import { type BegunCall, IN_DOUBT } from "../decide/index.js";
import { type EventRow, isDenial, ledgersOn, nextHash, recordRow, SERVICE_HOST } from "./ledger/index.js";
import { newId, pagesOf, TABLES, type Transaction, type Upgrade } from "./sql/index.js";

// From version 1 of the tables. Counters, claims, keys, policies, runs and jobs stay as they are.

const REPLACED = ["records", "events", "reviews", "tallies"];
const ADDED_COLUMNS = {
  threads: ["tries integer NOT NULL DEFAULT 0", "abandoned integer NOT NULL DEFAULT 0"],
  runs: ["stopped_by text", "caps text", "reserved_tokens double precision", "reserved_cost double precision"],
};

interface OldThread {
  readonly id: string;
  /** Set for a gateway's conversation. */
  readonly identity: string | null;
  readonly agent: string;
  readonly user_name: string;
  readonly cancelled_by: string | null;
  readonly created_at: number;
  readonly updated_at: number;
}

interface OldDecision {
  readonly id: string;
  readonly kind: string;
  readonly status: string;
  readonly run_id: string | null;
  readonly detail: string;
  readonly decision: string | null;
  readonly created_at: number;
}

export const upgrade: Upgrade = async (tx, script, dialect) => {
  const [tablePrefix, indexSchema] = dialect === "sqlite" ? ["checkrein_", ""] : ["", "checkrein."];
  for (const table of REPLACED) await script(`ALTER TABLE checkrein.${table} RENAME TO ${tablePrefix}old_${table}`);
  for (const index of ["reviews_by_status", "reviews_by_age", "reviews_by_run", "threads_by_identity"]) {
    await script(`DROP INDEX ${indexSchema}checkrein_${index}`);
  }
  await script(TABLES);
  for (const [table, columns] of Object.entries(ADDED_COLUMNS)) {
    for (const column of columns) await script(`ALTER TABLE checkrein.${table} ADD COLUMN ${column}`);
  }
  // Version 1 did not count hosts apart. An agent that has only ever been a gateway's keeps its counts as the gateway's.
  tx.run(
    `INSERT INTO checkrein.tallies (kind, host, subject, at, name, amount)
     SELECT kind, CASE WHEN kind <> 'spend' AND subject IN (SELECT agent FROM checkrein.threads WHERE identity IS NOT NULL
       EXCEPT SELECT agent FROM checkrein.threads WHERE identity IS NULL) THEN 'mcp' ELSE ? END, subject, at, name, amount
     FROM checkrein.old_tallies`,
    SERVICE_HOST,
  );

  const sql = "SELECT * FROM checkrein.threads WHERE id > ? ORDER BY id LIMIT ?";
  for await (const threads of pagesOf<OldThread>(tx, { sql, column: "id" })) {
    for (const thread of threads) {
      await upgradeThread(tx, thread).catch((error) => {
        throw new Error(
          `The thread ${thread.id} cannot be upgraded, so the database is left as it was: ${messageOf(error)}`,
        );
      });
    }
  }
  for (const table of REPLACED) await script(`DROP TABLE checkrein.old_${table}`);
  await script(
    "DELETE FROM checkrein.threads WHERE identity IS NOT NULL; ALTER TABLE checkrein.threads DROP COLUMN identity",
  );
};

async function upgradeThread(tx: Transaction, thread: OldThread): Promise<void> {
  const { agent, user_name, created_at, updated_at } = thread;
  const [host, id] =
    thread.identity === null
      ? [SERVICE_HOST, thread.id]
      : ["mcp", `mcp:${encodeURIComponent(agent)}:${encodeURIComponent(user_name)}`];

  const old = await tx.all<{ body: string }>("SELECT body FROM checkrein.old_records WHERE thread_id = ?", thread.id);
  const upgraded =
    old.length > 0
      ? upgradeRecords(
          old.map(({ body }) => JSON.parse(body)),
          updated_at,
        )
      : undefined;
  const records = upgraded?.records ?? [];
  tx.insert(
    "records",
    records.map(([section, key, value]) => recordRow(id, section, key, stringify(value))),
  );
  const isWriting = records.some(([section, , call]) => section === IN_DOUBT && !(call as BegunCall).unknown);

  const reviews = await tx.all(
    `INSERT INTO checkrein.reviews
       (id, kind, ordinal, conversation_id, run_id, host, agent, user_name, call_key, detail, status, decision, outcome, created_at, expires_at)
     SELECT id, kind, ordinal, ?, run_id, ?, agent, user_name, call_key, detail, status, decision, outcome, created_at, expires_at
     FROM checkrein.old_reviews WHERE thread_id = ? RETURNING id`,
    ...[id, host, thread.id],
  );
  const { seq, ...chain } = await upgradeEvents(tx, thread.id);
  tx.insert("conversations", [
    {
      ...{ id, ordinal: newId("at", created_at), host, agent, user_name, created_at, updated_at, ...chain },
      revision: upgraded ? Math.max(1, upgraded.revision, seq) : seq,
      reviews: reviews.length,
      due_at: isWriting ? 0 : null,
    },
  ]);
  if (reviews.length > 0) await applyDecisions(tx, thread, id);
}

/** Only the service's threads had events, and they keep their ids. */
async function upgradeEvents(
  tx: Transaction,
  id: string,
): Promise<{ seq: number; hash: string; denials: number; policy: string | null }> {
  const found = { seq: 0, hash: "", denials: 0, policy: null as string | null };
  const sql = `SELECT thread_id AS conversation_id, seq, run_id, answer_tool, body FROM checkrein.old_events
    WHERE thread_id = ? AND seq > ? ORDER BY seq LIMIT ?`;
  for await (const page of pagesOf<EventRow>(tx, { sql, parameters: [id], column: "seq", after: -1, size: 50 })) {
    const rows = page.map((row) => {
      const event: TraceEvent = JSON.parse(row.body);
      if (isDenial(event)) found.denials += 1;
      if (event.type === "opened") found.policy = event.policy.hash;
      [found.seq, found.hash] = [row.seq, nextHash(found.hash, row.body)];
      return { ...row, hash: found.hash };
    });
    tx.insert("events", rows);
  }
  return found;
}

/** Version 1 kept a decision in its review until a host came for it. Now it is a step of the conversation. */
async function applyDecisions(tx: Transaction, thread: OldThread, id: string): Promise<void> {
  const decisions = await tx.all<OldDecision>(
    `SELECT * FROM checkrein.old_reviews
     WHERE thread_id = ? AND applied = 0 AND status NOT IN ('pending', 'expired') ORDER BY ordinal`,
    thread.id,
  );
  const ledgerWith = ledgersOn({ all: tx.all, transaction: async (work) => work(tx) });
  for (const { id: reviewId, kind, status, run_id, detail, decision, created_at } of decisions) {
    const { by = thread.cancelled_by ?? "checkrein", reason, at = created_at } = JSON.parse(decision ?? "{}");
    const conversation = await loadForReview(
      ledgerWith(() => ({ runId: run_id ?? undefined })),
      id,
      () => at,
    );
    if (kind === "write") {
      await conversation?.reconcile(JSON.parse(detail).callId, { happened: status === "happened", by, reason });
      continue;
    }
    const withdrawn = status === "cancelled" || undefined;
    const refusal = await conversation?.decide(reviewId, { approve: status === "approved", by, reason, withdrawn });
    // Version 1 could be told to let users approve their own calls. Such a call waits again.
    if (refusal?.code === "self_approval") tx.update("reviews", [{ id: reviewId, status: "pending", decision: null }]);
  }
}
