import type { ToolSpec } from "../core/index.js";
import {
  areValidPrices,
  ConfigError,
  DEFAULT_OUTPUT_TOKENS,
  isObject,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Prices,
} from "../core/index.js";
import type { AiSdkModel, CallOptions, PromptTool, ProviderOptions, StreamResult } from "./ai-sdk-types.js";
import { toModelError } from "./failure.js";
import { toPrompt } from "./prompt.js";
import { readStream } from "./read-stream.js";
import { WireNames } from "./wire-names.js";
import { wireSchema } from "./wire-schema.js";

export interface AiSdkOptions {
  /** Needed for `usage.cost` and `budgets.cost`. */
  readonly prices?: Prices | undefined;
  /** The most that one reply may use, thinking included. The default is 4,096. */
  readonly maxOutputTokens?: number | undefined;
  readonly temperature?: number | undefined;
  readonly topP?: number | undefined;
  readonly seed?: number | undefined;
  /** Sent with every request. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The AI SDK's option of that name, such as `{ openai: { reasoningEffort: "low" } }`. */
  readonly providerOptions?: ProviderOptions | undefined;
  /** Texts to hide in errors, for a key whose form is not a well-known one. */
  readonly secrets?: readonly string[] | undefined;
}

/** Makes a model of any AI SDK language model. Its calls keep the argument text that was on the wire. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  validate(model, options);
  return {
    name: model.modelId,
    provider: model.provider.split(".")[0],
    prices: options.prices,
    maxOutputTokens: options.maxOutputTokens,
    generate: (request) => generate(model, options, request),
  };
}

async function generate(model: AiSdkModel, options: AiSdkOptions, request: ModelRequest): Promise<ModelReply> {
  const { provider } = model;
  const names = new WireNames(request.tools.map((tool) => tool.name));
  // Cancelling a stream does not reach its connection through every package; aborting does.
  const connection = new AbortController();
  const abort = (): void => connection.abort(request.signal.reason);
  request.signal.throwIfAborted();
  request.signal.addEventListener("abort", abort);
  try {
    const call: CallOptions = {
      prompt: toPrompt(request.instructions, request.messages, names, provider),
      tools: request.tools.length > 0 ? request.tools.map((tool) => toTool(tool, names, provider)) : undefined,
      maxOutputTokens: outputCap(request.maxOutputTokens, thinkingBudget(provider, options)),
      temperature: options.temperature,
      topP: options.topP,
      seed: options.seed,
      headers: options.headers,
      providerOptions: withDefaults(provider, options.providerOptions ?? {}),
      includeRawChunks: true,
      abortSignal: connection.signal,
    };
    const reply = await readStream((await model.doStream(call as never)) as StreamResult, provider);
    const parts = reply.parts.map((part) =>
      part.type === "call" ? { ...part, name: names.fromWire(part.name) } : part,
    );
    return { ...reply, parts };
  } catch (error) {
    connection.abort();
    request.signal.throwIfAborted();
    throw toModelError(error, options.secrets ?? []);
  } finally {
    request.signal.removeEventListener("abort", abort);
  }
}

function toTool({ name, description, input }: ToolSpec, names: WireNames, provider: string): PromptTool {
  return {
    type: "function",
    name: names.toWire(name),
    ...(description && { description }),
    inputSchema: wireSchema(input),
    // Left unsaid, OpenAI's Responses makes a schema strict, and so makes every optional field required.
    ...((provider.endsWith(".responses") || provider === "openai.chat") && { strict: false }),
  };
}

/** Stored responses expire and some accounts forbid them, so a conversation carries its reasoning itself. */
function withDefaults(provider: string, given: ProviderOptions): ProviderOptions {
  if (!provider.endsWith(".responses")) return given;
  const key = provider.includes("azure") && given.azure ? "azure" : "openai";
  const chained = given[key]?.previousResponseId ?? given[key]?.conversation;
  return chained ? given : { ...given, [key]: { store: false, ...given[key] } };
}

/** What Anthropic's package adds to the cap on output. */
function thinkingBudget(provider: string, { providerOptions = {} }: AiSdkOptions): number {
  if (/\.(chat|responses)$/.test(provider)) return 0;
  const thinking = providerOptions[provider.split(".")[0] ?? ""]?.thinking ?? providerOptions.anthropic?.thinking;
  if (!isObject(thinking) || thinking.type !== "enabled") return 0;
  return typeof thinking.budgetTokens === "number" ? thinking.budgetTokens : 1024;
}

function outputCap(reserved: number, thinking: number): number {
  if (reserved > thinking) return reserved - thinking;
  const message = `The run's budgets leave ${reserved} output tokens, and thinking.budgetTokens alone is ${thinking}.`;
  throw new ModelError(message, { billed: false });
}

function validate(model: AiSdkModel, options: AiSdkOptions): void {
  const version: unknown = model?.specificationVersion;
  if ((version !== "v3" && version !== "v4") || typeof model.doStream !== "function") {
    const got = typeof version === "string" && typeof model !== "function" ? ` This one is of ${version}.` : "";
    throw new ConfigError(
      `fromAiSdk takes a language model of AI SDK specification v3 or v4, such as anthropic("<id>").${got}`,
    );
  }
  const { prices, maxOutputTokens = DEFAULT_OUTPUT_TOKENS } = options;
  if (!Number.isSafeInteger(maxOutputTokens) || maxOutputTokens < 1) {
    throw new ConfigError("maxOutputTokens must be a whole number above zero.");
  }
  const thinking = thinkingBudget(model.provider, options);
  if (maxOutputTokens <= thinking) {
    throw new ConfigError(
      `maxOutputTokens (${maxOutputTokens}) includes thinking. Set it above thinking.budgetTokens (${thinking}).`,
    );
  }
  if (prices && !areValidPrices(prices)) {
    throw new ConfigError("prices needs input and output, and each price must be a number that is not negative.");
  }
}
