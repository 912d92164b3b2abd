import type { LanguageModelV3, LanguageModelV3FunctionTool, SharedV3ProviderOptions } from "@ai-sdk/provider";
import {
  areValidPrices,
  ConfigError,
  checkOptions,
  DEFAULT_OUTPUT_TOKENS,
  isObject,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Prices,
  type ToolSpec,
  wireSchema,
} from "../core/index.js";
import type { AiSdkModel, ProviderOptions } from "./ai-sdk-types.js";
import { toModelError } from "./failure.js";
import { toPrompt, type Wire, withCacheMarks } from "./prompt.js";
import { readStream } from "./read-stream.js";
import { WireKeys, WireNames } from "./wire-names.js";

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
  /** `false` stops asking Anthropic to cache the prompt, for runs of one step, where a cache write is wasted. */
  readonly cache?: boolean | undefined;
  /** Texts to hide in errors, for a key whose form is not a well-known one. */
  readonly secrets?: readonly string[] | undefined;
}

const OPTIONS = [
  "prices",
  "maxOutputTokens",
  "temperature",
  "topP",
  "seed",
  "headers",
  "providerOptions",
  "cache",
  "secrets",
];
/** What Anthropic charges for a token that it caches for five minutes, as a multiple of the input price. */
const CACHE_WRITE_FACTOR = 1.25;

/** Makes a model of any AI SDK language model. Its calls keep the argument text that was on the wire. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  validate(model, options);
  return {
    name: model.modelId,
    provider: model.provider.replace(/^google\.vertex/, "vertex").split(".")[0],
    prices: pricesOf(model, options),
    maxOutputTokens: options.maxOutputTokens,
    generate: (request) => generate(model, options, request),
  };
}

/** Caching is on unasked, so a cost budget must not count its writes at the lower price of plain input. */
function pricesOf({ provider }: AiSdkModel, options: AiSdkOptions): Prices | undefined {
  const { prices } = options;
  if (!prices || !marksCache(options) || !/anthropic|\.messages$/.test(provider)) return prices;
  return { ...prices, cacheWrite: prices.cacheWrite ?? prices.input * CACHE_WRITE_FACTOR };
}

/** A `cacheControl` of the user's own stands alone, since Anthropic refuses some mixes of lifetimes. */
function marksCache({ cache = true, providerOptions = {} }: AiSdkOptions): boolean {
  return cache && !Object.values(providerOptions).some((options) => options?.cacheControl);
}

async function generate(model: AiSdkModel, options: AiSdkOptions, request: ModelRequest): Promise<ModelReply> {
  const { provider } = model;
  const names = new WireNames(request.tools.map((tool) => tool.name));
  const wire: Wire = { provider, names, keys: new Map(request.tools.map(({ name }) => [name, new WireKeys()])) };
  // Cancelling a stream does not reach its connection through every package; aborting does.
  const connection = new AbortController();
  const abort = (): void => connection.abort(request.signal.reason);
  request.signal.throwIfAborted();
  request.signal.addEventListener("abort", abort);
  try {
    // The tools come first, since converting them fills the tables of keys that the prompt uses.
    const tools = request.tools.map((tool) => toTool(tool, wire));
    const prompt = toPrompt(request.instructions, request.messages, wire);
    // The parts of the specification that are used here are the same in v3 and v4.
    const stream = await (model as LanguageModelV3).doStream({
      prompt: marksCache(options) ? withCacheMarks(prompt) : prompt,
      tools: tools.length > 0 ? tools : undefined,
      maxOutputTokens: outputCap(request.maxOutputTokens, thinkingBudget(provider, options)),
      temperature: options.temperature,
      topP: options.topP,
      seed: options.seed,
      headers: options.headers,
      providerOptions: withDefaults(provider, options.providerOptions ?? {}) as SharedV3ProviderOptions,
      includeRawChunks: true,
      abortSignal: connection.signal,
    });
    const reply = await readStream(stream, provider);
    const parts = reply.parts.map((part) => {
      if (part.type !== "call") return part;
      const name = names.fromWire(part.name);
      return { ...part, name, arguments: wire.keys.get(name)?.fromWire(part.arguments) ?? part.arguments };
    });
    return { ...reply, parts };
  } catch (error) {
    connection.abort();
    request.signal.throwIfAborted();
    throw toModelError(error, options.secrets ?? []);
  } finally {
    request.signal.removeEventListener("abort", abort);
  }
}

function toTool({ name, description, input }: ToolSpec, { provider, names, keys }: Wire): LanguageModelV3FunctionTool {
  return {
    type: "function",
    name: names.toWire(name),
    ...(description && { description }),
    inputSchema: wireSchema(input, keys.get(name)),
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
  checkOptions("fromAiSdk", options, OPTIONS);
  if (options.prices)
    checkOptions("fromAiSdk's prices", options.prices, ["input", "output", "cacheRead", "cacheWrite"]);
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
