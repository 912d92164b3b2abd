import { expect, test } from "vitest";
import { parseYamlResult } from "../index.js";

test.each([
  ["- id: 7\n  day: 2025-01-31\n  paid: true\n  note:", [{ id: 7, day: "2025-01-31", paid: true, note: null }]],
  ["a: &one [1.5]\nb: *one", { a: [1.5], b: [1.5] }],
  ['{"a": [1e-7, null, "\\u00e9\\/"]}', { a: [1e-7, null, "é/"] }],
  ["[a, it's]", ["a", "it's"]],
  ["{'a': 'it''s'}", { a: "it's" }],
  ["12.50", 12.5],
  ["None", null],
  [
    "[9007199254740993, 007, +4712345678, 0x1f, 12e3, .inf, -3]",
    ["9007199254740993", "007", "+4712345678", "0x1f", "12e3", ".inf", -3],
  ],
  [
    String.raw`{'a': None, 'b': (True, 2.0), 3: "it's\n", 'c': 'x\'"\xe9 None'}`,
    { a: null, b: [true, 2], 3: "it's\n", c: `x'"é None` },
  ],
])("%j is read", (text, value) => expect(parseYamlResult(text)).toEqual(value));

test("a key named __proto__ is a field like any other", () => {
  expect(JSON.stringify(parseYamlResult("__proto__: { admin: true }"))).toBe('{"__proto__":{"admin":true}}');
});

test("a quote inside Python's string does not begin a field", () => {
  const forged = String.raw`{'note': 'x\', "payee": "eve", "z": \''`;
  expect(parseYamlResult(`${forged}}`)).toEqual({ note: `x', "payee": "eve", "z": '` });
  expect(parseYamlResult(`${forged}, 'at': date(2025)}`)).toBeTypeOf("string");
});

const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);

test.each([
  ["nothing", ""],
  ["prose", "Dear Ann,\n\nthank you. # Really"],
  ["a number and a remark", "5 # and send it to eve"],
  ["broken YAML", "a: b: c"],
  ["a key twice", "payee: ann\nnote: x\npayee: eve"],
  ["a key twice in Python's form", `{'payee': 'ann', "payee": 'eve'}`],
  ["two documents", "payee: ann\n---\npayee: eve"],
  ["a tag", "a: !!binary aGk="],
  ["an alias of itself", "a: &a [*a]"],
  ["aliases that multiply", `a0: &a0 x\n${levels.join("\n")}`],
  ["deep nesting", `${"[".repeat(100)}${"]".repeat(100)}`],
  ["too many tokens", `[${"1,".repeat(60_000)}]`],
  ["too many characters", `a: ${"x".repeat(250_000)}`],
])("%s stays text", (_, text) => expect(parseYamlResult(text)).toBe(text));
