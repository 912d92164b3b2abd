import { expect, test } from "vitest";
import { bindPolicy, checkPolicy, DEFAULT_BUDGETS } from "../index.js";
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
  ["args.note", { note: undefined }],
  ["args.items[0]", { items: [null] }],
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
const tower = Array.from({ length: 40 }, (_, at) => `  c${at + 1}: &c${at + 1} { a: { b: *c${at} }, z: 1 }`).join("\n");
const limit = (more) => `limits: [{ id: l, says: S., ${more} }]`;

test.each([
  ["rules that are no list", `tools: { refund: { rules: ${rule("")} } }`, "must be a list"],
  ["a rule that is empty", "tools:\n  refund:\n    rules:\n      -", '"require" is missing'],
  ["a rule with a blank id", "tools: { refund: { rules: [{ id: ' ', says: S., require: true }] } }", "must be a text"],
  ["a key that is a list", "tools: { refund: { [rules]: [] } }", "A key must be a name"],
  ["a second document", "tools: { refund: {} }\n---\nrules", "one YAML document"],
  [
    "a comment that folding would stretch over an ||",
    "tools:\n  refund:\n    let:\n      a: >-\n        true || false // Why.\n        && false",
    "hides the lines after it",
  ],
  [
    "a constant list of the wrong kind",
    "constants: { ids: [1, 2] }\ntools: { refund: { let: { a: '!(args.note in ids)' } } }",
    "never in",
  ],
  [
    "a misspelt key of a constant",
    "constants: { caps: { EUR: 5 } }\ntools: { refund: { let: { a: '!has(caps.EUX)' } } }",
    "no field",
  ],
  ["a name that is too long", `name: ${"n".repeat(129)}\ntools: { refund: {} }`, "1 to 128 characters"],
  ["a text past the size limit", `tools: { refund: {} }\n#${"-".repeat(1_000_000)}`, "longer than 1,000,000"],
  [
    "a named key of a table of numbers",
    "tools: { refund: { remember: [{ as: t, key: args.amount }], let: { a: '!has(t.x)' } } }",
    "never a string",
  ],
  ["aliases that nest through maps", `tools: {}\nconstants:\n  c0: &c0 x\n${tower}`, "nested more than 64 levels"],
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
  ["args.items.map(a, true, a.count, a.sku) == []", "takes a name and an expression"],
  ["cel.let(a, 1, true)", "no function"],
  ["optional.maybe(1).hasValue()", "no function"],
  ["args.items.all(at, a, !has(a.cuont))", 'no field "cuont"'],
  ['args.items.all(at, a, at != "0")', "never equals"],
  ['{"a": args.items[0]}.all(key, a, !has(a.cuont))', 'no field "cuont"'],
  ["!has(args.items[?0].or(args.items[?1]).cuont)", 'no field "cuont"'],
  ["!has(args.items.flatten()[0].cuont)", 'no field "cuont"'],
  ["!(args.amount in args.items.map(a, a.sku).flatten())", "never in"],
  ['type(args.note) != "text"', "is never"],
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
  [
    "a patterned value",
    { type: "object", patternProperties: { "^k": object({ a: text }) }, additionalProperties: false },
    'args.v["k"]',
  ],
  [
    "a field that one part declares and another leaves open",
    { allOf: [object({ k: object({ a: text }) }), object({ k: {} })] },
    "args.v.k",
  ],
  [
    "an item that only the first part describes",
    { items: object({ a: text }), allOf: [{ type: "array" }] },
    "args.v[0]",
  ],
  [
    "an item that only the last part describes",
    { type: "array", allOf: [{ items: object({ a: text }) }] },
    "args.v[0]",
  ],
  ["a union with an untyped branch", { anyOf: [object({ a: text }), {}] }, "args.v"],
  ["a reference with an escape", { $ref: "#/properties/v/$defs/a~0", $defs: { "a~": object({ a: text }) } }, "args.v"],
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

test.each([
  ["its value", "key: result.id, value: 'result.lines[0]'", "sku"],
  ["each item", "each: result.lines, key: item.sku", "sku"],
  ["the arguments", "key: args.id, on: attempt", "id"],
  ["a list in the result", "key: result.id", "lines[0].sku"],
])("a misspelt field of a fact made from %s does not load, however many tables there are", (_, entry, field) => {
  const tables = ["a", "b", "c", "d"].map((name) => `{ as: ${name}, ${entry} }`);
  const reading = (path) => `tools:
  get_order: { remember: [${tables}] }
  refund: { let: { it: '!has(d[args.order_id].${path})' } }`;
  expect(problemsOf(reading(field))).toEqual([]);
  expect(problemsOf(reading(`${field}zzz`)).join()).toContain("has no field");
});

test("a policy with a mistake gives nothing that could be run, and a sound one cannot be changed", () => {
  const check = (tool) => checkPolicy(`version: 1\nconstants: { caps: [5] }\ntools: { ${tool}: {} }`, SHOP);
  expect(Object.keys(check("refnud"))).toEqual(["problems"]);
  expect(Object.isFrozen(check("refund").bound.constants[0].value)).toBe(true);
});

test.each([
  ["rules", (names) => `rules: [${names.map((id) => `{ id: ${id}, says: S., require: true }`)}]`],
  ["needs", (names) => `needs: { ${names.map((name) => `${name}: 1`)} }`],
])("a group's %s count once for each of its tools against the size limit", (_, entries) => {
  const names = (count) => Array.from({ length: count }, (_, at) => `n${at}`);
  expect(problemsOf(`groups: { g: { tools: [${names(1000)}], ${entries(names(100))} } }`).join()).toContain(
    "Groups expand",
  );
});

test("a misspelt field does not load through recursion, or where extra_keys cannot lift the schema's ban", () => {
  expect(faultsOf("!has(args.next.zzz)", object({ next: { $ref: "#" } })).join()).toContain('no field "zzz"');
  const closed = object({ a: text }, { additionalProperties: false });
  expect(faultsOf("!has(args.zzz)", closed, { extra_keys: "allow" }).join()).toContain('no argument "zzz"');
});
