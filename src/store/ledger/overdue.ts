import { type Ledger, loadForReview } from "../../conversation/index.js";
import type { Reader } from "../sql/index.js";
import type { Addition } from "./changes.js";

/**
 * Makes unknown the writes that are `graceMs` past their deadline, in conversations that nobody has come back to.
 * The grace lets a live process report first.
 */
export async function endOverdueWrites(
  db: Reader,
  ledgerWith: (additionFor: () => Addition) => Ledger,
  { graceMs = 10_000 } = {},
): Promise<void> {
  const overdue = await db.all<{ id: string; run_id: string | null }>(
    `SELECT id, (SELECT max(id) FROM checkrein.runs WHERE thread_id = c.id AND started = 1) AS run_id
     FROM checkrein.conversations AS c WHERE due_at <= ? LIMIT 500`,
    Date.now() - graceMs,
  );
  for (const { id, run_id } of overdue)
    await loadForReview(
      ledgerWith(() => ({ runId: run_id ?? undefined })),
      id,
    );
}
