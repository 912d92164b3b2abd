import { describe, expect, test } from "vitest";
import { EvaluationError } from "../index.js";
import { bound, number, object, problemsOf, rule, SHOP, scope, text } from "../policy.fixture.js";

const TOOLS = [
  ...SHOP,
  {
    name: "balance",
    args: object({ order: text, day: text, unit: { ...text, default: "USD" } }, { required: ["order", "unit"] }),
    output: object({ left: number }),
  },
];
const FETCH = "fetch: { account: { tool: balance, args: { order: args.order_id } } }";
const policy = (refund, more = "") =>
  `tools:\n  balance: { effect: read, hidden: true }\n  search: { effect: read }\n  refund: { ${refund} }\n${more}`;

describe("fetch", () => {
  const refund = bound(
    policy(rule("args.amount <= account.left"), `groups: { g: { tools: [refund], ${FETCH} } }`),
    TOOLS,
  ).tools.get("refund");
  const covered = (fetched) => refund.rules[0].require.evaluate(scope({ args: { amount: 5 }, fetched }));

  test("gives its tool's arguments as JSON, and a rule reads what came back", () => {
    expect(refund.fetch).toMatchObject([{ name: "account", tool: "balance" }]);
    expect(refund.fetch[0].args.evaluate(scope({ args: { order_id: "A" } }))).toEqual({ order: "A" });
    expect([5, 4].map((left) => covered(new Map([["account", { left }]])))).toEqual([true, false]);
  });

  test("that was not made, or failed, is an error", () => {
    expect(() => covered(undefined)).toThrow(expect.objectContaining({ lacks: "fetch" }));
    expect(() => covered(new Map([["account", new EvaluationError("It timed out.")]]))).toThrow("It timed out.");
  });

  test("needs no args for a tool that takes none", () => {
    const [{ args }] = bound(policy("fetch: { hits: { tool: search } }"), TOOLS).tools.get("refund").fetch;
    expect(args.evaluate(scope())).toEqual({});
  });

  test.each([
    [`${FETCH}, ${rule("account.lefft > 0")}`, 'Did you mean "left"?'],
    ["fetch: { a: { tool: balanc } }", 'is not an allowed tool. Did you mean "balance"?'],
    ["fetch: { a: { tool: get_order } }", "is not an allowed tool. List it under `tools`"],
    ["fetch: { a: { tool: refund } }", "is a write"],
    ["fetch: { a: { tool: balance } }", 'balance needs the argument "order"'],
    ["fetch: { a: { tool: balance, args: { ordr: args.note } } }", 'Did you mean "order"?'],
    ["fetch: { a: { tool: balance, args: { order: args.amount } } }", 'takes a string for "order", not a number'],
    ["fetch: { a: { tool: balance, args: args.note } }", "where a map is needed"],
    [`${FETCH}, let: { account: 1 }`, "already defined"],
    [
      "let: { n: string(a.left) }, fetch: { a: { tool: balance, args: { order: n } } }",
      'its arguments cannot read "a"',
    ],
    ["hidden: true", "only a read can be hidden"],
    [`effect: read, hidden: true, ${rule("true")}`, `"rules" is for the model's calls`],
    [`effect: read, hidden: true, result: { ${rule("true")} }`, `"result.rules" is for the model's calls`],
  ])("{ %s } does not load", (yaml, message) => {
    expect(problemsOf(policy(yaml), TOOLS)).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    ["constants: { account: 1 }", "already the name of a constant"],
    ["groups: { g: { tools: [refund], fetch: { account: { tool: search } } } }", "already defined"],
    ["answer: { from: { tool: balance } }", "is hidden, so the model cannot call it"],
  ])("does not load beside %s", (yaml, message) => {
    expect(problemsOf(policy(FETCH, yaml), TOOLS)).toEqual([expect.stringContaining(message)]);
  });
});

describe("a result's rules and redactions", () => {
  test("are the tool's own, then its groups'", () => {
    const { result } = bound(`
tools:
  get_order: { result: { redact: [cards], ${rule("result.id == args.id", ", when: result.total > 0")} } }
groups:
  g:
    tools: [get_order]
    result: { redact: [{ pattern: 'P-\\d+' }], rules: [{ id: small, says: S., require: result.total < 9, mode: shadow }] }
`).tools.get("get_order");
    const given = scope({ args: { id: "A" }, result: { id: "A", total: 10 } });
    expect(result.rules.map(({ id, shadow, require }) => [id, shadow, require.evaluate(given)])).toEqual([
      ["r", false, true],
      ["small", true, false],
    ]);
    expect(result.redact("P-17 paid with 4111 1111 1111 1111")).toMatch(/^\D+ paid with \D+$/);
  });

  test.each([
    [`result: { ${rule("result.totl > 0")} }`, 'Did you mean "total"?'],
    [`result: { ${rule("true", ", otherwise: ask")} }`, 'unknown key "otherwise"'],
    [`${rule("true")}, result: { ${rule("true")} }`, "already used"],
    [rule("result.total > 0"), "the rules under `result`"],
  ])("{ %s } does not load", (yaml, message) => {
    expect(problemsOf(`tools: { get_order: { ${yaml} } }`)).toEqual([expect.stringContaining(message)]);
  });
});
