import { expect, test } from "vitest";
import { bindPolicy, DEFAULT_BUDGETS } from "../index.js";
import { bound, faultsOf, number, object, problemsOf, SHOP, scope, text } from "../policy.fixture.js";

const STRICT = { effect: "write", retry: 0, timeoutMs: 30_000, coerce: false, allowExtraKeys: false };
const rule = (more) => `{ id: r, says: S., require: true, ${more} }`;

test.each([
  ["a policy that says nothing", () => bound("tools: { refund: {} }\nbudgets: {}\nanswer: {}")],
  ["no policy", () => bindPolicy(undefined, SHOP)],
])("under %s, every setting is the strict one and every budget is finite", (_, bind) => {
  const policy = bind();
  expect(policy.tools.get("refund")).toMatchObject(STRICT);
  expect(policy).toMatchObject({
    name: "default",
    shadow: false,
    budgets: DEFAULT_BUDGETS,
    answer: { maxLength: 20_000 },
  });
});

test("a check is enforced unless it or its policy is in shadow", () => {
  const shadows = (top) => {
    const { tools, answer } = bound(
      `${top}\ntools: { refund: { rules: [${rule("")}] } }\nanswer: { rules: [${rule("")}] }`,
    );
    return [tools.get("refund").rules[0].shadow, answer.rules[0].shadow];
  };
  expect([shadows(""), shadows("mode: shadow")]).toEqual([
    [false, false],
    [true, true],
  ]);
});

test.each([
  ["args.amount < 5", { amount: 5 }],
  ["context.on.orValue", {}],
  ["args.?note.orValue(null)", {}],
])("the need %s is not met by a value that is false, null or absent", (source, args) => {
  const [need] = bound(`tools: { refund: { needs: { it: '${source}' } } }`).tools.get("refund").needs;
  expect(() => need.require(scope({ args }))).toThrow(/null or false|absent/);
});

test("a list to remember that turns out to be none is an error, not an empty one", () => {
  const yaml = "tools: { search: { remember: [{ as: seen, each: result.hits, key: item }] } }";
  const [remember] = bound(yaml).tools.get("search").remember;
  expect(() => remember.entries(scope({ result: { hits: "a" } }))).toThrow("where a list is needed");
});

test("a message never quotes a fact that it reached through a let", () => {
  const yaml = `facts: [t]
tools: { refund: { let: { next: 't["a"]' }, rules: [{ id: r, says: S., require: 't[next] == 1' }] } }`;
  const [{ require }] = bound(yaml).tools.get("refund").rules;
  expect(() => require.evaluate(scope({ facts: { t: [["a", "hush"]] } }))).toThrow("t has no entry for next.");
});

const two = (a, b) => `groups:\n  a: { tools: [refund], ${a} }\n  b: { tools: [refund], ${b} }`;
const limit = (more) => `limits: [{ id: l, says: S., ${more} }]`;

test.each([
  ["rules that are no list", `tools: { refund: { rules: ${rule("")} } }`, "must be a list"],
  ["a rule that is empty", "tools:\n  refund:\n    rules:\n      -", '"require" is missing'],
  ["a rule with a blank id", "tools: { refund: { rules: [{ id: ' ', says: S., require: true }] } }", "must be a text"],
  ["a key that is a list", "tools: { refund: { [rules]: [] } }", "A key must be a name"],
  ["a second document", "tools: { refund: {} }\n---\nrules", "one YAML document"],
  ["a fraction of a step", "tools: { refund: {} }\nbudgets: { steps: 1.5 }", "whole number"],
  ["endless retries", "tools: { search: { effect: read, retry: 11 } }", "from 0 to 10"],
  ["an endless cost", "tools: { refund: {} }\nbudgets: { cost: .inf }", "a number of at least 0"],
  ["a negative cost", "tools: { refund: {} }\nbudgets: { cost: -1 }", "a number of at least 0"],
  ["a cost in words", "tools: { refund: {} }\nbudgets: { cost: '5' }", "a number of at least 0"],
  ["one name for a need and a let", two("let: { it: args.note }", "needs: { it: args.note }"), "already defined"],
  ["groups that disagree on no_effect", two("no_effect: result.a", "no_effect: result.b"), "disagree"],
  ["a group's window without across", two(limit("max: 1, within: 1h"), ""), 'needs "across"'],
  [
    "a need that hides a constant",
    "constants: { top: 5 }\ntools: { refund: { needs: { top: args.amount } } }",
    "name of a constant",
  ],
  [
    "an answer's let that hides a table",
    "facts: [t]\ntools: { refund: {} }\nanswer: { let: { t: 1 } }",
    "name of a fact table",
  ],
  [
    "two answer rules with one id",
    `tools: { refund: {} }\nanswer: { rules: [${rule("")}, ${rule("")}] }`,
    "already used",
  ],
  ["a mistake in an answer's let", "tools: { refund: {} }\nanswer: { let: { a: nope } }", "not defined"],
  ["a need that is an optional", "tools: { refund: { needs: { it: args.?note } } }", "is an optional"],
  [
    "a list of keys that is too long as a whole",
    `tools: { refund: { ${limit(`max: 1, per: [${"args.note, ".repeat(1000)}1]`)} } }`,
    "longer than",
  ],
])("%s does not load", (_, yaml, cause) => expect(problemsOf(yaml).join("\n")).toContain(cause));

test.each([
  ["args.items.all(a, a.count > 0, a.count < 5, true)", "takes a name and an expression"],
  ["args.items.filter(a, true, a.count < 5) == []", "takes a name and an expression"],
  ["args.items.count(a.count, true) == 0", "takes a name and an expression"],
  ["args.items.all(a, a.count > 0, a.count < 5)", "takes a name and an expression"],
  ["has(args.note, args.amount)", "takes one field"],
  ["args.?amount.orValue(0, 1) < 5", "takes one value"],
  ["args.?amount.or(0) != optional.none()", "where an optional is needed"],
  ['!glob(args.note, "!*.md")', "To exclude paths"],
  ['now.getHours("Mars/Olympus") < 6', "not a time zone"],
  ['!(args.items[0].count in {"a": 1})', "never a number"],
  ['!has({"a": args.amount}.b)', 'no field "b"'],
  ["size(list) == 0 || type(args.note) == string", '"list" is not defined'],
  ["size(args.note) != list", '"list" is not defined'],
])("the slip in %s does not load", (source, cause) => expect(faultsOf(source).join("\n")).toContain(cause));

test.each([
  ["an item of a tuple", { type: "array", prefixItems: [object({ a: text })], items: false }, "args.v[0]"],
  ["an item of an old tuple", { type: "array", items: [object({ a: text })], additionalItems: false }, "args.v[0]"],
  ["the rest of a map", { type: "object", unevaluatedProperties: object({ a: text }) }, 'args.v["k"]'],
  ["a field that two parts declare", { allOf: [object({ k: {} }), object({ k: object({ a: text }) })] }, "args.v.k"],
  ["a branch beside a silent one", { anyOf: [object({ a: text }), { required: ["a"] }] }, "args.v"],
  ["one of several fields", object({ j: object({ a: text }), k: object({ a: number }) }), "args.v[args.key]"],
])("a misspelt field of %s does not load, even under has()", (_, v, path) => {
  const schema = object({ v, key: text });
  expect(faultsOf(`!has(${path}.a)`, schema)).toEqual([]);
  expect(faultsOf(`!has(${path}.zzz)`, schema).join()).toContain('no field "zzz"');
});

test("a string that neither part's enum allows does not load", () => {
  const schema = object({ v: { allOf: [{ enum: ["a", "b"] }, { enum: ["b", "c"] }, text] } });
  expect(["a", "b", "c"].map((value) => faultsOf(`args.v != "${value}"`, schema).length)).toEqual([1, 0, 1]);
});
