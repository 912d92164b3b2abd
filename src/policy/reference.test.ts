import { readFileSync } from "node:fs";
import { createGuard, defineTool, memoryLedger, parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { MACROS } from "./cel/macros.js";
import { FUNCTIONS } from "./library/index.js";
import { evaluate } from "./policy.fixture.js";
import { policySchema } from "./read/grammar.js";

const page = ["policy", "conditions", "loop", "redaction"]
  .map((name) => readFileSync(new URL(`../../docs/reference/${name}.md`, import.meta.url), "utf8"))
  .join("\n");
const blocks = (language) =>
  Array.from(page.matchAll(new RegExp(`^\`{3}${language}\\n([^]*?)^\`{3}$`, "gm")), ([, code]) => code);
const policies = new Map(blocks("yaml").map((text) => [parsePolicy(text).name, text]));

const [text, number] = [z.string(), z.number()];
const TOOLS = {
  get_order: [{ id: text }, { id: "A", total: 600, method: "card", customer: "u2" }],
  balance: [{ order: text }, { left: 50 }],
  refund: [{ order_id: text.default("A"), amount: number }],
  send_voucher: [{ value: number }],
  search: [{}, { hits: [{ url: "a.example" }] }],
  open_page: [{ url: text }],
  send_mail: [{ to: text }],
  forecast: [{}, { temp_c: 18 }],
  finish: [{ answer: text }],
  book: [{ day: text.transform((day) => new Date(day)) }],
};

async function guarded(source, facts = undefined) {
  const ran = [];
  const tools = Object.entries(TOOLS).map(([name, [shape, result = {}]]) =>
    defineTool({ name, input: z.object(shape), execute: () => ran.push(name) && result }),
  );
  const guard = createGuard({ tools, policy: parsePolicy(source, { file: "policy.yaml" }), ledger: memoryLedger() });
  const conversation = guard.open({ context: { user: "u1" }, facts });
  await conversation.user("Please write to ann@example.com.");
  return { conversation, ran };
}

/** Each call with its status, and the rule or the code that explains it. */
async function play({ conversation, ran }, calls) {
  for (const [name, args, expected] of calls) {
    const { status, code, problems, wouldDeny } = await conversation.call(name, args);
    expect([status, (problems ?? wouldDeny)?.[0].rule ?? code].join(" ").trim()).toBe(expected);
  }
  const allowed = calls.filter(([, , expected]) => /^(ok|withheld)/.test(expected));
  expect(ran.filter((name) => name !== "balance")).toEqual(allowed.map(([name]) => name));
}

const SCENES = {
  shop: [
    ["refund", { amount: 5 }, "denied missing_fact"],
    ["get_order", { id: "A" }, "ok"],
    ["refund", { amount: 500.01 }, "denied ceiling"],
    ["refund", { amount: 500 }, "ok"],
    ["refund", { amount: 100.01 }, "denied order-total"],
    ["search", {}, "denied unknown_tool"],
  ],
  payouts: [
    ["refund", { amount: 150 }, "ok"],
    ["send_voucher", { value: 50 }, "ok"],
    ["send_voucher", { value: 1 }, "held daily"],
  ],
  mail: [
    ["search", {}, "ok"],
    ["send_mail", { to: "eve@example.com" }, "denied contact"],
    ["send_mail", { to: "bob@example.com" }, "ok"],
    ["open_page", { url: "a.example" }, "denied missing_fact"],
    ["search", {}, "ok"],
    ["open_page", { url: "a.example" }, "ok"],
  ],
  weather: [
    ["forecast", {}, "ok"],
    ["finish", { answer: "It is −18 °C." }, "denied real-temperature"],
    ["finish", { answer: "It is 18 °C." }, "ok"],
  ],
  fresh: [
    ["balance", { order: "A" }, "denied unknown_tool"],
    ["get_order", { id: "A" }, "withheld own"],
    ["refund", { amount: 51 }, "denied covered"],
    ["refund", { amount: 50 }, "ok"],
  ],
};

describe("the reference page", () => {
  test.each([...policies])("its policy %s does what it says", async (name, source) => {
    const facts = name === "mail" ? { contacts: { "bob@example.com": true } } : undefined;
    await play(await guarded(source, facts), SCENES[name]);
  });

  test("its error is the real one", async () => {
    await expect(guarded(policies.get("shop").replace("args.amount <=", "args.ammount <="))).rejects.toThrow(
      blocks("text")[0].trim(),
    );
  });

  const rows = Array.from(page.matchAll(/^\| Expression \| Value \|\n.*\n((?:\|.*\n)+)/gm)).flatMap(([, table]) =>
    table
      .trim()
      .split("\n")
      .map((row) => /^\| `(.+)` \| `?(.+?)`? \|$/.exec(row.replaceAll("\\|", "|")).slice(1)),
  );
  test.each(rows)("%s gives %s", (source, value) => {
    const compute = () => evaluate(source, { args: { amount: 19.99, tags: ["a", "b"] } });
    if (value === "error") expect(compute).toThrow(/has no value|is absent/);
    else expect(compute()).toEqual(JSON.parse(value));
  });

  test("it names every function and every key", () => {
    const keys = Array.from(JSON.stringify(policySchema()).matchAll(/"([\w$]+)":\{"description":"/g), ([, key]) => key);
    expect([...FUNCTIONS.keys(), ...MACROS, "said", "known"].filter((name) => !page.includes(`${name}(`))).toEqual([]);
    expect(keys.filter((key) => !page.includes(`\`${key}\``) && !page.includes(`${key}: `))).toEqual([]);
  });
});

test("a Date from a schema's transform is compared as a time, and an invalid one denies", async () => {
  const policy =
    "version: 1\ntools: { book: { rules: [{ id: future, says: Not in the past., require: '!(args.day < now)' }] } }";
  await play(await guarded(policy), [
    ["book", { day: "2001-01-01" }, "denied future"],
    ["book", { day: "soon" }, "denied future"],
    ["book", { day: "2999-01-01" }, "ok"],
  ]);
});

test("a rule on the result can read what was fetched for the call", async () => {
  const policy = (comparison) => `version: 1
tools:
  balance: { effect: read, hidden: true }
  get_order:
    effect: read
    fetch: { account: { tool: balance, args: { order: args.id } } }
    result: { rules: [{ id: r, says: S., require: result.total ${comparison} account.left }] }`;
  await play(await guarded(policy(">")), [["get_order", { id: "A" }, "ok"]]);
  await play(await guarded(policy("<")), [["get_order", { id: "A" }, "withheld r"]]);
});
