import type { AssistantMessage, CallPart, Message, ToolResult } from "../core/index.js";
import { clip, isObject, type JsonObject } from "../core/index.js";
import type { Kept, PromptMessage, PromptPart, ProviderOptions } from "./ai-sdk-types.js";
import { parseStrictly, unfenced } from "./strict-json.js";
import { WireIds, type WireNames } from "./wire-names.js";

const NO_REPLY: PromptMessage = { role: "assistant", content: [{ type: "text", text: "[no reply]" }] };
const NO_RESULT = "No result was recorded for this call, so its outcome is unknown.";

/**
 * Turns any history into one that providers accept. How a message comes out depends only on those before it,
 * since providers cache a conversation's prefix and some sign it.
 */
export function toPrompt(
  instructions: string | undefined,
  messages: readonly Message[],
  names: WireNames,
  provider: string,
): PromptMessage[] {
  const prompt: PromptMessage[] = instructions?.trim() ? [{ role: "system", content: wellFormed(instructions) }] : [];
  const ids = new WireIds();
  // The chat templates of open models refuse a user's message that does not follow the assistant's.
  const alternates = provider.endsWith(".chat") && provider !== "openai.chat";

  for (const [at, message] of messages.entries()) {
    const last = prompt.at(-1)?.role;
    if (message.role === "user") {
      if (alternates && (last === "user" || last === "tool")) prompt.push(NO_REPLY);
      prompt.push({ role: "user", content: [{ type: "text", text: filled(message.text) }] });
    } else if (message.role === "assistant") {
      const next = messages[at + 1];
      const results = next?.role === "tool" ? next.results : [];
      const turn = toTurn(message, results, { names, ids, provider });
      prompt.push(...(turn.length === 0 && next ? [NO_REPLY] : turn));
    }
  }
  return prompt;
}

interface Wire {
  readonly names: WireNames;
  readonly ids: WireIds;
  readonly provider: string;
}

/** A reply, followed by exactly one result for each of its calls. */
function toTurn({ parts }: AssistantMessage, results: readonly ToolResult[], wire: Wire): PromptMessage[] {
  const content: PromptPart[] = [];
  const answers: PromptPart[] = [];
  const byCall = new Map(results.map((result) => [result.callId, result]));
  let fields: JsonObject | undefined;

  for (const part of parts) {
    const kept = isObject(part.provider) && part.provider.from === wire.provider ? (part.provider as Kept) : undefined;
    const providerOptions = kept?.options;
    fields ??= kept?.message;
    if (part.type === "call") {
      const toolCallId = wire.ids.next(part.callId, echoable(part, kept !== undefined, wire.provider));
      const toolName = wire.names.toWire(part.name);
      const { text = NO_RESULT, isError = true } = byCall.get(part.callId) ?? {};
      const output = { type: isError ? "error-text" : "text", value: filled(text) } as const;
      content.push({ type: "tool-call", toolCallId, toolName, input: inputOf(part.arguments), providerOptions });
      answers.push({ type: "tool-result", toolCallId, toolName, output });
    } else if (part.type === "text" ? part.text.trim() !== "" : kept) {
      content.push({ type: part.type, text: wellFormed(part.text), providerOptions });
    }
  }

  // Providers refuse reasoning that leads to nothing, as in a reply that was cut off.
  while (content.at(-1)?.type === "reasoning") content.pop();
  if (content.length === 0) return [];
  const reply: PromptMessage = { role: "assistant", content, providerOptions: messageOptions(fields, content) };
  return answers.length > 0 ? [reply, { role: "tool", content: answers }] : [reply];
}

/** A provider gets its own ids back, since some models are trained on their form. Another's may break its rules. */
function echoable({ wireId = "", provider: kept }: CallPart, own: boolean, provider: string): string | undefined {
  if (!own && kept !== undefined) return undefined;
  const form = own && !/^(anthropic|openai)\./.test(provider) ? /^[\w.:-]{1,128}$/ : /^[\w-]{1,40}$/;
  return form.test(wireId) ? wireId : undefined;
}

/** Returns reasoning under the field that it came in; the compatible package would always use `reasoning_content`. */
function messageOptions(fields: JsonObject | undefined, content: readonly PromptPart[]): ProviderOptions | undefined {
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
function inputOf(text: string): JsonObject {
  if (text.trim() === "") return {};
  let { value } = parseStrictly(unfenced(text));
  if (typeof value === "string") ({ value } = parseStrictly(value));
  return isObject(value) ? (value as JsonObject) : { invalid_arguments: wellFormed(clip(text, 1000)) };
}

function filled(text: string): string {
  return text.trim() === "" ? "[empty]" : wellFormed(text);
}

/** Providers refuse a request that holds half a surrogate pair. */
function wellFormed(text: string): string {
  return text.replace(/\p{Cs}/gu, "\ufffd");
}
