import { expect, test } from "vitest";
import { bound, evaluate, scope } from "../policy.fixture.js";
import { MAX_STEPS, spend } from "./cost.js";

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

/** Reading `context.spent` uses up all but `left` steps, so that a small input shows what an operation is charged. */
const leaving = (left) => ({
  get spent() {
    spend(MAX_STEPS - left);
    return true;
  },
});

/** `n` is the size of every input. */
const sized = (n) => ({
  context: leaving(1500),
  facts: { t: list.slice(0, n).map((at) => [`k${at}`, at]) },
  args: {
    list: list.slice(0, n),
    few: list.slice(0, n / 10),
    tiny: Array(n / 20).fill(1e-40),
    map: Object.fromEntries(list.slice(0, n / 2).map((at) => [`k${at}`, at])),
    long: "1".padStart(8 * n, "0"),
    text: "é".repeat(n),
    twice: "é".repeat(2 * n),
    part: "é".repeat(n / 5),
    digits: "1 ".repeat(n / 20),
  },
});

test.each([
  'args.long in ["a"]',
  "args.long in args",
  "args.long in t",
  "[args.long] in t",
  "args.few in t",
  "args.long == args.long",
  "args.long < args.long",
  "args.long + args.long",
  "args.long.startsWith(args.long)",
  "args.long.trim()",
  "double(args.long)",
  "args.text.lowerAscii()",
  "args.twice.substring(size(args.text) * 3 / 2)",
  "args.text.indexOf(args.part)",
  "args.text.split(args.part)",
  'args.text.split("é")',
  'args.text.matches("z")',
  "emails(args.twice)",
  "numbers(args.twice)",
  "numbers(args.digits)",
  'inside(args.twice, ".")',
  "keys(t)",
  "keys(args.map)",
  "max(args.list)",
  "sum(args.tiny)",
  "sort(args.few)",
  "pairs(args.few)",
  "distinct(args.few)",
  "args.list.reverse()",
  "args.list.all(a, true)",
  "args.few.all(a, a == a && a == a && a == a)",
  "args.few.all(a, args.?gone.value() || true)",
])("the charge for %s grows with its input", (source) => {
  const run = (n) => evaluate(`context.spent && size([${source}]) == 1`, sized(n));
  expect(run(20)).toBe(true);
  expect(() => run(2000)).toThrow("steps");
});

test.each([["args.long"], ["args.list"]])("storing %s is charged by its size", (source) => {
  expect(() => evaluate(`context.spent ? ${source} : dyn(0)`, sized(2000))).toThrow("steps");
});

test.each([
  ["lists", (inner) => [inner]],
  ["maps", (inner) => ({ inner })],
  ["toJSON", (inner) => ({ toJSON: () => inner })],
])("a value nested too deeply in %s is not stored", (_, wrap) => {
  const deep = list.slice(0, 300).reduce(wrap, 1);
  expect(() => evaluate("args.deep", { args: { deep } })).toThrow("more than 256 levels");
});

test("a rule does not start with what the last evaluation left", () => {
  const [rule] = bound(
    "tools: { refund: { rules: [{ id: r, says: S., require: 'context.spent && [args] != []' }] } }",
  ).tools.get("refund").rules;
  for (const _ of [1, 2]) expect(rule.require.evaluate(scope({ context: leaving(100) }))).toBe(true);
});

test("compiling a pattern that a call brings is charged by its length", () => {
  const run = (pattern) =>
    evaluate('context.spent && "z".matches(args.pattern)', { context: leaving(5000), args: { pattern } });
  expect(run("y|z")).toBe(true);
  expect(() => run("y|".repeat(50))).toThrow("steps");
});
