import { describe, expect, test } from "vitest";
import { bindPolicy, DEFAULT_BUDGETS, EvaluationError } from "../index.js";
import { bound, ORDERS, problemsOf, refund, rule, SHOP, scope } from "../policy.fixture.js";

const order = { id: "A", total: 50, method: "card" };
const known = (args, more = {}) => scope({ args, facts: { orders: [["A", order]] }, ...more });

describe("the allowlist and its defaults", () => {
  const defaults = { effect: "write", retry: 0, timeoutMs: 30_000, coerce: false, allowExtraKeys: false, rules: [] };

  test("without a policy every tool is a write with the defaults", () => {
    const policy = bindPolicy(undefined, SHOP, { withheld: ["search"] });
    expect([...policy.tools.keys()]).toEqual(["get_order", "refund", "send_voucher", "finish"]);
    expect(policy.tools.get("refund")).toMatchObject(defaults);
    expect(policy.budgets).toEqual(DEFAULT_BUDGETS);
  });

  test("with one, only the tools that it names are allowed", () => {
    const policy = bound("tools:\n  refund:\ngroups: { g: { tools: [search] } }");
    expect([...policy.tools.keys()]).toEqual(["refund", "search"]);
    expect(policy.tools.get("refund")).toMatchObject(defaults);
    expect(policy).toMatchObject({
      name: "default",
      shadow: false,
      approvalExpiresMs: 86_400_000,
      answer: { maxLength: 20_000 },
    });
  });

  test("a withheld tool may be named, and is neither allowed nor suggested", () => {
    const yaml = `${ORDERS}  gone:\n  refund: { needs: { order: "orders[args.order_id]" } }`;
    const policy = bound(yaml, SHOP, { withheld: ["gone", "get_order"] });
    expect([...policy.tools.keys()]).toEqual(["refund"]);
    expect(() => policy.tools.get("refund").needs[0].require(scope({ args: { order_id: "A" } }))).toThrow(/for "A"\.$/);
  });

  test("every setting arrives, and zero stays zero", () => {
    const policy = bound(`tools: { search: { effect: read, retry: 2, timeout: 1.5s, coerce: true, extra_keys: allow } }
input: { min_length: 0, max_length: 9 }
approvals: { expires: 1h }
budgets: { steps: 0, parse_retries: 1, repeats: 2, retries: 4, answer_retries: 5, model_retries: 6, calls: 7, turns: 8, time: 0, tokens: 9, cost: 0.5 }`);
    expect(policy.tools.get("search")).toMatchObject({
      effect: "read",
      retry: 2,
      timeoutMs: 1500,
      coerce: true,
      allowExtraKeys: true,
    });
    expect(policy).toMatchObject({ input: { minLength: 0, maxLength: 9 }, approvalExpiresMs: 3_600_000 });
    expect(policy.budgets).toEqual({
      steps: 0,
      parseRetries: 1,
      repeats: 2,
      retries: 4,
      answerRetries: 5,
      modelRetries: 6,
      calls: 7,
      turns: 8,
      timeMs: 0,
      tokens: 9,
      cost: 0.5,
    });
  });

  test.each([
    ["", "", false],
    ["", ", mode: shadow", true],
    ["mode: shadow\n", "", true],
    ["mode: shadow\n", ", mode: enforce", false],
  ])("a rule's mode wins over the policy's: %j %j", (top, own, shadow) => {
    expect(refund(rule("true", own), top).rules[0]).toMatchObject({ shadow, otherwise: "deny" });
  });
});

describe("groups", () => {
  const policy = () =>
    bound(`failed_when: has(result.oops)
tools:
  refund: { let: { paid: args.amount * 2 }, failed_when: result == 1, ${rule("paid > floor")} }
  send_voucher: { let: { paid: args.amount } }
groups:
  payouts:
    tools: [refund, send_voucher]
    timeout: 5s
    let: { floor: 1 }
    failed_when: result == 2
    no_effect: result.error == "declined"
    rules: [{ id: shared, says: S., when: paid > 5, require: false, otherwise: ask }]
    limits: [{ id: daily, says: S., sum: paid, per: [context.user, 1], across: all, within: 24h, max: 200 }]`);

  test("a tool has its own checks first, then its groups'", () => {
    const tool = policy().tools.get("refund");
    expect(tool.rules.map(({ id, group, otherwise }) => [id, group, otherwise])).toEqual([
      ["r", undefined, "deny"],
      ["shared", "payouts", "ask"],
    ]);
    expect(tool.failedWhen.map(({ source }) => source)).toEqual(["result == 1", "result == 2", "has(result.oops)"]);
    expect(tool).toMatchObject({ timeoutMs: 5000, groups: ["payouts"] });
    expect(tool.noEffect.evaluate(scope({ result: { error: "declined" } }))).toBe(true);
    expect(tool.failedWhen[2].evaluate(scope({ result: undefined }))).toBe(false);
  });

  test.each([
    ["refund", 8, true],
    ["send_voucher", 4, false],
  ])("a group's checks read the names of %s", (name, sum, applies) => {
    const {
      limits: [limit],
      rules,
    } = policy().tools.get(name);
    const call = scope({ args: { amount: 4 }, context: { user: "u" } });
    expect([limit.sum, limit.per, limit.max, rules.at(-1).when].map((part) => part.evaluate(call))).toEqual([
      sum,
      ["u", 1],
      200,
      applies,
    ]);
    expect(limit).toMatchObject({ across: "all", withinMs: 86_400_000 });
  });

  test("a group's condition must fit each tool, and one mistake is told once", () => {
    expect(
      problemsOf(`groups: { g: { tools: [refund, send_voucher], ${rule('args.to != "" && contxt.ok')} } }`),
    ).toEqual([
      expect.stringContaining('refund has no argument "to".'),
      expect.stringContaining('"contxt" is not defined (for refund, send_voucher). Did you mean "context"?'),
    ]);
  });
});

describe("needs and let", () => {
  const need = (source) => refund(`needs: { order: ${JSON.stringify(source)} }`).needs[0];

  test.each([
    ["orders[args.order_id]", { order_id: "B" }, 'orders has no entry for "B". Call get_order first.'],
    ["orders[args.order_id]", {}, "args.order_id is absent."],
    ["args.order_id in orders", { order_id: "B" }, "args.order_id in orders is null or false. Call get_order first."],
    [
      "values(orders).filter(o, o.total > 99)[0]",
      {},
      "values(orders).filter(o, o.total > 99) has no entry for 0. Call get_order first.",
    ],
    ["context.user", {}, "context.user is null or false."],
  ])("%s is missing for %j", (source, args, message) => {
    expect(() => need(source).require(known(args, { context: { user: null } }))).toThrow(
      expect.objectContaining({ name: "EvaluationError", message }),
    );
  });

  test("a need that is there passes, and one that lacks a context says so", () => {
    expect(need("orders[args.order_id]").require(known({ order_id: "A" }))).toBeUndefined();
    expect(() => need("orders[context.id]").require(known({}, { context: undefined }))).toThrow(
      expect.objectContaining({ lacks: "context" }),
    );
  });

  test("a fact that is false is there, and a condition that is false is not", () => {
    const facts = { orders: [["A", false]] };
    expect(need("orders[args.order_id]").require(scope({ args: { order_id: "A" }, facts }))).toBeUndefined();
    expect(() => need("context.verified").require(scope({ context: { verified: false } }))).toThrow("null or false");
  });

  test("a let is computed when first read, once for each call", () => {
    const { rules } = refund(
      `let: { twice: once + once, once: args.amount, unused: args.note }, ${rule("twice + once == 6")}`,
    );
    let reads = 0;
    const args = {
      get amount() {
        reads += 1;
        return 2;
      },
    };
    expect([rules[0].require.evaluate(scope({ args })), reads]).toEqual([true, 1]);
    expect(rules[0].require.evaluate(scope({ args: { amount: 3 } }))).toBe(false);
  });

  test("a policy's own name wins over a built-in one", () => {
    expect(
      refund(rule("now == 1 && list == 2"), "constants: { now: 1, list: 2 }\n").rules[0].require.evaluate(scope()),
    ).toBe(true);
  });

  test.each([
    ["let: { a: b, b: c + 1 }, needs: { c: a }", "depends on itself: c → a → b → c."],
    ["let: { unused: args.ntoe }", 'let "unused": refund has no argument "ntoe".'],
    ['needs: { order: "orders[?args.order_id]" }', "is an optional"],
    [
      `needs: { order: "orders[args.order_id]" }, ${rule("order.totl > 0")}`,
      'order has no field "totl". Did you mean "total"?',
    ],
    [rule('orders[args.order_id].method == "crad"'), 'Did you mean "card"?'],
    [rule("args.amount in orders"), "a key of orders is a string, never a number."],
    ["forget: [{ from: orders, key: args.amount }]", "a key of orders is a string, never a number."],
    [`let: { ${Array.from({ length: 30 }, (_, at) => `a${at}: a${at + 1}`)}, a30: 1 }`, "names wait on each other"],
  ])("%s does not load", (body, message) => {
    expect(problemsOf(`${ORDERS}  refund: { ${body} }`)).toEqual([expect.stringContaining(message)]);
  });
});

test.each([
  ["require", rule("context.v"), (tool) => tool.rules[0].require, [1, "true", null]],
  ["sum", "limits: [{ id: l, says: S., sum: context.v, max: 1 }]", (tool) => tool.limits[0].sum, ["1", null, true]],
  ["max", "limits: [{ id: l, says: S., max: context.v }]", (tool) => tool.limits[0].max, ["1", null]],
  ["per", "limits: [{ id: l, says: S., per: context.v, max: 1 }]", (tool) => tool.limits[0].per, [null, {}, [{}]]],
  ["forget", "forget: [{ from: orders, key: context.v }]", (tool) => tool.forget[0].key, [null, {}]],
])("%s refuses a dynamic value of the wrong kind", (_, body, pick, values) => {
  for (const v of values) expect(() => pick(refund(body)).evaluate(scope({ context: { v } }))).toThrow(EvaluationError);
});

describe("the answer", () => {
  test("it has its tool, its rules and its redactions", () => {
    const { answer } = bound(`tools: { finish: }
answer:
  from: { tool: finish, arg: answer }
  max_length: 50
  redact: [emails, { pattern: 'T-\\d+' }]
  let: { refusal: 'answer.startsWith("cannot:")' }
  ${rule("refusal")}`);
    expect(answer).toMatchObject({ from: { tool: "finish", arg: "answer" }, maxLength: 50 });
    expect(["cannot: no", "yes"].map((text) => answer.rules[0].require.evaluate(scope({ answer: text })))).toEqual([
      true,
      false,
    ]);
    expect(answer.redact("Ask ann@example.com about T-42.")).not.toMatch(/ann@|T-42/);
  });

  test.each([
    ["from: { tool: search, arg: query }", '"search" is not an allowed tool.'],
    ["from: { tool: finish, arg: anwser }", 'Did you mean "answer"?'],
    ["from: { tool: finish, arg: score }", "where a string is needed"],
    [rule("args.answer == answer"), '"args" cannot be read here.'],
  ])("%s does not load", (body, message) => {
    expect(problemsOf(`tools: { finish: }\nanswer: { ${body} }`)).toEqual([expect.stringContaining(message)]);
  });
});

test.each([
  ["answer", "tools: {}\nanswer: { max_length: 5 }"],
  ["input", "tools: {}\ninput: { max_length: 5 }"],
  ["budgets", "tools: {}\nbudgets: { steps: 5 }"],
  ["user_messages", "tools: { refund: { let: { said: size(user_messages) } } }"],
  ["run_limits", "tools: { refund: { limits: [{ id: l, says: S., across: run, max: 1 }] } }"],
])("a host that lacks %s refuses a policy that uses it", (part, yaml) => {
  expect(problemsOf(yaml, SHOP, { host: { name: "The gateway", lacks: [] } })).toEqual([]);
  expect(problemsOf(yaml, SHOP, { host: { name: "The gateway", lacks: [part] } })).toEqual([
    expect.stringMatching(/^p:\d+:\d+ .*The gateway cannot enforce/),
  ]);
});

describe("what a condition reads", () => {
  const condition = (source) =>
    refund(`needs: { order: "orders[args.order_id]" }, ${rule(source)}`, "constants: { top: 5 }\n").rules[0].require;

  test("explain shows each value once, and leaves out what has none", () => {
    const { explain } = condition(
      'args.amount <= order.total && args.amount * 2 < top && has(args.note) && args.items.all(i, i.count < top) && args.method == ""',
    );
    expect(explain(known({ order_id: "A", amount: 9, items: [{ count: 1 }] }))).toEqual([
      { expression: "args.amount", value: "9" },
      { expression: "order.total", value: "50" },
      { expression: "args.amount * 2", value: "18" },
      { expression: "top", value: "5" },
      { expression: "args.items", value: '[{"count":1}]' },
    ]);
  });

  test("explain clips a large value", () => {
    const orders = Array.from({ length: 1000 }, (_, at) => [`id${at}`, order]);
    const [, { value }] = condition("args.note in orders").explain(scope({ args: { note: "x" }, facts: { orders } }));
    expect(value).toMatch(/^\{"id0":\{"id":"A".{150,190}…$/);
  });

  test.each([
    ["order.total > top", { args: ["order_id"], tables: ["orders"], names: ["order", "top", "orders", "args"] }],
    [
      "args.items.all(i, i.count > 0) && args.items[0].sku != args.?note.orValue('')",
      { args: ["items[].count", "items[].sku", "note"] },
    ],
    ["size(args.items) > size(args)", { args: ["items", ""], tables: [] }],
  ])("reads lists the paths and tables of %s", (source, reads) => expect(condition(source).reads).toMatchObject(reads));

  test("the policy tells who supplies each table, and which are untyped", () => {
    const { facts } = bound(`facts: [vips]\n${ORDERS}  search: { remember: [{ as: orders, key: args.query }] }`);
    expect(facts).toMatchObject([
      { name: "orders", suppliers: ["get_order", "search"], untypedFrom: ["search"], seeded: false },
      { name: "vips", suppliers: [], seeded: true, place: { line: 2 } },
    ]);
  });

  test("a test for a null that cannot occur loads with a warning", () => {
    const { warnings } = bound(`tools: { refund: { ${rule("args.note != null")} } }`);
    expect(warnings).toMatchObject([{ fix: expect.stringContaining("has()") }]);
  });

  test("a named list with no entry in an enum does not load", () => {
    expect(
      problemsOf(`constants: { ok: [usd, eur] }\ntools: { refund: { ${rule("!(args.currency in ok)")} } }`),
    ).toEqual([expect.stringContaining('Did you mean "USD"?')]);
  });

  test("a named list with an entry outside an enum loads with a warning", () => {
    const { warnings } = bound(`constants: { ok: [USD, EURO] }\ntools: { refund: { ${rule("args.currency in ok")} } }`);
    expect(warnings).toMatchObject([{ fix: 'Did you mean "EUR"?' }]);
  });
});
