import type { Expression, Limit, Rule } from "./types.js";

export const isRule = (check: Rule | Limit): check is Rule => "require" in check;

export const kindOf = (check: Rule | Limit): "rule" | "limit" => (isRule(check) ? "rule" : "limit");

export function expressionsOf(check: Rule | Limit): Expression<unknown>[] {
  const all = isRule(check) ? [check.when, check.require] : [check.when, check.sum, check.per, check.max];
  return all.filter((expression) => expression !== undefined);
}
