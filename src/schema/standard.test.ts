import { expect, test, vi } from "vitest";
import { z } from "zod";
import { deepFreeze } from "../core/index.js";
import { check, messages, passes, prepare, STRICT } from "./shape.fixture.js";

test("the arguments are zod's output, and the signature describes them", async () => {
  const input = z.object({ tags: z.string().transform((tags) => tags.split(",")), days: z.number().default(3) });
  expect(await check(input, { tags: "a,b", days: null })).toEqual({
    args: { tags: ["a", "b"], days: 3 },
    fixes: ["null_dropped"],
  });
  const { spec, signature } = prepare(input);
  expect(spec.input).toMatchObject({ properties: { tags: { type: "string" } }, required: ["tags"] });
  expect(signature.args.properties.tags).toEqual({});
  expect(signature.args.required).toEqual(["tags", "days"]);
});

test("z.object is closed at every depth; loose objects and records stay open", async () => {
  const input = z.object({
    a: z.object({}).optional(),
    b: z.looseObject({}).optional(),
    c: z.record(z.string(), z.number()).optional(),
  });
  expect(await passes(input, { x: 1 })).toBe(false);
  expect(await passes(input, { a: { x: 1 } })).toBe(false);
  expect(await check(input, { b: { x: 1 }, c: { x: 1 } })).toEqual({ args: { b: { x: 1 }, c: { x: 1 } } });
  expect(await check(input, { x: 1 }, { allowExtraKeys: true })).toEqual({ args: {} });
});

test("unions, intersections and recursion keep their keys", async () => {
  const Tree = z.object({
    both: z.intersection(z.object({ a: z.number() }), z.looseObject({ b: z.number() })).optional(),
    pay: z
      .discriminatedUnion("by", [
        z.object({ by: z.literal("card") }),
        z.object({ by: z.literal("bank"), iban: z.string() }),
      ])
      .optional(),
    get next() {
      return Tree.optional();
    },
  });
  const args = { next: { both: { a: 1, b: 2 }, pay: { by: "bank", iban: "NO1" } } };
  expect(await check(Tree, args)).toEqual({ args });
  expect(await passes(Tree, { next: { pay: { by: "card", x: 1 } } })).toBe(false);
});

test("a refinement is enforced, and its message has a path", async () => {
  const input = z.object({ l: z.array(z.number().refine((n) => n !== 13, "13 is taken")) });
  expect(await check(input, { l: [1, 13] })).toEqual({ problems: [{ message: "l[1]: 13 is taken", path: "l[1]" }] });
  expect(await messages(input, { l: new Array(10_000).fill(13) })).toHaveLength(21);
});

test("an asynchronous refinement is awaited, and runs once", async () => {
  const positive = vi.fn(async (n) => n > 0);
  const input = z.object({ n: z.number().refine(positive, "too small") });
  expect(await check(input, { n: 1 })).toEqual({ args: { n: 1 } });
  expect(await check(input, { n: 0 })).toEqual({ problems: [{ message: "n: too small", path: "n" }] });
  expect(positive).toHaveBeenCalledTimes(2);
});

const fail = () => {
  throw new Error("db password is opensesame");
};
const custom = (validate) => ({
  "~standard": { version: 1, vendor: "own", validate, jsonSchema: { input: () => ({}), output: fail } },
});

test.each([
  ["a refinement that throws", z.object({}).refine(fail)],
  // A rejection that nobody handles fails the whole test run.
  ["a refinement that rejects", z.object({}).refine(async () => fail())],
  ["a transform that rejects", z.object({}).transform(async () => fail())],
  ["a validator that throws", custom(fail)],
  ["a validator that rejects", custom(async () => fail())],
  ["a validator that gives nothing", custom(() => undefined)],
  ["a validator that gives no value", custom(() => ({}))],
  ["a validator that gives an empty list of issues", custom(() => ({ issues: [] }))],
])("%s denies, and its text stays out of the problem", async (_, input) => {
  const { problems } = await check(input, {});
  expect(problems).toHaveLength(1);
  expect(problems[0].message).not.toContain("opensesame");
  expect(await prepare({}, input).checkResult({})).toMatch(/^The result /);
});

test("an output side that cannot be described is untyped", () => {
  expect(prepare(custom(fail)).signature.args).toEqual({ type: "object" });
});

test("a validator that changes its input does not change what was sent", async () => {
  const sent = deepFreeze({ a: { n: 1 } });
  const input = custom((value) => ({ value: Object.assign(value.a, { n: 2 }) }));
  expect(await prepare(input).checkArgs(sent, STRICT)).toEqual({ args: { n: 2 } });
});

test("a pattern's flags are honoured", async () => {
  const input = z.object({
    a: z
      .string()
      .regex(/^[a-z]+$/i)
      .optional(),
    b: z.string().regex(/^x/i).regex(/1$/).optional(),
  });
  expect(
    await Promise.all([{ a: "AB", b: "X1" }, { a: "A1" }, { b: "X2" }].map(async (args) => await passes(input, args))),
  ).toEqual([true, false, false]);
});

test("every string format of zod loads and accepts its own values", async () => {
  const samples = [
    [z.email(), "ann@example.com"],
    [z.url(), "https://example.com/a"],
    [z.uuid(), "123e4567-e89b-42d3-a456-426614174000"],
    [z.iso.datetime({ local: true }), "2030-01-31T09:30"],
    [z.iso.datetime({ offset: true }), "2030-01-31T09:30:00+01:00"],
    [z.iso.date(), "2028-02-29"],
    [z.iso.time(), "09:30"],
    [z.iso.duration(), "PT90M"],
    [z.ipv6(), "::1"],
    [z.cidrv4(), "10.0.0.0/8"],
    [z.hostname(), "example.com"],
    [z.base64(), "aGk="],
    [z.emoji(), "😀"],
    [z.e164(), "+4712345678"],
    [z.string().startsWith("a-b").includes("c d").lowercase(), "a-b c d"],
    [z.templateLiteral(["id-", z.number()]), "id-1"],
  ];
  for (const [v, sample] of samples)
    expect(await check(z.object({ v }), { v: sample })).toEqual({ args: { v: sample } });
});

test("a result may hold what JSON Schema cannot say, and extra keys", async () => {
  const { checkResult, signature } = prepare({}, z.object({ id: z.string(), at: z.date() }));
  expect(await checkResult({ id: "a", at: new Date(), more: 1 })).toBeUndefined();
  expect(await checkResult({ id: 1, at: new Date() })).toMatch(/^id: .*expected string/);
  expect(signature.output.properties).toEqual({ id: { type: "string" }, at: {} });
});

test("JSON Schema made by zod can be part of a plain schema", async () => {
  const input = { type: "object", properties: { n: z.toJSONSchema(z.number()) } };
  expect([await passes(input, { n: 1 }), await passes(input, { n: "" })]).toEqual([true, false]);
});
