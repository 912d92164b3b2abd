import { checkOptions } from "./errors.js";
import type { Message, ProposedCall, ReasoningPart, TextPart } from "./messages.js";
import type { ToolSpec } from "./tool.js";

export const DEFAULT_OUTPUT_TOKENS = 4096;

export interface Model {
  readonly name: string;
  readonly provider?: string | undefined;
  readonly prices?: Prices | undefined;
  /** The most that one reply may use; 4,096 when left out. */
  readonly maxOutputTokens?: number | undefined;
  /** One attempt at one turn. The loop does the retrying, when a `ModelError` asks for it. */
  generate(request: ModelRequest): Promise<ModelReply>;
}

export interface ModelRequest {
  readonly instructions?: string | undefined;
  /** The conversation so far. It only ever grows, so copy it to keep it. */
  readonly messages: readonly Message[];
  readonly tools: readonly ToolSpec[];
  /** The tool that gives the answer, if the policy names one. */
  readonly answerTool?: string | undefined;
  /** The loop has reserved this much of its budgets. */
  readonly maxOutputTokens: number;
  readonly signal: AbortSignal;
}

/**
 * Only `end` lets calls run or text be the answer. `length` was cut off, `malformed` broke the protocol,
 * `pause` asks to be sent back as it is, and `refusal` was declined or filtered by the provider.
 */
export type StopReason = "end" | "length" | "malformed" | "pause" | "refusal";

export interface ModelReply {
  readonly parts: readonly (TextPart | ReasoningPart | ProposedCall)[];
  readonly stop: StopReason;
  /** With `malformed`: what was wrong, for the model to read. */
  readonly problem?: string | undefined;
  /** When it is missing, the request is charged at its worst case. */
  readonly usage?: TokenUsage | undefined;
}

export interface TokenUsage {
  /** All input, the cached part included. */
  readonly inputTokens: number;
  /** All output, reasoning included. */
  readonly outputTokens: number;
  readonly cacheReadTokens?: number | undefined;
  readonly cacheWriteTokens?: number | undefined;
}

/** Money for a million tokens, in the currency of `budgets.cost`. Cached tokens default to the `input` price. */
export interface Prices {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number | undefined;
  readonly cacheWrite?: number | undefined;
}

export function areValidPrices({ input, output, cacheRead, cacheWrite }: Prices): boolean {
  return [input, output, cacheRead ?? 0, cacheWrite ?? 0].every((price) => Number.isFinite(price) && price >= 0);
}

export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
  readonly totalTokens: number;
  /** Present when the model has prices. */
  readonly cost?: number;
  /** Some request reported no usage and was charged at its worst case. */
  readonly estimated: boolean;
}

/** A request that gave no usable turn. Anything else that a model throws is final and counts as billed. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  /** The provider may have charged for it, as when a stream breaks half-way. */
  readonly billed: boolean;

  constructor(
    message: string,
    options: { retryable?: boolean; retryAfterMs?: number | undefined; billed?: boolean; cause?: unknown } = {},
  ) {
    super(message, { cause: options.cause });
    checkOptions("ModelError", options, ["retryable", "retryAfterMs", "billed", "cause"]);
    this.retryable = options.retryable ?? false;
    this.retryAfterMs = options.retryAfterMs;
    this.billed = options.billed ?? true;
  }
}
