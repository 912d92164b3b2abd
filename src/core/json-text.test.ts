import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseStrict, rawAt, rawMembers } from "./json-text.js";

const parse = (text, limits = {}) => parseStrict(text, { maxBytes: 1 << 20, maxDepth: 64, ...limits });
const wide = Array.from({ length: 40 }, (_, n) => `"k${n}":1`).join();

describe("strict JSON", () => {
  test.each([
    '{"a":{"a":1},"b":[{"a":1},{"a":"\\":"}]}',
    '{"a\\\\":1,"a":"x :y"}',
    `{${wide},"u":"\\u0041"}`,
    "[9007199254740992,-9007199254740991,10000000000000000000000,5972000000000000000000000.0]",
    "[6.022e23,1E308,0.12345678901234567890,1e-400]",
    '["\\ud83d\\ude00","😀","\\\\ud83d"]',
  ])("%s is read as JSON.parse reads it", (text) => expect(parse(text)).toEqual({ value: JSON.parse(text) }));

  test.each([
    ['{"a":1,"a":1}', 'key "a" appears twice'],
    ['{"a" :1,"b":{"a":[]},"a"\n:2}', 'key "a" appears twice'],
    ['[{"x":{"a":1,"\\u0061":2}}]', 'key "a" appears twice'],
    ['{"a/":1,"a\\/":2}', "appears twice"],
    ['{"__proto__":1,"__proto__":2}', "appears twice"],
    [`{${wide},"k0":2}`, 'key "k0" appears twice'],
    ["[-9007199254740993]", "would be rounded"],
    ["9007199254740993.0", "would be rounded"],
    ["1152921504606846976", "would be rounded"],
    ["1152921504606847000", "would be rounded"],
    ["[1e309]", "too large"],
    [`1${"0".repeat(400)}`, "too large"],
    ['"\\ud83d"', "lone surrogate"],
    ['{"\\uDE00":1}', "lone surrogate"],
    ['"\ud83d"', "lone surrogate"],
    ...["", "{}{}", "{'a':1}", '{"a":1,}', "[NaN]", "{} // note", '"a\nb"', "[01]"].map((text) => [
      text,
      "one complete JSON",
    ]),
  ])("%j is refused", (text, cause) => expect(parse(text).error).toContain(cause));

  test("an escaped key is not mistaken for one read before, as Node 24 does", () => {
    const keysOf = (key) => Object.keys(parse(JSON.stringify([{ first: 1, [key]: 2 }])).value[0]);
    for (const key of ["a\\", "a\n", 'a"']) expect(keysOf(key)).toEqual(["first", key]);
    expect(parse(String.raw`{"first":1,"a\n":2,"a\n":3}`).error).toContain("appears twice");
  });

  test("depth and size are bounded exactly", () => {
    const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
    expect(parse(nested(64)).error).toBeUndefined();
    expect(parse(nested(65)).error).toContain("limit of 64 levels");
    expect(parse(nested(200_000)).error).toContain("limit of 64 levels");
    expect(parse(nested(100), { maxDepth: 100 }).error).toBeUndefined();
    expect(parse('"é😀"', { maxBytes: 8 }).error).toBeUndefined();
    expect(parse('"é😀"', { maxBytes: 7 }).error).toContain("limit of 7 bytes");
  });

  test("whatever it accepts, JSON.parse reads the same", () => {
    const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", ...'"\\{}[]:,e0 '));
    fc.assert(
      fc.property(fc.json({ stringUnit: "binary" }), fc.array(edit, { maxLength: 2 }), (json, edits) => {
        const splice = (text, [at, length, char]) =>
          text.slice(0, at % text.length) + char + text.slice((at % text.length) + length);
        const text = edits.reduce(splice, json);
        const { value, error } = parse(text);
        if (error === undefined) expect(value).toEqual(JSON.parse(text));
        else if (text === json) expect(error).toContain("would be rounded");
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  test("an object is refused exactly when it repeats a key", () => {
    const word = fc.string({ unit: fc.constantFrom(...'a":\\ '), maxLength: 2 });
    fc.assert(
      fc.property(fc.array(fc.tuple(word, fc.constantFrom("", " "), word), { maxLength: 8 }), (members) => {
        const text = `{${members.map(([key, gap, value]) => `${JSON.stringify(key)}${gap}:${JSON.stringify(value)}`)}}`;
        expect(parse(text).error === undefined).toBe(new Set(members.map(([key]) => key)).size === members.length);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe("source text", () => {
  test("a member keeps its duplicate keys, digits and spacing", () => {
    const args = '{ "n": 9007199254740993, "n": "}\\"" }';
    const text = ` {"id":1, "params":{}, "p\\u0061rams" : {"list":[0, ${args} ], "empty":[ ]} }\n`;
    expect(rawAt(text, ["params", "list", 1])).toBe(args);
    expect([...rawMembers(args)]).toEqual([
      ["n", "9007199254740993"],
      ["n", '"}\\""'],
    ]);
    for (const path of [["gone"], ["id", "x"], ["params", "list", "0"], ["params", "empty", 0]])
      expect(rawAt(text, path)).toBeUndefined();
  });

  test("the members' texts parse to the members", () => {
    const containers = fc.oneof(fc.array(fc.jsonValue()), fc.dictionary(fc.string(), fc.jsonValue()));
    fc.assert(
      fc.property(containers, fc.nat(2), (value, indent) => {
        const text = JSON.stringify(value, null, indent);
        const members = Array.from(rawMembers(text), ([key, source]) => [String(key), JSON.parse(source)]);
        expect(members).toEqual(Object.entries(JSON.parse(text)));
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
