import { describe, expect, test } from "vitest";
import { deepFreeze } from "../core/index.js";
import { check, messages, number, object, passes, prepare, STRICT, text } from "./shape.fixture.js";

describe("null", () => {
  const trip = object({ to: text, days: number, note: { type: ["string", "null"] } }, ["to"]);

  test("is dropped only from an optional field that does not allow it", async () => {
    expect(await check(trip, { to: "Bergen", days: null, note: null })).toEqual({
      args: { to: "Bergen", note: null },
      fixes: ["null_dropped"],
    });
    expect(await messages(trip, { to: null, days: null })).toEqual(["to must be a string, but got null."]);
    expect(await messages(trip, { to: "", x: null })).toEqual([expect.stringContaining("x is not a known key")]);
    expect(await passes(object({ l: { items: number } }), { l: [null] })).toBe(false);
    expect(await passes({ additionalProperties: number }, { any: null })).toBe(false);
    expect(await passes({ allOf: [trip, { required: ["days"] }] }, { to: "", days: null })).toBe(false);
  });

  test("is dropped at any depth and in the branch that fits, from a copy", async () => {
    const stay = object({ hotel: text, days: number }, ["hotel", "days"]);
    const schema = object({ legs: { items: { anyOf: [stay, { $ref: "#/$defs/trip" }] } } }, [], { $defs: { trip } });
    const sent = deepFreeze({
      legs: [
        { hotel: "H", days: 1 },
        { to: "Bergen", days: null },
      ],
    });
    expect((await prepare(schema).checkArgs(sent, STRICT)).args).toEqual({
      legs: [{ hotel: "H", days: 1 }, { to: "Bergen" }],
    });
  });

  test("is dropped from every item of a long list", async () => {
    const { args } = await check(object({ l: { items: trip } }), { l: new Array(100).fill({ to: "", days: null }) });
    expect(args).toEqual({ l: new Array(100).fill({ to: "" }) });
  });
});

describe("coercion", () => {
  const coerced = (schema, v) => check(object({ v: schema }), { v }, { coerce: true });

  test.each([
    [number, "120", 120],
    [number, "-19.90", -19.9],
    [{ type: "integer" }, "3", 3],
    [{ type: "boolean" }, "false", false],
    [{ enum: [1, 2] }, "2", 2],
    [{ anyOf: [number, { type: "null" }] }, "2", 2],
    [{ type: "array", items: number }, '[1, "2"]', [1, 2]],
  ])("%j takes %j, but only when asked to", async (schema, sent, v) => {
    expect(await coerced(schema, sent)).toEqual({ args: { v }, fixes: ["coerced"] });
    expect(await passes(object({ v: schema }), { v: sent })).toBe(false);
  });

  test.each([
    ...["", " 1", "007", "+1", "0x10", "1e3", "1,000", "NaN", "true", "9007199254740993", "0.10000000000000000001"].map(
      (v) => [number, v],
    ),
    [{ type: "integer" }, "1.5"],
    [{ type: "number", maximum: 5 }, "6"],
    [{ type: "boolean" }, "1"],
    [{ type: "boolean" }, "True"],
    [{ type: "null" }, "null"],
    [{ type: "object" }, "{}"],
    [{ type: "array" }, "a"],
    [{ type: "array" }, '[{"a":1,"a":2}]'],
    [{ type: "array", items: object({}) }, '[{"x":1}]'],
    [text, 5],
  ])("%j does not take %j", async (schema, sent) => expect((await coerced(schema, sent)).problems).toHaveLength(1));

  test("a string that is allowed stays a string", async () => {
    expect(await coerced({ anyOf: [number, text] }, "120")).toEqual({ args: { v: "120" } });
  });
});

test.each([
  ["a null in a list", { items: { properties: { 0: text }, type: "object" } }, [null]],
  ["a null for a key that is banned", object({ a: false }), { a: null }],
  ["a number inside text", number, "[1]x"],
])("%s is not repaired", async (_, schema, v) => {
  expect((await check(object({ v: schema }), { v }, { coerce: true })).problems).toHaveLength(1);
});

test.each([
  ["true", true],
  ["false", false],
])("%j is coerced to what it says", async (sent, v) => {
  expect((await check(object({ v: { type: "boolean" } }), { v: sent }, { coerce: true })).args).toEqual({ v });
});

test("text that its type allows is not turned into a number to escape a pattern", async () => {
  const schema = object({ v: { type: ["string", "number"], pattern: "^a" } });
  expect((await check(schema, { v: "1" }, { coerce: true })).problems).toHaveLength(1);
});
