// The agent that wrote the samples. A question is "look" or "pay <amount>", and the answer is the call's result.
import { defineAgent, loadPolicy } from "checkrein";

const look = { name: "look", input: { type: "object" }, execute: () => ({ id: "A", total: 600 }) };
const pay = {
  name: "pay",
  input: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
  execute({ amount }) {
    if (amount === 77) throw new Error("The connection was reset.");
    return { paid: amount };
  },
};

async function generate({ messages }) {
  const { text = "", results } = messages.at(-1);
  const [name, amount] = text.split(" ");
  const call = { type: "call", name, arguments: amount ? `{"amount":${amount}}` : "{}" };
  const part = results ? { type: "text", text: results[0].text } : call;
  return { parts: [part], stop: "end", usage: { inputTokens: 10, outputTokens: 1 } };
}

const policy = await loadPolicy(new URL("v1/policy.yaml", import.meta.url));
export default defineAgent({ name: "shop", tools: [look, pay], policy, model: { name: "echo", generate } });
