import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, listOf } from "../core/index.js";
import { idOf } from "./message-parts.js";
import { Unreadable } from "./recording.js";
import { timeOf } from "./time.js";
import { isTraceEvent } from "./trace-reader.js";

type Fields = Record<string, unknown>;

/** What a value of a log turns out to hold. A message or an event on its own is one part of a conversation. */
export interface Found {
  readonly kind: "conversation" | "message" | "event";
  /** The conversation's id, or "" if it gives none. */
  readonly id: string;
  readonly items: readonly Fields[];
  readonly at?: number | undefined;
  readonly context?: JsonObject | undefined;
}

const CONVERSATION_KEYS = ["conversation_id", "conversationId", "thread_id", "threadId", "session_id", "sessionId"];
const SENT_KEYS = ["messages", "input", "items", "history"];
const REPLY_KEYS = ["output", "response", "completion", "result", "reply", "message"];
/** Items of the Responses API that have no role. */
const ITEM_TYPE = /^(message|reasoning|compaction|item_reference|\w+_call(_output|_result)?|mcp_\w+)$/;

/** Each conversation, message or event in a value, or why it cannot be read. One bad item spoils no other. */
export function* recognise(value: unknown): Generator<Found | Unreadable> {
  let contents: Found | readonly unknown[];
  try {
    contents = contentsOf(value);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    yield error;
    return;
  }
  if ("kind" in contents) yield contents;
  else for (const item of contents) yield* recognise(item);
}

/** What the value is, or the list of records that it holds. */
function contentsOf(value: unknown): Found | readonly unknown[] {
  if (Array.isArray(value)) {
    return value.some(isMessage) ? { kind: "conversation", id: "", items: messageList(value) } : value;
  }
  if (!isObject(value)) throw new Unreadable("a list holds something that is neither a conversation nor a message.");
  if (isTraceEvent(value)) return { kind: "event", id: String(value.conversationId), items: [value] };
  const at = timeOf(value);
  const context = isObject(value.context) ? (value.context as JsonObject) : undefined;
  const message = [value, "messages" in value ? undefined : value.message].find(isMessage);
  if (message) return { kind: "message", id: idIn(value, CONVERSATION_KEYS), items: [message], at, context };
  const id = idIn(value, ["id", ...CONVERSATION_KEYS, "custom_id"]);
  const items = holdsSeveral(value) ? undefined : messagesIn(value);
  if (items) return { kind: "conversation", id, items, at: at ?? timeIn(value.response), context };
  const inner = [...Object.values(value).filter(isListOfRecords).flat(), ...conversationsByKey(value, id)];
  if (inner.length > 0) return inner;
  const keys = Object.keys(value);
  throw new Unreadable(
    `this record is not a conversation, a message or a trace event. ${keys.length > 0 ? `Its keys are ${listOf(keys, 8)}.` : "It is empty."}`,
  );
}

function isMessage(value: unknown): value is Fields {
  if (!isObject(value) || "messages" in value) return false;
  return typeof value.role === "string" || (typeof value.type === "string" && ITEM_TYPE.test(value.type));
}

function isMessageList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.some(isMessage);
}

function isListOfRecords(value: unknown): value is unknown[] {
  const isEvent = (item: unknown): boolean => isObject(item) && isTraceEvent(item);
  return Array.isArray(value) && value.some((item) => isMessageList(item) || holdsMessages(item) || isEvent(item));
}

function holdsMessages(value: unknown): boolean {
  return isObject(value) && Object.values(value).some(isMessageList);
}

/** No key says which list is the conversation, and there is more than one. */
function holdsSeveral(record: Fields): boolean {
  if (SENT_KEYS.some((key) => isMessageList(record[key]))) return false;
  const values = besideReply(record);
  const lists = values.filter(isMessageList).length;
  return lists > 1 || (lists === 1 && values.some(holdsMessages));
}

function besideReply(record: Fields): unknown[] {
  return Object.entries(record).flatMap(([key, value]) => (REPLY_KEYS.includes(key) ? [] : [value]));
}

function messageList(list: readonly unknown[]): Fields[] {
  return list.map((item, at) => {
    if (isObject(item) && (typeof item.role === "string" || typeof item.type === "string")) return item;
    throw new Unreadable(`message ${at + 1} has neither a role nor a type.`);
  });
}

/** An object that holds its conversations by name, or holds one a level down. Each inherits its time and context. */
function conversationsByKey(record: Fields, id: string): Fields[] {
  const entries = Object.entries(record).filter(([, value]) => isMessageList(value) || holdsMessages(value));
  return entries.map(([key, value]) => {
    const inner: Fields = isObject(value) ? value : { messages: value };
    const name = id && entries.length > 1 ? `${id}/${key}` : id || idIn(inner, CONVERSATION_KEYS) || key;
    return { id: name, context: record.context, ...inner, timestamp: timeOf(inner) ?? timeOf(record) };
  });
}

/** What was sent, then what came back: a logged request often sits beside its response. */
function messagesIn(record: Fields): Fields[] | undefined {
  const request = [record.request, record.body, record.input].find(isObject);
  const sent = sentIn(record) ?? (request && messagesIn(request));
  const reply = replyIn(record);
  if (!reply) return sent;
  if (!sent) return typeof record.input === "string" ? [{ role: "user", content: record.input }, ...reply] : reply;
  // Some frameworks give the whole history back, and some logs add the reply to it.
  if (isDeepStrictEqual(reply.slice(0, sent.length), sent)) return reply;
  return isDeepStrictEqual(sent.slice(-reply.length), reply) ? sent : [...sent, ...reply];
}

function sentIn(record: Fields): Fields[] | undefined {
  const named = SENT_KEYS.map((key) => record[key]).filter(isMessageList);
  const list = named.sort((a, b) => b.length - a.length)[0] ?? besideReply(record).find(isMessageList);
  if (list) return messageList(list);
  if (typeof record.input === "string" && typeof record.model === "string") {
    return [{ role: "user", content: record.input }];
  }
  return Array.isArray(record.messages) ? messageList(record.messages) : undefined;
}

function replyIn(record: Fields): Fields[] | undefined {
  const choice: unknown = Array.isArray(record.choices) ? record.choices[0] : undefined;
  for (const value of [choice, ...REPLY_KEYS.map((key) => record[key])]) {
    if (isMessage(value)) return [value];
    const reply = isMessageList(value) ? messageList(value) : isObject(value) ? messagesIn(value) : undefined;
    if (reply?.length) return reply;
  }
  return undefined;
}

function timeIn(value: unknown): number | undefined {
  return isObject(value) ? timeOf(value) : undefined;
}

function idIn(record: Fields, keys: readonly string[]): string {
  return keys.map((key) => idOf(record[key])).find((id) => id !== "") ?? "";
}
