import type { Message, ToolSpec } from "../../core/index.js";
import type { Progress } from "./progress.js";
import type { Run } from "./run.js";

/** Until a provider has reported a count. English prose is nearer to a quarter, and JSON to a third. */
const TOKENS_PER_BYTE = 1 / 3;
/** Fewer new bytes than this say more of a provider's framing than of its tokenizer. */
const LEAST_SAMPLE = 2000;
/** What a provider adds around the prompt and the tools, and around each message, call and result, in bytes. */
const PROMPT_OVERHEAD = 1500;
const ITEM_OVERHEAD = 32;

const toolSizes = new WeakMap<readonly ToolSpec[], number>();

export interface Estimate {
  readonly tokens: number;
  /** What the provider has counted, and the size of what has been added since. */
  readonly counted: number;
  readonly newBytes: number;
}

/** The size of the next request: the provider's last count, plus the new text at the rate that its counts have shown. */
export function estimateInput({ conversation, progress, options, history }: Run): Estimate {
  const known = progress.known?.model === options.model.name ? progress.known : undefined;
  let newBytes = known
    ? 0
    : PROMPT_OVERHEAD + byteLength(options.instructions ?? "") + sizeOfTools(conversation.setup.specs);
  for (let at = known?.messages ?? 0; at < history.length; at += 1) newBytes += sizeOf(history[at] as Message);
  const counted = known?.tokens ?? 0;
  return { tokens: counted + Math.ceil(newBytes * (known?.perByte ?? TOKENS_PER_BYTE)), counted, newBytes };
}

/** What is known once a reply has come, which is then the next message. */
export function afterReply(
  { progress, options, history }: Run,
  estimate: Estimate,
  reported: { inputTokens: number; totalTokens: number } | undefined,
): Progress["known"] {
  const model = options.model.name;
  let perByte = progress.known?.model === model ? progress.known.perByte : undefined;
  if (!reported) return { model, messages: history.length, tokens: estimate.tokens, perByte };
  if (estimate.newBytes >= LEAST_SAMPLE) {
    perByte = Math.min(1, Math.max(0.2, (reported.inputTokens - estimate.counted) / estimate.newBytes));
  }
  return { model, messages: history.length + 1, tokens: reported.totalTokens, perByte };
}

/** Near enough to the size in UTF-8, without making the bytes. */
function byteLength(text: string): number {
  return text.length + 2 * (text.match(/[^\0-\x7f]/g)?.length ?? 0);
}

function sizeOfTools(specs: readonly ToolSpec[]): number {
  const size = toolSizes.get(specs) ?? byteLength(JSON.stringify(specs));
  toolSizes.set(specs, size);
  return size;
}

function sizeOf(message: Message): number {
  if (message.role === "user") return ITEM_OVERHEAD + byteLength(message.text);
  let size = ITEM_OVERHEAD;
  for (const item of message.role === "tool" ? message.results : message.parts) {
    size += ITEM_OVERHEAD + byteLength("text" in item ? item.text : item.name + item.arguments);
  }
  return size;
}
