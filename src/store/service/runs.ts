import type { RunEnded } from "../../core/index.js";
import { stringify } from "../../core/index.js";
import { addTallies, erase, ruleKey, SERVICE_HOST } from "../ledger/index.js";
import { type Database, ID, type Page, type Paging, pageOf, type Transaction, where } from "../sql/index.js";
import type { Queue } from "./queue.js";
import { eraseThreads, lockThreads, resume, type ThreadRow, wake } from "./threads.js";

/** What a run's `result` column holds. */
export type StoredResult = Pick<RunEnded, "answer" | "reason" | "steps" | "validationErrors" | "usage">;

export interface RunRow {
  readonly id: string;
  readonly thread_id: string;
  readonly turn: number;
  readonly agent: string;
  readonly user_name: string;
  /** JSON, as are `result` and `policy`. */
  readonly query: string;
  readonly status: string;
  /** 1 once the conversation holds its query. */
  readonly started: number;
  readonly result: string | null;
  readonly policy: string | null;
  /** Who asked for it to be cancelled. */
  readonly stopped_by: string | null;
  /** The daily caps of the process that accepted it, as JSON, so that every worker holds it to the same. */
  readonly caps: string | null;
  readonly created_at: number;
  readonly ended_at: number | null;
}

export interface OwnerFilter extends Paging {
  readonly agent?: string | undefined;
  readonly user?: string | undefined;
}

export interface RunFilter extends OwnerFilter {
  readonly status?: string | undefined;
  readonly rule?: string | undefined;
  readonly thread_id?: string | undefined;
}

/** A thread with its first query, as JSON. */
export type TitledThread = ThreadRow & { readonly query: string };

const THREADS = `SELECT t.*, (SELECT query FROM checkrein.runs WHERE thread_id = t.id ORDER BY id LIMIT 1) AS query
  FROM checkrein.threads AS t`;

export class Runs {
  constructor(
    private readonly db: Database,
    private readonly queue: () => Promise<Queue>,
  ) {}

  async get(id: string): Promise<RunRow | undefined> {
    return ID.test(id) ? (await this.db.all<RunRow>("SELECT * FROM checkrein.runs WHERE id = ?", id))[0] : undefined;
  }

  /** Newest first. */
  async list({ limit, cursor, agent, user, status, rule, thread_id }: RunFilter): Promise<Page<RunRow>> {
    const [from, order] =
      rule === undefined
        ? ["checkrein.runs", "id"]
        : ["checkrein.run_rules JOIN checkrein.runs ON id = run_id", "run_id"];
    const [clause, ...values] = where({
      "rule = ?": rule === undefined ? undefined : ruleKey(rule),
      "thread_id = ?": thread_id,
      "agent = ?": agent,
      "user_name = ?": user,
      "status = ?": status,
      [`${order} < ?`]: cursor,
    });
    const sql = `SELECT * FROM ${from} ${clause} ORDER BY ${order} DESC LIMIT ?`;
    return pageOf(await this.db.all<RunRow>(sql, ...values, limit + 1), limit, ({ id }) => id);
  }

  /** For each of these runs that exists, a text that changes whenever it has news. */
  async marks(ids: readonly string[]): Promise<Map<string, string>> {
    const rows = await this.db.all<{ id: string }>(
      `SELECT r.id, status, stopped_by, revision FROM checkrein.runs AS r
       LEFT JOIN checkrein.conversations AS c ON c.id = thread_id WHERE r.id = ANY(?)`,
      ids,
    );
    return new Map(rows.map((row) => [row.id, stringify(row)]));
  }

  /** Ends a run that has not begun, and asks a worker to end any other. False if it has already ended. */
  async cancel({ id, thread_id }: RunRow, by: string): Promise<boolean> {
    const queue = await this.queue();
    return this.db.transaction(async (tx) => {
      const thread = (await lockThreads(tx, [thread_id])).get(thread_id);
      const [run] = await tx.all<RunRow>("SELECT * FROM checkrein.runs WHERE id = ? AND ended_at IS NULL", id);
      if (!thread || !run) return false;
      tx.update("runs", [{ id, stopped_by: run.stopped_by ?? by }]);
      if (run.status === "queued" && !run.started) {
        endRun(tx, run, "aborted", { reason: `The run was stopped by ${by} before it began.` });
        return true;
      }
      tx.update("threads", [{ id: thread_id, cancelled_run: id, cancelled_by: by }]);
      resume(tx, id);
      await wake(tx, queue, [thread]);
      return true;
    });
  }

  /** The held runs whose call was approved and could not run, with that call's tool. A pause leaves a run so. */
  async waitingApproved(): Promise<{ id: string; threadId: string; tool: string }[]> {
    const rows = await this.db.all<{ id: string; threadId: string; detail: string }>(
      `SELECT r.id, thread_id AS "threadId", detail FROM checkrein.runs AS r CROSS JOIN checkrein.reviews AS v
       WHERE r.status = 'held' AND v.kind = 'approval' AND v.run_id = r.id AND v.status || '' = 'approved' AND v.outcome IS NULL`,
    );
    return rows.map(({ id, threadId, detail }) => ({ id, threadId, tool: JSON.parse(detail).tool }));
  }

  /** Queues a held run again. */
  async requeue({ id, threadId }: { id: string; threadId: string }): Promise<void> {
    const queue = await this.queue();
    await this.db.transaction(async (tx) => {
      const threads = await lockThreads(tx, [threadId]);
      resume(tx, id);
      await wake(tx, queue, [...threads.values()]);
    });
  }

  async thread(id: string): Promise<TitledThread | undefined> {
    if (!ID.test(id)) return undefined;
    return (await this.db.all<TitledThread>(`${THREADS} WHERE id = ?`, id))[0];
  }

  /** Newest first. */
  async threads({ limit, cursor, agent, user }: OwnerFilter): Promise<Page<TitledThread>> {
    const [clause, ...values] = where({
      "id < ?": cursor ?? "~",
      "agent = ?": agent,
      "user_name = ?": user,
    });
    const rows = await this.db.all<TitledThread>(`${THREADS} ${clause} ORDER BY id DESC LIMIT ?`, ...values, limit + 1);
    return pageOf(rows, limit, ({ id }) => id);
  }

  /** Deletes those of these threads in which nothing is open and nothing has happened since `before`. */
  deleteThreads(ids: readonly string[], { before = Number.POSITIVE_INFINITY, dryRun = false } = {}): Promise<string[]> {
    return this.db.transaction(async (tx) => {
      const threads = await lockThreads(tx, ids);
      const busy = await tx.all<{ thread_id: string }>(
        `SELECT thread_id FROM checkrein.runs WHERE thread_id = ANY(?) AND ended_at IS NULL UNION
         SELECT conversation_id FROM checkrein.reviews WHERE conversation_id = ANY(?) AND status = 'pending' AND kind = 'write'`,
        ids,
        ids,
      );
      for (const { thread_id } of busy) threads.delete(thread_id);
      const idle = [...threads.values()].filter(({ updated_at }) => updated_at < before).map(({ id }) => id);
      if (dryRun) return idle;
      eraseThreads(tx, idle);
      for (const id of idle) await erase(tx, id);
      return idle;
    });
  }
}

/** Ends a run that the loop has not ended itself. */
export function endRun(tx: Transaction, run: RunRow, status: string, result: Partial<StoredResult>): void {
  tx.update("runs", [{ id: run.id, status, result: stringify(result), ended_at: Date.now() }]);
  addTallies(tx, [{ kind: "runs", host: SERVICE_HOST, subject: run.agent, at: 0, name: status, amount: 1 }]);
}
