import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigError, deepFreeze } from "../core/index.js";
import { prepare, STRICT } from "./shape.fixture.js";

const RUNS = { seed: 1, numRuns: Number(process.env.RUNS ?? 300) };
const key = fc.constantFrom("a", "b", "c");
const scalar = fc.constantFrom(null, true, 0, 1, 2.5, "", "a", "ab", "1");
const { value: values } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }),
  ),
}));
const samples = fc.array(values, { minLength: 12, maxLength: 12 });

/** Schemas of up to three keywords each. */
function schemas(more = (_) => ({}), mangle = (arbitrary) => arbitrary) {
  return fc.letrec((tie) => {
    const schema = tie("schema");
    const list = fc.array(schema, { minLength: 1, maxLength: 2 });
    const each = (names, arbitrary) => Object.fromEntries(names.split(" ").map((name) => [name, arbitrary]));
    const keywords = {
      type: fc.subarray(["string", "number", "integer", "object", "array", "null"], { minLength: 1 }),
      enum: fc.uniqueArray(scalar, { minLength: 1 }),
      const: values,
      required: fc.uniqueArray(key),
      pattern: fc.constantFrom("^a", "b+$"),
      patternProperties: fc.dictionary(fc.constantFrom("^a", "[bc]"), schema),
      dependentRequired: fc.dictionary(key, fc.uniqueArray(key)),
      uniqueItems: fc.boolean(),
      ...each("minimum exclusiveMaximum multipleOf minLength maxItems minProperties", fc.constantFrom(1, 2)),
      ...each("properties dependentSchemas", fc.dictionary(key, schema)),
      ...each("items additionalProperties propertyNames not if then else", schema),
      ...each("allOf anyOf oneOf", list),
      ...more(schema),
    };
    const entry = fc.oneof(
      ...Object.entries(keywords).map(([name, value]) => fc.tuple(fc.constant(name), mangle(value))),
    );
    return {
      schema: fc.oneof({ maxDepth: 3 }, fc.boolean(), {
        weight: 9,
        arbitrary: fc.array(entry, { maxLength: 3 }).map(Object.fromEntries),
      }),
    };
  }).schema;
}

const rooted = (schema) => ({ properties: { v: schema }, required: ["v"] });

test("the verdict is plain Ajv's, closing only adds refusals, and a repaired value is valid", async () => {
  const ajv = new Ajv2020({ strict: false, validateSchema: false });
  // Its tracking of evaluated keys, which these schemas do not need, throws on some of them.
  ajv.opts.unevaluated = false;
  const withReferences = schemas((schema) => ({
    $ref: fc.constant("#"),
    prefixItems: fc.array(schema, { minLength: 1, maxLength: 2 }),
    ...Object.fromEntries(
      ["maximum", "exclusiveMinimum", "maxLength", "minItems", "maxProperties"].map((name) => [
        name,
        fc.constantFrom(1, 2),
      ]),
    ),
  }));
  await fc.assert(
    fc.asyncProperty(withReferences, samples, async (schema, list) => {
      const reference = ajv.compile(rooted(schema));
      const tool = prepare(rooted(schema));
      for (const v of list) {
        const sent = deepFreeze({ v });
        const open = await tool.checkArgs(sent, { coerce: true, allowExtraKeys: true });
        const closed = await tool.checkArgs(sent, { coerce: true, allowExtraKeys: false });
        if (reference(sent)) expect(open).toEqual({ args: sent });
        else if (!open.problems) expect([reference(open.args), open.fixes.length > 0]).toEqual([true, true]);
        if (!closed.problems) expect(closed).toEqual(open);
        expect(JSON.stringify([open, closed])).not.toMatch(/could not be checked|must match the schema|undefined/);
      }
    }),
    RUNS,
  );
});

test("a draft-07 schema's verdict is Ajv's too", async () => {
  const ajv = new Ajv({ strict: false, validateSchema: false });
  const older = schemas((schema) => ({
    items: fc.oneof(schema, fc.array(schema, { minLength: 1, maxLength: 2 })),
    additionalItems: schema,
    dependencies: fc.dictionary(key, fc.oneof(schema, fc.uniqueArray(key))),
    contains: schema,
    dependentRequired: fc.constant({}),
    dependentSchemas: fc.constant({}),
  }));
  await fc.assert(
    fc.asyncProperty(older, samples, async (schema, list) => {
      const whole = { $schema: "http://json-schema.org/draft-07/schema#", ...rooted(schema) };
      const [reference, tool] = [ajv.compile(whole), prepare(whole)];
      // Ajv can pass an empty list that must contain something.
      for (const v of list.filter((one) => !JSON.stringify(one).includes("[]"))) {
        const { problems, fixes } = await tool.checkArgs({ v }, { coerce: false, allowExtraKeys: true });
        expect(!problems && !fixes).toBe(reference({ v }));
      }
    }),
    RUNS,
  );
});

test("a schema that passes the check at load always runs", async () => {
  const risky = (schema) => ({
    $ref: fc.constantFrom("#", "#/properties/v", "#/properties/v/items", "#/required", "#a", "a", "%"),
    $id: fc.constantFrom("a", "#a", "urn:a"),
    $anchor: key,
    $async: fc.boolean(),
    nullable: fc.boolean(),
    format: fc.constantFrom("date", "int32", "constructor", "nope"),
    pattern: fc.constantFrom("(", "\\:", "(?=a)"),
    properties: fc.dictionary(fc.constantFrom("a", "$id", "$ref", "__proto__"), schema),
    prefixItems: fc.array(schema, { maxLength: 2 }),
    contains: schema,
    minContains: fc.nat(2),
    unevaluatedItems: schema,
    unevaluatedProperties: schema,
  });
  let loaded = 0;
  const mangled = schemas(risky, (arbitrary) => fc.oneof({ weight: 12, arbitrary }, values));
  await fc.assert(
    fc.asyncProperty(mangled, samples, async (schema, list) => {
      try {
        prepare(rooted(schema));
      } catch (error) {
        expect(error).toBeInstanceOf(ConfigError);
        return;
      }
      loaded += 1;
      const tool = prepare(rooted(schema));
      for (const v of list)
        expect(JSON.stringify(await tool.checkArgs({ v }, STRICT))).not.toMatch(
          /could not be checked|must match the schema/,
        );
    }),
    RUNS,
  );
  expect(loaded).toBeGreaterThan(RUNS.numRuns / 3);
});
