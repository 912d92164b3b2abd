import type {
  JSONObject,
  LanguageModelV3Message as PromptMessage,
  SharedV3ProviderOptions as ProviderOptions,
  LanguageModelV3ToolResultPart as ResultPart,
} from "@ai-sdk/provider";
import type { AssistantMessage, CallPart, Message, ToolResult } from "../core/index.js";
import { clip, isObject, stringify } from "../core/index.js";
import { isCommentary, type ProviderFields } from "./draft.js";
import { parseStrictly, unfenced } from "./strict-json.js";
import { WireIds, type WireKeys, type WireNames } from "./wire-names.js";

type ReplyPart = Extract<PromptMessage, { role: "assistant" }>["content"][number];

/** Who a prompt is for, and how its tools are named there. */
export interface Wire {
  readonly provider: string;
  readonly names: WireNames;
  /** By the tool's own name. */
  readonly keys: ReadonlyMap<string, WireKeys>;
}

const NO_REPLY: PromptMessage = { role: "assistant", content: [{ type: "text", text: "[no reply]" }] };
const NO_RESULT = "No result was recorded for this call, so its outcome is unknown.";

/**
 * Turns any history into one that providers accept. How a message comes out depends only on those before it,
 * since providers cache a conversation's prefix and some sign it.
 */
export function toPrompt(instructions: string | undefined, messages: readonly Message[], wire: Wire): PromptMessage[] {
  const prompt: PromptMessage[] = instructions?.trim()
    ? [{ role: "system", content: instructions.toWellFormed() }]
    : [];
  const ids = new WireIds();
  // The chat templates of open models refuse a user's message that does not follow the assistant's.
  const alternates = wire.provider.endsWith(".chat") && wire.provider !== "openai.chat";

  for (const [at, message] of messages.entries()) {
    const last = prompt.at(-1)?.role;
    if (message.role === "user") {
      if (alternates && (last === "user" || last === "tool")) prompt.push(NO_REPLY);
      prompt.push({ role: "user", content: [{ type: "text", text: filled(message.text) }] });
    } else if (message.role === "assistant") {
      const next = messages[at + 1];
      const results = next?.role === "tool" ? next.results : [];
      const turn = toTurn(message, results, wire, ids);
      prompt.push(...(turn.length === 0 && next ? [NO_REPLY] : turn));
    }
  }
  return prompt;
}

/**
 * Asks Anthropic to cache the instructions and the whole prompt; other providers' packages ignore the marks.
 * The end of the request before is marked too, as Anthropic looks only 20 blocks back from a mark for a cached prefix.
 */
export function withCacheMarks(prompt: readonly PromptMessage[]): PromptMessage[] {
  const ends = prompt.filter(
    ({ role }, at) => role !== "assistant" && (prompt[at + 1]?.role ?? "assistant") === "assistant",
  );
  const marked = new Set(ends.slice(-2));
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  return prompt.map((message) =>
    message.role === "system" || marked.has(message) ? { ...message, providerOptions } : message,
  );
}

/** A reply, followed by exactly one result for each of its calls. */
function toTurn(
  { parts }: AssistantMessage,
  results: readonly ToolResult[],
  wire: Wire,
  ids: WireIds,
): PromptMessage[] {
  const content: ReplyPart[] = [];
  const answers: ResultPart[] = [];
  const byCall = new Map(results.map((result) => [result.callId, result]));
  let fields: JSONObject | undefined;

  for (const part of parts) {
    const kept =
      isObject(part.provider) && part.provider.from === wire.provider ? (part.provider as ProviderFields) : undefined;
    const providerOptions = kept?.options;
    fields ??= kept?.message;
    if (part.type === "call") {
      const toolCallId = ids.next(part.callId, echoableId(part, wire.provider));
      const toolName = wire.names.toWire(part.name);
      const { text = NO_RESULT, isError = true } = byCall.get(part.callId) ?? {};
      const output = { type: isError ? "error-text" : "text", value: filled(text) } as const;
      content.push({
        type: "tool-call",
        toolCallId,
        toolName,
        input: inputOf(part.arguments, wire.keys.get(part.name)),
        providerOptions,
      });
      answers.push({ type: "tool-result", toolCallId, toolName, output });
    } else if (part.type === "text" ? part.text.trim() !== "" : kept) {
      const type = isCommentary(providerOptions) ? "text" : part.type;
      content.push({ type, text: part.text.toWellFormed(), providerOptions });
    }
  }

  // Providers refuse reasoning that leads to nothing, as in a reply that was cut off.
  while (content.at(-1)?.type === "reasoning") content.pop();
  if (content.length === 0) return [];
  const reply: PromptMessage = { role: "assistant", content, providerOptions: messageOptions(fields, content) };
  return answers.length > 0 ? [reply, { role: "tool", content: answers }] : [reply];
}

/** A provider gets its own ids back, since some models are trained on their form. Another's may break its rules. */
function echoableId({ wireId = "", provider: fields }: CallPart, provider: string): string | undefined {
  const own = isObject(fields) && fields.from === provider;
  if (!own && fields !== undefined) return undefined;
  const form = own && !/^(anthropic|openai)\./.test(provider) ? /^[\w.:-]{1,128}$/ : /^[\w-]{1,40}$/;
  return form.test(wireId) ? wireId : undefined;
}

/** Returns reasoning under the field that it came in; the compatible package would always use `reasoning_content`. */
function messageOptions(fields: JSONObject | undefined, content: readonly ReplyPart[]): ProviderOptions | undefined {
  if (!fields) return undefined;
  const reasoning = content.map((part) => (part.type === "reasoning" ? part.text : "")).join("");
  const restored = Object.entries(fields).map(([field, value]) => [field, value === "" ? reasoning : value]);
  return {
    openaiCompatible: {
      ...("reasoning" in fields && { reasoning_content: undefined }),
      ...Object.fromEntries(restored),
    },
  };
}

/** Servers parse the arguments of earlier calls, and refuse the whole request when they are not an object. */
function inputOf(text: string, keys: WireKeys | undefined): JSONObject {
  if (text.trim() === "") return {};
  let { value } = parseStrictly(unfenced(text));
  if (typeof value === "string") ({ value } = parseStrictly(value));
  if (!isObject(value)) return { invalid_arguments: clip(text, 1000).toWellFormed() };
  return keys ? JSON.parse(keys.toWire(stringify(value))) : (value as JSONObject);
}

/** Providers refuse a blank text, and one that holds half a surrogate pair. */
function filled(text: string): string {
  return text.trim() === "" ? "[empty]" : text.toWellFormed();
}
