import { createHostGuard } from "../conversation/index.js";
import { parsePolicy } from "../index.js";

const policy = parsePolicy(`
version: 1
name: shop
approvals: { expires: 1h }
tools:
  look: { effect: read, remember: [{ as: orders, key: result.id }] }
  mail: {}
  pay:
    timeout: 1m
    rules:
      - { id: ceiling, says: One payment is at most 500., require: args.amount <= 500 }
      - { id: large, says: A person approves more than 200., require: args.amount <= 200, otherwise: ask }
    limits:
      - { id: total, says: At most 600 for a user., sum: args.amount, per: context.user, across: all, max: 600 }
`);

/** A guard whose payment of 77 throws, and so is unknown. */
export function shop(ledger, { onPay = (): unknown => undefined, host = "library", clock = Date.now } = {}) {
  const paid: number[] = [];
  const note = { type: "string" };
  const tools = [
    {
      name: "look",
      input: { type: "object", properties: { note } },
      execute: () => ({ id: "A", text: "a private result" }),
    },
    { name: "mail", input: { type: "object", properties: { to: note } }, execute: () => "sent" },
    {
      name: "pay",
      input: { type: "object", properties: { amount: { type: "number" }, note }, required: ["amount"] },
      async execute({ amount }) {
        if (amount === 77) throw new Error("The connection was reset.");
        paid.push(amount);
        await onPay();
        return { receipt: "a private receipt" };
      },
    },
  ];
  const guard = createHostGuard({ tools, policy, ledger, clock }, { name: host });
  return { guard, paid, load: (id = "chat", user = "ann") => guard.load(id, { context: { user } }) };
}

export const all = async (store, kind, filter = {}) =>
  (await store.reviews.list(kind, { limit: 50, ...filter })).items.reverse();

export async function collect(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}
