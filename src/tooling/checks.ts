import type { Place } from "../core/index.js";
import type { BoundPolicy, Expression, Limit, Rule, Scope } from "../policy/index.js";

/** Every rule and limit. A group's comes once for each of its tools. */
export function checksOf({ tools, answer }: BoundPolicy): (Rule | Limit)[] {
  return [
    ...[...tools.values()].flatMap(({ rules, limits, result }) => [...rules, ...limits, ...result.rules]),
    ...answer.rules,
  ];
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
  try {
    // Constants need nothing from a scope.
    return expression.evaluate({} as Scope);
  } catch {
    return undefined;
  }
}
