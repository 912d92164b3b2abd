import { describe, expect, test } from "vitest";
import { EvaluationError } from "../index.js";
import { bound, ORDERS, problemsOf, refund, rule, scope } from "../policy.fixture.js";

describe("remember", () => {
  const remembered = (fields, given) =>
    bound(`tools: { search: { remember: [{ as: t, ${fields} }] } }`)
      .tools.get("search")
      .remember[0].entries(scope({ args: { query: "q" }, ...given }));
  const rows = [
    { id: 1, ok: true },
    { id: 2, ok: false },
  ];

  test.each([
    ["key: result.id", { id: "a" }, [["a", { id: "a" }]]],
    [
      "key: [args.query, result.id], value: { at: now, n: result.id }",
      { id: 1 },
      [['~["q",1]', { at: "2025-03-10T12:00:00.000Z", n: 1 }]],
    ],
    [
      "each: result, key: item.id",
      rows,
      [
        ["~1", rows[0]],
        ["~2", rows[1]],
      ],
    ],
    ["each: result, key: item.id, when: item.ok, value: true", rows, [["~1", true]]],
    ["each: result.rows, key: item.id, when: has(result.rows)", {}, []],
    ["key: 1, when: false", {}, []],
    ["key: args.query, on: attempt", undefined, [["q", { query: "q" }]]],
    ["key: args.query", undefined, []],
    ["key: result.id", null, []],
    ["key: args.query, value: true", false, []],
    ["key: args.query", 0, [["q", 0]]],
    ["key: args.query, value: result", false, [["q", false]]],
    ["key: args.query, when: result == null", undefined, [["q", null]]],
    ["key: item, each: result.hits", { hits: null }, []],
  ])("%s", (fields, result, entries) => expect(remembered(fields, { result })).toEqual(entries));

  test("one call stores at most a million characters, however they are spread", () => {
    const store = (count) =>
      remembered("key: item, each: result.ids, value: result.text", {
        result: { ids: Array.from({ length: count }, (_, id) => id), text: "x".repeat(9000) },
      });
    expect(store(100)).toHaveLength(100);
    expect(() => store(120)).toThrow("It would store more than 1,000,000 characters.");
  });

  test("a fact shares nothing with the result", () => {
    const result = { id: "a", lines: [{ price: 1 }], at: new Date(0), gone: undefined };
    const [[, fact]] = remembered("key: result.id", { result });
    result.lines[0].price = 9000;
    expect(fact).toStrictEqual({ id: "a", lines: [{ price: 1 }], at: "1970-01-01T00:00:00.000Z" });
  });

  const loop = { id: 1 };
  loop.self = loop;
  test.each([
    ["each: result, key: item.id", [{ id: 1 }, {}]],
    ["each: result, key: item", "text"],
    ["key: result.id", { id: null }],
    ["key: 1, when: result", "true"],
    ["key: result.id", loop],
  ])("an error in %s gives no entry at all", (fields, result) => {
    expect(() => remembered(fields, { result })).toThrow(EvaluationError);
  });

  test.each([
    ["get_order: { remember: [{ as: t, key: result.idd }] }", 'Did you mean "id"?'],
    ["get_order: { remember: [{ as: t, each: result.lines, key: item.skuu }] }", 'Did you mean "sku"?'],
    ["get_order: { remember: [{ as: t, on: attempt, key: result.id }] }", '"result" cannot be read here.'],
    [
      `search: { remember: [{ as: t, key: 1, value: now }], ${rule("t[1] < now")} }`,
      "Convert the string with timestamp().",
    ],
  ])("%s does not load", (tool, message) =>
    expect(problemsOf(`tools: { ${tool} }`)).toEqual([expect.stringContaining(message)]),
  );

  test("a table may be built from itself, or from another whose type it takes", () => {
    const counting =
      'remember: [{ as: n, key: 1, value: "n[?1].orValue(0) + 1" }, { as: copies, key: 1, value: "orders[args.order_id]" }]';
    expect(refund(counting).remember[0].entries(scope({ result: {}, facts: { n: [[1, 4]] } }))).toEqual([["~1", 5]]);
    expect(problemsOf(`${ORDERS}  refund: { ${counting}, ${rule("copies[1].totl > n[1]")} }`)).toEqual([
      expect.stringContaining('Did you mean "total"?'),
    ]);
  });
});
