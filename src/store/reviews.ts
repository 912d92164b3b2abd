import {
  type Finding,
  type HostApprovalDecision,
  isSameName,
  type Ledger,
  loadForReview,
  type UnknownCall,
} from "../conversation/index.js";
import { clip, EVENT_VERSION, type PendingCall, type Problem, stringify } from "../core/index.js";
import { type Addition, endOverdueWrites, lockConversations, Rows } from "./ledger/index.js";
import { lockThread, type Queue, resume, type ThreadRow, wake } from "./service/index.js";
import { type Database, ID, type Page, type Paging, pageOf, storedName, where } from "./sql/index.js";

export interface ReviewDecision {
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  /** The arguments that the approver put in place of the model's. */
  readonly args?: unknown;
  readonly at: number;
}

interface ReviewBase {
  readonly id: string;
  readonly conversationId: string;
  /** Null outside the service's threads. */
  readonly runId: string | null;
  readonly host: string;
  readonly agent: string;
  /** Empty if the conversation names none. */
  readonly user: string;
  readonly createdAt: number;
  readonly decision: ReviewDecision | null;
  /** How the call ended afterwards. An approved call is checked again, and may still be denied. */
  readonly outcome: { readonly status: string; readonly code?: string; readonly problems?: readonly Problem[] } | null;
}

/** A held call. Its `id` is the guard's `approvalId`. */
export interface Approval extends ReviewBase {
  readonly kind: "approval";
  readonly status: "pending" | "approved" | "rejected" | "expired" | "cancelled";
  readonly call: PendingCall;
}

export interface UnknownWrite extends ReviewBase {
  readonly kind: "write";
  readonly status: "pending" | "happened" | "not_happened";
  readonly call: Omit<UnknownCall, "at">;
}

/** Something that waits for a person, in any host. It mirrors its conversation, where it is decided. */
export type Review = Approval | UnknownWrite;
export type ReviewOf<Kind extends Review["kind"]> = Extract<Review, { kind: Kind }>;

export interface ReviewFilter extends Paging {
  readonly status?: string | undefined;
  readonly host?: string | undefined;
  readonly agent?: string | undefined;
  readonly user?: string | undefined;
  readonly conversationId?: string | undefined;
  readonly runId?: string | undefined;
}

/** The review as it now stands, and why the decision did not count, if it did not. */
export interface Decided<R extends Review> {
  readonly review: R;
  readonly refused?: "self_approval" | "already_decided" | undefined;
}

interface ReviewRow extends Omit<ReviewBase, "decision" | "outcome"> {
  readonly kind: Review["kind"];
  readonly status: Review["status"];
  readonly ordinal: string;
  readonly detail: string;
  readonly decision: string | null;
  readonly outcome: string | null;
}

const SELECT = `SELECT id, kind, ordinal, conversation_id AS "conversationId", run_id AS "runId", host, agent, user_name AS "user",
  detail, status, decision, outcome, created_at AS "createdAt" FROM checkrein.reviews`;

export class Reviews {
  constructor(
    private readonly db: Database,
    private readonly ledgerWith: (additionFor?: () => Addition) => Ledger,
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
      "host = ?": filter.host,
      "agent = ?": filter.agent && storedName(filter.agent),
      "user_name = ?": filter.user && storedName(filter.user),
      "conversation_id = ?": filter.conversationId,
      "run_id = ?": filter.runId,
      "ordinal < ?": filter.cursor,
    });
    const sql = `${SELECT} ${clause} ORDER BY ordinal DESC LIMIT ?`;
    const rows = await this.db.all<ReviewRow>(sql, ...values, filter.limit + 1);
    const { items, next } = pageOf(rows, filter.limit, ({ ordinal }) => ordinal);
    return { items: items.map(reviewOf) as ReviewOf<Kind>[], next };
  }

  /** Stores an answer for the call's host to carry out. Of simultaneous answers, one counts. */
  async decide(review: Approval, decision: HostApprovalDecision): Promise<Decided<Approval>> {
    const addition = await this.#waking(review);
    const conversation = await loadForReview(
      this.ledgerWith(() => addition),
      review.conversationId,
    );
    const refusal = await conversation?.decide(review.id, decision);
    if (refusal?.code === "approval_expired") await this.#expire(review);
    if (conversation && !refusal) return this.#decided(review);
    return this.#decided(review, refusal?.code === "self_approval" ? "self_approval" : "already_decided");
  }

  /** Takes effect at once. Users may not find that their own write did not happen, since that frees its sums. */
  async reconcile(review: UnknownWrite, finding: Finding & { readonly by: string }): Promise<Decided<UnknownWrite>> {
    if (review.status !== "pending") return { review, refused: "already_decided" };
    if (!finding.happened && isSameName(storedName(finding.by), review.user))
      return { review, refused: "self_approval" };
    const erased = await this.db.all("SELECT 1 FROM checkrein.reviews WHERE id = ? AND call_key = ''", review.id);
    const ledger = this.ledgerWith(() => ({ runId: review.runId ?? undefined }));
    const counts =
      erased.length > 0
        ? await this.#reconcileErased(review, finding)
        : await (await loadForReview(ledger, review.conversationId))?.reconcile(review.call.callId, finding);
    return this.#decided(review, counts ? undefined : "already_decided");
  }

  /** Expires the approvals that are past their time, so that their runs go on, and makes overdue writes unknown. */
  async sweep(options: { graceMs?: number } = {}): Promise<void> {
    const late = `${SELECT} WHERE kind = 'approval' AND status = 'pending' AND expires_at <= ? LIMIT 500`;
    for (const row of await this.db.all<ReviewRow>(late, Date.now())) await this.#expire(reviewOf(row));
    await endOverdueWrites(this.db, this.ledgerWith, options);
  }

  async #decided<R extends Review>(review: R, refused?: Decided<R>["refused"]): Promise<Decided<R>> {
    return { review: ((await this.get(review.id)) as R | undefined) ?? review, refused };
  }

  async #expire(review: Review): Promise<void> {
    const { check, write } = await this.#waking(review);
    await this.db.transaction(async (tx) => {
      await check?.(tx);
      const sql =
        "UPDATE checkrein.reviews SET status = 'expired', decision = ? WHERE id = ? AND status = 'pending' RETURNING id";
      if ((await tx.all(sql, stringify({ at: Date.now() }), review.id)).length > 0) await write?.(tx, []);
    });
  }

  /** A held run of the service needs a worker again once its call is decided. */
  async #waking({ conversationId, runId }: Review): Promise<Addition> {
    if (runId === null) return {};
    const queue = await this.queue();
    let thread: ThreadRow | undefined;
    return {
      runId,
      async check(tx) {
        thread = await lockThread(tx, conversationId);
      },
      async write(tx) {
        resume(tx, runId);
        if (thread) await wake(tx, queue, [thread]);
      },
    };
  }

  /** The conversation is gone, so the finding is only recorded, and no sums come back. */
  async #reconcileErased(
    { id, conversationId, call }: UnknownWrite,
    { happened, by, reason }: Finding,
  ): Promise<boolean> {
    const at = Date.now();
    const status = happened ? "happened" : "not_happened";
    const sql =
      "UPDATE checkrein.reviews SET status = ?, decision = ? WHERE id = ? AND status = 'pending' RETURNING id";
    return this.db.transaction(async (tx) => {
      const conversation = (await lockConversations(tx, [conversationId])).get(conversationId);
      if (!conversation || (await tx.all(sql, status, stringify({ by, reason, at }), id)).length === 0) return false;
      // A later conversation with this id has events of its own, which this one does not belong among.
      if (conversation.deleted_at === null) return true;
      const seq = conversation.revision + 1;
      const stamp = { version: EVENT_VERSION, conversationId, run: 0, seq, at } as const;
      const event = { type: "reconciled", callId: call.callId, happened, by, reason, ...stamp } as const;
      const rows = new Rows();
      rows.add(
        conversation,
        { id: conversationId, revision: seq - 1, next: seq, records: [], events: [event], ...NO_GUARD },
        {},
      );
      rows.write(tx);
      return true;
    });
  }
}

const NO_GUARD = { user: undefined, dueAt: undefined, guard: undefined };

/** Why a review can no longer be decided. */
export function alreadyDecided({ status, decision }: Review): string {
  if (status === "expired") return "This approval has expired.";
  if (status === "cancelled" || status === "pending") return "This call no longer waits, so it cannot be decided.";
  const by = decision?.by === undefined ? "" : ` by ${clip(decision.by, 200)}`;
  const what = status === "approved" || status === "rejected" ? status : `reconciled as ${status.replace("_", " ")}`;
  return `This call was already ${what}${by}.`;
}

function reviewOf({ ordinal: _, detail, decision, outcome, ...rest }: ReviewRow): Review {
  const [call, decided, ended] = [detail, decision, outcome].map((text) => JSON.parse(text ?? "null"));
  // A call that version 1 held has none of these.
  const shown = rest.kind === "approval" ? { otherwise: "ask", origins: [], facts: [], limits: [], ...call } : call;
  return { ...rest, call: shown, decision: decided, outcome: ended } as Review;
}
