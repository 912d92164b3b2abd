import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ConfigError } from "../../core/index.js";
import { prepareTool } from "../index.js";
import { check, number, object, passes, prepare, STRICT, text } from "../shape.fixture.js";

const draft = (name) => ({ $schema: `http://json-schema.org/draft-0${name}/schema#` });
const DRAFT_2019 = { $schema: "https://json-schema.org/draft/2019-09/schema" };
const v = (schema, root = {}) => object({ v: schema }, ["v"], root);

describe("what loads", () => {
  test.each([
    ["a draft-07 tuple", v({ items: [number], additionalItems: false }, draft(7)), [1], [1, 2]],
    [
      "draft-07 dependencies",
      v({ dependencies: { a: ["b"], b: { required: ["c"] } } }, draft(7)),
      { b: 1, c: 1 },
      { a: 1, b: 1 },
    ],
    ["a draft-06 bound", v({ exclusiveMinimum: 0 }, draft(6)), 1, 0],
    ["a draft-04 bound", v({ maximum: 5, exclusiveMaximum: true }, draft(4)), 4, 5],
    ["a draft-04 id", v({ $ref: "#n" }, { ...draft(4), definitions: { a: { id: "#n", ...number } } }), 1, ""],
    [
      "$recursiveRef",
      v({ items: { $recursiveRef: "#" } }, { ...DRAFT_2019, $recursiveAnchor: true }),
      [{ v: [] }],
      [{}],
    ],
    ["$dynamicRef", v({ items: { $dynamicRef: "#n" } }, { $dynamicAnchor: "n" }), [{ v: [] }], [{}]],
    ["an anchor", v({ $ref: "#n" }, { $defs: { a: { $anchor: "n", ...number } } }), 1, ""],
    [
      "an embedded $id",
      v(
        { $ref: "n.json" },
        { $id: "https://example.com/a/", $defs: { a: { $id: "n.json", $ref: "#/$defs/b", $defs: { b: number } } } },
      ),
      1,
      "",
    ],
    ["an escaped pointer", v({ $ref: "#/$defs/a~1b%20c" }, { $defs: { "a/b c": number } }), 1, ""],
    ["keywords beside $ref", v({ $ref: "#/$defs/n", maximum: 1 }, { $defs: { n: number } }), 1, 2],
    ["$async, which would make every value pass", v(number, { $async: true }), 1, ""],
    ["nullable with a type", v({ ...text, nullable: true }), null, 1],
    ["nullable with an enum", v({ ...text, enum: ["a"], nullable: true }), null, "b"],
    ["nullable without a type", v({ allOf: [text], nullable: true }), null, 1],
    ["cents", v({ multipleOf: 0.01 }), 4.35, 4.3500000001],
    ["a large multiple", v({ multipleOf: 3 }), 3e21, 1e22],
    ["a format of another language", v({ type: "integer", format: "uint8", minimum: 0 }), 7, -7],
    ["a known format", v({ format: "date-time" }), "2030-01-31T09:30:00Z", "2030-02-31T09:30:00Z"],
    ["base64", v({ format: "byte" }), "aGk=", "not base64\naGk="],
    ["a URL", v({ format: "url" }), "https://example.com/a?b", `http://${"a:".repeat(100_000)} `],
    ["two patterns", v({ prefixItems: [{ pattern: "^a" }, { pattern: "^b" }] }), ["a", "b"], ["a", "a"]],
    ["a needless escape", v({ pattern: "^no\\#\\d+$" }), "no#7", "no#x"],
    [
      "unique objects",
      v({ uniqueItems: true }),
      [{ a: 1 }, { a: "1" }, { valueOf: 1 }],
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
    ["a long unique list", v({ uniqueItems: true }), Array.from({ length: 50_000 }, (_, n) => [n]), [[0], [0]]],
    ["unique items in a short tuple", v({ prefixItems: [{}, {}, text], uniqueItems: true }), [1, 2], [1, 1]],
    ["contains in a list of lists", v({ items: { contains: number } }), [[1], [2]], [[1], []]],
    ["unevaluatedItems with contains", v({ contains: text, unevaluatedItems: false }), ["a"], ["a", 1]],
    ["unevaluatedItems with anyOf", v({ anyOf: [{ items: text }, {}], unevaluatedItems: number }), ["a"], ["a", 1]],
    [
      "a property named __proto__",
      v(JSON.parse('{"properties":{"__proto__":{"type":"number"}}}')),
      JSON.parse('{"__proto__":1}'),
      JSON.parse('{"__proto__":""}'),
    ],
    ["a required name that objects inherit", v({ required: ["constructor"] }), { constructor: 1 }, {}],
  ])("%s is enforced", async (_, schema, good, bad) => {
    expect([await passes(schema, { v: good }), await passes(schema, { v: bad })]).toEqual([true, false]);
  });

  test("tools that share an $id keep their own schemas", async () => {
    const [a, b] = [number, text].map((n) =>
      prepare(v({ $ref: "urn:tool#/$defs/n" }, { $id: "urn:tool", $defs: { n } })),
    );
    expect(await Promise.all([a, b].map(async (tool) => !(await tool.checkArgs({ v: 1 }, STRICT)).problems))).toEqual([
      true,
      false,
    ]);
  });

  test("defaults of plain JSON Schema are not applied", async () => {
    expect(await check(object({ n: { default: 1 } }), {})).toEqual({ args: {} });
  });

  test("changing a schema after loading changes nothing", async () => {
    const schema = v({ enum: ["a"] });
    const tool = prepare(schema);
    schema.properties.v.enum.push("b");
    expect((await tool.checkArgs({ v: "b" }, STRICT)).problems).toHaveLength(1);
    expect(tool.spec).toEqual({ name: "tool", description: "", input: v({ enum: ["a"] }) });
  });

  test("a recursive union does not take exponential time", async () => {
    const anyOf = ["and", "or", "not"].map((op) => object({ of: { $ref: "#" }, note: text, op: { const: op } }));
    const nested = (op) => `${'{"op":"not","note":null,"of":'.repeat(60)}{"op":"${op}"}${"}".repeat(60)}`;
    expect([await passes({ anyOf }, nested("or")), await passes({ anyOf }, nested("xor"))]).toEqual([true, false]);
  });

  test("what is not enforced, or not linear, is a warning", () => {
    const tool = prepare(v({ maxLenght: 1, format: "uint8", pattern: "(?=a)", "x-note": 1 }), {
      ...draft(7),
      prefixItems: [],
    });
    expect(tool.warnings()).toEqual([
      'tool "tool": input at #/properties/v: the keyword "maxLenght" is unknown and not enforced. Did you mean "maxLength"?',
      'tool "tool": input at #/properties/v/format: the format "uint8" is unknown and not enforced.',
      'tool "tool": input at #/properties/v/pattern: "(?=a)" has lookaround or a backreference, so a text that takes it too many steps is refused.',
      'tool "tool": output at #: the keyword "prefixItems" is not in this schema\'s draft and is not enforced.',
    ]);
    expect(prepare(v({ format: "email", description: "" })).warnings()).toEqual([]);
  });
});

describe("what is refused at load", () => {
  const cycle = object({});
  cycle.properties.self = cycle;

  test.each(
    [
      [
        v({ type: "strnig" }),
        'input at #/properties/v/type must name a type, but is the string "strnig". Did you mean "string"?',
      ],
      [v("string"), "#/properties/v must be a schema"],
      [v({ required: true }), 'List the names in the "required" of the object'],
      [v({ minLength: -1 }), "must be a whole number"],
      [v({ multipleOf: 0 }), "must be a number above 0"],
      [v({ enum: [] }), "at least one value"],
      [v({ items: [text] }), 'Use "prefixItems"'],
      [v({ exclusiveMinimum: true }), "Give the bound itself"],
      [v({ pattern: "(?P<n>a)" }), "is not a usable pattern: invalid group."],
      [v({ patternProperties: { "(": {} } }), "is not a usable pattern"],
      [v({ pattern: /a/ }), "is a RegExp"],
      [v({ $ref: "#/$defs/gone" }), '"#/$defs/gone" points at nothing'],
      [v({ $ref: "#/constructor" }), "points at nothing"],
      [v({ $ref: "https://example.com/s.json" }), "never fetched"],
      [v({ $ref: "#n" }, { $defs: { a: { $anchor: "n" }, b: { $anchor: "n", ...text } } }), "could mean two schemas"],
      [{ allOf: [{ $ref: "#" }] }, "refers to itself without end"],
      [{ $schema: "https://example.com/mine" }, "unknown dialect"],
      [text, "its input is not an object"],
      [cycle, "does not compile"],
      [{ city: z.string() }, "library's schema inside plain JSON Schema"],
      [new Map(), "is not a schema"],
      [{ "~standard": { version: 1, validate: (value) => ({ value }) } }, "cannot give its JSON Schema"],
      [Array.from({ length: 150 }).reduce((inner) => v(inner), {}), "nested more than 100"],
    ].map(([schema, cause]) => [cause, schema]),
  )("%s", (cause, schema) => {
    expect(() => prepare(schema)).toThrow(ConfigError);
    expect(() => prepare(schema)).toThrow(cause);
  });

  test("every problem of a tool is given at once", () => {
    const broken = { execute: "run", input: v({ type: 1, minimum: "0" }), output: { $ref: "#/gone" } };
    expect(() => prepareTool(broken)).toThrow(
      /no name.*\n.*not a function.*\n.*v\/type.*\n.*v\/minimum.*\n.*output at/,
    );
    expect(() => prepareTool({ name: "a", execute() {} })).toThrow('tool "a": it has no input.');
    expect(() => prepareTool(undefined)).toThrow(ConfigError);
  });

  test("a schema of 20,000 properties loads and checks", async () => {
    const properties = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`p${n}`, text]));
    expect([await passes(object(properties), { p19999: "" }), await passes(object(properties), { p19999: 1 })]).toEqual(
      [true, false],
    );
  });
});

describe("results", () => {
  test("a result is checked as JSON, and its objects are not closed", async () => {
    const { checkResult } = prepare({}, object({ at: text }, ["at"]));
    expect(await checkResult({ at: new Date(0), more: 1 })).toBeUndefined();
    expect(await checkResult({ at: 1 })).toBe("at must be a string, but got 1.");
    expect(await checkResult(undefined)).toBe("The result must be an object, but got null.");
    const cycle = { at: "" };
    cycle.self = cycle;
    expect(await checkResult(cycle)).toBe("The result could not be checked: it is not JSON.");
    expect(prepare({}).checkResult).toBeUndefined();
  });
});
