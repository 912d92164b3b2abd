import type { Changes } from "../../conversation/index.js";
import { type CallEnded, type Outcome, redactEvent, sha256, stringify, type TraceEvent } from "../../core/index.js";
import { newId, type Parameter, type Row, storedKey, storedName, storedTime, type Transaction } from "../sql/index.js";
import { nextHash } from "./chain.js";
import { addTallies, HOUR, type Tally, talliesOf } from "./tallies.js";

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
  /** The hashes of the policies whose text is among the rows. */
  readonly policies = new Map<string, Row>();
  readonly #conversations: ConversationRow[] = [];
  readonly #records: Row[] = [];
  readonly #deleted: Row[] = [];
  readonly #events: Row[] = [];
  readonly #rules: Row[] = [];
  readonly #tallies: Tally[] = [];

  constructor(
    private readonly tx: Transaction,
    private readonly storedPolicies: ReadonlySet<string>,
  ) {}

  add(conversation: ConversationRow, changes: Changes, addition: Addition): void {
    const { id, guard } = changes;
    this.#describe(conversation, changes, addition);
    for (const [section, key, json] of changes.records) {
      if (json !== null) this.#records.push(recordRow(id, section, key, json));
      else this.#deleted.push({ conversation_id: id, section: storedKey(section), name: storedKey(key) });
    }
    const run_id = addition.runId ?? null;
    const answer_tool = guard?.answerTool === undefined ? null : stringify(guard.answerTool);
    for (const event of changes.events) {
      const body = stringify(redactEvent(event));
      conversation.hash = nextHash(conversation.hash, body);
      this.#events.push({ conversation_id: id, seq: event.seq, run_id, answer_tool, body, hash: conversation.hash });
      for (const tally of talliesOf(event, conversation)) {
        this.#tallies.push(tally);
        if (tally.rule !== undefined && run_id !== null) this.#rules.push({ rule: tally.rule, run_id });
      }
      if (isDenial(event)) conversation.denials += 1;
      applyEvent(this.tx, conversation, event, run_id);
    }
  }

  #describe(conversation: ConversationRow, { next, user, dueAt, guard }: Changes, addition: Addition): void {
    this.#conversations.push(conversation);
    conversation.revision = next;
    conversation.due_at = dueAt === undefined ? null : storedTime(dueAt);
    conversation.updated_at = Date.now();
    if (!guard) return;
    const { name, hash, source } = guard.policy;
    const host = addition.host ?? guard.host;
    // An approver's route may load a conversation through another host, which does not make it that host's.
    if (conversation.host === "" || conversation.host === host || conversation.deleted_at !== null) {
      Object.assign(conversation, { host, agent: storedName(addition.agent ?? name), deleted_at: null });
    }
    conversation.user_name = storedName(user ?? "");
    conversation.policy = hash;
    if (source !== undefined && !this.storedPolicies.has(hash))
      this.policies.set(hash, { hash, source: stringify(source) });
  }

  write(): void {
    const { tx } = this;
    tx.update("conversations", this.#conversations);
    tx.delete("records", this.#deleted);
    tx.insert(
      "records",
      this.#records,
      "ON CONFLICT (conversation_id, section, name) DO UPDATE SET body = excluded.body",
    );
    tx.insert("events", this.#events);
    tx.insert("run_rules", this.#rules, "ON CONFLICT DO NOTHING");
    tx.insert("policies", [...this.policies.values()], "ON CONFLICT DO NOTHING");
  }

  /** After all else, because every process writes the same few rows. */
  writeTallies(): void {
    addTallies(this.tx, this.#tallies);
  }
}

/** `long_name` has the section and the key whenever their stored forms cannot give them back. */
export function recordRow(id: string, section: string, key: string, json: string): Row {
  const [storedSection, name] = [storedKey(section), storedKey(key)];
  const long_name = storedSection.endsWith('"') && name.endsWith('"') ? null : stringify([section, key]);
  return { conversation_id: id, section: storedSection, name, long_name, body: json };
}

export function isDenial(event: TraceEvent): boolean {
  return event.type === "answer_blocked" || (event.type === "call_ended" && event.outcome.status === "denied");
}

/** The id of a pause of one tool, or without one of all tools. */
export function pauseKey(tool: string | undefined): string {
  return tool === undefined ? "*" : storedKey(tool);
}

function unknownWriteId(conversationId: string, callId: string, seq: number): string {
  return `unk_${sha256(JSON.stringify([conversationId, callId, seq])).slice(0, 24)}`;
}

/** Keeps the reviews, their notices and the pauses in step with the events. */
function applyEvent(tx: Transaction, conversation: ConversationRow, event: TraceEvent, runId: string | null): void {
  const update = (changes: string, ...values: Parameter[]): void =>
    tx.run(`UPDATE checkrein.reviews SET ${changes}`, ...values);
  switch (event.type) {
    case "call_ended":
      if (conversation.reviews > 0) endReviews(tx, conversation, event);
      if (event.pending || event.outcome.status === "unknown") addReview(tx, conversation, event, runId);
      return;
    case "approval_decided": {
      const { approve, withdrawn, by, reason, args, at } = event;
      const status = withdrawn ? "cancelled" : approve ? "approved" : "rejected";
      update("status = ?, decision = ? WHERE id = ?", status, stringify({ by, reason, args, at }), event.approvalId);
      return;
    }
    case "reconciled":
      update(
        "status = ?, decision = ? WHERE conversation_id = ? AND call_key = ? AND kind = 'write'",
        ...[
          event.happened ? "happened" : "not_happened",
          stringify({ by: event.by, reason: event.reason, at: event.at }),
        ],
        ...[conversation.id, storedKey(event.callId)],
      );
      return;
    case "paused": {
      const { tool, by, at } = event;
      tx.insert("pauses", [{ id: pauseKey(tool), detail: stringify({ tool, by, at }) }], "ON CONFLICT DO NOTHING");
      return;
    }
    case "unpaused":
      if (event.tool === undefined) tx.run("DELETE FROM checkrein.pauses");
      else tx.delete("pauses", [{ id: pauseKey(event.tool) }]);
  }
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
  conversation.reviews += 1;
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
