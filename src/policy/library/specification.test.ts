import { expect, test } from "vitest";
import { evaluate } from "../policy.fixture.js";

test.each([
  ['[duration("1.234s").getMilliseconds(), duration("-2.5s").getMilliseconds()]', [234, -500]],
  ['[duration("1h2m3s").getSeconds(), duration("1h2m3s").getMinutes()]', [3723, 62]],
  ['now.getHours("03:00")', 15],
  [String.raw`["\u0085 a\u00a0".trim(), size("\ufeffa".trim())]`, ["a", 2]],
  [String.raw`["\uff5e" < "😀", "a" < "ab", "b" > "ab", "" < ""]`, [true, true, true, false]],
  ['["😀a😀a".lastIndexOf("a", 2), "abc".lastIndexOf("c", 1)]', [1, -1]],
  ['[0, 1, 2, 9, -1].map(n, "a,b,c".split(",", n))', [[], ["a,b,c"], ["a", "b,c"], ["a", "b", "c"], ["a", "b", "c"]]],
  ['[0, 1, 9, -1].map(n, "a,b,c".replace(",", "+", n))', ["a,b,c", "a+b,c", "a+b+c", "a+b+c"]],
  ['"ab".replace("", "-", 2)', "-a-b"],
])("as in CEL, %s", (source, value) => expect(evaluate(source)).toEqual(value));

test("as in CEL, int() refuses what 64 bits cannot hold", () => {
  expect(() => evaluate("int(args.n)", { args: { n: 1e19 } })).toThrow("out of range");
});
