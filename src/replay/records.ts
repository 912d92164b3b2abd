import { isObject, type JsonObject } from "../core/json.js";
import { listOf } from "../core/text.js";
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
  const message = [value, value.message].find(isMessage);
  if (message) return { kind: "message", id: idIn(value, CONVERSATION_KEYS), items: [message], at, context };
  const items = messagesIn(value);
  if (items) {
    const id = idIn(value, ["id", ...CONVERSATION_KEYS, "custom_id"]);
    return { kind: "conversation", id, items, at: at ?? timeIn(value.response), context };
  }
  const inner = Object.values(value).find(isListOfRecords);
  if (inner) return inner;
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
  const holdsMessages = (item: Fields): boolean => isTraceEvent(item) || Object.values(item).some(isMessageList);
  return Array.isArray(value) && value.some((item) => isMessageList(item) || (isObject(item) && holdsMessages(item)));
}

function messageList(list: readonly unknown[]): Fields[] {
  return list.map((item, at) => {
    if (isObject(item) && (typeof item.role === "string" || typeof item.type === "string")) return item;
    throw new Unreadable(`message ${at + 1} has neither a role nor a type.`);
  });
}

/** What was sent, then what came back: a logged request often sits beside its response. */
function messagesIn(record: Fields): Fields[] | undefined {
  const request = [record.request, record.body].find(isObject);
  const sent = sentIn(record) ?? (request && messagesIn(request));
  const reply = replyIn(record);
  if (sent || !reply) return sent && [...sent, ...(reply ?? [])];
  return typeof record.input === "string" ? [{ role: "user", content: record.input }, ...reply] : reply;
}

function sentIn(record: Fields): Fields[] | undefined {
  const named = SENT_KEYS.map((key) => record[key]).find(isMessageList);
  const list = named ?? Object.values(record).find((value) => value !== record.output && isMessageList(value));
  if (Array.isArray(list)) return messageList(list);
  if (typeof record.input === "string" && typeof record.model === "string") {
    return [{ role: "user", content: record.input }];
  }
  return Array.isArray(record.messages) ? messageList(record.messages) : undefined;
}

function replyIn({ output, choices, response }: Fields): Fields[] | undefined {
  if (isMessageList(output)) return messageList(output);
  const choice: unknown = Array.isArray(choices) ? choices[0] : undefined;
  if (isObject(choice) && isMessage(choice.message)) return [choice.message];
  if (!isObject(response)) return undefined;
  return typeof response.role === "string" ? [response] : messagesIn(response);
}

function timeIn(value: unknown): number | undefined {
  return isObject(value) ? timeOf(value) : undefined;
}

function idIn(record: Fields, keys: readonly string[]): string {
  return keys.map((key) => idOf(record[key])).find((id) => id !== "") ?? "";
}
