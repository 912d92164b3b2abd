import type { Changes } from "../../conversation/index.js";
import { type CallEnded, type Outcome, redactEvent, sha256, stringify, type TraceEvent } from "../../core/index.js";
import { newId, type Parameter, type Row, storedKey, storedName, storedTime, type Transaction } from "../sql/index.js";
import { nextHash } from "./chain.js";
import { HOUR, type Tally, talliesOf } from "./tallies.js";

export type ConversationRow = {
  readonly id: string;
  host: string;
  /** The policy's name, or in the service the agent's. */
  agent: string;
  user_name: string;
  /** The hash of the policy that last judged it. */
  policy: string | null;
  revision: number;
  /** The hash of its last event. */
  hash: string;
  denials: number;
  /** How many reviews it has had. Without any, the end of a call need not look for one. */
  reviews: number;
  /** The earliest deadline of a write that is running. */
  due_at: number | null;
  updated_at: number;
  deleted_at: number | null;
};

/** What a host adds to one commit. */
export interface Addition {
  /** In place of the guard's host and its policy's name. */
  readonly host?: string | undefined;
  readonly agent?: string | undefined;
  /** The service's run that the step's events and reviews belong to. */
  readonly runId?: string | undefined;
  /** Runs first in the transaction. If it throws, this commit alone is refused, with that error. */
  check?(tx: Transaction): void | Promise<void>;
  /** Runs last, and only if the step is stored. The events are not redacted. */
  write?(tx: Transaction, events: readonly TraceEvent[]): void | Promise<void>;
}

type Stamped<Body> = Body & { readonly at: number; readonly seq: number };

/** The rows that a group of steps comes to, written with one statement for each table. */
export class Rows {
  /** Each conversation as it will be, and the columns of it that change. */
  readonly conversations: { readonly row: ConversationRow; readonly changed: Row }[] = [];
  readonly records: Row[] = [];
  readonly deleted: Row[] = [];
  readonly events: Row[] = [];
  readonly tallies: Tally[] = [];
  /** The hashes of the policies whose text is among the rows. */
  readonly policies = new Set<string>();
  /** What only some steps write: reviews, notices, pauses, policies and the rules of a run. */
  readonly others: ((tx: Transaction) => void)[] = [];

  constructor(private readonly storedPolicies: ReadonlySet<string> = new Set()) {}

  add(before: ConversationRow, changes: Changes, addition: Addition): void {
    const { id, guard } = changes;
    const row = describe(before, changes, addition);
    for (const [section, key, json] of changes.records) {
      if (json !== null) this.records.push(recordRow(id, section, key, json));
      else this.deleted.push({ conversation_id: id, section: storedKey(section), name: storedKey(key) });
    }
    const run_id = addition.runId ?? null;
    const answer_tool = guard?.answerTool === undefined ? null : stringify(guard.answerTool);
    for (const event of changes.events) {
      const body = stringify(redactEvent(event));
      row.hash = nextHash(row.hash, body);
      this.events.push({ conversation_id: id, seq: event.seq, run_id, answer_tool, body, hash: row.hash });
      for (const tally of talliesOf(event, row)) {
        this.tallies.push(tally);
        if (tally.rule !== undefined && run_id !== null) this.#insert("run_rules", { rule: tally.rule, run_id });
      }
      if (isDenial(event)) row.denials += 1;
      this.#follow(row, event, run_id);
    }
    const { hash = "", source } = guard?.policy ?? {};
    if (source !== undefined && !this.storedPolicies.has(hash) && !this.policies.has(hash)) {
      this.policies.add(hash);
      this.#insert("policies", { hash, source: stringify(source) });
    }
    // SQLite rewrites the index of every column that is set, even to the value that it had.
    const changed = Object.entries(row).filter(
      ([column, value]) => column === "id" || value !== (before as Row)[column],
    );
    this.conversations.push({ row, changed: Object.fromEntries(changed) });
  }

  /** The tallies are the caller's to write. */
  write(tx: Transaction): void {
    const [only, second] = this.conversations;
    tx.update("conversations", only && !second ? [only.changed] : this.conversations.map(({ row }) => row));
    tx.delete("records", this.deleted);
    tx.insert(
      "records",
      this.records,
      "ON CONFLICT (conversation_id, section, name) DO UPDATE SET body = excluded.body",
    );
    tx.insert("events", this.events);
    for (const write of this.others) write(tx);
  }

  /** Keeps the reviews, their notices and the pauses in step with the events. */
  #follow(conversation: ConversationRow, event: TraceEvent, runId: string | null): void {
    const run = (sql: string, ...values: Parameter[]): void => void this.others.push((tx) => tx.run(sql, ...values));
    switch (event.type) {
      case "call_ended":
        if (conversation.reviews > 0) this.others.push((tx) => endReviews(tx, conversation, event));
        if (!event.pending && event.outcome.status !== "unknown") return;
        conversation.reviews += 1;
        this.others.push((tx) => addReview(tx, conversation, event, runId));
        return;
      case "approval_decided": {
        const { approvalId, approve, withdrawn, by, reason, args, at } = event;
        const status = withdrawn ? "cancelled" : approve ? "approved" : "rejected";
        const decision = stringify({ by, reason, args, at });
        run("UPDATE checkrein.reviews SET status = ?, decision = ? WHERE id = ?", status, decision, approvalId);
        return;
      }
      case "reconciled": {
        const { callId, happened, by, reason, at } = event;
        run(
          "UPDATE checkrein.reviews SET status = ?, decision = ? WHERE conversation_id = ? AND call_key = ? AND kind = 'write'",
          ...[
            happened ? "happened" : "not_happened",
            stringify({ by, reason, at }),
            conversation.id,
            storedKey(callId),
          ],
        );
        return;
      }
      case "paused": {
        const { tool, by, at } = event;
        this.#insert("pauses", { id: pauseKey(tool), detail: stringify({ tool, by, at }) });
        return;
      }
      case "unpaused":
        if (event.tool === undefined) run("DELETE FROM checkrein.pauses");
        else run("DELETE FROM checkrein.pauses WHERE id = ?", pauseKey(event.tool));
    }
  }

  #insert(table: string, row: Row): void {
    this.others.push((tx) => tx.insert(table, [row], "ON CONFLICT DO NOTHING"));
  }
}

function describe(before: ConversationRow, { next, user, dueAt, guard }: Changes, addition: Addition): ConversationRow {
  const row = {
    ...before,
    revision: next,
    due_at: dueAt === undefined ? null : storedTime(dueAt),
    updated_at: Date.now(),
  };
  if (!guard) return row;
  const host = addition.host ?? guard.host;
  // An approver's route may load a conversation through another host, which does not make it that host's.
  if (row.host === "" || row.host === host || row.deleted_at !== null) {
    [row.host, row.agent, row.deleted_at] = [host, storedName(addition.agent ?? guard.policy.name), null];
  }
  [row.user_name, row.policy] = [storedName(user ?? ""), guard.policy.hash];
  return row;
}

/** `long_name` has the section and the key whenever their stored forms cannot give them back. */
export function recordRow(id: string, section: string, key: string, json: string): Row {
  const [storedSection, name] = [storedKey(section), storedKey(key)];
  const long_name = storedSection.endsWith('"') && name.endsWith('"') ? null : stringify([section, key]);
  return { conversation_id: id, section: storedSection, name, long_name, body: json };
}

/** A withheld result counts. A call that did not run because its run was stopped does not. */
export function isDenial(event: TraceEvent): boolean {
  if (event.type !== "call_ended") return event.type === "answer_blocked";
  const { outcome } = event;
  return outcome.status === "withheld" || (outcome.status === "denied" && outcome.code !== "aborted");
}

/** The id of a pause of one tool, or without one of all tools. */
export function pauseKey(tool: string | undefined): string {
  return tool === undefined ? "*" : storedKey(tool);
}

function unknownWriteId(conversationId: string, callId: string, seq: number): string {
  return `unk_${sha256(JSON.stringify([conversationId, callId, seq])).slice(0, 24)}`;
}

/** Says how a held call ended, and settles an unknown write that was reported after all. */
function endReviews(tx: Transaction, { id }: ConversationRow, { callId, outcome, at }: Stamped<CallEnded>): void {
  const ofCall = [id, storedKey(callId)];
  const ended = stringify(summaryOf(outcome));
  tx.run(
    `UPDATE checkrein.reviews SET outcome = ?, status = CASE status WHEN 'pending' THEN 'expired' ELSE status END
     WHERE conversation_id = ? AND call_key = ? AND kind = 'approval' AND (outcome IS NULL OR outcome LIKE '{"status":"unknown"%')`,
    ...[ended, ...ofCall],
  );
  if (outcome.status === "unknown") return;
  tx.run(
    `UPDATE checkrein.reviews SET outcome = ?, decision = coalesce(decision, ?), status = CASE status WHEN 'pending' THEN ? ELSE status END
     WHERE conversation_id = ? AND call_key = ? AND kind = 'write' AND outcome IS NULL`,
    ended,
    stringify({ reason: "Its result was reported late.", at }),
    ...[outcome.status === "ok" || outcome.status === "withheld" ? "happened" : "not_happened", ...ofCall],
  );
}

function summaryOf(outcome: Outcome): object {
  const { status, code, problems } = outcome as Partial<Outcome & { status: "denied" }>;
  return { status, code, problems };
}

/** Adds a held call or an unknown write to what waits for a person, with the notices that tell of it. */
export function addReview(
  tx: Transaction,
  conversation: ConversationRow,
  event: Pick<Stamped<CallEnded>, "callId" | "tool" | "args" | "outcome" | "pending" | "idempotencyKey" | "at" | "seq">,
  runId: string | null,
): void {
  const { callId, tool, args, outcome, pending, idempotencyKey, at } = event;
  const { host, agent, user_name } = conversation;
  const id = pending?.approvalId ?? unknownWriteId(conversation.id, callId, event.seq);
  const review = {
    ...{
      id,
      kind: pending ? "approval" : "write",
      ordinal: newId("at"),
      conversation_id: conversation.id,
      run_id: runId,
    },
    ...{ host, agent, user_name, call_key: storedKey(callId), status: "pending", created_at: storedTime(at) },
    detail: stringify(pending ?? { callId, tool, args, code: "code" in outcome && outcome.code, idempotencyKey }),
    expires_at: pending ? storedTime(pending.expiresAt) : null,
  };
  tx.insert("reviews", [review], "ON CONFLICT DO NOTHING");
  const notices = [{ review_id: id, type: pending ? "held" : "unknown", due_at: 0 }];
  if (pending) {
    const warning = Math.min(HOUR, (pending.expiresAt - at) / 5);
    notices.push({ review_id: id, type: "expiring", due_at: storedTime(pending.expiresAt - warning) });
  }
  tx.insert("notices", notices, "ON CONFLICT DO NOTHING");
}

export async function lockConversations(
  tx: Transaction,
  ids: readonly string[],
): Promise<Map<string, ConversationRow>> {
  if (ids.length === 0) return new Map();
  const rows = await tx.all<ConversationRow>(
    `SELECT id, host, agent, user_name, policy, revision, hash, denials, reviews, due_at, updated_at, deleted_at
     FROM checkrein.conversations WHERE id = ANY(?) ORDER BY id FOR UPDATE`,
    ids,
  );
  return new Map(rows.map((row) => [row.id, row]));
}
