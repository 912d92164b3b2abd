import { z } from "zod";
import { isObject } from "../../core/index.js";
import {
  Anything,
  embedded,
  endingOf,
  fromPython,
  Id,
  idOf,
  isMessage,
  listed,
  Name,
  readMessage,
  readTime,
  refuseUnreadCall,
  shaped,
  textOf,
  timeOf,
  Unreadable,
  unquoted,
} from "../messages/index.js";
import { readMessages, replyIn, spanMessages } from "./exchange.js";
import { type Content, conversationIn, dig, type Fragment, inner, type RecordReader } from "./fragment.js";

/** What every tracing tool records of one piece of work. */
export interface Span {
  readonly role: "model" | "tool" | "outer" | "other";
  readonly name: string;
  readonly callId: string;
  readonly input: unknown;
  readonly output: unknown;
  readonly failed: boolean;
  readonly endedAt: number | undefined;
}

export function contentOf(span: Span): Content {
  if (span.role === "tool") return executionOf(span);
  const { role, input, output, endedAt } = span;
  if (role === "model") {
    // Some integrations keep a reply's fields or its content blocks, and leave out the role.
    const bare = replyIn(output) ? undefined : embedded(output);
    const fields = Array.isArray(bare) ? { content: bare } : isObject(bare) && !("choices" in bare) ? bare : undefined;
    const messages = spanMessages(input, fields ? { ...fields, role: "assistant" } : output, endedAt);
    if (!messages.some(({ parts }) => parts.some(({ kind }) => kind === "call" || kind === "note"))) {
      refuseUnreadCall([embedded(input), embedded(output)], 7);
    }
    // Text that was cut to fit a size limit is no longer JSON, and the calls in it would be lost.
    if (
      [input, output].some(
        (value) => typeof embedded(value) === "string" && /^\[?\s*\{\s*"(role|messages|parts)"/.test(String(value)),
      )
    ) {
      throw new Unreadable("the messages of this model request are cut short.");
    }
    return messages.length > 0 ? { kind: "history", messages } : { kind: "bookkeeping" };
  }
  // The text that an inner step takes and gives is not the user's or the model's.
  const structured = (value: unknown): unknown =>
    role === "outer" || typeof embedded(value) !== "string" ? value : null;
  try {
    const messages = spanMessages(structured(input), structured(output), endedAt);
    return messages.length > 0 ? { kind: "outline", messages } : { kind: "bookkeeping" };
  } catch (error) {
    // An application's own step may take anything. It matters only if there is a call in it.
    if (!(error instanceof Unreadable)) throw error;
    refuseUnreadCall([embedded(input), embedded(output)], 7);
    return { kind: "bookkeeping" };
  }
}

function executionOf({ name, callId, input, output, failed }: Span): Content {
  const sent = embedded(fromPython(input));
  // LangChain gives a tool the whole call, and takes a whole message back.
  const whole = isObject(sent) && sent.type === "tool_call" ? sent : undefined;
  const given = embedded(output);
  const answer = isMessage(given) && readMessage(given).parts.find((part) => part.kind === "result");
  const returned = answer && answer.id !== "" ? answer : undefined;
  // Python's decorators record a function's arguments as `args` and `kwargs`.
  const positional = dig(sent, "args");
  const keywords = Array.isArray(positional) && positional.length === 0 ? dig(sent, "kwargs") : undefined;
  const args = whole?.args ?? keywords ?? sent;
  const execution = {
    id: callId || idOf(whole?.id) || (returned?.id ?? ""),
    tool: shaped(Name, name, "the name of a tool's span"),
    arguments: args == null || args === "" ? undefined : textOf(args),
    ending:
      (!failed && returned?.ending) ||
      (failed || output != null ? endingOf(output, { failed }) : ({ kind: "unknown" } as const)),
  };
  return { kind: "execution", execution };
}

/** Tracing tools put a value that is not an object under one key. */
function under(key: string, value: unknown): unknown {
  return isObject(value) && key in value && Object.keys(value).length === 1 ? value[key] : value;
}

const Run = z.object({
  id: Id,
  name: Id,
  run_type: Name,
  trace_id: Id,
  parent_run_id: Id,
  inputs: Anything,
  outputs: Anything,
  error: Anything,
});

/** A run of LangSmith. Its `session_id` is the project, so a conversation's id comes from the metadata alone. */
export const langSmith: RecordReader = (record) => {
  if (!("run_type" in record)) return undefined;
  const run = shaped(Run, record, "a LangSmith run");
  const [inputs, outputs, extra] = [run.inputs, run.outputs, record.extra].map(embedded);
  const metadata = dig(extra, "metadata") ?? record.metadata;
  const isTool = run.run_type === "tool";
  const text = fromPython(under("input", inputs));
  const content = contentOf({
    role: isTool
      ? "tool"
      : run.run_type === "llm"
        ? "model"
        : run.parent_run_id || run.run_type !== "chain"
          ? "other"
          : "outer",
    name: run.name,
    callId: idOf(dig(extra, "tool_call_id") ?? dig(metadata, "tool_call_id")),
    input: isTool && !isObject(embedded(text)) ? inputs : text,
    output: under("output", outputs) ?? (isTool ? run.error : undefined),
    failed: Boolean(run.error),
    endedAt: readTime(record.end_time),
  });
  const about = { format: "LangSmith", conversation: conversationIn(metadata), at: readTime(record.start_time) };
  const trace = run.trace_id || run.parent_run_id || run.id;
  return [{ ...content, ...about, trace, label: run.id }, ...listed(record.child_runs).map(inner)];
};

/** Langfuse's exports may put JSON text in quotes once more. */
const Unquoted = Anything.transform(unquoted);
const Observation = z.object({ id: Id, type: Id, name: Id, level: Id, input: Unquoted, output: Unquoted });

/** A trace, an observation or a score of Langfuse: in snake case from its exports, and camel case from its API. */
export const langfuse: RecordReader = (record) => {
  const traceId = idOf(record.trace_id ?? record.traceId);
  const startedAt = readTime(record.start_time ?? record.startTime);
  const inProject = "project_id" in record || "projectId" in record || "htmlPath" in record;
  if ((traceId || inProject) && "value" in record && ("data_type" in record || "dataType" in record))
    return [{ kind: "bookkeeping" }];
  const isObservation = traceId !== "" && /^[A-Z]+$/.test(idOf(record.type)) && (startedAt !== undefined || inProject);
  const isTrace =
    "timestamp" in record && ("observations" in record || (inProject && ("bookmarked" in record || "tags" in record)));
  if (!isObservation && !isTrace) return undefined;
  const { id, type, name, level, input, output } = shaped(Observation, record, "a Langfuse observation");
  const metadata = embedded(record.metadata);
  const callId = idOf(
    dig(metadata, "tool_call_id") ??
      dig(metadata, "toolCallId") ??
      dig(metadata, "attributes", "ai.toolCall.id") ??
      dig(metadata, "attributes", "gen_ai.tool.call.id"),
  );
  const isInner =
    Boolean(record.parent_observation_id ?? record.parentObservationId) || !/^(|AGENT|CHAIN|SPAN)$/.test(type);
  const content = contentOf({
    role: type === "TOOL" ? "tool" : type === "GENERATION" ? "model" : isInner ? "other" : "outer",
    name: name.replace(/^(ai\.toolCall|execute_tool) /, ""),
    callId,
    input,
    output: level === "ERROR" && type === "TOOL" ? output || (record.status_message ?? record.statusMessage) : output,
    failed: level === "ERROR",
    endedAt: readTime(record.end_time ?? record.endTime),
  });
  const about = {
    format: "Langfuse",
    conversation: conversationIn(record) ?? conversationIn(metadata),
    at: startedAt ?? timeOf(record),
  };
  const children = listed(record.observations).filter(isObject).map(inner);
  return [{ ...content, ...about, trace: traceId || id, label: id }, ...children];
};

const AgentsSpan = z.object({ type: Name, name: Id, input: Anything, output: Anything });

/** A trace or a span, as the OpenAI Agents SDKs export it. A trace's group is its conversation. */
export const openAiTracing: RecordReader = (record) => {
  const about = { format: "OpenAI Agents trace", trace: idOf(record.trace_id ?? record.id), label: idOf(record.id) };
  if (record.object === "trace") return [{ ...about, kind: "bookkeeping", conversation: idOf(record.group_id) }];
  if (record.object !== "trace.span") return undefined;
  const { type, name, input, output } = shaped(AgentsSpan, record.span_data, "a span's `span_data`");
  const role = type === "function" ? "tool" : type === "generation" ? "model" : "other";
  const content = contentOf({
    role,
    name,
    input,
    output,
    callId: "",
    failed: Boolean(record.error),
    endedAt: readTime(record.ended_at),
  });
  return [{ ...content, ...about, at: readTime(record.started_at) }];
};

/** A thread, a state or a checkpoint of LangGraph. */
export const langGraph: RecordReader = (record) => {
  const values = record.values ?? record.channel_values ?? dig(record.checkpoint, "channel_values");
  const conversation = conversationIn(record, record.checkpoint, dig(record.config, "configurable"), record.metadata);
  if (conversation && record.values === null && "status" in record && !isMessage(record) && !("messages" in record))
    return [{ kind: "bookkeeping" }];
  if (!isObject(values) || !(conversation || "next" in record)) return undefined;
  if (!Array.isArray(values.messages)) {
    refuseUnreadCall(values, 6);
    return [{ kind: "bookkeeping" }];
  }
  const at = timeOf(record) ?? readTime(record.ts ?? dig(record.checkpoint, "ts"));
  const fragment: Fragment = {
    kind: "history",
    format: "LangGraph",
    conversation,
    at,
    messages: readMessages(values.messages),
  };
  return [fragment];
};
