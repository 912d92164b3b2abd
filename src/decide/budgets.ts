import {
  DEFAULT_OUTPUT_TOKENS,
  Decimal,
  lengthOf,
  type Prices,
  type RunStatus,
  type TokenUsage,
  type Usage,
} from "../core/index.js";
import type { BoundPolicy, Budgets } from "../policy/index.js";

// The arithmetic of a policy's `input` and `budgets`, for every host that sees the model.

/** Why a run must end, naming the setting behind it. */
export interface Exhausted {
  readonly status: RunStatus;
  readonly reason: string;
}

const DEFAULT_MAX_INPUT = 20_000;
/** Providers refuse a lower cap, and no reply fits in less. */
const LEAST_OUTPUT_TOKENS = 16;
const MILLIONTH = Decimal.of(1e-6);

export const NO_USAGE: Usage = Object.freeze({
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  totalTokens: 0,
  estimated: false,
});

/** Why a user's message may not begin run number `run`. */
export function inputFault(
  text: unknown,
  run: number,
  input: BoundPolicy["input"],
  { turns }: Budgets,
): string | undefined {
  const { minLength = 1, maxLength = DEFAULT_MAX_INPUT } = input;
  if (run > turns) return `This conversation has had its ${turns} turns (budgets.turns). Start a new one.`;
  if (typeof text !== "string") return "The input must be text.";
  if (text.length > maxLength * 2 || lengthOf(text) > maxLength) {
    return `The input is longer than ${maxLength} characters (input.max_length).`;
  }
  if (lengthOf(text.trim()) >= minLength) return undefined;
  return minLength > 1
    ? `The input is shorter than ${minLength} characters (input.min_length).`
    : "The input is blank.";
}

export function outOfSteps(steps: number, budgets: Budgets): Exhausted | undefined {
  if (steps < budgets.steps) return undefined;
  const reason = `The model took ${steps} turns without an answer. Raise budgets.steps to allow more.`;
  return { status: "max_steps", reason };
}

export function outOfTime({ timeMs }: Budgets): Exhausted {
  return { status: "timeout", reason: `The run used up its ${timeMs / 1000} s. Raise budgets.time to allow more.` };
}

export interface NextRequest {
  /** An estimate. */
  readonly inputTokens: number;
  readonly maxOutputTokens?: number | undefined;
  readonly prices?: Prices | undefined;
}

/** What the next request may use, with its output capped to fit the budgets, or the budget that it cannot fit. */
export function allowanceFor(request: NextRequest, used: Usage, budgets: Budgets): Usage | Exhausted {
  const { inputTokens, maxOutputTokens = DEFAULT_OUTPUT_TOKENS, prices } = request;
  const least = Math.min(maxOutputTokens, LEAST_OUTPUT_TOKENS);
  const { totalTokens, cost = 0 } = used;

  let outputTokens = Math.min(maxOutputTokens, Math.floor(budgets.tokens - totalTokens - inputTokens));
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
  return Object.assign(usageOf({ inputTokens, outputTokens }, dearest), { estimated: true });
}

/** What a reply says that it used, or undefined when it gives no figures that can be believed. */
export function reportedUsage(usage: TokenUsage | undefined, prices: Prices | undefined): Usage | undefined {
  if (!usage) return undefined;
  const counts = [usage.inputTokens, usage.outputTokens, usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  return counts.every((count) => Number.isFinite(count) && count >= 0) ? usageOf(usage, prices) : undefined;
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
  const cost = Decimal.of(a.cost ?? 0).plus(Decimal.of(b.cost ?? 0));
  return { ...sum, cost: cost.toNumber() };
}

function usageOf(tokens: TokenUsage, prices: Prices | undefined): Usage {
  const { outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = tokens;
  const inputTokens = Math.max(tokens.inputTokens, cacheReadTokens + cacheWriteTokens);
  const totalTokens = inputTokens + outputTokens;
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, totalTokens, estimated: false };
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
