import type { Place } from "../core/index.js";
import type { BoundPolicy, Expression, Limit, Rule } from "../policy/index.js";

/** Every rule and limit. A group's comes once for each of its tools. */
export function checksOf({ tools, answer }: BoundPolicy): (Rule | Limit)[] {
  return [...[...tools.values()].flatMap(({ rules, limits }) => [...rules, ...limits]), ...answer.rules];
}

export const placeKey = ({ line, column }: Place): string => `${line}:${column}`;

/** Each entry of the file once, however many tools share it. */
export function onceEach<T extends { readonly place: Place }>(entries: readonly T[]): T[] {
  return [...new Map(entries.map((entry) => [placeKey(entry.place), entry])).values()];
}

/** In the order of the file. What has no place comes last. */
export function byPlace({ place: a }: { place?: Place }, { place: b }: { place?: Place }): number {
  if (!a || !b) return Number(!a) - Number(!b);
  return a.line - b.line || a.column - b.column;
}

/** The value of an expression that reads nothing but constants. */
export function fixedValue<T>(expression: Expression<T>, { constants }: BoundPolicy): T | undefined {
  if (!expression.reads.names.every((name) => constants.some((constant) => constant.name === name))) return undefined;
  const nothing = { args: undefined, context: undefined, now: undefined, result: undefined, item: undefined };
  try {
    return expression.evaluate({
      ...nothing,
      userMessages: [],
      facts: new Map(),
      answer: undefined,
      locals: undefined,
    });
  } catch {
    return undefined;
  }
}
