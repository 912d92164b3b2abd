import { expect, test } from "vitest";
import { check, messages, number, object, passes, text } from "./shape.fixture.js";

const inner = object({ a: number });
const tagged = (kind, properties, rest?) => object({ kind: { const: kind }, ...properties }, ["kind"], rest);
const tree = { ...object({ name: text, children: { type: "array", items: { $ref: "#" } } }) };

test.each([
  ["a nested object", object({ to: inner }), { to: { a: 1 } }, { to: { a: 1, x: 1 } }],
  ["an empty list of properties", object({}), {}, { x: 1 }],
  ["items", object({ l: { items: inner } }), { l: [{ a: 1 }] }, { l: [{}, { x: 1 }] }],
  ["a tuple", object({ l: { prefixItems: [inner] } }), { l: [{}, { x: 1 }] }, { l: [{ x: 1 }] }],
  ["a record's values", { additionalProperties: inner }, { any: { a: 1 } }, { any: { x: 1 } }],
  ["patterned values", { patternProperties: { "^n": inner } }, { n1: {}, z: { x: 1 } }, { n1: { x: 1 } }],
  ["unevaluated values", { unevaluatedProperties: inner }, { any: { a: 1 } }, { any: { x: 1 } }],
  ["a nullable object", object({ to: { anyOf: [inner, { type: "null" }] } }), { to: null }, { to: { x: 1 } }],
  ["recursion", tree, { children: [{ children: [{ name: "n" }] }] }, { children: [{ children: [{ x: 1 }] }] }],
  [
    "$ref inside allOf",
    { allOf: [{ $ref: "#/$defs/a" }, object({ b: text })], $defs: { a: inner } },
    { a: 1, b: "" },
    { x: 1 },
  ],
  [
    "a nested object declared twice",
    { allOf: [object({ to: inner }), object({ to: object({ b: text }) })] },
    { to: { a: 1, b: "" } },
    { to: { x: 1 } },
  ],
  [
    "keys of another branch",
    { oneOf: [tagged("p", { a: inner }), tagged("q", { b: inner })] },
    { kind: "p", b: {} },
    { kind: "p", b: { x: 1 } },
  ],
  [
    "a union with one open branch",
    { oneOf: [tagged("p", {}, { additionalProperties: true }), tagged("q", {})] },
    { kind: "p", x: 1 },
    { kind: "q", x: 1 },
  ],
  [
    "a union with a free-form branch",
    { anyOf: [object({ a: number }, ["a"]), { required: ["b"] }] },
    { b: 1, x: 1 },
    { a: 1, x: 1 },
  ],
  [
    "then and else",
    {
      ...inner,
      ...JSON.parse('{"if":{"required":["a"]},"then":{"properties":{"b":{}}},"else":{"properties":{"c":{}}}}'),
    },
    { a: 1, b: 1, c: 1 },
    { a: 1, x: 1 },
  ],
  ["dependentSchemas", { ...inner, dependentSchemas: { a: object({ b: text }) } }, { a: 1, b: "" }, { a: 1, x: 1 }],
  [
    "a part's nested object",
    { properties: { to: object({ a: {}, x: {} }), l: {} }, allOf: [{ properties: { l: { items: inner } } }] },
    { l: [{}] },
    { l: [{ x: 1 }] },
  ],
  [
    "a tuple with a rest",
    object({ l: { prefixItems: [inner], items: object({ x: {} }) } }),
    { l: [{}, { x: 1 }] },
    { l: [{ x: 1 }] },
  ],
  ["unevaluated items", object({ l: { unevaluatedItems: inner } }), { l: [{ a: 1 }] }, { l: [{ x: 1 }] }],
  [
    "a branch beside one of another type",
    { anyOf: [{ type: "array", additionalProperties: true }, inner] },
    { a: 1 },
    { x: 1 },
  ],
  [
    "the parts of a schema that has an if",
    { allOf: [inner], ...JSON.parse('{"if":{},"then":{}}') },
    { a: 1 },
    { x: 1 },
  ],
  [
    "an object that only then closes",
    JSON.parse('{"if":{"required":["a"]},"then":{"properties":{"a":{}}}}'),
    { x: 1 },
    { a: 1, x: 1 },
  ],
  [
    "an object that only else closes",
    JSON.parse('{"if":{"required":["a"]},"else":{"properties":{}}}'),
    { a: 1, x: 1 },
    { x: 1 },
  ],
  [
    "a member with one plain and one composed schema",
    { allOf: [object({ to: {} }), object({ to: { allOf: [inner] } })] },
    { to: { a: 1 } },
    { to: { x: 1 } },
  ],
  ["keys named only under not", { ...inner, not: object({ x: text }, ["x"]) }, { a: 1 }, { x: 1 }],
  ["a key that is only required", object({ a: number }, ["b"]), { b: 1 }, { b: 1, x: 1 }],
])("closing reaches %s", async (_, schema, good, bad) => {
  expect(await check(schema, good)).toEqual({ args: good });
  expect(await messages(schema, bad)).toEqual([expect.stringContaining("x is not a known key")]);
  expect(await check(schema, bad, { allowExtraKeys: true })).toEqual({ args: bad });
});

test.each([
  { type: "object" },
  { ...inner, additionalProperties: true },
  { ...inner, patternProperties: { "^y": {} } },
  { ...inner, unevaluatedProperties: number },
  { allOf: [inner, { additionalProperties: {} }] },
])("%j stays open", async (schema) => expect(await passes(schema, { a: 1, x: 1 })).toBe(true));

test.each(["constructor", "__proto__", "toString"])("%s is not declared by being inherited", async (key) => {
  expect(await passes(inner, `{"${key}":{}}`)).toBe(false);
  expect(
    await passes({ anyOf: [inner, object({})], unevaluatedProperties: false }, `{"${key}":1}`, {
      allowExtraKeys: true,
    }),
  ).toBe(false);
});

test("closing does not turn a refusal under not, if or oneOf into a pass", async () => {
  const big = { properties: { a: { minimum: 100 } }, required: ["a"] };
  const base = object({ a: number, b: number });
  expect(await passes({ ...base, not: big }, { a: 100, b: 1 })).toBe(false);
  expect(await passes({ ...base, if: big, ...JSON.parse('{"then":false}') }, { a: 100, b: 1 })).toBe(false);
  expect(await passes({ ...base, oneOf: [big, base] }, { a: 100, b: 1 })).toBe(false);
});

test("allowing extra keys does not lift the schema's own ban, and a key is reported once", async () => {
  const schema = object({ city: text }, [], { additionalProperties: false });
  const expected = ['cty is not a known key. Did you mean "city"? Valid keys: city.'];
  expect(await messages(schema, { cty: "" }, { allowExtraKeys: true })).toEqual(expected);
  expect(await messages(schema, { cty: "" })).toEqual(expected);
});

test.each([
  ["an if, beside a ban on the rest", { ...inner, if: object({ x: {} }), unevaluatedProperties: false }],
  ["a then that has no if", { ...inner, ...JSON.parse('{"then":{"properties":{"x":{}}}}') }],
])("a key is not declared by %s", async (_, schema) => {
  expect([await passes(schema, { a: 1 }), await passes(schema, { a: 1, x: 1 })]).toEqual([true, false]);
});

test("a property named __proto__ leaves its object closed", async () => {
  const schema = JSON.parse('{"properties":{"__proto__":{}}}');
  expect(
    await Promise.all(
      ['{"__proto__":1}', '{"x":1}', '{"a__proto__":1}'].map(async (args) => await passes(schema, args)),
    ),
  ).toEqual([true, false, false]);
});

test("a member is not opened by a branch that was not taken", async () => {
  const schema = { oneOf: [tagged("p", { to: inner }), tagged("q", { to: { additionalProperties: true } })] };
  expect(await Promise.all(["p", "q"].map(async (kind) => await passes(schema, { kind, to: { x: 1 } })))).toEqual([
    false,
    true,
  ]);
});

test("a declared key's value is not opened by additionalProperties", async () => {
  const schema = object({ to: inner }, [], { additionalProperties: { additionalProperties: true } });
  expect(await passes(schema, { to: { x: 1 } })).toBe(false);
});
