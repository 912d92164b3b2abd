import { isObject, type JsonObject, listOf } from "../../core/index.js";
import {
  callNameIn,
  embedded,
  type Fields,
  idOf,
  isListOfObjects,
  isMessage,
  isUnique,
  type Message,
  readMessage,
  refuseCallInText,
  refuseUnreadCall,
  timeOf,
  Unreadable,
} from "../messages/index.js";
import { isMessageList, joined, REPLY_KEYS, readMessages, replyUnder, requestIn, sentIn } from "./exchange.js";
import { conversationIn, dig, type Fragment, type Inner, inner } from "./fragment.js";

/** Columns that hold one message, in tables of messages. */
const MESSAGE_KEYS = ["message", "message_data", "event_data", "item"];
/** Where APIs put the records of a page. */
const PAGE_KEYS = [
  "data",
  "results",
  "rows",
  "records",
  "runs",
  "spans",
  "observations",
  "traces",
  "events",
  "items",
  "threads",
  "sessions",
  "conversations",
];

/** The forms that applications write for themselves: a message, a list of them, a request, or a holder of records. */
export function readContainer(record: Fields): readonly (Fragment | Inner)[] {
  const context = isObject(record.context) ? (record.context as JsonObject) : undefined;
  const conversation = conversationOf(record);
  const around = { conversation, context, at: timeOf(record) ?? timeOf(record.response) };
  const message = messageIn(record);
  if (message) {
    const read = readMessage(message);
    return [
      {
        ...around,
        at: around.at ?? read.at,
        kind: "addition",
        messages: [{ ...read, id: read.id || idOf(record.id) }],
      },
    ];
  }
  const named = sentIn(record);
  const others = Object.entries(record).filter(([key]) => !REPLY_KEYS.includes(key));
  const lists = others.flatMap(([, value]) => (isMessageList(value) ? [value] : []));
  const several = !named && lists.length + others.filter(([, value]) => holdsMessages(value)).length > 1;
  const sent = named ?? lists[0];
  const reply = replyUnder(record, REPLY_KEYS);
  if (several || !(sent ?? reply)) return recordsIn(record, around);
  // Rows that name their conversations are separate records, whatever holds them.
  const conversations = new Set(sent?.map(conversationOf));
  const areRows = conversations.size > 1 || (!isMessageList(sent) && [...conversations].some(Boolean));
  if (sent && !reply && areRows) return sent.map(inner);

  const messages = joined(readMessages(sent ?? []), readMessages(reply ?? []));
  const calls = messages.flatMap(({ parts }) => parts.filter((part) => part.kind === "call" || part.kind === "note"));
  if (calls.length === 0) refuseUnreadCall(Object.fromEntries(others.filter(([, value]) => value !== sent)), 5);
  for (const value of reply ? [] : REPLY_KEYS.map((key) => embedded(record[key] === sent ? null : record[key]))) {
    refuseUnreadCall(value, 7);
    refuseCallInText(value);
  }
  const label = idOf(record.id ?? record.custom_id);
  if ("has_more" in record)
    return [{ ...around, kind: "addition", messages, label, page: record.has_more ? "more" : "last" }];
  const request = requestIn(record);
  const response = [record, embedded(record.response), dig(record, "response", "body")].find(isResponse);
  const previous = idOf(request.previous_response_id ?? response?.previous_response_id);
  const stored = [request.conversation, response?.conversation].map((one) => idOf(dig(one, "id") ?? one)).find(Boolean);
  const owner = stored ?? conversation ?? conversationIn(request, request.metadata) ?? conversationOf(sent?.[0]);
  const isRequest =
    reply !== undefined || request !== record || ["model", "modelId", "contents"].some((key) => key in record);
  return [
    {
      ...around,
      kind: previous || (stored && response) ? "addition" : "history",
      messages,
      conversation: owner,
      label,
      isRequest,
      previous,
      response: idOf(response?.id),
      links: [
        idOf(record.request_id ?? record.requestId ?? record.custom_id),
        ...(!owner && isRequest && (reply || !label) ? callLinks(messages) : []),
      ],
    },
  ];
}

function conversationOf(record: unknown): string | undefined {
  const isAdkSession = dig(record, "events") && (dig(record, "appName") || dig(record, "app_name"));
  if (isAdkSession) return idOf(dig(record, "id")) || undefined;
  return conversationIn(record, dig(record, "metadata"), dig(record, "config", "configurable"));
}

function messageIn(record: Fields): Fields | undefined {
  if (isMessage(record)) return record;
  return sentIn(record) ? undefined : MESSAGE_KEYS.map((key) => embedded(record[key])).find(isMessage);
}

function isResponse(value: unknown): value is Fields {
  return (
    isObject(value) &&
    (value.object === "response" || (idOf(value.id).startsWith("resp") && Array.isArray(value.output)))
  );
}

/** Requests that show the same call belong together, even where a long history has been cut. */
function callLinks(messages: readonly Message[]): string[] {
  return messages
    .flatMap(({ parts }) => parts)
    .flatMap((part) =>
      part.kind === "call" && isUnique(part.id) ? `${part.id} ${part.tool} ${part.arguments.replace(/\s/g, "")}` : [],
    );
}

function holdsMessages(value: unknown): boolean {
  return isObject(value) && Object.values(value).some(isMessageList);
}

/** The records in an object's lists, or those that it holds by name. Each inherits the time and the context. */
function recordsIn(record: Fields, around: Pick<Fragment, "conversation" | "context" | "at">): (Fragment | Inner)[] {
  const id = idOf(record.id);
  const entries = Object.entries(record);
  const named = entries.filter(([, value]) => isMessageList(value) || holdsMessages(value));
  const found = entries.flatMap(([key, value]): unknown[] => {
    if (isMessageList(value) || holdsMessages(value)) {
      const fields: Fields = isObject(value) ? value : { messages: value };
      const inherited = { context: around.context, ...fields, timestamp: timeOf(fields) ?? around.at };
      if (named.length > 1) return [{ id: id ? `${id}/${key}` : key, ...inherited }];
      return [{ id: id || key, conversation_id: conversationOf(fields) ?? around.conversation, ...inherited }];
    }
    if (Array.isArray(value)) {
      const isPage = PAGE_KEYS.includes(key) || value.some((item) => isMessageList(item) || holdsMessages(item));
      if (isPage) return value;
    }
    // A neighbour of conversations that is not one must be reported, and reading it does that.
    const resembles =
      named.length > 0 &&
      key !== "tools" &&
      [value, ...Object.values(isObject(value) ? value : {})].some(isListOfObjects);
    return resembles || (isObject(value) && PAGE_KEYS.includes(key)) || (named.length > 0 && callNameIn(value, 5))
      ? [value]
      : [];
  });
  if (found.length > 0) return found.map(inner);
  if (PAGE_KEYS.some((key) => Array.isArray(record[key]))) return [{ kind: "bookkeeping" }];
  const keys = Object.keys(record);
  const holds = keys.length > 0 ? `Its keys are ${listOf(keys, 8)}.` : "It is empty.";
  throw new Unreadable(`this record is not a conversation, a message or a trace event. ${holds}`);
}
