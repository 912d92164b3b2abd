// The guard that the benchmarks measure: five rules, a fact, a sum limit, a timeout, and a listener for every event.
import { createGuard, defineTool, memoryLedger, parsePolicy } from "checkrein";

export const REFUND_SCHEMA = {
  type: "object",
  properties: {
    order_id: { type: "string", maxLength: 40 },
    amount: { type: "number" },
    currency: { type: "string" },
    method: { type: "string" },
    reason: { type: "string", maxLength: 200 },
  },
  required: ["order_id", "amount", "currency", "method", "reason"],
  additionalProperties: false,
};

export const ORDER = { id: "A1", total: 1e12, method: "card", status: "delivered" };

/** A different, valid refund for each `n`. */
export const refundText = (n) =>
  JSON.stringify({
    order_id: "A1",
    amount: (100 + (n % 40_000)) / 100,
    currency: "USD",
    method: "card",
    reason: "It arrived broken.",
  });

export const refund = async ({ amount }) => ({ id: "r1", refunded: amount });

const policy = parsePolicy(`
version: 1
name: shop
constants: { max_refund: 500, currencies: [USD, EUR] }
tools:
  get_order:
    effect: read
    remember: [{ as: orders, key: result.id }]
  refund:
    timeout: 10s
    needs: { order: "orders[args.order_id]" }
    rules:
      - { id: positive, says: A refund is above zero., require: args.amount > 0 }
      - { id: ceiling, says: One refund is at most 500., require: args.amount <= max_refund }
      - { id: currency, says: Refunds are in USD or EUR., require: args.currency in currencies }
      - { id: method, says: It goes back the way that it came., require: args.method == order.method }
      - { id: delivered, says: The order was delivered., require: order.status == "delivered" }
    limits:
      - { id: total, says: Never above the total., sum: args.amount, per: args.order_id, across: all, max: order.total }
`);

export function shop({ input = REFUND_SCHEMA, guarded = true } = {}) {
  const getOrder = defineTool({ name: "get_order", input: { type: "object" }, execute: async () => ORDER });
  const tools = [
    getOrder,
    defineTool({ name: "refund", description: "Refund part of an order.", input, execute: refund }),
  ];
  if (!guarded) return createGuard({ tools });
  const seen = {};
  const onEvent = ({ type }) => {
    seen[type] = (seen[type] ?? 0) + 1;
  };
  return createGuard({ tools, policy, ledger: memoryLedger(), onEvent });
}
