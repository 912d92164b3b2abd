import type { Message, ToolSpec } from "../../core/index.js";
import { DEFAULT_OUTPUT_TOKENS, Decimal, type Prices, type TokenUsage, type Usage } from "../../core/index.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";

/** Providers refuse a lower cap, and no reply fits in less. */
const LEAST_OUTPUT_TOKENS = 16;
/** What a provider adds around the prompt and the tools, and around each message, call and result. */
const PROMPT_OVERHEAD = 1000;
const ITEM_OVERHEAD = 32;
const MILLIONTH = Decimal.of(1e-6);

const toolSizes = new WeakMap<readonly ToolSpec[], number>();

/** The most that the next request can use, with its output capped to fit the budgets, or the budget that it cannot fit. */
export function worstCase(run: Run): Usage | Stop {
  const { model, budgets, progress } = run;
  const { prices } = model;
  const inputTokens = inputBound(run);
  const wanted = model.maxOutputTokens ?? DEFAULT_OUTPUT_TOKENS;
  const least = Math.min(wanted, LEAST_OUTPUT_TOKENS);
  const { totalTokens, cost = 0 } = progress.usage;

  let outputTokens = Math.min(wanted, Math.floor(budgets.tokens - totalTokens - inputTokens));
  if (outputTokens < least) {
    const reason = `The run has used ${totalTokens} of its ${budgets.tokens} tokens, and the next request may need ${inputTokens + least}.`;
    return { status: "token_budget", reason: `${reason} Raise budgets.tokens to allow more.` };
  }
  const dearest = prices && { ...prices, input: Math.max(prices.input, prices.cacheRead ?? 0, prices.cacheWrite ?? 0) };
  if (dearest && budgets.cost !== undefined) {
    const left = Decimal.of(budgets.cost).minus(Decimal.of(cost)).minus(price(inputTokens, dearest.input)).toNumber();
    if (dearest.output > 0) outputTokens = Math.min(outputTokens, Math.floor((left * 1e6) / dearest.output));
    if (left < 0 || outputTokens < least) {
      const reason = `The run has spent ${cost} of its ${budgets.cost}, and the next request may cost more than the rest.`;
      return { status: "cost_budget", reason: `${reason} Raise budgets.cost to allow more.` };
    }
  }
  return usageOf({ inputTokens, outputTokens }, dearest, true);
}

/** What a reply says that it used, or undefined when it gives no figures that can be believed. */
export function reportedUsage(usage: TokenUsage | undefined, prices: Prices | undefined): Usage | undefined {
  if (!usage) return undefined;
  const counts = [usage.inputTokens, usage.outputTokens, usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  return counts.every((count) => Number.isFinite(count) && count >= 0) ? usageOf(usage, prices, false) : undefined;
}

export function addUsage(a: Usage, b: Usage): Usage {
  const sum = {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    totalTokens: a.totalTokens + b.totalTokens,
    estimated: a.estimated || b.estimated,
  };
  if (a.cost === undefined && b.cost === undefined) return sum;
  return {
    ...sum,
    cost: Decimal.of(a.cost ?? 0)
      .plus(Decimal.of(b.cost ?? 0))
      .toNumber(),
  };
}

function usageOf(tokens: TokenUsage, prices: Prices | undefined, estimated: boolean): Usage {
  const { outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = tokens;
  const inputTokens = Math.max(tokens.inputTokens, cacheReadTokens + cacheWriteTokens);
  const totalTokens = inputTokens + outputTokens;
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, totalTokens, estimated };
  if (!prices) return usage;
  const cost = price(inputTokens - cacheReadTokens - cacheWriteTokens, prices.input)
    .plus(price(cacheReadTokens, prices.cacheRead ?? prices.input))
    .plus(price(cacheWriteTokens, prices.cacheWrite ?? prices.input))
    .plus(price(outputTokens, prices.output));
  return { ...usage, cost: cost.toNumber() };
}

function price(tokens: number, perMillion: number): Decimal {
  return Decimal.of(tokens).times(Decimal.of(perMillion)).times(MILLIONTH);
}

/** The provider's last count, plus a token for each byte added since: no tokenizer makes more. */
function inputBound({ runtime, progress, model, instructions }: Run): number {
  const history = runtime.state.history.items;
  const known = progress.known?.model === model.name ? progress.known : undefined;
  let tokens =
    known?.tokens ?? PROMPT_OVERHEAD + Buffer.byteLength(instructions ?? "") + sizeOfTools(runtime.setup.specs);
  for (let at = known?.messages ?? 0; at < history.length; at += 1) tokens += sizeOf(history[at] as Message);
  return tokens;
}

function sizeOfTools(specs: readonly ToolSpec[]): number {
  const size = toolSizes.get(specs) ?? Buffer.byteLength(JSON.stringify(specs));
  toolSizes.set(specs, size);
  return size;
}

function sizeOf(message: Message): number {
  if (message.role === "user") return ITEM_OVERHEAD + Buffer.byteLength(message.text);
  let size = ITEM_OVERHEAD;
  for (const item of message.role === "tool" ? message.results : message.parts) {
    size += ITEM_OVERHEAD + Buffer.byteLength("text" in item ? item.text : item.name + item.arguments);
  }
  return size;
}
