import type { TraceEvent } from "../../core/index.js";
import { USER_MESSAGES } from "../../decide/index.js";
import { type Reader, storedKey, where } from "../sql/index.js";

const PAGE_EVENTS = 500;
/** A page ends with the event that takes it past this size, which bounds what one reader holds. */
const PAGE_BYTES = 262_144;
const MAX_EARLIER_MESSAGES = 20;

export interface EventQuery {
  readonly conversationId: string;
  /** Only the events of this run. */
  readonly runId?: string | undefined;
  /** Only the events of the thread's runs up to this one. */
  readonly lastTurn?: number | undefined;
}

export interface StoredEvent {
  readonly event: TraceEvent;
  readonly answerTool: string | undefined;
}

/** The events after the `seq` that is given, in order, and whether more may follow. */
export async function readEvents(
  db: Reader,
  { conversationId, runId, lastTurn }: EventQuery,
  after: number,
): Promise<{ stored: StoredEvent[]; more: boolean }> {
  const [clause, ...values] = where({
    "conversation_id = ?": conversationId,
    "seq > ?": after,
    "run_id = ?": runId,
    "run_id IN (SELECT id FROM checkrein.runs WHERE thread_id = e.conversation_id AND turn <= ?)": lastTurn,
  });
  const from = `FROM checkrein.events AS e ${clause}`;
  const sizes = await db.all<{ seq: number; bytes: number }>(
    `SELECT seq, octet_length(body) AS bytes ${from} ORDER BY seq LIMIT ?`,
    ...[...values, PAGE_EVENTS],
  );
  let total = 0;
  const last = sizes.find(({ bytes }, at) => {
    total += bytes;
    return total >= PAGE_BYTES || at === sizes.length - 1;
  });
  if (!last) return { stored: [], more: false };
  const rows = await db.all<{ body: string; answer_tool: string | null }>(
    `SELECT body, answer_tool ${from} AND seq <= ? ORDER BY seq`,
    ...[...values, last.seq],
  );
  const stored = rows.map(({ body, answer_tool }) => ({
    event: JSON.parse(body),
    answerTool: JSON.parse(answer_tool ?? "null") ?? undefined,
  }));
  return { stored, more: last !== sizes.at(-1) || sizes.length === PAGE_EVENTS };
}

export interface Said {
  readonly role: "user" | "assistant";
  readonly text: string;
  readonly at: number;
}

/** The policy that held a call, and the latest messages of its conversation until then, oldest first. */
export async function beforeHold(
  db: Reader,
  conversationId: string,
  approvalId: string,
): Promise<{ policyHash: string | undefined; messages: Said[] }> {
  const [held] = await db.all<{ seq: number }>(
    "SELECT seq FROM checkrein.events WHERE conversation_id = ? AND body LIKE ? ORDER BY seq LIMIT 1",
    ...[conversationId, `%"approvalId":"${approvalId}"%`],
  );
  async function latest(count: number, ...patterns: string[]): Promise<TraceEvent[]> {
    const rows = await db.all<{ body: string }>(
      `SELECT body FROM checkrein.events WHERE conversation_id = ? AND seq < ? AND octet_length(body) <= ?
       AND (${patterns.map(() => "body LIKE ?").join(" OR ")}) ORDER BY seq DESC LIMIT ?`,
      ...[conversationId, held?.seq ?? 0, PAGE_BYTES, ...patterns.map((pattern) => `{"type":${pattern}%`), count],
    );
    return rows.toReversed().map(({ body }) => JSON.parse(body));
  }
  const [opened] = await latest(1, '"opened"');
  const said = await latest(MAX_EARLIER_MESSAGES, '"run_started"', '"assistant_said"', '"run_ended"%"answer":');
  const messages = said.flatMap((event): Said[] => {
    const { at } = event;
    if (event.type === "run_started") return [{ role: "user", text: event.input, at }];
    const text = event.type === "run_ended" ? event.answer : event.type === "assistant_said" ? event.text : undefined;
    return text === undefined ? [] : [{ role: "assistant", text, at }];
  });
  return { policyHash: opened?.type === "opened" ? opened.policy.hash : undefined, messages };
}

/** The first message of each of these conversations that has one, unless it is very long. Secrets are not redacted. */
export async function firstMessages(db: Reader, ids: readonly string[]): Promise<Map<string, string>> {
  const rows = await db.all<{ id: string; body: string }>(
    `SELECT conversation_id AS id, body FROM checkrein.records
     WHERE conversation_id = ANY(?) AND section = ? AND name = ? AND octet_length(body) <= ?`,
    ...[ids, storedKey(USER_MESSAGES), storedKey("0"), 65_536],
  );
  return new Map(rows.map(({ id, body }) => [id, JSON.parse(body)]));
}
