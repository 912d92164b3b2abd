import { createGuard, memoryLedger, parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { guarded, payments, watchedLedger, word } from "./guard.fixture.js";
import { rehearse } from "./rehearse.js";

describe("open refuses what would quietly start an empty conversation", () => {
  const { guard, conversation } = payments(
    "rules: [{ id: list, says: Not blocked., require: '!(args.to in blocked)' }]",
    {
      top: "facts: [blocked]",
    },
  );

  test.each([
    [{ facts: { blocked: new Set(["x"]) } }, "facts.blocked must be"],
    [{ facts: { blocked: Promise.resolve({ x: true }) } }, "facts.blocked must be"],
    [{ facts: Promise.resolve({}) }, "`facts` must be"],
    [{ facts: new Map([["blocked", { x: true }]]) }, "`facts` must be"],
    [{ context: Promise.resolve({ user: "u1" }) }, "`context` must be"],
    [{ fact: { blocked: { x: true } } }, 'no option "fact"'],
    [conversation.snapshot(), "open({ snapshot })"],
    [Promise.resolve({}), "takes an object"],
  ])("%o", (options, message) => expect(() => guard.open(options)).toThrow(message));
});

test("arguments that a schema froze at the top are frozen all the way down", async () => {
  const input = z.object({ to: z.object({ n: z.number() }) }).readonly();
  const onEvent = (event) => event.type === "call_started" && Object.assign(event.args.to, { n: 99 });
  const { conversation, ran } = guarded({ pay: { input } }, undefined, { onEvent });
  await conversation.call("pay", { to: { n: 1 } });
  expect(ran[0].args).toEqual({ to: { n: 1 } });
});

test("a result too large for failed_when to read is no success, and teaches nothing", async () => {
  const rows = Array.from({ length: 3000 }, (_, n) => n);
  const policy = `tools:
  list:
    effect: read
    failed_when: result.rows.exists(a, result.rows.exists(b, a + b < 0))
    remember: [{ as: seen, key: '"rows"', value: "true" }]
  pay: { needs: { listed: 'seen["rows"]' } }`;
  const { conversation, ran } = guarded({ list: { run: () => ({ rows }) }, pay: {} }, policy);
  expect(await conversation.call("list")).toMatchObject({ status: "failed", code: "bad_result" });
  expect(word(await conversation.call("pay"))).toBe("missing_fact");
  expect(ran.length).toBe(1);
});

test.each([
  ["remember", `remember: [{ as: seen, key: '"k"', when: context.user == "u1" }]`],
  ["remember on attempt", `remember: [{ as: seen, key: context.user, on: attempt }]`],
  ["forget", `remember: [{ as: seen, key: '"other"' }], forget: [{ from: seen, key: context.user }]`],
])("in a replay without a context, a table whose %s reads it is undetermined", async (_, lines) => {
  const policy = `tools:\n  look: { ${lines} }\n  pay: { needs: { found: 'seen["k"]' } }`;
  const { conversation } = guarded({ look: {}, pay: {} }, policy);
  const setting = { now: 1, hasContext: false };
  const look = await rehearse(conversation, "look", {}, setting);
  await look.begin();
  await look.end({ kind: "returned", result: {} });
  expect((await rehearse(conversation, "pay", {}, setting)).undetermined).toBe(true);
});

describe("a policy without a name that counts across conversations", () => {
  const tools = [{ name: "pay", input: { type: "object" }, execute: () => "paid" }];
  const policy = (max) =>
    parsePolicy(`version: 1\ntools: { pay: { limits: [{ id: all, says: All., max: ${max}, across: all }] } }`);

  test("does not share a memory ledger with another", () => {
    const ledger = memoryLedger();
    createGuard({ tools, policy: policy(1), ledger }).reload(policy(2));
    createGuard({ tools, policy: policy(2), ledger });
    expect(() => createGuard({ tools, policy: policy(3), ledger })).toThrow("needs a name");
  });

  test("is refused on a database, with the name that keeps its totals", () => {
    expect(() => createGuard({ tools, policy: policy(1), ledger: watchedLedger() })).toThrow('"name: default"');
  });
});

test("reload swaps the policy of open conversations and records who did, and one that does not load changes nothing", async () => {
  const ledger = watchedLedger();
  const { guard, pay, paid, events } = payments("{}", { ledger });
  const ceiling = (field) =>
    parsePolicy(`version: 1\ntools: { pay: { rules: [{ id: r, says: R., require: args.${field} < 5 }] } }`);
  expect(() => guard.reload(ceiling("ammount"))).toThrow("ammount");
  await pay(9);
  expect(await guard.reload(ceiling("amount"), { by: "ops" })).toBe(true);
  expect([word(await pay(8)), paid()]).toEqual(["policy", [9]]);
  expect(ledger.events).toMatchObject([{ type: "reloaded", by: "ops", policy: { hash: ceiling("amount").hash } }]);
  expect(events.at(-2)).toMatchObject({ type: "opened", policy: { hash: ceiling("amount").hash } });
});

test.each([
  ["call", (_, conversation) => conversation.call("pay", { amount: 1 }, { callId: "c" })],
  ["authorize", (_, conversation) => conversation.authorize("pay", { amount: 1 }, { callId: "c" })],
  ["report", (_, conversation) => conversation.report("c", { output: 1 })],
  ["user", async (_, conversation) => conversation.user("Hello.", { messageId: "m" })],
  ["resume", (_, conversation) => conversation.resume({ wait: 1 })],
  ["reconcile", (_, conversation) => conversation.reconcile("c", { happened: true, who: "ops" })],
  ["load", (guard) => guard.load("c", { user: "u1" })],
])("%s ignores no option", async (_, use) => {
  const { guard, conversation, paid } = payments("{}");
  await expect(use(guard, conversation)).rejects.toThrow("has no option");
  expect(paid()).toEqual([]);
});
