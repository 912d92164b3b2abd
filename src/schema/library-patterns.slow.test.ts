// These need a process of their own: a validator that another test leaves hanging would count as a check under way.
import { createGuard } from "checkrein";
import { expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { check, messages, object, passes, prepare } from "./shape.fixture.js";

// The native engine needs days for each of these patterns on this text, so a test that ends has passed it by.
const STUCK = `${"a".repeat(45)}!`;
const words = (flags = "") => new RegExp(String.raw`^([a-z0-9]+\s?)*$`, flags);
const worded = (flags = "") => z.string().regex(words(flags));
const same = (text) => text;

test.each([
  ["the flag i", () => z.string().max(60).regex(words("i"))],
  ["the flag m", () => worded("m")],
  ["the flags g, y and v", () => worded("gyv")],
  ["a format's own pattern", () => z.nanoid({ pattern: words("i") })],
  ["a custom format", () => z.stringFormat("words", words("i"))],
  ["a URL's host", () => z.url({ hostname: words() }), (text) => `https://${text}`],
  ["a record's key", () => z.record(worded("i"), z.number()), (text) => ({ [text]: 1 })],
  ["a pipe", () => z.string().trim().pipe(worded())],
  [
    "the middle of a pipe",
    () =>
      z
        .string()
        .pipe(z.lazy(() => worded()))
        .pipe(z.string()),
  ],
  [
    "what a transform made",
    () =>
      z
        .array(z.string())
        .transform((list) => list.join(""))
        .pipe(worded()),
    (text) => [...text],
  ],
  ["a template literal", () => z.string().pipe(z.templateLiteral(["", worded()]))],
  [
    "a getter",
    () =>
      z.object({
        get a() {
          return worded("i");
        },
      }),
    (a) => ({ a }),
  ],
  ["lookahead", () => z.string().regex(/^(?=a)(a+)+$/i)],
  ["a backreference", () => z.string().regex(/^(a+)+\1$/)],
])("a pattern that backtracks denies at once, and still admits good text: %s", async (_, schema, wrap = same) => {
  const ran = [];
  const tools = [{ name: "tool", input: z.object({ v: schema() }), execute: (args) => ran.push(args) }];
  const conversation = createGuard({ tools }).open();
  expect(await conversation.call("tool", { v: wrap(STUCK) })).toMatchObject({ code: "bad_args" });
  expect(ran).toEqual([]);
  expect(await conversation.call("tool", { v: wrap("aaaa") })).toMatchObject({ status: "ok" });
});

test.each([
  ["a union with a plain string", () => z.object({ v: z.union([worded(), z.string()]) }), STUCK],
  [
    "a pattern that matches only after it has backtracked",
    () => z.object({ v: z.string().regex(/^(?:(a+)+b|a*!)$/) }),
    STUCK,
  ],
  ["a caught failure", () => z.object({ v: worded("i").catch("none") }), "none"],
  ["what z.toJSONSchema gives", () => z.toJSONSchema(z.object({ v: z.union([worded(), z.string()]) })), STUCK],
])("%s gives zod's own answer", async (_, schema, v) => {
  expect(await check(schema(), { v: STUCK })).toEqual({ args: { v } });
});

test.each([
  ["zod", () => z.object({ v: worded() })],
  ["zod/mini", () => mini.object({ v: mini.lazy(() => mini.string().check(mini.regex(words()))) })],
  ["JSON Schema", () => object({ v: { pattern: "^(?=a)(a+)+$" } })],
])("a result is bounded too, with %s", async (_, output) => {
  const { checkResult } = prepare({}, output());
  expect(await checkResult({ v: STUCK })).toMatch(/pattern|Invalid/);
  expect(await checkResult({ v: "aa" })).toBeUndefined();
});

test.each([
  ["a union", z.union([worded(), z.string()]), STUCK],
  ["a union, with the flag i", z.union([worded("i"), z.string()]), STUCK.toUpperCase()],
  ["a match after backtracking", z.array(z.string().regex(/^(?:(a+)+b|a*!)$/)), [STUCK], ["a!"]],
  ["a key", z.union([z.record(worded(), z.number()), z.any()]), { [STUCK]: 1 }],
])("a wrapped validator is not given a text that it would hang on: %s", async (_, v, bad, good = "aa") => {
  const inner = z.object({ v });
  const json = () => JSON.parse(JSON.stringify(z.toJSONSchema(inner)));
  const validate = (value) => inner["~standard"].validate(value);
  const schema = { "~standard": { version: 1, vendor: "other", validate, jsonSchema: { input: json, output: json } } };
  expect((await messages(schema, { v: bad })).join()).toContain("too many steps");
  expect(await passes(schema, { v: good })).toBe(true);
});

test("a search that gives up denies, even where a failed match would have passed", async () => {
  expect(await messages(object({ v: { not: { pattern: "^(?=a)(a+)+$" } } }), { v: STUCK })).toEqual([
    "The arguments could not be checked: a text takes too many steps to match against its pattern.",
  ]);
});

test("a pattern outside Unicode mode keeps its meaning", async () => {
  const input = z.object({
    a: worded("i").optional(),
    b: z
      .string()
      .regex(/^(?:..)+x*x*$/i)
      .optional(),
  });
  const verdicts = [{ a: "S" }, { a: "ſ" }, { b: "😀" }, { b: "😀a" }].map((args) => passes(input, args));
  expect(await Promise.all(verdicts)).toEqual([true, false, true, false]);
});

test("outside a check, the user's RegExp runs natively and keeps its state", async () => {
  const pattern = /a+b/g;
  expect(await passes(z.object({ v: z.string().regex(pattern) }), { v: "ab" })).toBe(true);
  expect([pattern.test("aab ab"), pattern.lastIndex, Object.keys(pattern)]).toEqual([true, 3, []]);
});

test("a pattern that cannot be bounded is refused at load", () => {
  const schema = z.object({ v: z.string().regex(/^[[a-z]--[x]]+$/v) });
  expect(() => prepare(schema)).toThrow("cannot be run in bounded time");
  expect(() => prepare({}, schema)).toThrow("cannot be run in bounded time");
});
