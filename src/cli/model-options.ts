import { type Command, InvalidArgumentError, Option } from "commander";
import type { Model, Prices } from "../core/index.js";
import { ConfigError } from "../core/index.js";

/** What commander parses from the flags of `addModelOptions`. */
export interface ModelOptions {
  readonly model?: string | undefined;
  readonly baseUrl?: string | undefined;
  readonly protocol?: "native" | "json" | undefined;
  readonly priceInput?: number | undefined;
  readonly priceOutput?: number | undefined;
  readonly priceCacheRead?: number | undefined;
  readonly priceCacheWrite?: number | undefined;
  readonly maxOutputTokens?: number | undefined;
}

export function addModelOptions(command: Command): Command {
  return command
    .option("--model <provider:id>", "anthropic:<id>, openai:<id>, openai-chat:<id> or openai-compatible:<id>")
    .option("--base-url <url>", "where the provider's API is, such as http://localhost:11434/v1")
    .addOption(new Option("--protocol <name>", "json serves a model without tool calling").choices(["native", "json"]))
    .option("--price-input <amount>", "the price of a million input tokens", price)
    .option("--price-output <amount>", "the price of a million output tokens", price)
    .option("--price-cache-read <amount>", "the price of a million tokens read from the cache", price)
    .option("--price-cache-write <amount>", "the price of a million tokens written to the cache", price)
    .option("--max-output-tokens <count>", "the most that one reply may use (default: 4096)", count);
}

/** The model that the flags name, or else `fallback`. Throws `ConfigError` when there is neither. */
export async function modelFrom(options: ModelOptions, fallback?: Model): Promise<Model> {
  const { maxOutputTokens } = options;
  const prices = pricesFrom(options);
  if (options.model !== undefined) {
    const { connect } = await import("./providers.js");
    const { fromAiSdk, jsonProtocol } = await import("../models/index.js");
    const { model, key } = await connect(options.model, options, process.env);
    const native = fromAiSdk(model, { prices, maxOutputTokens, secrets: key ? [key] : [] });
    return options.protocol === "json" ? jsonProtocol(native) : native;
  }
  if (options.baseUrl !== undefined) throw new ConfigError("--base-url needs --model.");
  if (options.protocol === "json") throw new ConfigError("--protocol json needs --model.");
  if (!fallback) throw new ConfigError("No model is set. Pass --model, such as --model anthropic:<id>.");
  if (!prices && maxOutputTokens === undefined) return fallback;
  return {
    name: fallback.name,
    provider: fallback.provider,
    prices: prices ?? fallback.prices,
    maxOutputTokens: maxOutputTokens ?? fallback.maxOutputTokens,
    generate: (request) => fallback.generate(request),
  };
}

function pricesFrom(options: ModelOptions): Prices | undefined {
  const { priceInput: input, priceOutput: output, priceCacheRead: cacheRead, priceCacheWrite: cacheWrite } = options;
  if (input !== undefined && output !== undefined) return { input, output, cacheRead, cacheWrite };
  if ((input ?? output ?? cacheRead ?? cacheWrite) === undefined) return undefined;
  throw new ConfigError("Prices need both --price-input and --price-output.");
}

function price(text: string): number {
  if (/^(\d{1,12}(\.\d+)?|\.\d+)$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a number without a currency sign, such as 2.50.");
}

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above zero.");
}
