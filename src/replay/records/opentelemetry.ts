import { z } from "zod";
import { isObject } from "../../core/index.js";
import { Anything, embedded, type Fields, idOf, listed, readTime, shaped } from "../messages/index.js";
import { dig, type Fragment, inner, type RecordReader } from "./fragment.js";
import { contentOf, type Span } from "./tracing.js";

const KeyValues = z.array(z.object({ key: z.string(), value: Anything }));

/** The attribute for each thing: in the GenAI conventions, then as frameworks and tracing tools name it. */
const NAMES = {
  conversation: [
    "gen_ai.conversation.id",
    "session.id",
    "gcp.vertex.agent.session_id",
    "ai.telemetry.metadata.sessionId",
  ],
  operation: ["gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type"],
  input: ["gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request"],
  output: ["gen_ai.output.messages", "gcp.vertex.agent.llm_response"],
  tool: ["gen_ai.tool.name", "ai.toolCall.name", "tool.name"],
  callId: ["gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id"],
  arguments: [
    "gen_ai.tool.call.arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "input.value",
    "traceloop.entity.input",
    "langfuse.observation.input",
  ],
  result: [
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
  ],
};

/** A batch of OTLP JSON, or one span or log record of it. */
export const openTelemetry: RecordReader = (record) => {
  const resources = record.resourceSpans ?? record.resourceLogs ?? record.resource_spans ?? record.batches;
  if (Array.isArray(resources)) {
    const members = (holders: readonly unknown[], keys: readonly string[]): unknown[] =>
      holders.flatMap((holder) => keys.flatMap((key) => listed(dig(holder, key))));
    const scopes = members(resources, ["scopeSpans", "scopeLogs", "scope_spans", "instrumentationLibrarySpans"]);
    const spans = members(scopes, ["spans", "logRecords"]).map((span) =>
      inner(isObject(span) ? { traceId: "", spanId: "", ...span } : span),
    );
    return spans.length > 0 ? spans : [{ kind: "bookkeeping" }];
  }
  if ("resourceMetrics" in record) return [{ kind: "bookkeeping" }];
  const ids = [record, record.context].filter(isObject).find((one) => "spanId" in one || "span_id" in one);
  if (!ids || !("traceId" in ids || "trace_id" in ids) || "role" in record || "messages" in record) return undefined;
  return [readSpan(record, idOf(ids.traceId ?? ids.trace_id), idOf(ids.spanId ?? ids.span_id))];
};

function readSpan(span: Fields, trace: string, label: string): Fragment {
  const events = listed(span.events).filter(isObject);
  // The conventions allow a request's messages on its span, or on an event of it.
  const attributes: Fields = Object.assign({}, ...[...events, span].map((one) => mapOf(one.attributes)));
  const find = (what: keyof typeof NAMES): unknown =>
    NAMES[what].map((name) => attributes[name]).find((value) => value != null);
  const operation = idOf(find("operation"));
  const status = idOf(dig(span.status, "code") ?? dig(span.status, "status_code"));
  const common = {
    name: idOf(find("tool") ?? attributes["traceloop.entity.name"]) || idOf(span.name).replace(/^execute_tool /, ""),
    callId: idOf(find("callId")),
    failed: status === "2" || status.endsWith("ERROR") || "error.type" in attributes,
    endedAt: nanoseconds(span.endTimeUnixNano) ?? readTime(span.end_time),
  };
  // ADK adds one span for all the calls that ran at once, beside the span of each.
  const isTool = (/^(execute_)?tool$/i.test(operation) || find("tool") != null) && !common.name.startsWith("(merged");
  const ofGeneration = (key: string): unknown =>
    operation === "generation" ? attributes[`langfuse.observation.${key}`] : undefined;
  const read: Span = isTool
    ? { ...common, role: "tool", input: find("arguments"), output: find("result") ?? dig(span.status, "message") }
    : {
        ...common,
        role: /agent|workflow|chain/i.test(operation) ? "outer" : "model",
        input:
          find("input") ??
          numbered(attributes, ["llm.input_messages.", "gen_ai.prompt."]) ??
          olderEvent(span, events) ??
          ofGeneration("input"),
        output:
          find("output") ??
          numbered(attributes, ["llm.output_messages.", "gen_ai.completion."]) ??
          aiSdkReply(attributes) ??
          ofGeneration("output"),
      };
  const at = nanoseconds(span.startTimeUnixNano ?? span.timeUnixNano) ?? readTime(span.start_time);
  return { ...contentOf(read), format: "OpenTelemetry", conversation: idOf(find("conversation")), trace, label, at };
}

function nanoseconds(value: unknown): number | undefined {
  return Number(idOf(value)) / 1e6 || undefined;
}

function mapOf(attributes: unknown): Fields {
  if (isObject(attributes)) return attributes;
  return Object.fromEntries(
    shaped(KeyValues, attributes ?? [], "a span's attributes").map(({ key, value }) => [key, plain(value)]),
  );
}

/** OTLP wraps each value in an object that names its type, and writes integers as text. */
function plain(value: unknown): unknown {
  if (!isObject(value)) return value;
  if (value.arrayValue) return listed(dig(value.arrayValue, "values")).map(plain);
  if (value.kvlistValue) return mapOf(dig(value.kvlistValue, "values"));
  const integer = Number(idOf(value.intValue) || Number.NaN);
  return Number.isSafeInteger(integer) ? integer : (Object.values(value)[0] ?? null);
}

/** OpenInference and OpenLLMetry spread messages over attributes such as `gen_ai.prompt.0.tool_calls.1.name`. */
function numbered(attributes: Fields, prefixes: readonly string[]): unknown {
  const root: Fields = Object.create(null);
  for (const [name, value] of Object.entries(attributes)) {
    const prefix = prefixes.find((one) => name.startsWith(one) && /\d/.test(name.charAt(one.length)));
    if (!prefix) continue;
    const path = name
      .slice(prefix.length)
      .split(".", 10)
      .filter((key) => !/^(message|tool_call|message_content)$/.test(key));
    let holder = root;
    for (const key of path.slice(0, -1)) {
      if (!isObject(holder[key])) holder[key] = Object.create(null);
      holder = holder[key] as Fields;
    }
    holder[path.at(-1) ?? ""] = value;
  }
  const items = (value: unknown): unknown[] | undefined => (isObject(value) ? Object.values(value) : undefined);
  const messages = Object.values(root).filter(isObject);
  if (messages.length === 0) return undefined;
  return messages.map((one) => ({
    role: "assistant",
    ...one,
    content: one.content ?? items(one.contents),
    tool_calls: items(one.tool_calls),
  }));
}

/** The first conventions made an event or a log record of each message, such as `gen_ai.tool.message`. */
function olderEvent(span: Fields, events: readonly Fields[]): unknown {
  const messages = [span, ...events].flatMap((event): Fields[] => {
    const attributes = mapOf(event.attributes);
    const name = idOf(event.eventName ?? attributes["event.name"] ?? event.name);
    const [, role] = /^gen_ai\.(?:(\w+)\.message|choice)$/.exec(name) ?? [undefined, "none"];
    const body = [embedded(plain(event.body)), embedded(attributes["gen_ai.event.content"]), attributes].find(
      isObject,
    ) as Fields;
    if (role === "none") return [];
    if (role) return [{ ...body, role, tool_call_id: role === "tool" ? body.id : undefined }];
    const message = embedded(body.message);
    return [
      { ...body, ...(isObject(message) ? message : { content: message }), message: undefined, role: "assistant" },
    ];
  });
  return messages.length > 0 ? messages : undefined;
}

function aiSdkReply(attributes: Fields): unknown {
  if (!("ai.prompt.messages" in attributes)) return undefined;
  const calls = listed(embedded(attributes["ai.response.toolCalls"])).filter(isObject);
  const content = [idOf(attributes["ai.response.text"]), ...calls.map((one) => ({ ...one, type: "tool-call" }))];
  return { role: "assistant", content };
}
