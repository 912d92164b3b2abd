import { expect, test } from "vitest";
import { check, messages, number, object, text } from "./shape.fixture.js";

const card = object({ kind: { const: "card" }, last4: text }, ["kind", "last4"]);
const bank = object({ kind: { const: "bank" }, iban: text }, ["kind", "iban"]);

test.each([
  [number, "120", 'v must be a number, but got the string "120".'],
  [{ type: "integer" }, 1.5, "v must be an integer, but got 1.5."],
  [{ enum: ["USD", "EUR"] }, "BTC", 'v must be one of "USD", "EUR", but got the string "BTC".'],
  [{ exclusiveMinimum: 0 }, 0, "v must be more than 0, but got 0."],
  [{ multipleOf: 0.01 }, 0.005, "v must be a multiple of 0.01, but got 0.005."],
  [{ maxLength: 1 }, "😀😀", "v must have at most 1 character, not 2."],
  [{ minItems: 2 }, [], "v must have at least 2 items, not 0."],
  [{ pattern: "^A" }, "b", 'v must match /^A/, but got the string "b".'],
  [{ format: "date" }, "May", 'v must be in the format "date", such as 2030-01-31, but got the string "May".'],
  [{ uniqueItems: true }, [1, 2, 1], "v must not repeat an item, but item 2 does."],
  [{ contains: { const: 1 } }, [2], "v must contain at least 1 of: 1."],
  [{ prefixItems: [{}], items: false }, [1, 2], "v[1] is not allowed here. Leave it out."],
  [{ dependentRequired: { a: ["b"] } }, { a: 1 }, "v.b is required when v.a is given."],
  [{ propertyNames: { enum: ["a"] } }, { "b c": 1 }, 'v["b c"] is not an allowed key. A key must be "a".'],
  [{ not: { const: "root" } }, "root", 'v must not be the string "root": the schema\'s "not" excludes this value.'],
  [{ anyOf: [text, { type: "null" }] }, 1, "v must be a string or null, but got 1."],
  [{ oneOf: [card, bank] }, { kind: "bank" }, "v.iban is required. Send a string."],
  [
    { oneOf: [card, bank] },
    { kind: "cash" },
    'v must take one of these forms: { kind: "card", last4 } or { kind: "bank", iban }.',
  ],
  [
    { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
    { a: 1, b: 1 },
    "v must match exactly one of its forms, not 2: { a } or { b }.",
  ],
  [
    object({ password: { pattern: "^A" } }),
    { password: "opensesame" },
    "v.password must match /^A/, but got a string that is not repeated here.",
  ],
])("%j on %j says what to change", async (schema, v, message) => {
  expect(await messages(object({ v: schema }), { v })).toEqual([message]);
});

test("all problems are listed, each with its path", async () => {
  const schema = object({ id: text, items: { items: object({ amount: number }) } }, ["id"]);
  const { problems } = await check(schema, { items: [{}, { amount: "1", x: 1 }] });
  expect(problems.map(({ path }) => path)).toEqual(["id", "items[1].amount", "items[1].x"]);
});

test.each(["null", "[]", '"text"', "5"])("%s is refused even by a schema that allows anything", async (args) => {
  expect(await messages({}, args)).toEqual([expect.stringContaining("must be an object")]);
});

test.each([
  ["a million errors", object({ v: { items: object({}, [..."abcdefgh"]) } }), { v: new Array(125_000).fill({}) }],
  [
    "many long keys",
    object({}),
    Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`${n}`.padEnd(1000, "k"), 1])),
  ],
  [
    "long values and a long enum",
    object({ v: { items: { enum: Array.from({ length: 5000 }, (_, n) => `${n}`.repeat(40)) } } }),
    { v: new Array(90).fill("x".repeat(10_000)) },
  ],
])("%s give a short list of short problems", async (_, schema, args) => {
  const { problems } = await check(schema, args);
  expect(problems).toHaveLength(21);
  expect(problems.at(-1).message).toContain("more problems");
  for (const { message, path = "" } of problems)
    expect([message.length <= 600, path.length <= 200]).toEqual([true, true]);
});

test("a long list of valid values does not crowd out what was sent", async () => {
  const schema = object({ v: { enum: Array.from({ length: 300 }, (_, n) => `a_rather_long_value_${n}`) } });
  expect((await messages(schema, { v: "other" }))[0]).toMatch(/ and \d+ more, but got the string "other"\.$/);
});

test("a text over maxLength never reaches a pattern that backtracks", async () => {
  const schema = object({ v: { pattern: "^(?=a)(a+)+$", maxLength: 8 } });
  expect(await messages(schema, { v: `${"a".repeat(26)}!` })).toEqual(["v must have at most 8 characters, not 27."]);
});
