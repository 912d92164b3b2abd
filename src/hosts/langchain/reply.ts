import { AIMessage, type InvalidToolCall, type ToolCall } from "@langchain/core/messages";
import { canonical, isNormalEnd, isObject, type StreamedCall, StreamedCalls, stringify } from "../../core/index.js";
import type { Reply, Review } from "../adapter/index.js";
import type { StreamDetails } from "./listen.js";

/** LangChain's own tools for structured output, which it answers without running anything. */
const STRUCTURED_OUTPUT = "extract-";
const STOP_KEYS = ["finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason", "status"];

/** A message with its calls. Those that LangChain could not parse are among them, since it would end the run unanswered. */
export interface ReadMessage {
  readonly reply: Reply;
  revise(review: Review): AIMessage;
}

export function readMessage(message: AIMessage, details: StreamDetails, offered: ReadonlySet<string>): ReadMessage {
  const { response_metadata: metadata, usage_metadata: counts } = message;
  const invalid = invalidCalls(message);
  const streamed = streamedCalls(message);
  const sent = [details.calls, streamed.calls].find((calls) => calls.length > 0) ?? wholeCalls(message);
  const raw = sent.filter((call) => !invalid.some((bad) => bad.id === call.id && bad.args === call.text));
  const proposed = [
    ...(message.tool_calls ?? []).map((call) => ({ call, text: takeText(raw, call) })),
    ...invalid.map(({ id, name = "", args = "" }) => ({
      call: { id, name, args: {}, type: "tool_call" as const },
      text: args,
    })),
  ];
  const reply: Reply = {
    model: String(metadata.model_name ?? metadata.model ?? ""),
    provider: metadata.model_provider,
    text: message.text,
    calls: proposed.map(({ call: { id, name }, text }) => {
      const builtIn = name.startsWith(STRUCTURED_OUTPUT) && !offered.has(name);
      return { id, name, text, offered: offered.has(name), builtIn };
    }),
    complete: isComplete(message, details) && !streamed.ambiguous,
    usage: counts && {
      inputTokens: counts.input_tokens,
      outputTokens: counts.output_tokens,
      cacheReadTokens: counts.input_token_details?.cache_read,
      cacheWriteTokens: counts.input_token_details?.cache_creation,
    },
    found: [...message.contentBlocks, ...objects(message.additional_kwargs.tool_outputs)].flatMap((block) =>
      /^server_tool_|_search_call$|^mcp_call$/.test(String(block.type))
        ? [{ name: String(block.type), result: block }]
        : [],
    ),
  };
  const revise = (review: Review): AIMessage => {
    const calls = review.calls.map(({ id, args }, at) => ({ ...(proposed[at]?.call as ToolCall), id, args }));
    if (review.text === undefined && canonical(calls) === canonical(message.tool_calls ?? [])) return message;
    return withCalls(
      message,
      proposed.map(({ call }) => call.id),
      calls,
      review.text,
    );
  };
  return { reply, revise };
}

function isComplete(reply: AIMessage, { info, sawEvents }: StreamDetails): boolean {
  const metadata: Record<string, unknown> = { ...reply.additional_kwargs, ...info, ...reply.response_metadata };
  const reasons = [metadata, ...objects([metadata.messageStop])]
    .flatMap((source) => STOP_KEYS.map((key) => source[key]))
    .filter((reason) => typeof reason === "string");
  if (reasons.length > 0) return reasons.every(isNormalEnd);
  // Not every integration gives a reason. These always do, so a stream of theirs that has none broke off.
  const streamed = sawEvents || "tool_call_chunks" in reply;
  return !(streamed && (metadata.model_provider === "openai" || metadata.model_provider === "anthropic"));
}

function invalidCalls({ invalid_tool_calls: listed = [], content }: AIMessage): InvalidToolCall[] {
  const blocks = objects(content).filter((block) => block.type === "invalid_tool_call");
  return listed.length > 0 ? listed : (blocks as InvalidToolCall[]);
}

function streamedCalls(reply: AIMessage): StreamedCalls {
  const streamed = new StreamedCalls();
  for (const { args, ...labels } of objects(Reflect.get(reply, "tool_call_chunks")))
    streamed.add({ ...labels, text: args });
  return streamed;
}

/** The argument text of a chat reply or a Responses reply that was not streamed. */
function wholeCalls(reply: AIMessage): StreamedCall[] {
  const chat = objects(reply.additional_kwargs.tool_calls).map(({ id, function: call }) => ({
    ...objects([call])[0],
    call_id: id,
  }));
  const responses = objects(reply.response_metadata.output).filter((item) => item.type === "function_call");
  return [...chat, ...responses].flatMap(({ call_id: id, name, arguments: text }: Record<string, unknown>) =>
    typeof text === "string" ? [{ id, name, text } as StreamedCall] : [],
  );
}

function takeText(raw: StreamedCall[], call: ToolCall): string {
  const at = raw.findIndex(({ id, name }) => (id || "") === (call.id || "") && name === call.name);
  return at === -1 || "isCustomTool" in call ? stringify(call.args) : (raw.splice(at, 1)[0]?.text ?? "");
}

function objects(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** A new message, because a streamed one works its calls out again from its chunks whenever it is loaded. */
function withCalls(
  reply: AIMessage,
  wireIds: (string | undefined)[],
  calls: ToolCall[],
  text: string | undefined,
): AIMessage {
  const left = calls.map((call, at) => ({ call, wireId: wireIds[at] }));
  const blocks = typeof reply.content === "string" ? [] : reply.content;
  const revised = blocks.flatMap((block): typeof blocks => {
    if (block.type === "text" && text !== undefined)
      return text && block === blocks.find(({ type }) => type === "text") ? [{ type: "text", text }] : [];
    if (!["tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call"].includes(block.type)) return [block];
    const at = left.findIndex(({ call, wireId }) => wireId === block.id && call.name === block.name);
    const call = at === -1 ? undefined : left.splice(at, 1)[0]?.call;
    if (!call) return [block];
    return [block.type === "tool_use" ? { ...block, id: call.id, input: call.args } : { ...call, type: "tool_call" }];
  });
  const content = typeof reply.content === "string" ? (text ?? reply.content) : revised;
  const { id, name, usage_metadata } = reply;
  // A Responses reply keeps a copy of its text in `output`, which would be stored and sent back.
  const response_metadata =
    text === undefined ? reply.response_metadata : { ...reply.response_metadata, output: undefined };
  const { tool_calls: _, ...additional_kwargs } = reply.additional_kwargs;
  return new AIMessage({ id, name, content, additional_kwargs, response_metadata, usage_metadata, tool_calls: calls });
}
