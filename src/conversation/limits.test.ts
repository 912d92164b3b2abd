import { memoryLedger } from "checkrein";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  gate,
  guarded,
  hurried,
  never,
  number,
  object,
  payments,
  rulesOf,
  tick,
  watchedLedger,
  word,
} from "./guard.fixture.js";

async function inTurn(pay, amounts) {
  const words = [];
  for (const amount of amounts) words.push(word(await pay(...[amount].flat())));
  return words.join(" ");
}

describe.each(["run", "conversation", "all"])("a limit across %s", (across) => {
  const total = (more = "") =>
    `repeatable: true\nlimits: [{ id: total, says: Total., sum: args.amount, max: 0.3, across: ${across}, ${more} }]`;

  test("adds up as written, and refuses a negative amount", async () => {
    const { pay, paid } = payments(total());
    expect(await inTurn(pay, [0.1, 0.21, 0.2, -0.1, 0.01])).toBe("ok over_limit ok over_limit over_limit");
    expect(paid()).toEqual([0.1, 0.2]);
  });

  test("is kept for each key, and denies when it has none", async () => {
    const { pay, paid } = payments(total("per: args.to"));
    expect(await inTurn(pay, [[0.3, "a"], [0.2, "b"], [0.1, "a"], 0.1])).toBe("ok ok over_limit over_limit");
    expect(paid()).toEqual([0.3, 0.2]);
  });

  test("slides with its window", async () => {
    const { pay, clock } = payments(total("within: 1h"));
    const at = (ms, amount) => {
      clock.now += ms;
      return pay(amount);
    };
    const steps = [
      [0, 0.2],
      [1000, 0.1],
      [3_598_999, 0.1],
      [1, 0.2],
      [0, 0.1],
      [1000, 0.1],
    ];
    expect(await inTurn(at, steps)).toBe("ok ok over_limit ok over_limit ok");
  });

  test("starts again only where its scope ends", async () => {
    const { guard, conversation, pay } = payments(total());
    await pay(0.3);
    expect(word(await pay(0.3, "a", guard.open({ snapshot: conversation.snapshot() })))).toBe("over_limit");
    conversation.user("again");
    expect(word(await pay(0.3))).toBe(across === "run" ? "ok" : "over_limit");
    expect(word(await pay(0.3, "a", guard.open()))).toBe(across === "all" ? "over_limit" : "ok");
  });

  test("gives a sum back after an error without effect, and still counts the call", async () => {
    const lines = `no_effect: result.error == "declined"
limits:
  - { id: total, says: Total., sum: args.amount, max: 10, across: ${across}, within: 1h }
  - { id: calls, says: Calls., max: 3, across: ${across} }`;
    const { pay } = payments(lines, { run: ({ to }) => ({ error: to }) });
    const calls = [
      [10, "declined"],
      [10, "busy"],
      [1, "busy"],
      [0, "declined"],
      [0, "declined"],
    ];
    expect(await inTurn(pay, calls)).toBe("failed failed over_limit failed rate_limit");
  });

  test.each([
    [true, "over_limit"],
    [false, "unknown"],
  ])("keeps an unknown write's sum until it is reconciled as happened: %s", async (happened, next) => {
    const { conversation, pay, paid } = payments(`timeout: 10ms\n${total()}`, { run: never });
    const { callId } = await pay(0.3);
    expect(await inTurn(pay, [0.3, 0.1])).toBe("in_doubt over_limit");
    expect(conversation.unknown()).toMatchObject([{ callId, tool: "pay", args: { amount: 0.3 }, code: "timeout" }]);
    expect(paid()).toEqual([0.3]);
    expect(await conversation.reconcile(callId, { happened })).toBe(true);
    expect(await conversation.reconcile(callId, { happened: false })).toBe(false);
    expect(word(await pay(0.3))).toBe(next);
  });
});

test("a call reserves all of its limits or none, and the first listed gives the code", async () => {
  const { pay, paid } = payments(`limits:
  - { id: shared, says: Shared., sum: args.amount, max: 10, across: all }
  - { id: calls, says: Calls., max: 2 }
  - { id: own, says: Own., sum: args.amount, per: args.to, max: 6 }`);
  expect(
    await inTurn(pay, [
      [7, "a"],
      [6, "a"],
      [5, "b"],
      [4, "b"],
    ]),
  ).toBe("over_limit ok over_limit ok");
  const outcome = await pay(1, "a");
  expect([outcome.code, rulesOf(outcome)]).toEqual(["over_limit", ["shared", "calls", "own"]]);
  expect(outcome.problems[0].message).toBe("Shared. (10 of 10 is used, and this call would add 1.)");
  expect(paid()).toEqual([6, 4]);
});

test("a group's limit is one counter", async () => {
  const policy = "groups: { out: { tools: [a, b], limits: [{ id: one, says: One., max: 1 }] } }";
  const { conversation, ran } = guarded({ a: {}, b: {} }, policy);
  expect(await inTurn((name) => conversation.call(name), ["a", "b"])).toBe("ok rate_limit");
  expect(ran).toHaveLength(1);
});

test.each([
  ["throws", () => JSON.parse("{"), "over_limit"],
  ["rejects", () => Promise.reject(new Error("down")), "over_limit"],
  ["gives nothing", () => undefined, "internal_error"],
  ["gives too little", async () => ({ status: "conflict", readings: [] }), "store_error"],
  ["gives junk", async () => [{}], "internal_error"],
])("a ledger that %s denies the call, even one that would only ask", async (_, commit, code) => {
  const lines = "limits: [{ id: total, says: Total., sum: args.amount, max: 9, across: all, otherwise: ask }]";
  const { pay, paid } = payments(lines, { ledger: { ...memoryLedger(), commit } });
  expect([word(await pay(1)), paid()]).toEqual([code, []]);
});

test("two copies of a conversation give an unknown write's sum back once", async () => {
  const lines =
    "timeout: 10ms\nrepeatable: true\nlimits: [{ id: total, says: Total., sum: args.amount, max: 10, across: all }]";
  const { guard, conversation, pay } = payments(lines, { run: ({ to }) => (to ? never() : {}) });
  await pay(5);
  const { callId } = await pay(5, "slow");
  const copies = [conversation, guard.open({ snapshot: conversation.snapshot() })];
  expect(await Promise.all(copies.map((copy) => copy.reconcile(callId, { happened: false })))).toEqual([true, false]);
  expect(await inTurn(pay, [6, 5])).toBe("over_limit ok");
});

test("a write stays in doubt although validation gives each call a fresh id", async () => {
  const input = z.object({ amount: z.number(), id: z.string().default(() => crypto.randomUUID()) });
  const { conversation, ran } = guarded({ pay: { input, run: () => Promise.reject(new Error("reset")) } });
  expect(await inTurn((amount) => conversation.call("pay", { amount }), [1, 1])).toBe("unknown in_doubt");
  expect(ran).toHaveLength(1);
});

test("no interleaving of calls passes a limit", async () => {
  const policy = (effect) => `tools:
  pay:
    effect: ${effect}
    rules: [{ id: big, says: Big., require: args.amount < 4, otherwise: ask }]
    limits:
      - { id: total, says: Total., sum: args.amount, max: 10, across: all }
      - { id: calls, says: Calls., max: 3 }`;
  const call = fc.record({ who: fc.nat(2), cents: fc.integer({ min: 1, max: 600 }) });
  const calls = fc.array(call, { minLength: 4, maxLength: 14 });
  const property = fc.asyncProperty(
    fc.scheduler(),
    fc.constantFrom("read", "write"),
    calls,
    async (order, effect, planned) => {
      const later = (work) => order.schedule(Promise.resolve()).then(work);
      const ledger = watchedLedger({ before: () => later(() => {}) });
      const specs = { pay: { input: object({ amount: number, who: number }), run: () => later(() => ({})) } };
      const { guard, ran } = guarded(specs, policy(effect), { ledger });
      const conversations = [guard.open(), guard.open(), guard.open()];
      const all = planned.map(async ({ who, cents }) => {
        const { approvalId } = await conversations[who].call("pay", { amount: cents / 100, who });
        if (approvalId) await conversations[who].resolve(approvalId, { approve: true, by: "ops" });
      });
      await order.waitFor(Promise.all(all));
      expect(ran.length).toBeGreaterThan(0);
      expect(ran.reduce((sum, { args }) => sum + Math.round(args.amount * 100), 0)).toBeLessThanOrEqual(1000);
      for (const who of [0, 1, 2]) expect(ran.filter(({ args }) => args.who === who).length).toBeLessThanOrEqual(3);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

test("a limit counts the calls that its when picks, and denies when that errors", async () => {
  const { pay, paid } = payments(`limits: [{ id: abroad, says: Abroad., when: 'args.to != "home"', max: 1 }]`);
  expect(await inTurn(pay, [[1, "home"], 2, [3, "far"], [4, "far"], [5, "home"]])).toBe(
    "ok rate_limit ok rate_limit ok",
  );
  expect(paid()).toEqual([1, 3, 5]);
});

test("a rule applies to the calls that its when picks", async () => {
  const { pay, paid } = payments("rules: [{ id: r, says: R., when: args.amount > 5, require: has(args.to) }]");
  expect([await inTurn(pay, [5, 6, [7, "a"]]), paid()]).toEqual(["ok policy ok", [5, 7]]);
});

test.each([
  ["is over", "max: 0"],
  ["is over in the ledger", "max: 0, across: all"],
  ["errors", "max: context.missing"],
])("a call is counted by the real limits although one in shadow %s", async (_, trial) => {
  const { pay, paid } = payments(`limits:
  - { id: trial, says: Trial., mode: shadow, ${trial} }
  - { id: real, says: Real., max: 1, across: all }`);
  expect([await inTurn(pay, [1, 2]), paid()]).toEqual(["ok rate_limit", [1]]);
});

test.each([
  ["a rule", "rules: [{ id: r, says: R., require: args.amount > 1 }]\nlimits:"],
  ["a rule that asks", "rules: [{ id: r, says: R., require: args.amount > 1, otherwise: ask }]\nlimits:"],
  ["a limit that errors", "limits:\n  - { id: r, says: R., max: 99 / (args.amount - 1) }"],
])("a call stopped by %s neither adds to a counter nor takes from one", async (_, lines) => {
  const { pay, paid } = payments(`${lines}
  - { id: own, says: Own., sum: args.amount, max: 6 }
  - { id: shared, says: Shared., sum: args.amount, max: 6, across: all }`);
  await inTurn(pay, [4, 1, 2]);
  expect([rulesOf(await pay(3)), paid()]).toEqual([
    ["own", "shared"],
    [4, 2],
  ]);
});

test("calls that are stopped give nothing back to the conversation's counter", async () => {
  const { conversation, pay, paid } = payments("limits: [{ id: own, says: Own., sum: args.amount, max: 6 }]");
  await pay(4);
  await conversation.check("pay", { amount: 3 });
  expect([await inTurn(pay, [3, 3, 3]), paid()]).toEqual(["over_limit over_limit over_limit", [4]]);
});

test("a ledger that never answers denies the call", async () => {
  const lines = "limits: [{ id: calls, says: Calls., max: 9, across: all }]";
  const { pay, paid } = payments(lines, { ledger: watchedLedger({ before: never }) });
  expect([word(await hurried(() => pay(1))), paid()]).toEqual(["rate_limit", []]);
});

test("a call that is cancelled while the ledger answers does not run, and keeps no reservation", async () => {
  const { passed, open } = gate();
  const ledger = watchedLedger({ before: () => passed });
  const { conversation, pay, paid } = payments("limits: [{ id: once, says: Once., max: 1, across: all }]", { ledger });
  const controller = new AbortController();
  const cancelled = conversation.call("pay", { amount: 1 }, controller);
  await tick();
  controller.abort();
  open();
  expect([word(await cancelled), await inTurn(pay, [2, 3]), paid()]).toEqual(["aborted", "ok rate_limit", [2]]);
});

test("a counter's key in the ledger is the JSON that earlier releases stored", async () => {
  const ledger = memoryLedger();
  const key = '["shop","once","all","a"]';
  await ledger.commit({ at: 0, charges: [{ key, amount: 1, max: 1 }], reserve: true });
  const lines = "limits: [{ id: once, says: Once., per: args.to, max: 1, across: all }]";
  const { pay, paid } = payments(lines, { ledger, top: "name: shop" });
  expect([word(await pay(1, "a")), paid()]).toEqual(["rate_limit", []]);
});
