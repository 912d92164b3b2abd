// The agent of the fault test. Its bank is a file that every process appends to, which no kill can undo.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parsePolicy } from "checkrein";

const policy = parsePolicy(`version: 1
name: faults
tools:
  look: { effect: read, remember: [{ as: orders, key: args.order }] }
  refund:
    timeout: 4s
    needs: { order: "orders[args.order]" }
    rules:
      - { id: large, says: A person approves more than 100., require: args.amount <= 100, otherwise: ask }
    limits:
      - { id: total, says: No order gives back more than its total., sum: args.amount, per: args.order, across: all, max: order.total }
`);

const input = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const order = { type: "string" };

export default {
  name: "shop",
  policy,
  tools: [
    { name: "look", input: input({ order }), execute: () => sleep(30, { total: 300 }) },
    {
      name: "refund",
      input: input({ order, amount: { type: "number" }, tag: { type: "number" } }),
      execute(args) {
        appendFileSync(process.env.BANK, `${JSON.stringify({ ...args, pid: process.pid })}\n`);
        return sleep(250, "paid");
      },
    },
  ],
  model: {
    name: "stubborn",
    async generate({ messages }) {
      await sleep(40);
      const asked = JSON.parse(messages[0].text);
      const results = messages.flatMap((message) => message.results ?? []);
      const call = (name, args) => ({ type: "call", name, arguments: JSON.stringify(args) });
      const last = results.at(-1);
      let part = { type: "text", text: "Done." };
      if (!last) part = call("look", { order: asked.order });
      // It tries a refund that did not succeed once more, as models do.
      else if (results.length === 1 || (results.length === 2 && last.isError)) part = call("refund", asked);
      return { parts: [part], stop: "end", usage: { inputTokens: 1, outputTokens: 1 } };
    },
  },
};
