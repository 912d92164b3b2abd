import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseArguments } from "./index.js";
import { LIMITS } from "./shape.fixture.js";

const parse = (input, limits = {}) => parseArguments(input, { ...LIMITS, ...limits });

describe("text", () => {
  test.each([
    [undefined, {}, ["empty_arguments"]],
    [" \r\n", {}, ["empty_arguments"]],
    [' {"a":1}\n', { a: 1 }, undefined],
    ['```json\n{"a":"```"}\n```', { a: "```" }, ["code_fence"]],
    ['\n```\r\n{"a":1}\r\n```\n', { a: 1 }, ["code_fence"]],
    ['```json{"a":1}```', { a: 1 }, ["code_fence"]],
    ['"{\\"a\\":1}"', { a: 1 }, ["double_encoded"]],
    ['```\n"{}"\n```', {}, ["code_fence", "double_encoded"]],
  ])("%j is read, and its fixes are named", (input, value, fixes) => expect(parse(input)).toEqual({ value, fixes }));

  test.each(['"[1]"', JSON.stringify(JSON.stringify("{}")), JSON.stringify('{"a":1,"a":2}'), "null", "[]"])(
    "%s is left as the non-object that it is",
    (input) => expect(parse(input)).toEqual({ value: JSON.parse(input) }),
  );

  test.each([
    "```",
    "``````",
    "```json\n```",
    "```\n{}",
    "Here: ```\n{}\n```",
    "```\n{}\n```\n```\n{}\n```",
    "```\n```\n{}\n```\n```",
  ])("%j is not one fence around one value", (input) =>
    expect(parse(input).problem?.message).toContain("Send one complete JSON object"),
  );

  test("blank text counts against the size limit", () => {
    expect(parse(" ".repeat(11), { maxBytes: 10 }).problem?.message).toContain("limit of 10 bytes");
  });
});

describe("values", () => {
  test("a value is copied, with each getter read once and undefined members dropped", () => {
    let reads = 0;
    const input = {
      list: [{ n: 1 }],
      gone: undefined,
      get amount() {
        return ++reads;
      },
    };
    const { value } = parse(input);
    input.list[0].n = 2;
    expect(value).toStrictEqual({ list: [{ n: 1 }], amount: 1 });
    expect(reads).toBe(1);
  });

  test("plain objects pass whatever their realm, and __proto__ is only a key", () => {
    const input = {
      a: runInNewContext("({ b: [1] })"),
      c: Object.create(null),
      d: JSON.parse('{"__proto__":{"x":1}}'),
    };
    const { value } = parse(input);
    expect(JSON.stringify(value)).toBe('{"a":{"b":[1]},"c":{},"d":{"__proto__":{"x":1}}}');
    expect(value.d.x).toBeUndefined();
  });

  const cycle = {};
  cycle.next = cycle;
  const doubled = Array.from({ length: 60 }).reduce((inner) => [inner, inner], 1);
  test.each([
    ["NaN", Number.NaN, "v is NaN"],
    ["infinity", -Infinity, "v is -Infinity"],
    ["a bigint", 1n, "v is a bigint"],
    ["a function", () => 1, "v is a function"],
    ["a symbol", Symbol("s"), "v is a symbol"],
    ["a date", new Date(0), "instance of a class"],
    ["a map", new Map(), "instance of a class"],
    ["a hole", new Array(2), "v[0] is undefined"],
    ["half a character", "\ud83d", "lone surrogate"],
    ["half a character in a key", { "\ude00": 1 }, "lone surrogate"],
    ["an id that may have been rounded", 2 ** 53, "may have been rounded"],
    ["a short id beyond the exact range", 1e16, "may have been rounded"],
    ["a long id beyond every integer type", 2 ** 80, "may have been rounded"],
    ["a cycle", cycle, "deeper than the limit of 64"],
    ["a value that doubles at every level", doubled, "larger than the limit"],
    [
      "a getter that throws",
      Object.defineProperty({}, "a", { enumerable: true, get: () => JSON.parse("{") }),
      "v.a could not be read",
    ],
  ])("%s is refused", (_, v, cause) => expect(parse({ v }).problem?.message).toContain(cause));

  test.each([["text"], [7], [0.5], [null], [[]]])("copying a long list of %j stops at the size limit", (item) => {
    let reads = 0;
    const list = new Proxy(Array(1000).fill(item), { get: (...args) => ++reads && Reflect.get(...args) });
    expect(parse({ list }, { maxBytes: 100 }).problem?.message).toContain("limit of 100 bytes");
    expect(reads).toBeLessThan(500);
  });

  test("a large quantity is not taken for a rounded id", () => {
    expect(parse({ mass: 5.972e24 })).toEqual({ value: { mass: 5.972e24 } });
  });

  test("a value meets the limits exactly where its text does", () => {
    const leaf = fc.oneof(
      fc.string({ unit: "binary", maxLength: 4 }),
      fc.integer(),
      fc.constantFrom(null, false, 0.1, -999),
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(fc.string(), tie("value"), { maxKeys: 3 }),
      ),
    }));
    fc.assert(
      fc.property(value, fc.integer({ min: -1, max: 1 }), fc.integer({ min: 1, max: 4 }), (v, slack, maxDepth) => {
        const json = JSON.stringify({ v });
        const limits = { maxDepth, maxBytes: Buffer.byteLength(json) + slack };
        expect(parse({ v }, limits).value).toEqual(parse(json, limits).value);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
