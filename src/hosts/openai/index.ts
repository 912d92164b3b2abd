import type { Conversation, Guard } from "../../conversation/index.js";
import { ConfigError, isNormalEnd, type TokenUsage } from "../../core/index.js";
import {
  type ClientCall,
  type ClientReply,
  type ObjectSchema,
  type RunOptions,
  resumeCalls,
  runReply,
  specsOf,
} from "../client/index.js";

export { RunStoppedError } from "../adapter/index.js";
export type { ObjectSchema, RunOptions } from "../client/index.js";

/** What `chat.completions.create` gives, or a stream's `finalChatCompletion()`. */
export interface ChatReply {
  readonly id?: string | undefined;
  readonly created?: number | undefined;
  readonly usage?: unknown;
  readonly choices: readonly { readonly finish_reason: string | null; readonly message: ChatMessage }[];
}

export interface ChatMessage {
  readonly content?: string | null | undefined;
  readonly refusal?: string | null | undefined;
  readonly annotations?: readonly unknown[] | undefined;
  readonly function_call?: unknown;
  readonly tool_calls?:
    | readonly {
        readonly id: string;
        readonly function?: { readonly name: string; readonly arguments: string };
        readonly custom?: { readonly name: string; readonly input: string };
      }[]
    | null
    | undefined;
}

/** What `responses.create` gives, or a stream's `finalResponse()`. */
export interface ResponsesReply {
  readonly id?: string | undefined;
  readonly created_at?: number | undefined;
  readonly usage?: unknown;
  readonly status?: string | undefined;
  readonly incomplete_details?: { readonly reason?: string | undefined } | null | undefined;
  readonly output: readonly { readonly type: string }[];
}

export type UserMessage = { role: "user"; content: string };
export type ChatResult = { role: "tool"; tool_call_id: string; content: string } | UserMessage;
export type ResponsesResult =
  | { type: "function_call_output"; call_id: string; output: string }
  | { type: "custom_tool_call_output"; call_id: string; output: string }
  | UserMessage;

export interface FunctionTool {
  name: string;
  description: string;
  parameters: ObjectSchema;
  strict: false;
}

interface Item {
  readonly type: string;
  readonly call_id: string;
  readonly name: string;
  readonly namespace?: string;
  readonly arguments?: string;
  readonly input?: string;
  readonly status?: string | null;
  readonly content?: readonly { readonly type: string; readonly text?: string }[];
}

const CUSTOM = "A custom tool takes free text, which cannot be checked.";
const CALLS = new Set(["function_call", "custom_tool_call"]);

/** The guard's tools, for the `tools` of a Chat Completions request. */
export function chatTools(guard: Guard): { type: "function"; function: FunctionTool }[] {
  return responsesTools(guard).map(({ type, ...tool }) => ({ type, function: tool }));
}

/** The guard's tools, for the `tools` of a Responses request. */
export function responsesTools(guard: Guard): ({ type: "function" } & FunctionTool)[] {
  // Left to itself, Responses makes a schema strict, and every optional argument required.
  return specsOf(guard).map(({ schema, ...tool }) => ({
    type: "function",
    ...tool,
    parameters: schema,
    strict: false,
  }));
}

/** Checks and runs a reply's calls. Gives the messages to append after the reply, or none if it is the answer. */
export function runToolCalls(conversation: Conversation, reply: ChatReply, options?: RunOptions): Promise<ChatResult[]>;
export function runToolCalls(
  conversation: Conversation,
  reply: ResponsesReply,
  options?: RunOptions,
): Promise<ResponsesResult[]>;
export async function runToolCalls(
  conversation: Conversation,
  reply: ChatReply | ResponsesReply,
  options?: RunOptions,
): Promise<(ChatResult | ResponsesResult)[]> {
  const isChat = Array.isArray((reply as ChatReply)?.choices);
  const read = isChat ? readChat(reply as ChatReply) : readResponse(reply as ResponsesReply);
  const { results, news } = await runReply(conversation, read, options);
  const messages = results.map(({ call: { id, obstacle }, text }): ChatResult | ResponsesResult => {
    if (isChat) return { role: "tool", tool_call_id: id, content: text };
    return {
      type: obstacle === CUSTOM ? "custom_tool_call_output" : "function_call_output",
      call_id: id,
      output: text,
    };
  });
  return news ? [...messages, { role: "user", content: news }] : messages;
}

/** Carries out the held calls that have been decided. Gives the message that tells the model, if there is one. */
export function resumeToolCalls(
  conversation: Conversation,
  options?: Pick<RunOptions, "signal">,
): Promise<UserMessage[]> {
  return resumeCalls(conversation, options);
}

function readChat({ id, created, usage, choices }: ChatReply): ClientReply<ClientCall> {
  const [choice] = choices;
  if (choices.length > 1) {
    const fix = "Pass the one that you keep: { ...reply, choices: [choice] }.";
    throw new ConfigError([{ message: `This reply has ${choices.length} choices, and only one can be run.`, fix }]);
  }
  if (!choice?.message) throw notAReply();
  const { finish_reason: reason, message } = choice;
  if (message.function_call) {
    const fix = "Offer `tools: chatTools(guard)` in place of `functions`.";
    throw new ConfigError([{ message: "This reply has a `function_call`, which has no id to answer.", fix }]);
  }
  const badReason = reason && isNormalEnd(reason) ? undefined : reason || "no finish reason";
  return {
    id,
    marks: [created, usage],
    usage: tokensOf(usage, "prompt_tokens", "completion_tokens"),
    text: typeof message.content === "string" ? message.content : "",
    calls: (message.tool_calls ?? []).map(({ id, function: called, custom }) =>
      called
        ? { id, name: called.name, args: called.arguments }
        : { id, name: custom?.name ?? "", args: custom?.input, obstacle: CUSTOM },
    ),
    badEnd: message.refusal ? "refusal" : badReason,
    found: message.annotations?.length ? [{ name: "annotations", result: message.annotations }] : [],
  };
}

function readResponse(reply: ResponsesReply): ClientReply<ClientCall> {
  if (!Array.isArray(reply?.output)) throw notAReply();
  const items = reply.output as readonly Item[];
  const parts = items.flatMap(({ type, content = [] }) => (type === "message" ? content : []));
  const calls = items.filter(({ type }) => CALLS.has(type));
  const statuses = [reply.status ?? "no status", ...calls.map(({ status }) => status ?? "completed")];
  const badStatus = reply.incomplete_details?.reason ?? statuses.find((status) => status !== "completed");
  return {
    id: reply.id,
    marks: [reply.created_at, reply.usage],
    usage: tokensOf(reply.usage, "input_tokens", "output_tokens"),
    text: parts.map(({ text = "" }) => text).join(""),
    calls: calls.map((call) => ({
      id: call.call_id,
      name: call.namespace ? `${call.namespace}.${call.name}` : call.name,
      args: call.arguments ?? call.input,
      obstacle: call.type === "function_call" ? undefined : CUSTOM,
    })),
    badEnd: parts.some(({ type }) => type === "refusal") ? "refusal" : badStatus,
    found: items
      .filter(({ type }) => type !== "message" && type !== "reasoning" && !CALLS.has(type))
      .map((item) => ({ name: item.type, result: item })),
  };
}

function tokensOf(usage: unknown, input: string, output: string): TokenUsage {
  const { [input]: inputTokens, [output]: outputTokens, [`${input}_details`]: details } = Object(usage);
  return { inputTokens, outputTokens, cacheReadTokens: details?.cached_tokens ?? 0 };
}

function notAReply(): ConfigError {
  const fix = "Pass what create() gave, or await stream.finalChatCompletion() or stream.finalResponse().";
  return new ConfigError([{ message: "runToolCalls takes a whole reply, which says why it stopped.", fix }]);
}
