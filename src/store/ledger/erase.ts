import { unknownCallOf } from "../../conversation/index.js";
import { EVENT_VERSION, stringify, type TraceEvent } from "../../core/index.js";
import { HELD, IN_DOUBT, type Section } from "../../decide/index.js";
import { storedKey, type Transaction } from "../sql/index.js";
import { checkChain, type EventRow, eventsOf, nextHash } from "./chain.js";
import { addReview, type ConversationRow, lockConversations } from "./changes.js";

/**
 * Erases a conversation's records and text. The writes that ran, who decided what, and the unknown writes stay until
 * it is pruned. False if it has no records.
 */
export async function erase(tx: Transaction, id: string): Promise<boolean> {
  const conversation = (await lockConversations(tx, [id])).get(id);
  const records = await tx.all("SELECT 1 FROM checkrein.records WHERE conversation_id = ? LIMIT 1", id);
  if (!conversation || records.length === 0) return false;
  const now = Date.now();
  Object.assign(conversation, { revision: conversation.revision + 1, due_at: null, updated_at: now, deleted_at: now });
  await eraseReviews(tx, conversation);
  await eraseEvents(tx, conversation);
  tx.run("DELETE FROM checkrein.records WHERE conversation_id = ?", id);
  tx.update("conversations", [conversation]);
  return true;
}

async function eraseReviews(tx: Transaction, conversation: ConversationRow): Promise<void> {
  const { id, revision: seq, updated_at: at } = conversation;
  async function recordsIn<V>(section: Section<V>): Promise<V[]> {
    const sql = "SELECT body FROM checkrein.records WHERE conversation_id = ? AND section = ?";
    return (await tx.all<{ body: string }>(sql, id, storedKey(section))).map(({ body }) => JSON.parse(body));
  }
  for (const call of await recordsIn(IN_DOUBT)) {
    // The report of a write that is running will find no conversation, so a person must look it up.
    const outcome = { status: "unknown", callId: call.callId, code: "interrupted" } as const;
    if (!call.unknown) addReview(tx, conversation, { ...unknownCallOf(id, call), outcome, at, seq }, null);
  }

  const neverRan = new Set((await recordsIn(HELD)).map(({ approvalId }) => approvalId));
  const held = await tx.all<{ id: string; status: string; detail: string; outcome: string | null }>(
    "SELECT id, status, detail, outcome FROM checkrein.reviews WHERE conversation_id = ? AND kind = 'approval'",
    id,
  );
  const erased = held.map(({ id, status, detail, outcome }) => {
    const call = JSON.parse(detail);
    const isCancelled = neverRan.has(id) && (status === "pending" || status === "approved");
    const args = status === "approved" && !isCancelled ? call.args : null;
    const problems = call.problems.map(({ rule }: { rule?: string }) => ({ rule, message: "[erased]" }));
    return {
      id,
      status: isCancelled ? "cancelled" : status,
      detail: stringify({ ...call, args, sentArgs: undefined, problems, seen: [], origins: [], facts: [] }),
      outcome: outcome && stringify({ ...JSON.parse(outcome), problems: undefined }),
    };
  });
  tx.update("reviews", erased);
  // A new conversation with this id may use the same call ids.
  tx.run("UPDATE checkrein.reviews SET call_key = '' WHERE conversation_id = ?", id);
}

/** Chains what is kept afresh. The last event names the hash that the chain had, and says if it was broken. */
async function eraseEvents(tx: Transaction, conversation: ConversationRow): Promise<void> {
  const { id, revision: seq, updated_at: at } = conversation;
  const writes = new Set<string>();
  const kept: EventRow[] = [];
  const keep = (event: object, row: Omit<EventRow, "body" | "hash">): void => {
    const body = stringify(event);
    kept.push({ ...row, body, hash: nextHash(kept.at(-1)?.hash ?? "", body) });
  };
  let run = 0;
  const broken = await checkChain(eventsOf(tx, id), conversation.hash, (event, row) => {
    run = event.run;
    const isAnswer = "tool" in event && stringify(event.tool ?? "") === row.answer_tool;
    if (event.type === "call_started" && event.effect !== "read" && !isAnswer) writes.add(event.callId);
    const rest = withoutText(event, writes);
    if (rest) keep(rest, row);
  });
  const deleted = { type: "deleted", formerHash: conversation.hash, broken: broken && true } as const;
  keep({ ...deleted, version: EVENT_VERSION, conversationId: id, run, seq, at } satisfies TraceEvent, {
    conversation_id: id,
    seq,
    run_id: null,
    answer_tool: null,
  });
  conversation.hash = kept.at(-1)?.hash ?? "";
  tx.run("DELETE FROM checkrein.events WHERE conversation_id = ?", id);
  for (let from = 0; from < kept.length; from += 500) tx.insert("events", kept.slice(from, from + 500));
}

function withoutText(event: TraceEvent, writes: Set<string>): object | undefined {
  const { type, version, conversationId, run, seq, at } = event;
  const base = { type, version, conversationId, run, seq, at };
  switch (event.type) {
    case "opened":
      return { ...base, policy: event.policy, context: { user: event.context?.user } };
    case "call_started":
      return writes.has(event.callId) ? event : undefined;
    case "call_ended": {
      const { callId, tool, args, idempotencyKey, ms } = event;
      if (!writes.has(callId)) return undefined;
      const { status, code } = event.outcome as { status: string; code?: string };
      const outcome = { status, callId, code };
      return { ...base, callId, tool, arguments: stringify(args ?? {}), args, outcome, idempotencyKey, ms };
    }
    case "deleted":
      writes.clear();
      return event;
    case "approval_decided":
    case "reconciled":
      return event;
    default:
      return undefined;
  }
}
