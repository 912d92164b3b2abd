import {
  type Conversation,
  type Guard,
  type HostConversation,
  hostConversation,
  hostGuard,
} from "../../conversation/index.js";
import {
  areValidPrices,
  ConfigError,
  checkOptions,
  isObject,
  type JsonObject,
  listOf,
  quote,
} from "../../core/index.js";
import type { Budgets } from "../../policy/index.js";
import type { RunOptions } from "./types.js";

const OPTIONS = ["model", "input", "instructions", "budgets", "signal", "onEvent", "beforeRequest"];

export function conversationOf(options: RunOptions): HostConversation {
  if (!isObject(options)) throw new ConfigError("runAgent takes one object, such as { guard, model, input }.");
  if ("policy" in options && options.policy) throw new ConfigError("Give `policy` to createGuard(), not to runAgent.");
  if (options.signal && typeof options.signal.addEventListener !== "function") {
    throw new ConfigError("`signal` must be an AbortSignal, such as controller.signal.");
  }
  checkOptions("runAgent", options, [...OPTIONS, "conversation", "guard", "context"]);
  const { guard, context, conversation } = options as Partial<{
    guard: Guard;
    context: JsonObject;
    conversation: Conversation;
  }>;
  if (conversation && context)
    throw new ConfigError("A conversation has its own `context`. Give it to open() or load().");
  if (conversation && guard && hostGuard(guard).policy !== hostConversation(conversation).setup.policy)
    throw new ConfigError("The conversation belongs to another guard. Give runAgent only one of the two.");
  if (conversation) return hostConversation(conversation);
  if (!("guard" in options)) throw new ConfigError("runAgent needs `guard` or `conversation`.");
  return hostGuard(guard as Guard).open({ context });
}

/** The policy's budgets with the caller's over them, checked against the model. */
export function budgetsOf({ model, budgets: given }: RunOptions, fromPolicy: Budgets): Budgets {
  if (typeof model?.generate !== "function") {
    throw new ConfigError("runAgent needs a `model`. Wrap an AI SDK model with fromAiSdk() from checkrein/models.");
  }
  const budgets = given ? overridden(fromPolicy, given) : fromPolicy;
  const { prices, maxOutputTokens = 1 } = model;
  if (prices && !areValidPrices(prices)) {
    throw new ConfigError("The model's prices need `input` and `output`, each a number for a million tokens.");
  }
  if (!Number.isInteger(maxOutputTokens) || maxOutputTokens < 1) {
    throw new ConfigError(`The model's maxOutputTokens is ${maxOutputTokens}. Give a whole number above 0.`);
  }
  if (budgets.cost !== undefined && !prices) {
    throw new ConfigError(
      `budgets.cost is ${budgets.cost}, but the model ${quote(String(model.name))} has no prices. Give it prices, or remove the budget.`,
    );
  }
  return budgets;
}

function overridden(fromPolicy: Budgets, given: Partial<Budgets>): Budgets {
  const budgets = { ...fromPolicy };
  for (const name of Object.keys(given) as (keyof Budgets)[]) {
    const value = given[name];
    if (value === undefined) continue;
    if (name !== "cost" && !Object.hasOwn(fromPolicy, name)) {
      const names = new Set([...Object.keys(fromPolicy), "cost"]);
      throw new ConfigError(`There is no budget ${quote(name)}. There are: ${listOf([...names])}.`);
    }
    if (!isAmount(value)) throw new ConfigError(`budgets.${name} is ${value}. Give a finite number, 0 or more.`);
    budgets[name] = value;
  }
  return budgets;
}

function isAmount(value: unknown): boolean {
  return Number.isFinite(value) && (value as number) >= 0;
}
