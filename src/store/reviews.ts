import type { PendingCall } from "../core/index.js";
import { stringify } from "../core/index.js";
import type { UnknownCall } from "../guard/index.js";
import { type Database, type Page, type Paging, pageOf, type Reader, type Transaction, where } from "./database.js";
import { ID } from "./ids.js";
import type { Queue } from "./queue.js";
import { lockThreads, wake } from "./threads.js";

export interface Decision {
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  readonly at: number;
}

interface ReviewBase {
  readonly id: string;
  readonly threadId: string;
  /** Null for a gateway's call. */
  readonly runId: string | null;
  readonly agent: string;
  readonly user: string;
  readonly createdAt: number;
  readonly decision: Decision | null;
}

/** A held call. Its `id` is the guard's `approvalId`. */
export interface Approval extends ReviewBase {
  readonly kind: "approval";
  readonly status: "pending" | "approved" | "rejected" | "expired" | "cancelled";
  readonly call: PendingCall;
  /** How the call ended once it was decided. An approved call is checked again, and may still be denied. */
  readonly outcome: { readonly status: string; readonly code?: string } | null;
}

export interface UnknownWrite extends ReviewBase {
  readonly kind: "write";
  readonly status: "pending" | "happened" | "not_happened";
  readonly call: Omit<UnknownCall, "at">;
}

/** Something that waits for a person. Deciding it changes this row; the conversation's host then carries it out. */
export type Review = Approval | UnknownWrite;
export type ReviewOf<Kind extends Review["kind"]> = Extract<Review, { kind: Kind }>;

export interface ReviewFilter extends Paging {
  readonly status?: string | undefined;
  readonly agent?: string | undefined;
  readonly user?: string | undefined;
  readonly runId?: string | undefined;
}

interface ReviewRow extends Omit<ReviewBase, "decision"> {
  readonly kind: Review["kind"];
  readonly status: Review["status"];
  readonly ordinal: string;
  readonly detail: string;
  readonly decision: string | null;
  readonly outcome: string | null;
}

const SELECT = `SELECT id, kind, ordinal, thread_id AS "threadId", run_id AS "runId", agent, user_name AS "user", detail,
  status, decision, outcome, created_at AS "createdAt" FROM checkrein.reviews`;

export class Reviews {
  constructor(
    private readonly db: Database,
    private readonly queue: () => Promise<Queue>,
  ) {}

  async get(id: string): Promise<Review | undefined> {
    return ID.test(id) ? (await this.db.all<ReviewRow>(`${SELECT} WHERE id = ?`, id)).map(reviewOf)[0] : undefined;
  }

  /** Newest first. */
  async list<Kind extends Review["kind"]>(kind: Kind, filter: ReviewFilter): Promise<Page<ReviewOf<Kind>>> {
    const [clause, ...values] = where({
      "kind = ?": kind,
      "status = ?": filter.status,
      "agent = ?": filter.agent,
      "user_name = ?": filter.user,
      "run_id = ?": filter.runId,
      "ordinal < ?": filter.cursor,
    });
    const rows = await this.db.all<ReviewRow>(
      `${SELECT} ${clause} ORDER BY ordinal DESC LIMIT ?`,
      ...values,
      filter.limit + 1,
    );
    const { items, next } = pageOf(rows, filter.limit, ({ ordinal }) => ordinal);
    return { items: items.map(reviewOf) as ReviewOf<Kind>[], next };
  }

  /**
   * Takes a pending review with one atomic change. Of simultaneous deciders one has `won`; the others get the review as
   * it now stands. An approval that is past its time expires instead.
   */
  async decide<R extends Review>(
    review: R,
    status: Exclude<R["status"], "pending">,
    { by, reason }: Omit<Decision, "at">,
  ): Promise<{ won: boolean; review: R }> {
    const queue = review.runId === null ? undefined : await this.queue();
    return this.db.transaction(async (tx) => {
      const thread = (await lockThreads(tx, [review.threadId])).get(review.threadId);
      const at = Date.now();
      const late = review.kind === "approval" && review.call.expiresAt <= at;
      const taken = await tx.all(
        "UPDATE checkrein.reviews SET status = ?, decision = ? WHERE id = ? AND status = 'pending' RETURNING id",
        late ? "expired" : status,
        stringify(late ? { at } : { by, reason, at }),
        review.id,
      );
      if (taken.length > 0 && thread && queue) {
        if (review.kind === "approval") resume(tx, review.runId);
        await wake(tx, queue, [thread]);
      }
      const [now] = await tx.all<ReviewRow>(`${SELECT} WHERE id = ?`, review.id);
      return { won: taken.length > 0 && !late, review: now ? (reviewOf(now) as R) : review };
    });
  }

  /** Expires the approvals that are past their time, so that their runs go on. Gives how many. */
  async expire(): Promise<number> {
    const late = `${SELECT} WHERE kind = 'approval' AND status = 'pending' AND expires_at <= ? LIMIT 500`;
    const rows = await this.db.all<ReviewRow>(late, Date.now());
    for (const row of rows) await this.decide(reviewOf(row) as Approval, "expired", {});
    return rows.length;
  }
}

/** Shows a held run as queued again. */
export function resume(tx: Transaction, runId: string | null): void {
  tx.run("UPDATE checkrein.runs SET status = 'queued' WHERE id = ? AND status = 'held'", runId);
}

/** For threads whose run is over: none of its held calls may run now, not even an approved one. */
export function cancelApprovals(tx: Transaction, threadIds: readonly string[]): void {
  if (threadIds.length === 0) return;
  // With `kind = 'approval'`, SQLite would search by status, through every call that was ever approved.
  tx.run(
    `UPDATE checkrein.reviews SET status = 'cancelled'
     WHERE thread_id = ANY(?) AND applied = 0 AND kind <> 'write' AND status IN ('pending', 'approved')`,
    threadIds,
  );
}

/** What people have decided in these threads and no host has carried out yet, oldest first. */
export async function decisionsFor(db: Reader, threadIds: readonly string[]): Promise<Review[]> {
  const sql = `${SELECT} WHERE thread_id = ANY(?) AND applied = 0 AND status <> 'pending' ORDER BY ordinal`;
  return (await db.all<ReviewRow>(sql, threadIds)).map(reviewOf);
}

function reviewOf({ ordinal: _, detail, decision, outcome, ...rest }: ReviewRow): Review {
  const [call, decided, ended] = [detail, decision, outcome].map((text) => JSON.parse(text ?? "null"));
  return { ...rest, call, decision: decided, outcome: ended } as Review;
}
