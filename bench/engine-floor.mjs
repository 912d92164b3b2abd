// The least that a policy in YAML and CEL can cost: its two parsers, and one rule.
import { evaluate } from "@marcbachmann/cel-js";
import { parse } from "yaml";

export function load(source) {
  const [rule] = parse(String(source)).tools.refund.rules;
  return (text) => evaluate(rule.require, { args: JSON.parse(text) });
}
