import { parsePolicy } from "../policy/index.js";
import { Judge } from "./judge.js";
import { readLogs } from "./logs/index.js";
import { replay } from "./replay.js";
import { Tally } from "./tally.js";

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

export const TOOLS = [
  { name: "get_order", input: object({ id: { type: "string" } }) },
  { name: "get_invoice", input: object({ id: { type: "string" } }) },
  { name: "refund", input: object({ id: { type: "string" }, amount: { type: "number" } }) },
].map((tool) => ({
  ...tool,
  execute() {
    throw new Error("A replay ran a tool.");
  },
}));

/** `more` is the rest of `refund`'s entry, as YAML members. */
export const shop = (more = "") => `
version: 1
name: shop
tools:
  get_order: { effect: read, remember: [{ as: orders, key: args.id }] }
  get_invoice: { effect: read, needs: { order: "orders[args.id]" } }
  refund:
    repeatable: true
    needs: { order: "orders[args.id]" }
    ${more}
`;

export const CEILING = shop("rules: [{ id: ceiling, says: At most the total., require: args.amount <= order.total }]");

export const user = (content) => ({ role: "user", content });
export const calling = (...calls) => ({
  role: "assistant",
  tool_calls: calls.map(([id, name, args]) => ({ id, function: { name, arguments: JSON.stringify(args) } })),
});
export const answer = (id, result) => ({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
export const exchange = (name, args, result = {}) => [calling(["c", name, args]), answer("c", result)];
export const lookUp = (id = "A", total = 100) => exchange("get_order", { id }, { total });
export const refund = (amount, result = {}) => exchange("refund", { id: "A", amount }, result);
export const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export function source(text, name = "log", size = 1000) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size).subarray(0, size),
  );
  return { name, bytes: () => chunks };
}

/** Replays a text, or a list of sources. `verdicts` has the code of each denial, and the verdict of any other call. */
export async function replayed(log, { policy = CEILING, against = undefined, tools = TOOLS, ...assumed } = {}) {
  const [judge, older] = [policy, against].map((text) => text && new Judge(parsePolicy(text), tools, assumed));
  const tally = new Tally(judge.policy);
  const conversations = [];
  const read = readLogs(Array.isArray(log) ? log : [source(log)], { tools });
  for await (const entry of replay(read, { judge, against: older })) {
    tally.add(entry);
    if (entry.kind === "conversation") conversations.push(entry);
  }
  const calls = conversations.flatMap((conversation) => conversation.calls);
  return {
    tally,
    older: older && new Tally(older.policy),
    conversations,
    calls,
    verdicts: calls.map(({ judgement }) => judgement.code ?? judgement.verdict),
    broken: tally.broken.map(({ line, message }) => `${line}: ${message}`),
  };
}
