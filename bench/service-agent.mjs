// The agent of the service's benchmark: a read, a write under a rule and a shared limit, and an answer.
import { setTimeout as sleep } from "node:timers/promises";
import { parsePolicy } from "checkrein";

const policy = parsePolicy(`version: 1
name: bench
tools:
  get_order: { effect: read, remember: [{ as: orders, key: result.id }] }
  refund:
    needs: { order: "orders[args.id]" }
    rules: [{ id: ceiling, says: One refund is at most the order., require: args.amount <= order.total }]
    limits: [{ id: daily, says: One total for everyone., sum: args.amount, across: all, within: 24h, max: 1000000000 }]
`);

const input = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const call = (name, args) => ({ type: "call", name, arguments: JSON.stringify(args) });
let [inFlight, peak] = [0, 0];

export default {
  name: "bench",
  policy,
  tools: [
    { name: "get_order", input: input({ id: { type: "string" } }), execute: ({ id }) => ({ id, total: 300 }) },
    { name: "refund", input: input({ id: { type: "string" }, amount: { type: "number" } }), execute: () => "paid" },
  ],
  model: {
    name: "scripted",
    /** The query says how long each turn waits. The answer says how the refund went, and this process's peaks. */
    async generate({ messages }) {
      const wait = Number.parseInt(messages[0].text, 10);
      if (messages.length === 1) peak = Math.max(peak, ++inFlight);
      if (wait > 0) await sleep(wait);
      let part = messages.length === 1 ? call("get_order", { id: "A1" }) : call("refund", { id: "A1", amount: 12.5 });
      if (messages.length === 5) {
        inFlight -= 1;
        const megabytes = process.resourceUsage().maxRSS / 1024;
        part = { type: "text", text: JSON.stringify({ paid: !messages[4].results[0].isError, peak, megabytes }) };
      }
      return { parts: [part], stop: "end", usage: { inputTokens: 100, outputTokens: 20 } };
    },
  },
};
