import { evaluate as reference } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EvaluationError, factKey } from "../index.js";
import { evaluate } from "../policy.fixture.js";

const args = {
  n: 3,
  yes: true,
  nothing: null,
  word: "tea",
  list: [1, 2, 3],
  none: [],
  map: { a: 1, b: 2 },
  rows: [{ id: "a", v: 1 }, { id: "b" }],
};
const facts = {
  t: [
    ["A", { total: 5 }],
    [7, "seven"],
    [[1.5, "x"], true],
    ["~odd", 0],
  ],
};
const run = (source, more = {}) => evaluate(source, { args, facts, ...more });

describe("values", () => {
  test.each([
    ["args.n == 3.0 && args.n in [1, 3] && 3u == 0x3", true],
    ["args.n - size(args.list)", 0],
    ["10 - (args.n - 1)", 8],
    ["-args.n", -3],
    ["[type(args.n) == number, double == type(args.n), type(args.word) in [list, map]]", [true, true, false]],
    ["[args.n < 3, args.n <= 3, args.n > 3, args.n >= 3]", [false, true, false, true]],
    ["[args.n < 4, args.n <= 4, args.n > 4, args.n >= 4]", [true, true, false, false]],
    ["[args.n < 2, args.n <= 2, args.n > 2, args.n >= 2]", [false, false, true, true]],
    ["[3 < args.n, 3 <= args.n, 3 > args.n, 3 >= args.n]", [false, true, false, true]],
    ["[2 < args.n, 4 <= args.n, 4 > args.n, 2 >= args.n]", [true, false, true, false]],
    ['[args.word < "teb", args.word > "teb", args.word <= "tea"]', [true, false, true]],
    ['[args.n == "3", args.n != "3", args.nothing == null, args.yes == 1]', [false, true, true, false]],
    ["[args.list == [1, 2, 3], args.list == [1, 2], args.list == [1, 2, 4]]", [true, false, false]],
    ['[args.map == {"b": 2, "a": 1}, args.map == {"a": 1}, args.map == {"a": 1, "c": 2}]', [true, false, false]],
    ['[args.map == {"a": 1, "b": 3}, {1: 1, 2: 2} == dyn(args.map)]', [false, false]],
    ['[args.word in ["tea"], args.word in ["Tea"], args.n in ["3"], args.word in []]', [true, false, false, false]],
    ['["a" in args.map, "z" in args.map, 4 in args.list]', [true, false, false]],
    ['args.yes ? "a" : args.absent', "a"],
    ["!args.yes ? args.absent : 2", 2],
    ["(args.list + [4])[3]", 4],
    ['{1: "one", [1, 2]: "pair"}[[1, args.n - 1]]', "pair"],
    ['{"k": args.n}.k', 3],
    ["cel.bind(x, args.n * 2, cel.bind(y, x + 1, x * y))", 42],
    ["cel.bind(x, args.absent, 1)", 1],
    ["args.list.map(n, cel.bind(m, n * 2, m + m))", [4, 8, 12]],
    ['[args.word > "tda", args.word >= "teb", args.word < "tea", "b" < "a"]', [true, false, false, false]],
    ['[args.n in ["a", 3], args.word in [3, "tea"], args.list in ["a", [1, 2, 3]]]', [true, true, true]],
    [
      '[{"a": 1} == dyn(args.map), {1: 1} == {1: 1}, args.nothing == args.none, args.none == args.map]',
      [false, true, false, false],
    ],
    ["[optional.none() == args.?n, args.?list == optional.of([1, 2, 3])]", [false, true]],
    ['{"list": args.list, "word": {"in": args.word}}', { list: [1, 2, 3], word: { in: "tea" } }],
    ["[args.?map.a.hasValue(), args.?absent[0].hasValue(), args.?list[0].value()]", [true, false, 1]],
    ['["x"].map(string, type(args.word) == string)', [false]],
    ['[args.none == "", args.map == args.map, {"b": 2, "a": 1} == args.map]', [false, true, true]],
    ['[now == timestamp("2025-03-10T12:00Z"), now <= timestamp("2025-03-10T12:00Z")]', [true, true]],
    ["args.n // three\n + 1", 4],
  ])("%s", (source, value) => expect(run(source)).toEqual(value));
});

test("a constant may be a map, and wins over the name of a type", () => {
  const constants = { list: "string", caps: { EUR: 5 } };
  expect(run("[type(args.list) == list, caps.EUR]", { constants })).toEqual([false, 5]);
});

describe("macros and optionals", () => {
  test.each([
    ["[args.list.all(x, x > 0), args.list.all(x, x > 1), args.none.all(x, false)]", [true, false, true]],
    ["[args.list.exists(x, x > 2), args.list.exists(x, x > 3), args.none.exists(x, true)]", [true, false, false]],
    ["[1, 2, 3].map(k, args.list.exists_one(x, x > k))", [false, true, false]],
    ["args.list.count(x, x > 1)", 2],
    ["args.list.filter(x, x != 2)", [1, 3]],
    ["args.list.map(x, x > 1, x * 10)", [20, 30]],
    ["args.list.map(x, args.list.map(x, x)[0] + x)", [2, 3, 4]],
    [
      "args.map.map(k, [k, args.map[k]])",
      [
        ["a", 1],
        ["b", 2],
      ],
    ],
    ['args.list.all(i, v, v == i + 1) && args.map.exists(k, v, k == "b" && v == 2)', true],
    [
      "[has(args.n), has(args.absent), has(args.nothing), has(args.word.x), has(args.list.x)]",
      [true, false, true, false, false],
    ],
    ['[has(args.map["a"]), has(args.?absent.x), has(args.rows[1].v)]', [true, false, false]],
    ["[args.?n.orValue(0), args.?absent.orValue(0), args.?absent.deep.orValue(1), args.?map.a.value()]", [3, 0, 1, 1]],
    ["[args.list[?2].hasValue(), args.list[?3].hasValue(), args.list[?-1].hasValue()]", [true, false, false]],
    ["args.?n.orValue(args.absent)", 3],
    ["args.?absent.or(args.?n).or(optional.none()).value()", 3],
    ["[args.?n == optional.of(3), args.?n == optional.none(), args.?absent == optional.none()]", [true, false, true]],
  ])("%s", (source, value) => expect(run(source)).toEqual(value));
});

describe("fact tables", () => {
  test.each([
    ['[t["A"].total, t.A.total, t[7], t[[1.5, "x"]], t["~odd"]]', [5, 5, "seven", true, 0]],
    ['[7 in t, "7" in t, "~7" in t, ["x", 1.5] in t, null in t]', [true, false, false, false, false]],
    ["t.map(k, k)", ["A", 7, [1.5, "x"], "~odd"]],
    ['[size(t), t[?"B"].orValue(0), has(t.entries)]', [4, 0, false]],
  ])("%s", (source, value) => expect(run(source)).toEqual(value));

  test("a key is stored in a form that never changes", () => {
    expect(["a~b", "~a", 7, ["a", 1]].map(factKey)).toEqual(["a~b", '~"~a"', "~7", '~["a",1]']);
    expect(run("keys(t)", { facts: { t: [["a~b", 1]] } })).toEqual(["a~b"]);
  });

  test("a table that nothing has filled is empty", () => {
    expect(run('[size(t), "A" in t]', { facts: {} })).toEqual([0, false]);
  });

  test("a look-up, a membership test and a size never walk the table", () => {
    const table = { size: 100_000, get: (key) => (key === "A" ? 1 : undefined) };
    const tables = { get: () => table };
    expect(evaluate('[t["A"], "B" in t, size(t)]', { tables })).toEqual([1, false, 100_000]);
  });
});

describe("a condition that cannot be decided has no value", () => {
  test.each([
    ["args.absent > 0", "args.absent is absent."],
    ["!(args.absent > 0)", "args.absent is absent."],
    ["args.absent != 1", "args.absent is absent."],
    ["has(args.absent.x)", "args.absent is absent."],
    ["args.word > 0", "Cannot compare a string with a number."],
    ["args.nothing < 1", "Cannot compare null with a number."],
    ["args.list < args.list", "Cannot compare a list with a list."],
    ["args.nothing.x", "args.nothing is null, where a map is needed."],
    ["args.list.length", "args.list is a list, where a map is needed."],
    ["args.word[0]", "args.word is a string, where a list or a map is needed."],
    ["args.list[3]", "args.list has no entry for 3."],
    ["args.list[0.5]", "An index of args.list is not a whole number."],
    ['args.list["length"]', "An index of args.list is not a whole number."],
    ["args.n in args.map", "A key of this map is a string, not a number."],
    ["args.map in t", "A key cannot be a map."],
    ['"t" in args.word', "args.word is a string, where a list or a map is needed."],
    ["!args.n", "args.n is a number, where a boolean is needed."],
    ["args.word && true", "args.word is a string, where a boolean is needed."],
    ["args.n ? 1 : 2", "args.n is a number, where a boolean is needed."],
    ["args.list.all(x, x)", "x is a number, where a boolean is needed."],
    ["args.word.all(x, true)", "args.word is a string, where a list or a map is needed."],
    ["args.rows.all(r, r.v > 0)", "r.v is absent."],
    ["args.rows.exists(r, r.v > 1)", "r.v is absent."],
    ["args.rows.exists_one(r, r.v == 1)", "r.v is absent."],
    ["args.rows.filter(r, r.v > 0)", "r.v is absent."],
    ["(args.n + 1) * args.word", "In (args.n + 1) * args.word, * cannot take a number and a string."],
    ["size(args.n)", "In size(args.n), size() cannot take a number."],
    ["args.word.replace(args.n, args.n)", "replace() cannot take a string and a number and a number."],
    ["args.?absent.value()", "An optional has no value."],
    ["{args.n: 1, 3: 2}[3]", "A map has the same key twice."],
    ["now != args.word", "Cannot compare a timestamp with a string."],
    ['duration("1s") != args.word', "Cannot compare a duration with a string."],
    ['!(dyn(now) in ["2025-03-10T12:00:00.000Z"])', "Cannot compare a timestamp with a string."],
    ["args.word != now", "Cannot compare a string with a timestamp."],
    ["args.n > args.nothing", "Cannot compare a number with null."],
    ['!(args.word in ["a", timestamp(0)])', "Cannot compare a string with a timestamp."],
    ["args.word * 2", "* cannot take a string and a number."],
    ["args.word[0] == 1 || args.word.length == 3", "args.word is a string"],
    ["(args.yes ? args.n : args.?n).orValue(0)", "where an optional is needed."],
    ["{args.n: 1}", "Cannot store a map whose keys are not strings."],
    ["args.absent && true", "args.absent is absent."],
    ["false || args.absent", "args.absent is absent."],
  ])("%s", (source, message) => {
    expect(() => run(source)).toThrow(EvaluationError);
    expect(() => run(source)).toThrow(message);
  });

  test.each([
    ["args.absent || true", true],
    ["true || args.absent", true],
    ["args.absent && false", false],
    ["false && args.absent", false],
    ["args.rows.reverse().exists(r, r.v == 1)", true],
    ["args.rows.reverse().all(r, r.v == 2)", false],
  ])("unless another operand decides: %s", (source, value) => expect(run(source)).toBe(value));

  test.each([
    ["now > timestamp(0)", "now"],
    ["has(context.user)", "context"],
    ["args.absent || context.admin", "context"],
    ["context.admin || args.absent", "context"],
    ["args.rows.all(r, r.v > 0 && now > timestamp(0))", "now"],
    ["args.absent", undefined],
  ])("%s says that it lacks %s", (source, lacks) => {
    expect(() => run(source, { now: undefined, context: undefined })).toThrow(expect.objectContaining({ lacks }));
  });

  test("a message quotes a key that the model wrote, and never one from a fact or the context", () => {
    const given = { facts: { t: [["A", { next: "hush" }]] }, context: { user: "hush" }, userMessages: ["hush"] };
    expect(() => run("t[args.word]", given)).toThrow('t has no entry for "tea".');
    for (const source of [
      "t[t.A.next]",
      "t[context.user]",
      "t[user_messages[0]]",
      "[context.user].map(u, t[u])",
      'cel.bind(u, t.A.next, t[u + ""])',
      "int(context.user)",
      "timestamp(context.user)",
      'args.word.matches(context.user + "(")',
    ]) {
      expect(() => run(source, given)).toThrow(
        expect.objectContaining({ message: expect.not.stringContaining("hush") }),
      );
    }
  });
});

describe("data that is not plain JSON", () => {
  test.each(["constructor", "__proto__", "toString", "hasOwnProperty"])("%s is a key like any other", (key) => {
    const source = `[has(args.m.${key}), "${key}" in args.m, args.m[?"${key}"].orValue(0), "${key}" in t]`;
    expect(evaluate(source, { args: { m: {} } })).toEqual([false, false, 0, false]);
    expect(() => evaluate(`args.m.${key}`, { args: { m: {} } })).toThrow("is absent");
    const m = JSON.parse(`{"${key}":1}`);
    expect(evaluate(source, { args: { m }, facts: { t: [[key, 1]] } })).toEqual([true, true, 1, true]);
    expect(Object.entries(evaluate("args.m", { args: { m } }))).toEqual([[key, 1]]);
  });

  test("a Date is a timestamp, a small bigint is a number, and undefined is absent", () => {
    const made = { at: new Date("2025-03-09"), n: 5n, gone: undefined };
    const source = "[args.at < now, timestamp(args.at), args.n + 1, has(args.gone), size(args)]";
    expect(evaluate(source, { args: made })).toEqual([true, "2025-03-09T00:00:00.000Z", 6, false, 2]);
  });

  class Price {
    currency = "EUR";
    get amount() {
      return 9000;
    }
  }

  test("an instance of a class is read by its own fields, and a large bigint is stored exactly, as text", () => {
    const made = { price: new Price(), ids: { small: 5n, large: 2n ** 60n + 1n } };
    expect(evaluate("[args.price.currency, has(args.price.tax), args.ids]", { args: made })).toEqual([
      "EUR",
      false,
      { small: 5, large: "1152921504606846977" },
    ]);
  });

  const loop = [];
  loop.push(loop);
  test.each([
    ["NaN", Number.NaN, "!(args.v > 5)"],
    ["NaN in a list", [Number.NaN], "!args.v.exists(x, x > 5)"],
    ["infinity", Number.POSITIVE_INFINITY, "args.v != 5"],
    ["a large bigint", 2n ** 60n, "args.v != 5"],
    ["an invalid Date", new Date(Number.NaN), "!(args.v < now)"],
    ["a Set", new Set([1]), "size(args.v) == 0"],
    ["a Map", new Map([["a", 1]]), "!has(args.v.a)"],
    ["a URL", new URL("http://localhost/"), 'args.v != "x"'],
    ["a getter of a class", new Price(), "args.v.?amount.orValue(0) < 5"],
    ["a Set on the right", new Set([1]), "1 != args.v"],
    ["a Set as a key", new Set([1]), "!(args.v in t)"],
    ["a function as a key", () => 1, "!(args.v in t)"],
    ["a Set to store", new Set([1]), "args.v"],
    ["a list that holds itself", loop, "args.v == args.v"],
    [
      "a getter that throws",
      {
        get x() {
          throw new Error("secret");
        },
      },
      "args.v.x == 1 || true",
    ],
  ])("%s passes no condition", (_, v, source) => {
    expect(() => evaluate(source, { args: { v } })).toThrow(EvaluationError);
  });
});

test("logic and whole-number arithmetic agree with cel-js, errors included", () => {
  const { condition } = fc.letrec((tie) => {
    const joined = (part, ...operators) =>
      fc.tuple(tie(part), fc.constantFrom(...operators), tie(part)).map((parts) => `(${parts.join(" ")})`);
    return {
      amount: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom("0", "2", "7", "args.a", "args.b", "args.gone"),
        joined("amount", "+", "-", "*"),
      ),
      condition: fc.oneof(
        { maxDepth: 3 },
        joined("amount", "<", "<=", ">", ">=", "==", "!="),
        joined("condition", "&&", "||"),
        tie("condition").map((one) => `!${one}`),
        fc.tuple(tie("condition"), tie("condition"), tie("condition")).map(([a, b, c]) => `(${a} ? ${b} : ${c})`),
      ),
    };
  });
  const outcome = (compute) => {
    try {
      return compute();
    } catch (error) {
      return error.name === "ConfigError" ? error : "error";
    }
  };
  const small = fc.integer({ min: -9, max: 9 });
  fc.assert(
    fc.property(condition, small, small, (source, a, b) => {
      const expected = outcome(() => reference(source, { args: { a: BigInt(a), b: BigInt(b) } }));
      expect(outcome(() => evaluate(source, { args: { a, b } }))).toBe(expected);
    }),
    { seed: 1, numRuns: 400 },
  );
});
