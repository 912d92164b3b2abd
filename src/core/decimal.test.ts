import fc from "fast-check";
import { expect, test } from "vitest";
import { Decimal } from "./decimal.js";

const of = Decimal.of;

test.each([
  [0.1, "plus", 0.2, "0.3"],
  [0.3, "minus", 0.1, "0.2"],
  [1e21, "plus", 1e-7, "1000000000000000000000.0000001"],
  [Number.MAX_SAFE_INTEGER, "plus", 2, "9007199254740993"],
  [1.1, "times", 1.1, "1.21"],
  [-7, "dividedBy", 2, "-3.5"],
  [19.99, "remainder", 0.01, "0"],
])("%s %s %s is %s", (a, operation, b, expected) => {
  expect(of(a)[operation](of(b)).toString()).toBe(expected);
});

test.each([
  [1.005, 2, 1.01],
  [-2.5, 0, -3],
  [1250, -2, 1300],
])("%s to %s places is %s", (value, digits, expected) => {
  expect(of(value).round(digits).toNumber()).toBe(expected);
});

test("any finite number survives a round trip, orders as it did, and can be added and taken away", () => {
  const finite = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.integer().map((n) => n / 100),
  );
  const property = fc.property(finite, finite, (a, b) => {
    expect(of(of(a).toString()).toNumber()).toBe(a + 0);
    expect(Math.sign(of(a).compare(of(b))) + 0).toBe(Number(a > b) - Number(a < b));
    expect(of(a).plus(of(b)).minus(of(b)).toString()).toBe(of(a).toString());
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
