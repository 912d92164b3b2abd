import { NotSentError } from "checkrein";
import { expect, test } from "vitest";
import { z } from "zod";
import { guarded, hurried, never, object, payments, text, tick, watchedLedger, word } from "./guard.fixture.js";

const lost = () => Promise.reject(new Error("reset"));
const total = (across) => `limits: [{ id: total, says: Total., sum: args.amount, max: 10, across: ${across} }]`;

test("a write is the same as a doubtful one if it comes out the same, however it was sent", async () => {
  const { conversation, paid } = payments("coerce: true", { run: lost });
  const words = [];
  for (const args of ['{"amount":1}', '{"amount":"1"}', '{"to":null,"amount":1.0}', '{"amount":2}']) {
    words.push(word(await conversation.call("pay", args)));
  }
  expect([words, paid()]).toEqual([
    ["unknown", "in_doubt", "in_doubt", "unknown"],
    [1, 2],
  ]);
});

test.each([[{}], [{ happened: "no" }], [undefined]])("%j settles nothing", async (finding) => {
  const { conversation, pay, paid } = payments("{}", { run: lost });
  await expect(conversation.reconcile((await pay(1)).callId, finding)).rejects.toThrow(/true or false/);
  expect([word(await pay(1)), paid()]).toEqual(["in_doubt", [1]]);
});

test.each([
  ["rejects", lost],
  ["never answers", never],
])("a write stays in doubt while the ledger %s", async (_, fail) => {
  const ledger = watchedLedger({ before: ({ claim }) => claim && fail() });
  const { conversation, pay, paid } = payments("{}", { run: lost, ledger });
  const { callId } = await pay(1);
  expect(await hurried(() => conversation.reconcile(callId, { happened: false }))).toBe(false);
  expect([word(await pay(1)), paid()]).toEqual(["in_doubt", [1]]);
});

test("a sum from an earlier run is not given back to this one", async () => {
  const { conversation, pay, paid } = payments(total("run"), { run: ({ to }) => (to ? lost() : {}) });
  const { callId } = await pay(10, "lost");
  conversation.user("Again.");
  await pay(10);
  await conversation.reconcile(callId, { happened: false });
  expect([word(await pay(1)), paid()]).toEqual(["over_limit", [10, 10]]);
});

test.each([
  ["succeeds", () => ({ id: "a" }), "ok"],
  ["throws", lost, "unknown"],
  ["breaks its output", () => ({ id: 1 }), "unknown"],
])("no_effect gives nothing back for a write that %s", async (_, run, status) => {
  const policy = `tools: { pay: { no_effect: true, ${total("all").replace("args.amount", "10")} } }`;
  const { conversation, ran } = guarded({ pay: { run, output: object({ id: text }) } }, policy);
  expect(word(await conversation.call("pay", { n: 1 }))).toBe(status);
  expect([word(await conversation.call("pay", { n: 2 })), ran.length]).toEqual(["over_limit", 1]);
});

test("no_effect gives nothing back for a read that throws", async () => {
  const { pay, paid } = payments(`effect: read\nno_effect: true\n${total("all")}`, { run: lost });
  expect([word(await pay(10)), word(await pay(10)), paid()]).toEqual(["failed", "over_limit", [10]]);
});

test("a write that was interrupted forgets what it may have outdated, and teaches nothing", async () => {
  const policy = `facts: [orders]
tools:
  edit:
    needs: { order: "orders[args.id]" }
    forget: [{ from: orders, key: args.id }]
    remember: [{ as: edited, key: args.id, value: true }]
  ship: { needs: { edit: "edited[args.id]" } }`;
  const { guard, ran } = guarded({ edit: { run: never }, ship: {} }, policy);
  const conversation = guard.open({ facts: { orders: { a: {} } } });
  const controller = new AbortController();
  conversation.call("edit", { id: "a" }, controller);
  await tick();
  const resumed = guard.open({ snapshot: conversation.snapshot() });
  controller.abort();
  for (const name of ["edit", "ship"]) expect(word(await resumed.call(name, { id: "a", n: 2 }))).toBe("missing_fact");
  expect(ran).toHaveLength(1);
});

test("a write that has ended is not in doubt in a snapshot, so its sum cannot be taken back", async () => {
  const { guard, conversation, pay } = payments(total("all"));
  const { callId } = await pay(10);
  const resumed = guard.open({ snapshot: conversation.snapshot() });
  expect(await resumed.reconcile(callId, { happened: false })).toBe(false);
  expect(word(await pay(1, undefined, resumed))).toBe("over_limit");
});

test("the idempotency key differs between conversations that use one call id", async () => {
  const { guard } = guarded({ send: { run: (_, { idempotencyKey }) => idempotencyKey } });
  const [first, second] = await Promise.all([1, 2].map(() => guard.open().call("send", {}, { id: "call_0" })));
  expect(first.result).not.toBe(second.result);
});

test.each([
  [true, "ok ok"],
  [false, "unknown in_doubt"],
])("a write whose result is checked later, and fits: %s, ends as %s", async (fits, expected) => {
  const { conversation, ran } = guarded({ pay: { output: z.object({}).refine(async () => fits) } });
  expect(`${word(await conversation.call("pay"))} ${word(await conversation.call("pay"))}`).toBe(expected);
  expect(ran).toHaveLength(fits ? 2 : 1);
});

/** Authorises a payment that nothing reports in time, and that a person then finds not to have happened. */
async function writtenOff({ conversation, clock }, amount) {
  const { callId } = await conversation.authorize("pay", { amount });
  clock.now += 60_000;
  expect(await conversation.reconcile(callId, { happened: false })).toBe(true);
  return callId;
}

test.each(["run", "conversation", "all"])("across %s, a sum comes back only once", async (across) => {
  const made = payments(total(across));
  const callId = await writtenOff(made, 6);
  await made.pay(10);
  await made.conversation.report(callId, { error: new NotSentError() });
  expect([word(await made.pay(1)), made.paid()]).toEqual(["over_limit", [10]]);
});

test.each(["run", "conversation", "all"])("across %s, a late success counts again", async (across) => {
  const made = payments(total(across));
  await made.conversation.report(await writtenOff(made, 6), { result: "paid" });
  expect([word(await made.pay(5)), made.paid()]).toEqual(["over_limit", []]);
});
