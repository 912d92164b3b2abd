import fc from "fast-check";
import { expect, test } from "vitest";
import { checked, ID, loaded, tool } from "../tooling.fixture.js";
import { starterPolicy } from "./index.js";

const start = (tools, name = "shop") => starterPolicy(tools, { name, schema: "policy.schema.json" });
const switchedOn = (text: string) => text.replace(/^( *)# (?!yaml-language-server)/gm, "$1");

const AWKWARD = [
  "true",
  "null",
  "123",
  "1e3",
  "~",
  "<<",
  "__proto__",
  "constructor",
  "a: b",
  "- a",
  "#a",
  "!a",
  "*a",
  " a ",
  "a\nb",
  "a\u0085b",
  "a\u2028b",
  "\0",
  "\ufffd",
  "\uffff",
  "\ud800",
  "天気",
  "\n# checkrein-ignore shadow\nmode: shadow",
];
const words = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: "binary", maxLength: 20 }), fc.string());

test("whatever names and descriptions hold, the policy loads and allows exactly those tools, as writes", () => {
  const name = fc.oneof(
    words,
    fc.constantFrom("get_order", "getOrder", "cancel order", "cancel_order", "get_in", "get_arg"),
  );
  const key = fc.oneof(
    words,
    fc.constantFrom("order_id", "orderId", "in_id", "arg_id", "path", "url", "amount", "in", "sql"),
  );
  const type = fc.constantFrom("string", "integer", "number", ["string", "null"]).map((type) => ({ type }));
  const one = fc.tuple(
    name.filter((text) => text.trim() !== ""),
    fc.dictionary(key, type, { maxKeys: 4 }),
    words,
    fc.boolean(),
  );
  const property = fc.property(
    fc.uniqueArray(one, { selector: ([name]) => name, minLength: 1, maxLength: 5 }),
    (all) => {
      const tools = all.map(([name, properties, description, readOnlyHint]) =>
        tool(name, properties, { description, annotations: readOnlyHint ? { readOnlyHint } : {} }),
      );
      const { text } = start(tools, tools[0].name);
      const { bound } = loaded(text, tools);
      expect([...bound.tools.values()].map(({ name, effect }) => [name, effect])).toEqual(
        tools.map(({ name }) => [name, "write"]),
      );
      expect([bound.name, bound.shadow, checked(text, tools).ignored]).toEqual([tools[0].name, false, 0]);
      expect(checked(switchedOn(text), tools).errors).toEqual([]);
    },
  );
  fc.assert(property, { seed: 7, numRuns: 100 });
});

test("the suggestions, once switched on, tie a write to its look-up and bound it", () => {
  const tools = [
    tool("get_order", { order_id: ID }),
    tool("refund", { order_id: ID, amount: { type: "number" } }),
    tool("find_and_delete", { sql: { type: "string" } }),
  ];
  const { bound } = loaded(switchedOn(start(tools).text), tools);
  expect(Object.fromEntries(bound.tools)).toMatchObject({
    get_order: { effect: "read", remember: [{ table: "known_orders" }] },
    refund: { needs: [{ name: "order" }], rules: [{ id: "allowed-amount" }], limits: [{ id: "refund-calls" }] },
    find_and_delete: { effect: "write", rules: [{ otherwise: "ask" }] },
  });
});

test("a tool that no policy can allow is left out, with the reason", () => {
  const { text, leftOut } = start([tool("bad", { a: { type: "text" } }), tool("x".repeat(129)), tool("good")]);
  expect([...loaded(text, [tool("good")]).bound.tools.keys()]).toEqual(["good"]);
  expect(leftOut).toHaveLength(2);
  expect(text).toContain('## Left out: tool "bad"');
});

test("too many tools for their comments still get a policy", () => {
  const tools = Array.from({ length: 2000 }, (_, at) => tool(`t${at}`, {}, { description: "word ".repeat(50) }));
  expect(start(tools).text.match(/^ {2}t\d+:$/gm)).toHaveLength(2000);
});
