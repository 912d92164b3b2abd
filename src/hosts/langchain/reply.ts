import { AIMessage, type InvalidToolCall, type ToolCall } from "@langchain/core/messages";
import { canonical, isObject, stringify } from "../../core/index.js";
import type { Session } from "../adapter/adapter.js";
import type { Overheard, RawCall } from "./overhear.js";

/** LangChain's own tools for structured output, which it answers without running anything. */
const STRUCTURED_OUTPUT = "extract-";
const STOP_KEYS = ["finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason", "status"];
const PROPER_ENDS = /^(stop|end_turn|stop_sequence|tool_calls?|tool_use|function_call|completed?)$/i;

/**
 * Enters a reply's calls in the book. Those that LangChain could not parse become ordinary calls, since it would
 * otherwise end the run without telling the model.
 */
export async function reviewReply(
  session: Session,
  reply: AIMessage,
  overheard: Overheard,
  offered: ReadonlySet<string>,
): Promise<AIMessage> {
  session.turns.replied();
  const complete = isComplete(reply, overheard);
  const invalid = invalidCalls(reply).filter(({ name = "" }) => !session.isUnguarded(name));
  const sent = overheard.calls.length > 0 ? overheard.calls : rawCalls(reply);
  const raw = sent.filter((call) => !invalid.some((bad) => bad.id === call.id && bad.args === call.text));
  const proposed = [
    ...(reply.tool_calls ?? []).map((call) => ({ call, text: takeText(raw, call) })),
    ...invalid.map(({ id, name = "", args = "" }) => ({
      call: { id, name, args: {}, type: "tool_call" as const },
      text: args,
    })),
  ];
  const calls: ToolCall[] = [];
  for (const { call, text } of proposed) {
    const { name } = call;
    if (name.startsWith(STRUCTURED_OUTPUT) && !offered.has(name)) {
      calls.push(call);
      continue;
    }
    const id = session.calls.uniqueId(call.id);
    const unchecked = session.isUnguarded(name) && complete;
    const { args } = unchecked
      ? call
      : await session.calls.review({ id, name, text, offered: offered.has(name), complete });
    calls.push({ ...call, id, args });
  }
  const wireIds = proposed.map(({ call }) => call.id);
  return canonical(calls) === canonical(reply.tool_calls ?? []) ? reply : withCalls(reply, wireIds, calls);
}

function isComplete(reply: AIMessage, { info, sawEvents }: Overheard): boolean {
  const metadata: Record<string, unknown> = { ...reply.additional_kwargs, ...info, ...reply.response_metadata };
  const reasons = [metadata, ...objects([metadata.messageStop])]
    .flatMap((source) => STOP_KEYS.map((key) => source[key]))
    .filter((reason) => typeof reason === "string");
  if (reasons.length > 0) return reasons.every((reason) => PROPER_ENDS.test(reason));
  // Not every integration gives a reason. These always do, so a stream of theirs that has none broke off.
  const streamed = sawEvents || "tool_call_chunks" in reply;
  return !(streamed && (metadata.model_provider === "openai" || metadata.model_provider === "anthropic"));
}

function invalidCalls({ invalid_tool_calls: listed = [], content }: AIMessage): InvalidToolCall[] {
  const blocks = objects(content).filter((block) => block.type === "invalid_tool_call");
  return listed.length > 0 ? listed : (blocks as InvalidToolCall[]);
}

/** The argument text, from wherever this provider leaves it: stream chunks, a chat reply or a Responses reply. */
function rawCalls(reply: AIMessage): RawCall[] {
  const streamed = new Map<unknown, RawCall>();
  for (const { id, name, args, index } of objects(Reflect.get(reply, "tool_call_chunks"))) {
    const key = [...streamed.keys()].findLast((known) => known === `${index} ${id || streamed.get(known)?.id}`);
    const call = streamed.get(key) ?? { id, name, text: "" };
    call.text += args ?? "";
    streamed.set(key ?? `${index} ${id}`, call);
  }
  if (streamed.size > 0) return [...streamed.values()];
  const chat = objects(reply.additional_kwargs.tool_calls).map(({ id, function: call }) => ({
    ...objects([call])[0],
    call_id: id,
  }));
  const responses = objects(reply.response_metadata.output).filter((item) => item.type === "function_call");
  return [...chat, ...responses].flatMap(({ call_id: id, name, arguments: text }: Record<string, unknown>) =>
    typeof text === "string" ? [{ id, name, text }] : [],
  );
}

function takeText(raw: RawCall[], call: ToolCall): string {
  const at = raw.findIndex(({ id, name }) => (id || "") === (call.id || "") && name === call.name);
  return at === -1 || "isCustomTool" in call ? stringify(call.args) : (raw.splice(at, 1)[0]?.text ?? "");
}

function objects(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** A new message, because a streamed one works its calls out again from its chunks whenever it is loaded. */
function withCalls(reply: AIMessage, wireIds: (string | undefined)[], calls: ToolCall[]): AIMessage {
  const left = calls.map((call, at) => ({ call, wireId: wireIds[at] }));
  const content =
    typeof reply.content === "string"
      ? reply.content
      : reply.content.map((block) => {
          if (!["tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call"].includes(block.type)) return block;
          const at = left.findIndex(({ call, wireId }) => wireId === block.id && call.name === block.name);
          const call = at === -1 ? undefined : left.splice(at, 1)[0]?.call;
          if (!call) return block;
          return block.type === "tool_use"
            ? { ...block, id: call.id, input: call.args }
            : { ...call, type: "tool_call" };
        });
  const { id, name, response_metadata, usage_metadata } = reply;
  const { tool_calls: _, ...additional_kwargs } = reply.additional_kwargs;
  return new AIMessage({ id, name, content, additional_kwargs, response_metadata, usage_metadata, tool_calls: calls });
}
