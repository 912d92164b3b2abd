import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { defineAgent, defineTool, parsePolicy } from "checkrein";

// A test edits the policy by making this file and starting the service again.
const [ceiling, wired] = existsSync("edited") ? [2000, 80] : [1000, 50];

const policy = `
version: 1
name: desk
tools:
  echo: { effect: read }
  gate: { effect: read, timeout: 2m }
  pay:
    rules:
      - { id: ceiling, says: One payment is at most ${ceiling}., require: args.amount <= ${ceiling} }
      - { id: large, says: A person approves more than 100., require: args.amount <= 100, otherwise: ask }
      - { id: round, says: A payment is a multiple of 5., require: args.amount % 5 == 0, mode: shadow }
      - { id: gift, says: The customer confirms a gift., require: "!has(args.gift)", otherwise: confirm }
  post: { timeout: 2m }
  wire:
    limits:
      - { id: wired, says: One payee is wired at most ${wired} a day., sum: args.amount, per: args.to, across: all, within: 24h, max: ${wired} }
budgets: { turns: 2 }
`;

const tool = (name: string, execute) =>
  defineTool({ name, description: `The ${name} tool.`, input: { type: "object" }, execute });

/** It ends when the test makes the file that it names. */
async function waitForFile({ name }, { signal }) {
  while (!existsSync(name)) await sleep(20, undefined, { signal });
  return "open";
}

/** An agent for tests. Each line of a question, such as `pay {"amount":5}`, is one call, made in a turn of its own. */
export default defineAgent({
  name: "desk",
  description: "Makes the calls that it is told to.",
  policy: parsePolicy(policy),
  tools: [
    tool("echo", (args) => args),
    tool("gate", waitForFile),
    tool("post", waitForFile),
    tool("pay", (args) => {
      appendFileSync("paid.jsonl", `${JSON.stringify(args)}\n`);
      return { paid: args.amount };
    }),
    tool("wire", ({ works }) => {
      if (works) return "sent";
      throw new Error("The line went dead.");
    }),
  ],
  model: {
    name: "told",
    prices: { input: 3, output: 15 },
    async generate({ messages, signal }) {
      const asked = messages.findLastIndex(({ role }) => role === "user");
      if (messages[asked].text === "think") {
        appendFileSync("thinking", "");
        await sleep(60_000, undefined, { signal });
      }
      const results = messages.slice(asked).flatMap((message) => message.results ?? []);
      const [, name, args] = /^(\w+) (\{.*)$/s.exec(messages[asked].text.split("\n")[results.length] ?? "") ?? [];
      const answer = { type: "text", text: `Done. ${results.at(-1)?.text ?? ""}` };
      const parts = [name ? { type: "call", name, arguments: args } : answer];
      return { parts, stop: "end", usage: { inputTokens: 400, outputTokens: 20 } };
    },
  },
});
