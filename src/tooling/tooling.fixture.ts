import { expect } from "vitest";
import { check } from "./check/index.js";
import { runScenarios } from "./scenarios/index.js";

export const ID = { type: "string", maxLength: 40 };

/** A tool whose arguments are all required, and which must never run. */
export function tool(name: string, properties = {}, more = {}) {
  const execute = () => expect.fail(`${name} ran.`);
  return { name, input: { type: "object", properties, required: Object.keys(properties) }, execute, ...more };
}

export const SHOP_TOOLS = [
  tool("get_order", { id: ID }, { output: { type: "object", properties: { total: { type: "number" } } } }),
  tool("refund", { id: ID, amount: { type: "number" } }),
];

export const SHOP = `version: 1
constants: { most: 500 }
tools:
  get_order:
    effect: read
    remember:
      - { as: orders, key: args.id, expires: 1h }
  refund:
    no_effect: result.error == "declined"
    needs:
      order: orders[args.id]
    rules:
      - { id: ceiling, says: At most 500., require: args.amount <= most }
      - { id: large, says: Ask above 200., require: args.amount <= 200, otherwise: ask }
    limits:
      - { id: total, says: Within the total., sum: args.amount, per: args.id, across: all, max: order.total }
`;

export function checked(text: string, tools: unknown[] = SHOP_TOOLS, more = {}) {
  return check({ policy: { text, file: "policy.yaml" }, tools: tools as never, ...more });
}

export function loaded(text: string, tools?: unknown[]) {
  const report = checked(text, tools);
  expect(report.errors).toEqual([]);
  return report.loaded as NonNullable<typeof report.loaded>;
}

export function tested(text: string, { policy = SHOP, tools = SHOP_TOOLS as unknown[], enforce = false } = {}) {
  return runScenarios(loaded(policy, tools), [{ file: "scenarios.yaml", text }], { enforce });
}
