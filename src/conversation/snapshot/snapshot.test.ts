import { describe, expect, test } from "vitest";
import { never, payments, tick, word } from "../guard.fixture.js";

describe("a snapshot", () => {
  test("keeps the context, unless the host gives another", async () => {
    const { guard, conversation, pay } = payments(`rules: [{ id: me, says: Me., require: 'context.user == "u1"' }]`);
    const snapshot = conversation.snapshot();
    expect(word(await pay(1, "a", guard.open({ snapshot })))).toBe("ok");
    expect(word(await pay(1, "a", guard.open({ snapshot, context: { user: "u2" } })))).toBe("policy");
  });

  test("shares nothing with the conversation that it came from, or with one that it opens", async () => {
    const lines = `rules: [{ id: r, says: R., require: 'payees["a"].trusted' }]`;
    const { guard, pay, paid } = payments(lines, { top: "facts: [payees]" });
    const first = guard.open({ snapshot: guard.open({ facts: { payees: { a: { trusted: false } } } }).snapshot() });
    const snapshot = first.snapshot();
    const second = guard.open({ snapshot });
    snapshot.records.find(([section]) => section === "fact.payees")[2].value.trusted = true;
    expect([word(await pay(1, "a", first)), word(await pay(1, "a", second)), paid()]).toEqual(["policy", "policy", []]);
  });

  test("taken while a write runs opens with that write in doubt", async () => {
    const { guard, conversation, pay, paid } = payments("timeout: 50ms", { run: never });
    const running = pay(1);
    await tick();
    const resumed = guard.open({ snapshot: conversation.snapshot() });
    expect(resumed.unknown()).toMatchObject([{ code: "interrupted", callId: (await running).callId }]);
    expect([word(await pay(1, undefined, resumed)), paid()]).toEqual(["in_doubt", [1]]);
  });

  test.each([
    [{ version: 3, id: "a", records: [] }, /version 3.*Upgrade/],
    [{ version: 2, id: "a", records: [] }, /damaged/],
    ['{"version":1}', /not a snapshot/],
    [{ id: "a", records: [] }, /not a snapshot/],
    [{ version: 1, records: [] }, /not a snapshot/],
    [{ version: 1, id: "a", records: "" }, /not a snapshot/],
    [{ version: 1, id: "a", records: [["message:1", {}]] }, /damaged/],
    [{ version: 1, id: "a", records: [["toString:x", 1]] }, /unknown kind/],
    [null, /not a snapshot/],
    [{ version: 1, id: "a", records: [["counter:x", { total: "many", entries: [] }]] }, /damaged/],
    [{ version: 1, id: "a", records: [["user:1", "second"]] }, /damaged/],
    [{ version: 1, id: "a", records: [["other:x", 1]] }, /damaged/],
  ])("%j is refused", (snapshot, message) => {
    expect(() => payments("{}").guard.open({ snapshot })).toThrow(message);
  });
});

test("load starts a new conversation from a snapshot, and leaves a stored one as it is", async () => {
  const { guard, conversation, pay, paid } = payments("limits: [{ id: two, says: Two., max: 2 }]");
  await pay(1);
  const snapshot = conversation.snapshot();
  const words = [];
  for (const amount of [2, 3]) words.push(word(await pay(amount, "a", await guard.load("c", { snapshot }))));
  expect([words, paid()]).toEqual([
    ["ok", "rate_limit"],
    [1, 2],
  ]);
  await expect(guard.load("d", { snapshot, context: { user: "u2" } })).rejects.toThrow("another user");
});

test("a conversation of version 1 opens as tainted, with its list of calls incomplete", async () => {
  const snapshot = { version: 1, id: "a", records: [["head", { context: {}, seq: 3 }]] };
  for (const condition of ["!tainted", "size(calls) == 0"]) {
    const { guard, pay, paid } = payments(`rules: [{ id: r, says: R., require: '${condition}' }]`);
    expect([word(await pay(1, "a", guard.open({ snapshot }))), paid(), word(await pay(1))]).toEqual([
      "policy",
      [],
      "ok",
    ]);
  }
});

test("a write of version 1 that was running, and its windows, open whole", async () => {
  const key = '["test","hour","conversation"]';
  const at = Date.UTC(2030, 0, 1) - 1000;
  const sums = {
    at,
    runNumber: 0,
    run: [],
    all: [],
    conversation: [{ key, amount: 6, max: 10, withinMs: 3_600_000, enforce: true }],
  };
  const doubt = {
    callId: "c",
    tool: "pay",
    args: { amount: 6 },
    code: "interrupted",
    idempotencyKey: "k",
    at,
    arguments: '{"amount":6}',
    identities: ['pay {"amount":6}'],
    sums,
    unfinished: true,
  };
  const records = [
    ["head", { context: {}, seq: 3 }],
    ["doubt:c", doubt],
    [
      `counter:${key}`,
      {
        total: "9",
        entries: [
          [at - 1, "3"],
          [at, "6"],
        ],
      },
    ],
  ];
  const { guard, pay, paid } = payments(
    "limits: [{ id: hour, says: Hour., sum: args.amount, max: 10, within: 1h, across: conversation }]",
  );
  const conversation = guard.open({ snapshot: { version: 1, id: "a", records } });
  expect(conversation.unknown()).toMatchObject([{ callId: "c", idempotencyKey: "k" }]);
  expect([word(await pay(6, undefined, conversation)), word(await pay(2, undefined, conversation)), paid()]).toEqual([
    "in_doubt",
    "over_limit",
    [],
  ]);
  await conversation.reconcile("c", { happened: false });
  expect([word(await pay(8, undefined, conversation)), word(await pay(7, undefined, conversation))]).toEqual([
    "over_limit",
    "ok",
  ]);
});
