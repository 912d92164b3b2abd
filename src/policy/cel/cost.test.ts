import { expect, test } from "vitest";
import { bound, evaluate, scope } from "../policy.fixture.js";

const list = Array.from({ length: 20_000 }, (_, at) => at);
const args = {
  list,
  text: "ab ".repeat(100_000),
  few: list.slice(0, 1000),
  map: Object.fromEntries(list.map((at) => [`k${at}`, at])),
};
const doubled = (start, twice, times) => {
  let source = `size(v${times}) > 0 && v${times} == v${times}`;
  for (let at = times; at > 0; at -= 1) source = `cel.bind(v${at}, ${twice(`v${at - 1}`)}, ${source})`;
  return `cel.bind(v0, ${start}, ${source})`;
};

test.each([
  "args.list.all(a, args.list.all(b, a + b >= 0))",
  "args.list.all(a, a in args.list)",
  "args.list.all(a, args.list == args.list)",
  "args.list.map(a, args.list + args.list)",
  "args.list.map(a, args.list)",
  "flatten(args.list.map(a, args.list))",
  "args.list.all(a, size(args.map) > 0)",
  'args.list.all(a, !args.text.contains("z"))',
  "args.list.all(a, size(args.text) > 0)",
  'args.text.replace("a", args.text)',
  "args.list.map(a, args.text).join()",
  "args.text.lastIndexOf(args.text)",
  'args.text.contains(args.text.substring(0, 3000) + "z" + args.text.substring(0, 3000))',
  "args.few.all(a, args.few.exists(b, b.gone))",
  "args.list.all(a, args.list.all(b, true)) || true",
  doubled("args.text", (v) => `${v} + ${v}`, 20),
  doubled("args.few", (v) => `[${v}, ${v}]`, 40),
])("runaway work is stopped: %s", (source) => {
  expect(() => evaluate(source, { args })).toThrow("more than 5,000,000 steps");
});

test("real data fits: a scan of 100,000 facts, and of a megabyte of text", () => {
  const t = Array.from({ length: 100_000 }, (_, at) => [`id${at}`, { user: `u${at % 10}`, total: 19.99 }]);
  expect(evaluate('sum(t.filter(id, t[id].user == "u1").map(id, t[id].total))', { facts: { t } })).toBe(199_900);
  const text = "It was 18 °C, wrote ann@example.com, and then nothing much happened for a while. ".repeat(12_000);
  const source = '[size(numbers(args.text, ["°"])), size(emails(args.text)), args.text.matches("z$")]';
  expect(evaluate(source, { args: { text } })).toEqual([12_000, 12_000, false]);
});

test("numbers() gets through a megabyte of combining marks", () => {
  expect(evaluate("numbers(args.text)", { args: { text: `${"\u0301\u0316".repeat(500_000)} 7` } })).toEqual([7]);
});

test("glob() gets through a megabyte of ../", () => {
  expect(evaluate('glob(args.path, "**/*.md")', { args: { path: `${"../".repeat(330_000)}a.md` } })).toBe(true);
});

test("each evaluation has its own allowance", () => {
  const [rule] = bound(
    "tools: { refund: { rules: [{ id: r, says: S., require: 'args.items.all(a, args.items.all(b, true))' }] } }",
  ).tools.get("refund").rules;
  expect(() => rule.require.evaluate(scope({ args: { items: list } }))).toThrow("steps");
  expect(rule.require.evaluate(scope({ args: { items: [1] } }))).toBe(true);
});
