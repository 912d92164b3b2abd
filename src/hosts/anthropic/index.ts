import type { Conversation, Guard } from "../../conversation/index.js";
import { ConfigError, type TokenUsage } from "../../core/index.js";
import { type ObjectSchema, type RunOptions, resumeCalls, runReply, specsOf } from "../client/index.js";

export { RunStoppedError } from "../adapter/index.js";
export type { ObjectSchema, RunOptions } from "../client/index.js";

/** What `messages.create` gives, or `finalReply`. */
export interface MessageReply {
  readonly id?: string | undefined;
  readonly stop_reason: string | null;
  readonly content: readonly { readonly type: string }[];
  readonly usage?: unknown;
}

export interface ResultsMessage {
  role: "user";
  content: (
    | { type: "tool_result"; tool_use_id: string; content: string; is_error: boolean }
    | { type: "text"; text: string }
  )[];
}

/** What `messages.stream` gives. */
export interface ReplyStream<Reply> {
  on(event: "streamEvent", listener: (event: object) => void): unknown;
  finalMessage(): Promise<Reply>;
}

interface Block {
  readonly type: string;
  readonly id: string;
  readonly name: string;
  readonly input?: unknown;
  readonly text?: string;
  readonly citations?: readonly unknown[] | null;
}

/** The blocks that the model wrote itself. Any other may hold what a provider's tool found. */
const MODELS_OWN = new Set(["text", "thinking", "redacted_thinking", "tool_use", "server_tool_use", "mcp_tool_use"]);
/** A stop sequence may fall inside a call, and the client closes JSON that was left open. */
const PROPER_ENDS = new Set<unknown>(["tool_use", "end_turn"]);

/** By a streamed reply, and then by the place of the call in it. */
const rawTexts = new WeakMap<MessageReply, ReadonlyMap<number, string>>();

/** The guard's tools, for the `tools` of a request. */
export function messageTools(guard: Guard): { name: string; description: string; input_schema: ObjectSchema }[] {
  return specsOf(guard).map(({ schema, ...tool }) => ({ ...tool, input_schema: schema }));
}

/** A stream's `finalMessage()`, with each call's raw arguments kept for `runToolCalls`. Call it before any `await`. */
export async function finalReply<Reply extends MessageReply>(stream: ReplyStream<Reply>): Promise<Reply> {
  if (typeof stream?.finalMessage !== "function")
    throw new ConfigError("finalReply takes what messages.stream() gives.");
  const texts = new Map<number, string>();
  stream.on("streamEvent", (event) => {
    const { type, index, delta } = event as { type: string; index: number; delta?: { partial_json?: string } };
    if (type === "content_block_start") texts.set(index, "");
    if (texts.has(index) && delta?.partial_json) texts.set(index, texts.get(index) + delta.partial_json);
  });
  const reply = await stream.finalMessage();
  // A call that came whole has no fragments.
  rawTexts.set(reply, new Map([...texts].filter(([, text]) => text !== "")));
  return reply;
}

/** Checks and runs a reply's calls. Gives the message to append after the reply, or none if it is the answer. */
export async function runToolCalls(
  conversation: Conversation,
  reply: MessageReply,
  options?: RunOptions,
): Promise<ResultsMessage[]> {
  if (!Array.isArray(reply?.content) || !("stop_reason" in reply)) {
    const fix = "Pass what messages.create() gave, or await finalReply(stream).";
    throw new ConfigError([{ message: "runToolCalls takes a whole reply, with its stop_reason.", fix }]);
  }
  const blocks = reply.content as readonly Block[];
  const { results, news } = await runReply(
    conversation,
    {
      id: reply.id,
      marks: reply.usage,
      usage: tokensOf(reply.usage),
      text: blocks.map(({ type, text }) => (type === "text" ? text : "")).join(""),
      calls: blocks.flatMap(({ type, id, name, input: args }, at) =>
        type === "tool_use" ? [{ id, name, args, raw: rawTexts.get(reply)?.get(at) }] : [],
      ),
      badEnd: PROPER_ENDS.has(reply.stop_reason) ? undefined : (reply.stop_reason ?? "no stop reason"),
      found: blocks.flatMap((block): { name: string; result: unknown }[] => {
        if (block.citations?.length) return [{ name: "citations", result: block.citations }];
        return MODELS_OWN.has(block.type) ? [] : [{ name: block.type, result: block }];
      }),
    },
    options,
  );
  const content: ResultsMessage["content"] = results.map(({ call, text, isError }) => ({
    type: "tool_result",
    tool_use_id: call.id,
    content: text,
    is_error: isError,
  }));
  // The provider demands that results come before any text.
  if (news) content.push({ type: "text", text: news });
  return content.length > 0 ? [{ role: "user", content }] : [];
}

function tokensOf(usage: unknown): TokenUsage {
  const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = Object(usage);
  const [cacheReadTokens, cacheWriteTokens] = [cache_read_input_tokens ?? 0, cache_creation_input_tokens ?? 0];
  const inputTokens = input_tokens + cacheReadTokens + cacheWriteTokens;
  return { inputTokens, outputTokens: output_tokens, cacheReadTokens, cacheWriteTokens };
}

/** Carries out the held calls that have been decided. Gives the message that tells the model, if there is one. */
export function resumeToolCalls(
  conversation: Conversation,
  options?: Pick<RunOptions, "signal">,
): Promise<{ role: "user"; content: string }[]> {
  return resumeCalls(conversation, options);
}
