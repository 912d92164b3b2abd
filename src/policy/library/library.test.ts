import { posix } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EvaluationError, parseDuration } from "../index.js";
import { evaluate } from "../policy.fixture.js";

const call = (name, ...values) =>
  evaluate(`${name}(${values.map((_, at) => `args.v[${at}]`).join(", ")})`, { args: { v: values } });

test.each([
  ["[0.1 + 0.2, 0.3 - 0.1, 1.1 * 3, 0.3 / 0.1, 0.3 % 0.1, -7 % 2, 1e-7 + 1e-7]", [0.3, 0.2, 3.3, 3, 0, -1, 2e-7]],
  ["[round(1.005, 2), round(-2.5), round(1250, -2), floor(-1.5), ceil(-0.5), abs(-2)]", [1.01, -3, 1300, -2, 0, 2]],
  ["[sum([]), min(3, 1, 2), max([3, 9, 2]), max(1, 2), min([4])]", [0, 1, 9, 2, 4]],
  [
    '[size("a😀"), "a😀b".substring(1, 2), "a😀b".indexOf("b"), "a😀b".charAt(2), "aba".lastIndexOf("a")]',
    [2, "😀", 2, "b", 2],
  ],
  [
    '["aba".indexOf("a", 1), "a".indexOf("z"), "ÀB".lowerAscii(), "àb".upperAscii(), "ab".replace("", "-")]',
    [2, -1, "Àb", "àB", "-a-b-"],
  ],
  ['["a.b".replace(".", "$&"), "a😀".split(""), ["a", "b"].join()]', ["a$&b", ["a", "😀"], "ab"]],
  ['["ab".contains("z"), "ab".startsWith("b"), "ab".endsWith("a"), "ab".matches("^b")]', [false, false, false, false]],
  ['"REFUND".matches("(?i)^refund$")', true],
  [`"${"a".repeat(50)}!".matches("^(a+)+$")`, false],
  [
    '[int(-2.9), int("-12"), double("1e3"), string(1.5), string(true), bool("false")]',
    [-2, -12, 1000, "1.5", "true", false],
  ],
  [
    '[null, true, 1, "", [], {}, now].map(v, type(v))',
    ["null_type", "bool", "number", "string", "list", "map", "timestamp"],
  ],
  ['distinct([1, "1", 1.0, [1], [1], {"a": 1, "b": 2}, {"b": 2, "a": 1}])', [1, "1", [1], { a: 1, b: 2 }]],
  [
    "[sort([10, 9, 1]), pairs([1]), flatten([[1], 2, [[3]]]), [].last().hasValue()]",
    [[1, 9, 10], [], [1, 2, [3]], false],
  ],
  ['string(timestamp("2025-01-31 23:30:00.1239+0130"))', "2025-01-31T22:00:00.123Z"],
  [
    '[timestamp("2025-01-31T10:00").getHours(), timestamp("2024-02-29").getDayOfYear(), int(timestamp(86400))]',
    [10, 59, 86_400],
  ],
  ["[now.getFullYear(), now.getMonth(), now.getDate(), now.getDayOfMonth(), now.getDayOfWeek()]", [2025, 2, 10, 9, 1]],
  [
    '[now.getHours("America/New_York"), now.getMinutes("Asia/Kolkata"), now.getHours("-03:00"), now.getHours("UTC")]',
    [8, 30, 9, 12],
  ],
  [
    '[(now - date(now)).getHours(), (duration("1m") * 2 - duration("-30s")).getSeconds(), string(-duration("1.5s"))]',
    [12, 150, "-1.5s"],
  ],
  [
    '[now - duration("1d") < now, duration("1h") + now > now, duration("60m") == duration("1h"), now == date(now)]',
    [true, true, true, false],
  ],
  ['[duration("1m") + duration("1s"), 2 * duration("1m"), duration("0")].map(d, d.getSeconds())', [61, 120, 0]],
  ["[0.1 * 30, 30 * 0.1, 1.1 * 10, 100 * 1.1, 1.1 * 100, 33 / 1.1]", [3, 3, 11, 110, 110, 30]],
  ["[4.35 * 100, 100 * 4.35, 0.07 * 100, 1e-20 + 1, 2 % 0.1]", [435, 435, 7, 1, 0]],
  ['[1e23 % 10, now.getHours("Etc/GMT+10")]', [0, 2]],
  ['distinct([[{"a": 1}], [{"a": 2}], {"a": 1}, {"a": 2}]).size()', 4],
])("%s", (source, value) => expect(evaluate(source)).toEqual(value));

test.each([
  ["int", "1.5"],
  ["int", "9007199254740993"],
  ["double", ""],
  ["double", "0x10"],
  ["double", "1e999"],
  ["int", "1e3"],
  ["int", "0x10"],
  ["bool", "yes"],
  ["bool", "not true"],
  ["bool", "tomorrow"],
  ["bool", "10"],
  ["bool", "free"],
  ["sum", [1, "2"]],
  ["sum", [1e308, 1e308]],
  ["min", []],
  ["max", [1, "2"]],
  ["sort", [1, null]],
  ["round", 1, 0.5],
  ["substring", "abc", 2, 1],
  ["substring", "abc", 4],
  ["slice", [1], 0, 2],
  ["join", [1]],
  ["timestamp", "2025-02-29"],
  ["timestamp", "2025-01-01T24:00"],
  ["timestamp", "2025-01-01T10:00+25:00"],
  ["timestamp", "01/02/2025"],
  ["timestamp", 1_700_000_000_000],
  ["timestamp", -1e11],
  ["timestamp", "12025-01-01"],
  ["timestamp", "2025-01-01T10:00 PST"],
  ["timestamp", "2025-01-01T10:00+01:75"],
  ["duration", "5"],
  ["duration", "1h-1m"],
  ["matches", "a", "a".repeat(2001)],
  ["glob", "a", "[^/]"],
  ["matches", "ab", "a(?=b)"],
  ["numbers", "9".repeat(400)],
])("%s refuses %j", (name, ...values) => expect(() => call(name, ...values)).toThrow(EvaluationError));

test.each(["args.a / 0", "args.a % 0", "args.a * 1e308", 'duration("1d") * args.a * 1e9'])(
  "%s has no value",
  (source) => {
    expect(() => evaluate(source, { args: { a: 2.5 } })).toThrow(/Division by zero|out of range/);
  },
);

test("sums of money are exact", () => {
  const cents = fc.array(fc.integer({ min: -1e9, max: 1e9 }), { minLength: 2, maxLength: 20 });
  fc.assert(
    fc.property(cents, (all) => {
      const v = all.map((one) => one / 100);
      const expected = [all.reduce((a, b) => a + b) / 100, (all[0] - all[1]) / 100, (all[0] * 3) / 100];
      expect(evaluate("[sum(args.v), args.v[0] - args.v[1], args.v[0] * 3]", { args: { v } })).toEqual(expected);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test.each([
  ["250ms", 250],
  ["1h30m", 5_400_000],
  ["1.1s", 1100],
  ["7d", 604_800_000],
  ["10", undefined],
  ["-1s", undefined],
  ["", undefined],
  ["999999999999d", undefined],
])("the duration %j", (text, ms) => expect(parseDuration(text)).toBe(ms));

describe("numbers", () => {
  test.each([
    ["1,234.50 or 1,234,567, then 3.", [1234.5, 1_234_567, 3]],
    ["-3, −4, +5, minus 6, (-.5) and -$7", [-3, -4, 5, -6, -0.5, -7]],
    ["10-15 on 2025-03-10", [10, 15, 2025, 3, 10]],
    ["order A17 has sizes 1,2,3 and weighs 18,5 or 0,125", [1, 2, 3, 18.5, 0.125]],
    ["１８", [18]],
    ["10,000 or 20,000", [10_000, 20_000]],
  ])("in %j", (text, found) => expect(call("numbers", text)).toEqual(found));

  test.each([
    ["18°C, 19 °C, 20C, 21 c, 22 Degrees, 23℃, 24º, a 25-degrees day", [18, 19, 20, 21, 22, 23, 24, 25]],
    ["6 cities, 40% rain and 48.86 north", []],
    ["−3.5\u00a0°C or –2 °C", [-3.5, -2]],
    ["**31** °C or 3\u200b2 °C", [31, 32]],
    ["18-25 °C, -2 to -1 C, between 3 and 4 degrees, 7°-9°", [18, 25, -2, -1, 3, 4, 7, 9]],
    ["on day 2 and 18 °C", [18]],
    ["18 \t °C", [18]],
    ["on day 2 it rose to 18 °C, at 3 to be exact 19 °C", [18, 19]],
    ["between 2 towns and 18 °C, between us 3 and 19 °C, between 4 and about 20 °C", [18, 19, 20]],
    ["room C 7", []],
  ])("with a unit in %j", (text, found) => expect(call("numbers", text, ["°", "degrees", "C"])).toEqual(found));

  test("only a currency may come first, and only a unit that ends in a letter must end its word", () => {
    expect(call("numbers", "ROOM 5, $x 6, 7 m2a", ["ROOM", "$x", "m2"])).toEqual([7]);
  });

  test("a currency may come first", () => {
    expect(call("numbers", ["$1,200 for 3 bags", "USD 40, or 5 USD, or $-2"], ["$", "USD"])).toEqual([1200, 40, 5, -2]);
  });
});

test.each([
  [
    "Write to <Ann.Lee+x@mail.example.com>, or 'o'neil@example.org'.",
    ["Ann.Lee+x@mail.example.com", "o'neil@example.org"],
  ],
  ["éve@example.com and bob@example.com.evil.test.", ["éve@example.com", "bob@example.com.evil.test"]],
  ["@example.com, a@b, .@example.com, x@...", []],
])("emails in %j", (text, found) => expect(call("emails", text)).toEqual(found));

describe("paths", () => {
  test.each([
    ["/data/a/b", "/data", true],
    ["/data", "/data/", true],
    ["//data/./x/../y", "/data", true],
    ["/data/../etc/passwd", "/data", false],
    ["/database", "/data", false],
    ["/../data/x", "/data", true],
    ["docs/a", "./docs", true],
    ["docs/../src", "docs", false],
    ["C:\\Data\\x", "c:/data", true],
    ["C:\\data\\..\\x", "C:\\data", false],
    ["D:\\data\\x", "C:\\data", false],
    ["c:/data/x", "C:\\Data", true],
    ["/DATA/c:/x", "/data", false],
    ["/data/a\\b", "/data", true],
    ["/data/http://x", "/data", true],
  ])("inside(%j, %j) is %s", (path, folder, answer) => expect(call("inside", path, folder)).toBe(answer));

  test.each([
    ["secret/key", "/home/secret"],
    ["/home/secret/key", "secret"],
    ["../project/secret/key", "secret"],
    ["~/x", "."],
    ["~/x", "/"],
    ["~/../x", "~"],
    ["~c:/../x", "~c:"],
    ["c:x/../y", "c:x"],
    ["/secret/key", "C:/secret"],
    ["C:/secret/key", "/secret"],
    ["secret/key", "C:/secret"],
    ["C:/secret/key", "secret"],
    ["", "/"],
    ["/data/..\\etc", "/data"],
    ["/data/a\\b/../../etc", "/data"],
    ["/data/x\0", "/data"],
    ["file:///etc/passwd", "."],
    ["", "."],
  ])("whether %j is inside %j cannot be told, so neither it nor its opposite passes", (path, folder) => {
    expect(() => call("inside", path, folder)).toThrow(/path/);
  });

  test("inside agrees with Node on absolute paths", () => {
    const path = fc
      .array(fc.constantFrom("a", "ab", "..", ".", ""), { maxLength: 6 })
      .map((names) => `/${names.join("/")}`);
    fc.assert(
      fc.property(path, path, (one, folder) => {
        expect(call("inside", one, folder)).toBe(!posix.relative(folder, one).startsWith(".."));
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each([
    ["/data/a.md", "/data/*.md", true],
    ["/data/x/a.md", "/data/*.md", false],
    ["/data/x/y/a.md", "/data/**/*.md", true],
    ["/data/a.md", "/data/**/*.md", true],
    ["/data/../etc/a.md", "/data/**", false],
    ["/data/aXmd", "/data/a.md", false],
    ["/data/a.md\n", "/data/*.md", false],
    ["/data/a\nb.md", "/data/*.md", true],
    ["../.env", "**/.env*", true],
    ["~old.pem", "**/*.{pem,key}", true],
    ["/x/a.pub", "**/*.{pem,key}", false],
    ["log7.t", "log[0-9].?", true],
    ["log7.t", "log[!0-9].?", false],
    ["a+(b)", "a+(b)", true],
    ["D:/data/a.md", "C:/data/*.md", false],
    ["~/a.md", "~/*.md", true],
    ["~/.ssh/id", "**/.ssh/*", true],
    ["a", "a,b", false],
    ["a}", "a}", true],
    ["/x/.env", "**/.env", true],
    ["C:/keys/a.PEM", "**/*.pem", true],
    ["a0", "a[!-9]", true],
    ["a.b", "{a.b,c}", true],
    ["a.", "a[!-9]", true],
  ])("glob(%j, %j) is %s", (path, pattern, answer) => expect(call("glob", path, pattern)).toBe(answer));

  test.each([
    ["data/a.md", "/data/*.md"],
    ["/data/a.md", "data/**"],
    ["a.md", "/**/*.md"],
    ["../a.md", "./**"],
    ["/a.md", "**.md"],
  ])("whether %j fits %j cannot be told", (path, pattern) => {
    expect(() => call("glob", path, pattern)).toThrow("Cannot tell where the path leads");
  });
});
