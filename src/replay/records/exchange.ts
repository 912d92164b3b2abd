import { isObject } from "../../core/index.js";
import { embedded, type Fields, isMessage, listed, type Message, readMessage, Unreadable } from "../messages/index.js";

const SENT_KEYS = ["messages", "contents", "input", "items", "history"];
const REQUEST_KEYS = ["request", "body", "input", "request_body", "requestBody", "inputBodyJson", "kwargs"];
const CHOICE_KEYS = ["choices", "candidates", "generations"];
export const REPLY_KEYS = [
  ...CHOICE_KEYS,
  ...["output", "response", "completion", "result", "reply", "message"],
  ...["response_body", "responseBody", "outputBodyJson"],
];

export function isMessageList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.some(isMessage);
}

export function readMessages(list: readonly unknown[]): Message[] {
  return list.map(fromPair).map((item, at) => {
    if (isMessage(item) || (isObject(item) && typeof item.type === "string" && !("content" in item)))
      return readMessage(item);
    throw new Unreadable(`message ${at + 1} is in no form that replay reads.`);
  });
}

/** The body of the request that a record holds, or else the record. */
export function requestIn(record: Fields): Fields {
  if (SENT_KEYS.some((key) => isMessageList(record[key]))) return record;
  const body = REQUEST_KEYS.map((key) => embedded(record[key])).find(isObject);
  return body && !isMessage(body) ? requestIn(body) : record;
}

/** The messages that were sent to a model: a list, or a request of any provider. */
export function sentIn(logged: unknown): readonly unknown[] | undefined {
  const value = embedded(logged);
  // LangChain sends a batch of one prompt.
  if (Array.isArray(value)) return [value, value.flat()].find(isMessageList);
  if (!isObject(value)) return undefined;
  if (isMessage(value)) return [value];
  const request = requestIn(value);
  const lists = SENT_KEYS.flatMap((key) => (Array.isArray(embedded(request[key])) ? [sentIn(request[key]) ?? []] : []));
  const longest = lists.sort((a, b) => b.length - a.length)[0];
  if (longest?.length) return longest;
  const text = request.input ?? request.contents;
  if (typeof text === "string") return [{ role: "user", content: text }];
  return Array.isArray(request.messages) ? request.messages : undefined;
}

/** The messages that came back: a message, a list, or a response of any provider. Of several choices, the first. */
export function replyIn(logged: unknown): readonly unknown[] | undefined {
  const value = embedded(logged);
  if (isMessage(value)) return [value];
  if (isMessageList(value)) return value;
  if (Array.isArray(value)) return value.length === 1 ? replyIn(value[0]) : undefined;
  if (!isObject(value)) return undefined;
  return replyUnder(value, [...REPLY_KEYS, "body", "content", "messages"]);
}

export function replyUnder(record: Fields, keys: readonly string[]): readonly unknown[] | undefined {
  for (const key of keys) {
    const value = record[key];
    const reply = replyIn(CHOICE_KEYS.includes(key) && Array.isArray(value) ? value.flat()[0] : value);
    if (reply) return reply;
  }
  return undefined;
}

/** What was sent, then what came back. Some frameworks give the whole history back, and some logs add the reply to it. */
export function joined(sent: readonly Message[], reply: readonly Message[]): readonly Message[] {
  if (sent.length === 0 || reply.length === 0) return [...sent, ...reply];
  const same = (a: readonly Message[], b: readonly Message[]): boolean =>
    JSON.stringify(a.map(({ parts }) => parts)) === JSON.stringify(b.map(({ parts }) => parts));
  // A graph with a checkpointer is sent only the newest message, and gives back all the earlier ones too.
  const start = reply.findLastIndex((message) => same([message], sent.slice(0, 1)));
  if ([0, start].some((at) => at >= 0 && same(reply.slice(at, at + sent.length), sent))) return reply;
  return same(sent.slice(-reply.length), reply) ? sent : [...sent, ...reply];
}

/** The messages in a span's input and output. Plain text is the user's going in, and the model's coming out. */
export function spanMessages(input: unknown, output: unknown, endedAt: number | undefined): readonly Message[] {
  const plain = (role: string, value: unknown): readonly unknown[] =>
    listed(typeof embedded(value) === "string" && value !== "" ? { role, content: value } : undefined);
  const given = sentIn(input)?.map((one) => (typeof one === "string" ? { role: "user", content: one } : one));
  const sent = readMessages(given ?? plain("user", input));
  const reply = readMessages(replyIn(output) ?? plain("assistant", output));
  return joined(
    sent,
    reply.map((message) => ({ ...message, at: message.at ?? endedAt })),
  );
}

/** LangChain takes a message as a role and a text. */
function fromPair(item: unknown): unknown {
  return Array.isArray(item) && item.length === 2 && typeof item[0] === "string"
    ? { role: item[0], content: item[1] }
    : item;
}
