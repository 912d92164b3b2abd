import { expect, test } from "vitest";
import { z } from "zod";
import { number, object, passes, prepare, STRICT, text } from "../shape.fixture.js";

const draft = (name) => ({ $schema: `http://json-schema.org/draft-0${name}/schema#` });
const DRAFT_2019 = { $schema: "https://json-schema.org/draft/2019-09/schema" };
const v = (schema, root = {}) => object({ v: schema }, ["v"], root);
const conditional = (...parts) => Object.fromEntries(["if", "then", "else"].map((name, at) => [name, parts[at]]));

/** A strict list that extends a lax one, whose items refer to whichever list is outermost. */
const extended = (anchor, reference, root = {}) => ({
  ...root,
  ...anchor,
  $id: "urn:strict",
  $ref: "urn:lax",
  properties: { n: { maximum: 5 } },
  $defs: { lax: { $id: "urn:lax", ...anchor, properties: { n: {}, v: { items: reference } } } },
});

test.each([
  ["const beside enum", v({ const: 1, enum: [1, 2] }), 1, 2],
  ["enum beside const", v({ enum: [1, 2], const: 1, allOf: [number] }), 1, 2],
  ["allOf before a dependent schema", v({ allOf: [{ required: ["a"] }], dependentSchemas: { b: {} } }), { a: 1 }, {}],
  ["an enum of objects", v({ enum: [{ a: 1 }, [1]] }), { a: 1 }, { a: 2 }],
  ["an enum of scalars", v({ enum: ["[1]", null] }), null, [1]],
  ["not beside nullable", v({ not: { type: ["null", "string"] }, nullable: true }), null, "a"],
  ["nullable: false", v({ ...text, nullable: false }), "a", null],
  ["a draft-04 lower bound", v({ minimum: 5, exclusiveMinimum: true }, draft(4)), 6, 5],
  ["a draft-04 bound that is not exclusive", v({ minimum: 5, exclusiveMinimum: false }, draft(4)), 5, 4],
  ["a draft-04 schema's numeric bound", v({ exclusiveMaximum: 5 }, draft(4)), 4, 5],
  ["a draft-04 flag", v({ uniqueItems: true }, draft(4)), [1, 2], [1, 1]],
  ["items beside additionalItems", v({ items: number, additionalItems: true }, draft(7)), [1], ["a"]],
  ["minContains", v({ contains: text, minContains: 2 }), ["a", "b"], ["a", 1]],
  ["maxContains", v({ contains: text, maxContains: 1 }), ["a", 1], ["a", "b"]],
  [
    "both spellings of a dependency",
    v({ dependencies: { a: ["b"] }, dependentRequired: { a: ["c"] } }),
    {},
    { a: 1, c: 1 },
  ],
  ["two dependent schemas", v({ dependentSchemas: { a: { required: ["c"] }, b: {} } }), { b: 1 }, { a: 1 }],
  [
    "$ref beside $dynamicRef",
    v({ $ref: "#/$defs/a", $dynamicRef: "#/$defs/b" }, { $defs: { a: { maximum: 5 }, b: number } }),
    5,
    6,
  ],
  [
    "$dynamicRef beside $ref",
    v({ $ref: "#/$defs/a", $dynamicRef: "#/$defs/b" }, { $defs: { a: { maximum: 5 }, b: number } }),
    5,
    "a",
  ],
  [
    "a target that is referred to twice",
    v({ prefixItems: [{ $ref: "#/$defs/n" }, { $ref: "#/$defs/n" }] }, { $defs: { n: number } }),
    [1, 1],
    ["a", 1],
  ],
  [
    "the outermost $dynamicAnchor",
    extended({ $dynamicAnchor: "list" }, { $dynamicRef: "#list" }),
    [{ n: 5 }],
    [{ n: 6 }],
  ],
  [
    "the outermost $recursiveAnchor",
    extended({ $recursiveAnchor: true }, { $recursiveRef: "#" }, DRAFT_2019),
    [{ n: 5 }],
    [{ n: 6 }],
  ],
  [
    "a $recursiveRef without anchors",
    { ...DRAFT_2019, ...v({ $id: "urn:list", type: "array", items: { $recursiveRef: "#" } }) },
    [[]],
    [{ v: [] }],
  ],
  [
    "a plain $ref to a dynamic anchor",
    {
      ...v({ $ref: "urn:inner#n" }),
      $defs: { outer: { $dynamicAnchor: "n" }, inner: { $id: "urn:inner", $dynamicAnchor: "n", ...number } },
    },
    1,
    "a",
  ],
  [
    "a $dynamicRef whose target is no dynamic anchor",
    {
      ...v({ $dynamicRef: "urn:inner#n" }),
      $defs: {
        outer: { $dynamicAnchor: "n" },
        other: { $id: "urn:other", $dynamicAnchor: "n" },
        inner: { $id: "urn:inner", $anchor: "n", ...number },
      },
    },
    1,
    "a",
  ],
  ["a pointer with ~0", v({ $ref: "#/$defs/a~0" }, { $defs: { "a~": number, "a~0": {} } }), 1, "a"],
  [
    "a reference under a property named enum",
    v({ $id: "urn:a", properties: { enum: { $ref: "#/$defs/n" } }, $defs: { n: number } }, { $defs: { n: {} } }),
    { enum: 1 },
    { enum: "a" },
  ],
  [
    "a reference inside a list of schemas",
    v({ $id: "urn:a", allOf: [{ $ref: "#/$defs/n" }], $defs: { n: number } }, { $defs: { n: {} } }),
    1,
    "a",
  ],
  ["a pattern of __proto__", v(JSON.parse('{"patternProperties":{"__proto__":false}}')), {}, { a__proto__: 1 }],
  [
    "unevaluatedProperties after a failed if",
    v({ if: object({ a: text }), unevaluatedProperties: false }),
    { a: "a" },
    { a: 1 },
  ],
  [
    "unevaluatedProperties after else",
    v({ ...conditional({ required: ["k"] }, object({ a: {} }), object({ b: {} })), unevaluatedProperties: false }),
    { b: 1 },
    { a: 1 },
  ],
  [
    "unevaluatedProperties beside a part's unevaluatedItems",
    v({ allOf: [{ unevaluatedItems: true }], unevaluatedProperties: false }),
    {},
    { a: 1 },
  ],
  [
    "unevaluatedItems beside a part's unevaluatedProperties",
    v({ allOf: [{ unevaluatedProperties: true }], unevaluatedItems: false }),
    [],
    [1],
  ],
  ["unevaluatedProperties beside contains", v({ contains: true, unevaluatedProperties: false }), {}, { a: 1 }],
  [
    "unevaluatedProperties beside a branch of another type",
    v({ anyOf: [{ type: "array", additionalProperties: true }, {}], unevaluatedProperties: false }),
    {},
    { a: 1 },
  ],
])("%s is enforced", async (_, schema, good, bad) => {
  const accepts = (value) => passes(schema, { v: value }, { allowExtraKeys: true });
  expect([await accepts(good), await accepts(bad)]).toEqual([true, false]);
});

test.each([
  ["url", "javascript:alert(1)//https://example.com"],
  ["url", "https://example.com/a b"],
  ["url", "https://[/"],
  ["byte", "aGk"],
  ["byte", "!!!!aGk="],
  ["byte", "aGk=!!!!"],
])("the format %s refuses %j", async (format, value) => expect(await passes(v({ format }), { v: value })).toBe(false));

test.each([
  [{ required: [1] }, "must be a list of names"],
  [{ multipleOf: "5" }, "must be a number above 0"],
  [{ maxLength: "5" }, "must be a whole number"],
  [{ uniqueItems: 0 }, "must be true or false"],
  [{ format: ["email"] }, "must be a string"],
  [{ enum: "ab" }, "at least one value"],
  [{ anyOf: [] }, "at least one schema"],
  [{ allOf: "ab" }, "at least one schema"],
  [{ type: [] }, "must name a type"],
  [{ dependentRequired: { a: {} } }, "must be a list of names"],
  [{ dependentSchemas: { a: ["b"] } }, "must be a schema"],
  [{ $ref: "#/properties/v", description: "Itself." }, "without end"],
  [{ not: { $ref: "#/properties/v" } }, "without end"],
  [{ if: { $ref: "#/properties/v" } }, "without end"],
  [{ $ref: "#a", default: { $anchor: "a" } }, "points at nothing"],
  [{ type: Number }, "is a function"],
  [{ items: () => text }, "is a function"],
  [{ items: { "~standard": { version: 1 } } }, "library's schema"],
])("%o is refused at load, not left unchecked", (schema, cause) => expect(() => prepare(v(schema))).toThrow(cause));

test("a dynamic reference that could mean two schemas is refused at load", () => {
  const $defs = { a: { $id: "urn:a", $dynamicAnchor: "n" }, b: { $id: "urn:b", $dynamicAnchor: "n", ...number } };
  expect(() => prepare(v({ $dynamicRef: "urn:a#n" }, { $defs }))).toThrow("depends on how it is reached");
});

test("a function where nothing is checked is left out", async () => {
  expect(await passes(v({ ...number, default: () => 1, "x-parse": Number }), { v: 1 })).toBe(true);
});

test("a verdict on a value does not outlive its check", async () => {
  const tree = { properties: { n: number, below: { items: { $ref: "#" } } } };
  const tool = prepare(tree);
  const args = { below: [{ n: 1, below: Array.from({ length: 20 }, () => ({})) }] };
  expect((await tool.checkArgs(args, STRICT)).problems).toBeUndefined();
  args.below[0].n = "one";
  expect((await tool.checkArgs(args, STRICT)).problems).toHaveLength(1);
});

test("a pattern without flags is still enforced before a library's own code sees the value", async () => {
  const seen = [];
  const code = z
    .string()
    .regex(/^a/i)
    .regex(/z$/)
    .refine((value) => seen.push(value));
  expect([await passes(z.object({ code }), { code: "Ab" }), seen]).toEqual([false, []]);
});

test("a policy is given the plain schemas to check its conditions against", () => {
  const [args, output] = [object({ a: number }), object({ b: text })];
  expect(prepare(args, output).signature).toMatchObject({ args, output });
});
