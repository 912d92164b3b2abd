import fc from "fast-check";
import { expect, test } from "vitest";
import { markNumbers, restoreNumbers, rounded } from "./long-numbers.js";

test.each(["9007199254740993", "-18446744073709551615", "0.1234567890123456789", "1e400", "12345678901234567.89"])(
  "%s survives parsing and writing",
  (literal) => {
    const text = `{"a":[${literal}],"b":"${literal} \\" ${literal}","c":1.5}`;
    expect(restoreNumbers(JSON.stringify(JSON.parse(markNumbers(text))))).toBe(text);
  },
);

test("any JSON value comes through as it was", () => {
  const check = (value) => {
    const text = JSON.stringify(value);
    const marked = JSON.parse(markNumbers(text));
    expect(restoreNumbers(JSON.stringify(marked))).toBe(text);
    expect(JSON.stringify(rounded(marked))).toBe(text);
  };
  fc.assert(fc.property(fc.jsonValue(), check), { seed: 1, numRuns: 500 });
});

test("a block's priority stays a number, as the SDK demands", () => {
  expect(JSON.parse(markNumbers('{"priority": 0.10000000000000001}'))).toEqual({ priority: 0.1 });
});
