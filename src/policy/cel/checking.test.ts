import { describe, expect, test } from "vitest";
import { z } from "zod";
import { array, faultsOf, number, object, text } from "../policy.fixture.js";

describe("a mistake in a condition does not load", () => {
  test.each([
    ["args.ammount > 0", 'refund has no argument "ammount". Did you mean "amount"?'],
    ["has(args.ntoe)", 'Did you mean "note"?'],
    ['args.?ntoe.orValue("") == ""', 'Did you mean "note"?'],
    ['args["ntoe"] == ""', 'Did you mean "note"?'],
    ['"ntoe" in args', 'Did you mean "note"?'],
    ["args.zzz", "It has order_id, amount, method, currency, note, items."],
    ["args.items.all(i, i.cuont > 0)", 'i has no field "cuont". Did you mean "count"?'],
    ["args.items.filter(i, true)[0].cuont > 0", 'Did you mean "count"?'],
    ["pairs(args.items).all(p, p[0].cuont > 0)", 'Did you mean "count"?'],
    ["flatten([args.items]).first().cuont.hasValue()", 'Did you mean "count"?'],
    ["cel.bind(a, args, a.ntoe == 1)", 'Did you mean "note"?'],
    ["amount > 0", '"amount" is not defined. Did you mean "args.amount"?'],
    ["args.method == card", "Put a string in quotes, and list a table that the host seeds under `facts`."],
    ["True", 'Did you mean "true"?'],
    ["result.ok", '"result" cannot be read here.'],
    ["args.amount", "args.amount is a number, where a boolean is needed."],
    ["args.note && true", "args.note is a string, where a boolean is needed."],
    ['args.amount == "5"', "args.amount is a number, so it never equals a string. Convert one side"],
    ["args.?note != null", "Add .orValue(…)"],
    ['args.?note != "x"', "Add .orValue(…)"],
    ["args.?amount > 1", "Add .orValue(…)"],
    ["size(args.?note) > 1", "Add .orValue(…)"],
    ['args.note.orValue("") == ""', "args.note is not an optional."],
    ['args.items.map(i, i.count) == ["1"]', "is a list of numbers, so it never equals a list of strings."],
    ['args.amount in ["5"]', "so it is never in a list of strings."],
    ['"x" in args.note', 'Write args.note.contains("x").'],
    ['args.currency != "UDS"', 'args.currency is never "UDS". Did you mean "USD"?'],
    ['"BTC" == args.currency', 'It is one of "USD", "EUR".'],
    ['args.currency in ["USD", "EURO"]', 'Did you mean "EUR"?'],
    ['args.currency in ["GBP", "BTC"]', 'is never "GBP"'],
    ['"GBP" in [args.currency]', 'is never "GBP"'],
    ['args.?currency.orValue("") == "UDS"', 'Did you mean "USD"?'],
    ["args.note < now", "Convert the string with timestamp()."],
    ["now - now < 24", 'Write a duration as duration("24h").'],
    ["args.items.length > 0", "Write size(args.items)."],
    ['args.items["a"]', "cannot be indexed by a string"],
    ["context[1]", "a key of context is a string, never a number. Convert it with string()."],
    ["args.amount.all(x, true)", "all() needs a list or a map"],
    ["args.items.all(true)", "all() takes a name and an expression."],
    ["all(args.items, x, true)", "all() cannot be called this way."],
    ["has(args)", "has() takes one field."],
    ["len(args.note) > 0", 'there is no function "len". Did you mean "size"?'],
    ['args.note.startswith("a")', 'Did you mean "startsWith"?'],
    ["args.amount + args.note > 0", "+ cannot take a number and a string."],
    ["sum(args.items) > 0", "sum() cannot take a list of maps. It takes a list of numbers."],
    ["size(list) > 0", '"list" is not defined.'],
    ["type(args.amount) == int", 'there is no type "int"'],
    ['now > timestamp("2025-02-30")', "is not a date"],
    ['now - now > duration("1 day")', "is not a duration"],
    ['now.getHours("Mars/Base") > 1', "is not a time zone"],
    ['args.note.matches("(")', "matches() cannot take"],
    ['args.note.matches("a(?=b)")', "matches() cannot take"],
    ['glob(args.note, "{a/b,c}")', "must close before the next slash"],
    ["args.amount > 1 / 0", "Division by zero."],
    ["args.amount < 9007199254740993", "too large to be exact"],
    ['b"x" == args.note', "bytes are not supported"],
    ["args.amount = 1", "Write == to compare"],
    ["args.amount > 1 and true", "&& for and"],
    ["args.amount not in [1]", "Write !(a in b)."],
    ["args.note == “x”", "Use straight quotes."],
    ['args.note.matches("\\d")', "raw string"],
    ["(args.amount > 1", 'unexpected end of the expression: expected ")".'],
    [`${"(".repeat(200)}true${")".repeat(200)}`, "nested more than 64 levels"],
    [`${"!".repeat(9000)}true`, "nested more than 64 levels"],
    [`${"1 + ".repeat(2000)}1 > 0`, "nested more than 64 levels"],
    [`args.note == "${"x".repeat(10_000)}"`, "longer than 10,000 characters"],
  ])("%s", (source, message) => expect(faultsOf(source)).toEqual([expect.stringContaining(message)]));

  test("each mistake is reported, and none twice", () => {
    expect(faultsOf("args.ammount.x + 1 > 0 && size(args.ntoe) > args.?metod.orValue(1)")).toHaveLength(3);
  });
});

test.each([
  'args.?currency.orValue("none") == "none"',
  'dyn(args).anything == 1 && context.a.b[0] == "x"',
  '(args.amount > 1 ? "a" : "b") == "c"',
  "has(args.note) && args.note != null",
  "[].all(x, x.field > 0) && args.items != []",
  "args.?items.orValue([]).all(i, i.count > 0)",
  Array(500).fill("args.amount > 0").join(" && "),
  'args.currency in ["USD", "EUR", "GBP"]',
])("a sound condition loads: %s", (source) => expect(faultsOf(source)).toEqual([]));

describe("types come from the schema", () => {
  const tree = {
    $defs: { "a/node": object({ v: number, next: { $ref: "#/$defs/a~1node" } }) },
    $ref: "#/$defs/a~1node",
  };
  const card = object({ kind: { const: "card" }, last4: text });
  const cash = object({ kind: { const: "cash" }, coins: number });
  test.each([
    ["a recursive $ref", tree, "args.next.next.v > 0", "args.next.next.w > 0"],
    ["allOf", { allOf: [object({ a: number }), object({ b: text })] }, 'args.a > 0 && args.b == ""', "args.c > 0"],
    ["oneOf", { oneOf: [card, cash] }, 'args.kind == "cash" && args.coins > 0', 'args.kind == "cheque"'],
    [
      "anyOf with null",
      object({ a: { anyOf: [object({ b: number }), { type: "null" }] } }),
      "args.a == null || args.a.b > 0",
      "args.a.c > 0",
    ],
    [
      "choices of required keys",
      object({ a: text }, { anyOf: [{ required: ["a"] }, object({ b: text })] }),
      "has(args.a) || has(args.b)",
      "has(args.zzz)",
    ],
    [
      "choices that only require",
      object({ a: text }, { anyOf: [{ required: ["a"] }, { required: ["b"] }] }),
      "has(args.a)",
      "has(args.zzz)",
    ],
    [
      "then",
      // biome-ignore lint/suspicious/noThenProperty: it is a JSON Schema keyword
      object({ a: text }, { if: object({ a: { const: "x" } }), then: object({ b: number }) }),
      'args.a == "y" || args.b > 0',
      "has(args.zzz)",
    ],
    ["nullable", object({ a: { type: "string", nullable: true } }), "args.a != null", "args.a != 1"],
    ["a list of types", object({ a: { type: ["integer", "null"] } }), "args.a == null || args.a > 0.5", 'args.a == ""'],
    ["a record", object({ a: { type: "object", additionalProperties: number } }), "args.a.any > 0", 'args.a.any == ""'],
    [
      "patterned keys",
      object({}, { patternProperties: { "^x": number }, additionalProperties: false }),
      "args.x1 > 0",
      'args.x1 == ""',
    ],
    [
      "an open object",
      object({ amount: number }, { additionalProperties: true }),
      'args.other == args["ammount"]',
      "args.ammount > 0",
    ],
    [
      "a tuple",
      object({ a: { type: "array", prefixItems: [number, text], items: false } }),
      "args.a[0] > 0",
      "args.a[0].x",
    ],
    ["nested lists", object({ a: array(array(number)) }), "sum(flatten(args.a)) > 0", "sum(args.a) > 0"],
    [
      "zod",
      z.toJSONSchema(z.object({ a: z.enum(["x", "y"]).nullish() })),
      'args.a == null || args.a == "x"',
      'args.a == "z"',
    ],
  ])("%s", (_, schema, sound, mistaken) => {
    expect(faultsOf(sound, schema)).toEqual([]);
    expect(faultsOf(mistaken, schema)).toHaveLength(1);
  });

  test.each([
    [{}],
    [true],
    [{ $ref: "other.json" }],
    [{ $ref: "#/properties/a" }],
    [{ type: "dict" }],
    [{ $ref: "#/%" }],
  ])("what cannot be followed is dynamic: %j", (a) =>
    expect(faultsOf("args.a.b > 0 || args.a < now", object({ a }))).toEqual([]),
  );

  test("extra_keys: allow lets a rule read an undeclared key", () => {
    expect(faultsOf("args.other > 0", object({ a: text }), { extra_keys: "allow" })).toEqual([]);
  });
});
