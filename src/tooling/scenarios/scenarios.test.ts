import { describe, expect, test } from "vitest";
import { SHOP, tested, tool } from "../tooling.fixture.js";

const LOOK = "{ call: get_order, args: { id: A }, result: { total: 400 } }";
const refund = (amount: number, more = "") => `{ call: refund, args: { id: A, amount: ${amount} }, ${more} }`;
const file = (steps: string[], head = "") =>
  `version: 1\nscenarios:\n  - name: one\n    steps:\n${steps.map((step) => `      - ${step}\n`).join("")}${head}`;

async function failureOf(steps: string[], options = {}, head = "") {
  const { errors, scenarios } = await tested(file(steps, head), options);
  expect(errors).toEqual([]);
  return scenarios[0].failure;
}

const HELD = refund(300, "expect: hold, rules: large");
const SHADOW = { policy: `${SHOP}mode: shadow\n` };

test.each([
  ["a missing fact", [refund(1, "expect: deny, code: missing_fact")]],
  ["a fact that expires", [LOOK, "wait: 59m", refund(1), "wait: 1m", refund(1, "expect: deny")]],
  ["raw text", [`{ call: refund, raw: '{"id":"A","amount":1', expect: deny, code: bad_json }`]],
  ["repeats", [LOOK, refund(100, "repeat: 4"), refund(1, "expect: deny, code: over_limit, rules: [total]")]],
  ["an error without effect", [LOOK, refund(200, "error: declined, code: declined, repeat: 3"), refund(200)]],
  ["a read's timeout", ["{ call: get_order, args: { id: A }, timeout: true, status: failed, code: timeout }"]],
  [
    "a result that breaks output",
    ["{ call: get_order, args: { id: A }, result: 7, status: failed, code: bad_result }"],
  ],
  [
    "a write in doubt",
    [
      LOOK,
      refund(200, "throws: true, status: unknown"),
      refund(200, "expect: deny, code: in_doubt"),
      "{ reconcile: last, happened: false }",
      refund(200, "repeat: 2"),
    ],
  ],
  [
    "an approval that is used once",
    [LOOK, HELD, "approve: last", "{ approve: last, expect: deny, code: approval_unknown }"],
  ],
  [
    "approvals that are checked again",
    [
      LOOK,
      refund(301, "id: first, expect: hold"),
      HELD,
      "approve: last",
      "{ approve: first, expect: deny, rules: total }",
    ],
  ],
  ["a rejection", [LOOK, HELD, "reject: last", refund(200, "repeat: 2")]],
  [
    "the held call's own ending",
    [LOOK, refund(300, "error: declined, expect: hold"), "{ approve: last, code: declined }"],
  ],
  [
    "a ledger that outlasts facts",
    [
      LOOK,
      refund(200, "repeat: 2"),
      "conversation: new",
      refund(1, "expect: deny, code: missing_fact"),
      LOOK,
      refund(1, "expect: deny, rules: total"),
    ],
  ],
])("a scenario can show %s", async (_, steps) => expect(await failureOf(steps)).toBeUndefined());

test.each([
  ["another verdict", [LOOK, refund(501)], "deny, code policy, rules [ceiling]"],
  ["another rule", [LOOK, refund(501, "expect: deny, rules: total")], "deny, code policy, rules [ceiling]"],
  ["fewer rules", [LOOK, refund(501, "expect: deny, rules: [ceiling, total]")], "deny, code policy, rules [ceiling]"],
  ["another code", [refund(1, "expect: deny, code: policy")], "deny, code missing_fact"],
  ["a misspelt tool", ["{ call: refnd, expect: deny }"], "deny, code unknown_tool"],
  ["a misspelt argument", ["{ call: refund, args: { ID: A }, expect: deny }"], "deny, code bad_args"],
  [
    "a result that is no success",
    ["{ call: get_order, args: { id: A }, result: 7 }"],
    "allow, status failed, code bad_result",
  ],
  ["nothing to approve", [LOOK, "approve: last"], "none"],
  ["nothing to reconcile", [LOOK, "{ reconcile: last, happened: true }"], "none"],
  ["a late rejection", [LOOK, HELD, "wait: 2d", "reject: last"], "deny, code approval_expired"],
  ["another answer", ["{ answer: Hello, shown: Bye }"], 'allow, shown "Hello"'],
])("a scenario fails on %s", async (_, steps, got) => {
  expect(await failureOf(steps)).toMatchObject({ got, place: { line: 4 + steps.length } });
});

test("a failure shows the values that a condition saw, whether it objected or was only expected to", async () => {
  const seen = (amount: string) => [
    { expression: "args.amount", value: amount },
    { expression: "most", value: "500" },
  ];
  expect((await failureOf([LOOK, refund(501)])).checks[0]).toMatchObject({
    id: "ceiling",
    result: "fail",
    seen: seen("501"),
  });
  const quiet = await failureOf([LOOK, refund(5, "expect: deny, rules: ceiling")]);
  expect(quiet.checks).toMatchObject([{ id: "ceiling", result: "pass", seen: seen("5") }]);
});

test("context, time, seeded facts and user messages reach the conditions", async () => {
  const require =
    'context.user == "u1" && context.shop == 2 && now == timestamp("2030-05-01T10:00Z") && [1, 2] in spots && "hi" in user_messages';
  const policy = `version: 1\nfacts: [spots]\ntools:\n  refund:\n    rules: [{ id: all, says: S., require: '${require}' }]\n`;
  const head =
    "    context: { user: u1 }\ncontext: { user: u0, shop: 2 }\nnow: 2030-05-01T11:00+02:00\nfacts: { spots: [{ key: [1, 2], value: 1 }] }\nsetup: [{ user: hi }]\n";
  const steps = [
    refund(1, "expect: deny"),
    "wait: 1h",
    refund(1),
    "{ conversation: new, context: { user: u2 } }",
    "user: hi",
    refund(1, "expect: deny"),
  ];
  expect(await failureOf(steps, { policy }, head)).toBeUndefined();
});

test("one scenario's totals never reach the next", async () => {
  const steps = `steps: [${LOOK}, ${refund(200, "repeat: 2")}]`;
  const { scenarios } = await tested(`version: 1\nscenarios:\n  - { name: a, ${steps} }\n  - { name: b, ${steps} }\n`);
  expect(scenarios.map(({ failure }) => failure)).toEqual([undefined, undefined]);
});

test("shadow mode is tested as it is, or on request as enforced", async () => {
  const denied = [LOOK, refund(501, "expect: deny, rules: ceiling")];
  expect((await failureOf(denied, SHADOW)).notes[0]).toContain("--enforce");
  expect(await failureOf([refund(1, "expect: deny"), ...denied], { ...SHADOW, enforce: true })).toBeUndefined();
  expect(await failureOf([LOOK, refund(501, "would_deny: ceiling")], SHADOW)).toBeUndefined();
  expect((await failureOf([LOOK, refund(501)], SHADOW)).got).toBe("allow, would_deny [ceiling]");
});

describe("coverage", () => {
  const covered = async (steps: string[], options = {}) =>
    (await tested(file(steps), options)).coverage.map(
      ({ id, passed, failed }) => `${id} ${passed ? "P" : "-"}${failed ? "F" : "-"}`,
    );

  test("counts a pass and a failure of each check, and nothing from a step that failed", async () => {
    expect(await covered([LOOK, refund(1), HELD, refund(501)])).toEqual([
      "order P-",
      "ceiling P-",
      "large PF",
      "total P-",
    ]);
  });

  test("counts neither an error nor a skip, except for a rule that can only object", async () => {
    const rules = [
      "{ id: errs, says: S., when: args.amount > 5, require: context.none }",
      "{ id: never, says: S., when: args.amount > 5, require: false }",
    ];
    const policy = `version: 1\ntools:\n  refund:\n    rules: [${rules}]\n`;
    expect(await covered([refund(1), refund(9, "expect: deny")], { policy })).toEqual(["errs --", "never PF"]);
  });

  test("tells rules of one id apart, and counts a group's once", async () => {
    const own = "{ rules: [{ id: r, says: S., require: args.n > 0 }] }";
    const policy = `version: 1\ntools:\n  a: ${own}\n  b: ${own}\ngroups:\n  g: { tools: [a, b], limits: [{ id: l, says: S., max: 1 }] }\n`;
    const tools = ["a", "b"].map((name) => tool(name, { n: { type: "number" } }));
    const steps = ["{ call: a, args: { n: 1 } }", ...[0, 1].map((n) => `{ call: b, args: { n: ${n} }, expect: deny }`)];
    expect(await covered(steps, { policy, tools })).toEqual(["r P-", "r PF", "l PF"]);
  });
});

describe("a policy with a fetch, a result rule and a confirmation", () => {
  const policy = `version: 1
tools:
  get_order:
    effect: read
    result: { rules: [{ id: small, says: Small ones only., require: result.total < 1000 }] }
  refund:
    fetch: { order: { tool: get_order, args: { id: args.id } } }
    rules:
      - { id: covered, says: Covered., require: args.amount <= order.total }
      - { id: sure, says: The user agrees., require: args.amount < 100 || size(assistant_messages) > 0, otherwise: confirm }
      - { id: large, says: Staff agree., require: args.amount < 300, otherwise: ask }`;
  const fetching = (amount, more = "") => refund(amount, `fetched: { order: { total: 400 } }, ${more}`);
  const BIG = "call: get_order, args: { id: A }, result: { total: 5000 }";

  test.each([
    ["a fetched value", [fetching(5), fetching(401, "expect: deny, rules: covered")]],
    ["a look-up that fails", [refund(5, "fetched: { order: { error: down } }, expect: deny, code: missing_fact")]],
    [
      "a value that changes before approval",
      [
        fetching(300, "expect: hold"),
        "{ approve: last, fetched: { order: { total: 1 } }, expect: deny, rules: covered }",
      ],
    ],
    ["a confirmation", [fetching(100, "expect: hold, otherwise: confirm"), "{ approve: last, by: user }"]],
    [
      "a user who cannot approve",
      [
        fetching(300, "expect: hold, otherwise: ask"),
        "{ approve: last, by: user, expect: deny, code: self_approval }",
        "approve: last",
      ],
    ],
    [
      "changed arguments",
      [fetching(300, "expect: hold"), "{ approve: last, args: { id: A, amount: 401 }, expect: deny, rules: covered }"],
    ],
    ["what the model said", ["assistant: Shall I?", fetching(100)]],
    ["a duplicate", [fetching(5), fetching(5, "expect: deny, code: duplicate"), "user: Again.", fetching(5)]],
    ["a withheld result", [`{ ${BIG}, status: withheld, rules: small }`]],
    ["what the model is shown", [`{ call: get_order, args: { id: A }, result: { total: 1 }, shown: '{"total":1}' }`]],
  ])("a scenario can show %s", async (_, steps) => expect(await failureOf(steps, { policy })).toBeUndefined());

  test.each([
    [[refund(5)], "fetched: { order"],
    [[`{ ${BIG} }`], "status: withheld"],
    [[fetching(5), fetching(5, "expect: deny")], "code: duplicate"],
  ])("a step that fails for a reason it does not show gets advice: %#", async (steps, advice) => {
    expect((await failureOf(steps, { policy })).notes.join()).toContain(advice);
  });

  test("a fetch and a result rule are covered like any check", async () => {
    const steps = [LOOK, `{ ${BIG}, status: withheld }`, fetching(5), refund(6, "expect: deny")];
    const { coverage } = await tested(file(steps), { policy });
    expect(coverage.filter(({ passed, failed }) => passed && failed).map(({ id }) => id)).toEqual(["small", "order"]);
  });
});

test.each([
  [file([refund(1, "fetched: { order: 1 }")]), 'no fetch here named "order"'],
  [file([refund(1, "otherwise: ask")]), "who may decide"],
  [file([refund(1, "expct: deny")]), 'Did you mean "expect"?'],
  [file(["{ cal: refund }"]), 'Did you mean "call"?'],
  [file(["{ call: refund, user: hi }"]), "A step does one thing."],
  [file([refund(1, "rules: ceiling")]), "expected to be allowed"],
  [file([refund(1, "expect: deny, status: ok")]), "how an allowed call ends"],
  [file([refund(1, "raw: x")]), "not both"],
  [file([refund(1, "result: 1, timeout: true")]), "ends in one way"],
  [file([refund(1, "expect: deny, rules: cieling")]), 'Did you mean "ceiling"?'],
  [file([LOOK], "facts: { order: {} }"), 'Did you mean "orders"?'],
  [file([LOOK], "now: 2025-02-30"), "must be a time"],
  [file([LOOK, "approve: first"]), "No earlier call"],
  [file(["answer: Order #1 is paid."]), "drops the rest"],
  [file(["user: hi"]), "test nothing"],
  [file(["{ call: refund, args: { id: 0123 } }"]), "as the number"],
  [file(Array(11).fill(refund(1, "repeat: 10000"))), "more than 100,000 steps"],
  [file([LOOK]).replace("version: 1", "version: 2"), "Upgrade checkrein."],
  [file([LOOK]).replace("version: 1\n", ""), "is missing"],
  [`${file([LOOK])}---\na: 1`, "A scenario file is one YAML document"],
  ["", "not a scenario file"],
])("faulty file %# is refused with its place, and none of it runs", async (text, words) => {
  const { errors, scenarios } = await tested(text);
  expect(errors.map(({ message, fix }) => `${message} ${fix}`)).toEqual([expect.stringContaining(words)]);
  expect([errors[0].place?.file, scenarios]).toEqual(["scenarios.yaml", []]);
});
