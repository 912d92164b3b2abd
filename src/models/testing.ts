import type { Model, ModelReply, Prices, StopReason, TokenUsage } from "../core/index.js";
import { ConfigError, checkOptions, stringify } from "../core/index.js";

export interface ScriptedCall {
  readonly name: string;
  /** Text is sent as it is, however broken. Any other value is sent as JSON. */
  readonly arguments?: unknown;
  /** The id that a provider would give it. */
  readonly id?: string;
}

export interface ScriptedTurn {
  readonly text?: string;
  readonly calls?: readonly ScriptedCall[];
  readonly stop?: StopReason;
  /** The default is no tokens. Null stands for a provider that reports nothing. */
  readonly usage?: TokenUsage | null;
}

const FREE: TokenUsage = { inputTokens: 0, outputTokens: 0 };

/** A model that plays its turns in order, whatever it is asked, and repeats the last one when it runs out. */
export function scriptedModel(turns: readonly ScriptedTurn[], options: { readonly prices?: Prices } = {}): Model {
  if (!Array.isArray(turns) || turns.length === 0) throw new ConfigError("scriptedModel needs at least one turn.");
  checkOptions("scriptedModel", options, ["prices"]);
  for (const turn of turns) {
    checkOptions("A scripted turn", turn, ["text", "calls", "stop", "usage"]);
    for (const call of turn.calls ?? []) checkOptions("A scripted call", call, ["name", "arguments", "id"]);
  }
  let played = 0;
  return {
    name: "scripted",
    prices: options.prices,
    generate: async () => replyOf(turns[Math.min(played++, turns.length - 1)]),
  };
}

function replyOf({ text, calls = [], stop = "end", usage = FREE }: ScriptedTurn): ModelReply {
  const parts: ModelReply["parts"][number][] = text === undefined ? [] : [{ type: "text", text }];
  for (const { name, arguments: args = "", id } of calls) {
    const call = { type: "call", name, arguments: typeof args === "string" ? args : stringify(args) } as const;
    parts.push(id === undefined ? call : { ...call, wireId: id });
  }
  return { parts, stop, usage: usage ?? undefined };
}
