import { describe, expect, test, vi } from "vitest";
import { EvaluationError } from "../index.js";
import {
  array,
  bound,
  evaluate,
  faultsOf,
  object,
  problemsOf,
  refund,
  rule,
  SHOP,
  scope,
  text,
} from "../policy.fixture.js";

describe("a table that is incomplete", () => {
  const given = { facts: { t: [["a", 1]] }, incomplete: { t: "Its remember failed." } };

  test.each([
    ['t["a"] + t.a', 2],
    ['"a" in t && has(t.a) && t[?"a"].hasValue()', true],
    ["t.exists(k, t[k] == 1)", true],
    ["t.all(k, v, v == 2)", false],
    ['cel.bind(u, t, [u][0]["a"])', 1],
    ['"b" in t || true', true],
  ])("still gives %s", (source, value) => expect(evaluate(source, given)).toEqual(value));

  test.each([
    "size(t) == 0",
    '!("b" in t)',
    "has(t.b)",
    't["b"]',
    "t.?b.orValue(0)",
    't[?"b"].hasValue()',
    "t.all(k, t[k] == 1)",
    "t.exists(k, t[k] == 2)",
    "t.exists_one(k, true)",
    "t.count(k, true)",
    "t.filter(k, true)",
    "t.map(k, k)",
    "keys(t)",
    "values(t)",
    't == {"a": 1}',
    '{"a": 1} != t',
    '{"a": 1} in [t]',
    "[t, t].distinct()",
    "cel.bind(u, dyn(t), size(u))",
    "t",
  ])("gives its reason for %s", (source) => {
    expect(() => evaluate(source, { ...given, incomplete: {} })).not.toThrow(/incomplete/);
    expect(() => evaluate(source, given)).toThrow("t is incomplete. Its remember failed.");
  });

  test("stays so behind a let, and is why a need is missing", () => {
    const tool = refund(`let: { all: orders }, needs: { order: "orders[args.order_id]" }, ${rule("size(all) == 0")}`);
    const now = () => scope({ args: { order_id: "A" }, incomplete: { orders: "Why." } });
    expect(() => tool.rules[0].require.evaluate(now())).toThrow("orders is incomplete. Why.");
    expect(() => tool.needs[0].require(now())).toThrow("orders is incomplete. Why.");
  });
});

test("a look-up does not load the whole table", () => {
  const whole = () => expect.fail("The whole table was read.");
  const table = () => ({ get: (key) => (key === "a" ? 1 : undefined), size: whole, all: whole });
  expect(evaluate('[t.a, t["a"], "b" in t, has(t.b), t.?b.orValue(0)]', { memory: { table } })).toEqual([
    1,
    1,
    false,
    false,
    0,
  ]);
});

describe("calls", () => {
  const items = [{ tool: "tool", args: { id: 7 }, status: "ok" }];
  const having = (complete) => ({ memory: { calls: () => ({ items, complete }) } });

  test.each([
    ['calls.exists(c, c.tool == "tool" && c.args.id == 7)', true],
    ['calls.all(c, c.status == "failed")', false],
    ['{"tool": "tool", "args": {"id": 7}, "status": "ok"} in calls', true],
  ])("%s is decided by the calls that were kept", (source, value) => {
    expect([true, false].map((complete) => evaluate(source, having(complete)))).toEqual([value, value]);
  });

  test.each([
    ["size(calls)", 1],
    ['calls.exists(c, c.status == "failed")', false],
    ['calls.all(c, c.status == "ok")', true],
    ["calls.count(c, true)", 1],
    ["calls.exists(at, c, at == 0)", true],
    ["calls[0].status", "ok"],
    ["calls[?1].hasValue()", false],
    ["calls == []", false],
    ["size(calls + [])", 1],
    ["size(flatten([calls]))", 1],
    ["calls", items],
  ])("%s needs all of them", (source, value) => {
    expect(evaluate(source, having(true))).toEqual(value);
    expect(() => evaluate(source, having(false))).toThrow("calls is incomplete.");
  });

  test.each([
    ['calls.exists(c, c.tool == "refnud")', 'Did you mean "refund"?'],
    ['calls.exists(c, c.status == "success")', 'is never "success"'],
    ["calls.exists(c, c.result.ok)", 'no field "result"'],
    ["size(tainted) > 0", "cannot take a boolean"],
    ["assistant_messages.exists(m, m > 1)", "cannot compare a string with a number"],
  ])("%s does not load", (source, message) => expect(faultsOf(source)).toEqual([expect.stringContaining(message)]));
});

describe("said and known", () => {
  const memory = { said: (value) => value === "a", known: (value) => ["a", "b", 7].includes(value) };
  const args = { nothing: null, map: { to: "a" }, nested: [["a"], [], ["b", 7]] };

  test.each([
    ['[said("a"), said("b"), known("b"), "b".known(), known(7)]', [true, false, true, true, true]],
    ['[known([]), known(["a", "b"]), known(["a", "c"]), known(args.nested)]', [true, true, false, true]],
    ['[known(args.nothing), said(["a", args.nothing])]', [false, false]],
  ])("%s", (source, value) => expect(evaluate(source, { args, memory })).toEqual(value));

  test.each(["known(args.map)", "!said([args.map])"])("%s is an error", (source) => {
    expect(() => evaluate(source, { args, memory })).toThrow("cannot take a map");
  });

  test.each([
    ["known(args)", "args is a map"],
    ["known(args.items)", "cannot take a list of maps"],
    ["known(args.?note)", "Add .orValue"],
    ["known(args.note, args.method)", "takes one value"],
    ["knwon(args.note)", 'Did you mean "known"?'],
  ])("%s does not load", (source, message) => expect(faultsOf(source)).toEqual([expect.stringContaining(message)]));

  test("what the memory lacks comes through, past another error", () => {
    const said = () => {
      throw new EvaluationError("Not known.", "context");
    };
    expect(() => evaluate('args.x || said("a")', { memory: { said } })).toThrow(
      expect.objectContaining({ lacks: "context" }),
    );
  });

  test("a host that sees no text refuses what needs it, and no more", () => {
    const host = { name: "the gateway", lacks: ["user_messages", "assistant_messages"] };
    const problems = (source) => problemsOf(`tools: { refund: { ${rule(source)} } }`, SHOP, { host });
    expect(problems("said(args.note)")).toEqual([expect.stringContaining("never sees user_messages. Use known()")]);
    expect(problems("size(assistant_messages) > 0")).toEqual([
      expect.stringContaining("never sees assistant_messages"),
    ]);
    expect(problems("!tainted || known(args.note) || size(calls) > 0")).toEqual([]);
  });

  test("a policy says what it reads and whether it holds calls", () => {
    const policy = bound(
      `tools: { refund: { let: { ok: known(args.note) }, ${rule("ok || !tainted", ", otherwise: confirm")} } }`,
    );
    expect(policy).toMatchObject({ named: false, holds: true, reads: new Set(["args", "known", "ok", "tainted"]) });
    expect(bound("name: default\ntools: { refund: }")).toMatchObject({ named: true, holds: false, reads: new Set() });
  });
});

describe("an error in failed_when", () => {
  const isAbsent = (source, result, context = { text: "x" }) => {
    const [condition] = refund(`let: { most: context.most }, failed_when: ${JSON.stringify(source)}`).failedWhen;
    try {
      return `gives ${condition.evaluate(scope({ result, context }))}`;
    } catch (error) {
      return error.absent;
    }
  };

  test.each([
    ["result.code >= 400", {}],
    ["result.code >= 400", "fine"],
    ["result.code >= 400", undefined],
    ["result.code >= 400", { code: null }],
    ['result["a-b"] == 1', {}],
    ['result[0].state == "bad"', { id: 1 }],
    ['result[0].state == "bad"', []],
    ['result.startsWith("No")', { id: 1 }],
    ['"bad" in result', 7],
    ["result.rows.exists(row, row.bad)", { rows: [{}] }],
    ["result.rows.exists(row, row.bad)", { rows: null }],
    ["result.bad", { bad: null }],
    ["!result", { id: 1 }],
    ["result.code == context.text", {}],
  ])("is absent for %s on %j", (source, result) => expect(isAbsent(source, result)).toBe(true));

  test.each([
    ["result.code > context.most", { code: 1 }],
    ["result.code > most", { code: 1 }],
    ["result.code > context.text", { code: 1 }],
    ["result.gone == 1 || context.most == 1", {}],
    ["[context].exists(c, c.most == 1)", {}],
    ["cel.bind(c, context, c.most == 1)", {}],
    ["orders[result.id].total > 1", { id: "A" }],
    ["1 / result.count > 1", { count: 0 }],
    ["timestamp(result.at) < now", { at: "soon" }],
    ["result.at < now", { at: "2020-01-01" }],
    ["result.bad", { bad: "timeout" }],
    ["result.bad || result.worse", { bad: "timeout" }],
    ['result.matches("a+b")', "a".repeat(6_000_000)],
  ])("is a fault for %s", (source, result) => expect(isAbsent(source, result)).toBe(false));
});

describe("a declared context", () => {
  const CONTEXT = "context: { banned: boolean, roles: [string], org: { id: number }, extra: map }\n";
  const problems = (source) => problemsOf(`${CONTEXT}tools: { refund: { ${rule(source)} } }`);

  test("types its fields, and has user without a word", () => {
    expect(
      problems('!context.banned && "a" in context.roles && context.org.id > context.extra.x && has(context.user)'),
    ).toEqual([]);
  });

  test.each([
    ["!has(context.baned)", 'Did you mean "banned"?'],
    ['!("baned" in context)', 'Did you mean "banned"?'],
    ["context.?org.name.hasValue()", 'no field "name"'],
    ['context.org.id == "7"', "never equals a string"],
    ["1 in context.roles", "never in a list of strings"],
  ])("refuses %s", (source, message) => expect(problems(source)).toEqual([expect.stringContaining(message)]));

  test.each([
    ["{ tier: strng }", 'Did you mean "string"?'],
    ["{ tier: [gold, silver] }", "Write it as [string]."],
    ["[tier]", "must be a map"],
  ])("cannot be %s", (yaml, message) =>
    expect(problemsOf(`context: ${yaml}\ntools: {}`)).toContainEqual(expect.stringContaining(message)),
  );
});

describe("trusted", () => {
  const output = array(
    object({
      id: text,
      lines: array(array(object({ sku: text }))),
      by: { type: "object", additionalProperties: object({ mail: text }) },
    }),
  );
  const tools = [
    { name: "list", args: {}, output },
    { name: "free", args: {} },
  ];

  test("gives its paths as segments, through lists and maps' values", () => {
    const policy = bound(
      "tools: { list: { trusted: [id, lines.sku, by.*.mail, by.ann] }, free: { trusted: [a.b] } }",
      tools,
    );
    expect([...policy.tools.values()].map(({ trusted }) => trusted)).toEqual([
      [["id"], ["lines", "sku"], ["by", "*", "mail"], ["by", "ann"]],
      [["a", "b"]],
    ]);
  });

  test("comes from a group unless the tool says otherwise", () => {
    const policy = bound(
      "tools: { free: { trusted: false } }\ngroups: { g: { tools: [list, free], trusted: true, parse: yaml } }",
      tools,
    );
    expect(policy.tools.get("list")).toMatchObject({ trusted: true, parse: "yaml" });
    expect(policy.tools.get("free")).toMatchObject({ trusted: [], parse: "yaml" });
  });

  test.each([
    [
      "tools: { list: { trusted: [lines.skuu] } }",
      'trusted "lines.skuu": the output of list has no field "skuu" at "lines". Did you mean "sku"?',
    ],
    ["tools: { list: { trusted: [by.*.name] } }", 'has no field "name" at "by.*"'],
    ["tools: { list: { trusted: [id.x] } }", 'is a string at "id", which has no fields'],
    ["tools: { list: { trusted: ['lines[].sku'] } }", "passes through lists by itself"],
    ["tools: { list: { trusted: id } }", "must be a list"],
    ["groups: { a: { tools: [list], trusted: [id] }, b: { tools: [list], trusted: true } }", 'disagree on "trusted"'],
  ])("%s does not load", (yaml, message) =>
    expect(problemsOf(yaml, tools)).toEqual([expect.stringContaining(message)]),
  );
});

test("what a condition saw can be told without loading a table", () => {
  const all = vi.fn(() => new Map());
  const given = scope({ args: { note: "x" }, memory: { table: () => ({ get() {}, all }) } });
  const seen = refund(rule("args.note in orders")).rules[0].require.explain(given, { tables: false });
  expect(seen).toEqual([{ expression: "args.note", value: '"x"' }]);
  expect(all).not.toHaveBeenCalled();
});
