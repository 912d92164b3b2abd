import { memoryLedger } from "checkrein";
import { expect, test } from "vitest";
import { z } from "zod";
import { guarded, payments, rulesOf, word } from "./guard.fixture.js";

const BIG = "rules: [{ id: big, says: A person approves above 100., require: args.amount <= 100, otherwise: ask }]";
const total = (more = "") => `limits: [{ id: total, says: Total., sum: args.amount, max: 300, across: all, ${more} }]`;
const YES = { approve: true, by: "ops" };

test("a held call shows what it is and why, blocks nothing and reserves nothing", async () => {
  const { conversation, pay, paid } = payments(`${BIG}\n${total()}`);
  const { approvalId } = await pay(250);
  expect(conversation.pending()).toMatchObject([
    { approvalId, tool: "pay", args: { amount: 250 }, seen: [{ expression: "args.amount", value: "250" }] },
  ]);
  expect(word(await pay(100))).toBe("ok");
  expect(word(await conversation.resolve(approvalId, YES))).toBe("over_limit");
  expect(paid()).toEqual([100]);
});

test("nobody is asked about a call that a limit denies", async () => {
  const { conversation, pay, paid } = payments(`${BIG}\n${total()}`);
  expect([word(await pay(301)), conversation.pending(), paid()]).toEqual(["over_limit", [], []]);
});

test("an approval is used once, by simultaneous approvers and by copies of the conversation", async () => {
  const { guard, conversation, pay, paid } = payments(BIG);
  const { approvalId, callId } = await pay(200);
  const copy = guard.open({ snapshot: JSON.parse(JSON.stringify(conversation.snapshot())) });
  const outcomes = await Promise.all([conversation, conversation, copy].map((one) => one.resolve(approvalId, YES)));
  expect(outcomes.map(word)).toEqual(["ok", "approval_unknown", "approval_unknown"]);
  expect([outcomes[0].callId, paid(), word(await pay(200))]).toEqual([callId, [200], "held"]);
});

test.each([
  ["turned down", { approve: false, by: "ops", reason: "Too much." }, 0, "approval_rejected"],
  ["not plainly approved", { approve: "no", by: "ops" }, 0, "approval_rejected"],
  ["a day old", YES, 86_400_000, "approval_expired"],
])("a call that is %s never runs, in any copy", async (_, decision, waited, code) => {
  const { guard, conversation, pay, paid, clock } = payments(BIG);
  const { approvalId } = await pay(200);
  const copy = guard.open({ snapshot: conversation.snapshot() });
  clock.now += waited;
  const outcome = await conversation.resolve(approvalId, decision);
  expect([word(outcome), word(await copy.resolve(approvalId, YES)), paid()]).toEqual([code, "approval_unknown", []]);
  expect(conversation.describe(outcome)).toContain(decision.reason ?? code);
});

test("only what the approver was shown is waived, and a waived limit still counts", async () => {
  const { conversation, pay, paid } = payments(`${BIG}\n${total("otherwise: ask")}`);
  const first = await pay(250);
  await pay(100);
  const second = await conversation.resolve(first.approvalId, YES);
  expect([second.status, rulesOf(second), paid()]).toEqual(["held", ["big", "total"], [100]]);
  expect(word(await conversation.resolve(second.approvalId, YES))).toBe("ok");
  expect((await pay(1)).problems[0].message).toContain("350 of 300");
});

test("a rule that has been reworded since is not waived", async () => {
  const before = payments(BIG);
  const { approvalId } = await before.pay(200);
  const after = payments(BIG.replace("A person", "The owner"));
  const resumed = after.guard.open({ snapshot: before.conversation.snapshot() });
  expect([word(await resumed.resolve(approvalId, YES)), after.paid()]).toEqual(["held", []]);
});

test("the arguments that were approved run, although validation would now give others", async () => {
  const input = z.object({
    amount: z.number().transform((n) => n * 2),
    id: z.string().default(() => crypto.randomUUID()),
  });
  const { conversation, ran } = guarded(
    { pay: { input } },
    "tools: { pay: { rules: [{ id: r, says: R., require: false, otherwise: ask }] } }",
  );
  const { approvalId } = await conversation.call("pay", { amount: 2 });
  const [{ args }] = conversation.pending();
  await conversation.resolve(approvalId, YES);
  expect(ran).toEqual([{ name: "pay", args: { amount: 4, id: args.id } }]);
});

test.each([
  ["the same", () => new Date(5), "ok"],
  ["another", () => new Date(Math.random() * 1e12), "bad_args"],
])("a value that JSON cannot hold is made again, and runs only if it is %s", async (_, make, expected) => {
  const input = z.object({ on: z.string().transform(make) });
  const { conversation, ran } = guarded(
    { pay: { input } },
    "tools: { pay: { rules: [{ id: r, says: R., require: false, otherwise: ask }] } }",
  );
  const { approvalId } = await conversation.call("pay", { on: "x" });
  expect(word(await conversation.resolve(approvalId, YES))).toBe(expected);
  expect(ran.map(({ args }) => args.on)).toEqual(expected === "ok" ? [new Date(5)] : []);
});

test("while the ledger is out of reach, an approved call goes on waiting", async () => {
  const { conversation, pay, paid } = payments(BIG, {
    ledger: { ...memoryLedger(), claim: () => Promise.reject(new Error("down")) },
  });
  const { approvalId } = await pay(200);
  expect(word(await conversation.resolve(approvalId, YES))).toBe("store_error");
  expect([conversation.pending().length, paid()]).toEqual([1, []]);
});

test("an id that was never given approves nothing", async () => {
  const { conversation, pay, paid } = payments(BIG);
  const { callId } = await pay(200);
  for (const id of [callId, "__proto__", undefined]) {
    expect(word(await conversation.resolve(id, YES))).toBe("approval_unknown");
  }
  expect([conversation.pending().length, paid()]).toEqual([1, []]);
});

test("a busy ledger remembers a used approval for as long as a copy would accept it", async () => {
  const ledger = memoryLedger();
  const { guard, conversation, pay, paid, clock } = payments(BIG, { ledger });
  const { approvalId } = await pay(200);
  const copy = guard.open({ snapshot: conversation.snapshot() });
  await conversation.resolve(approvalId, YES);
  clock.now += 86_399_999;
  for (let other = 0; other < 1100; other++) ledger.claim(`other ${other}`, clock.now);
  expect([word(await copy.resolve(approvalId, YES)), paid()]).toEqual(["approval_unknown", [200]]);
});

test.each([
  ["rule", BIG, "policy"],
  ["limit", total("otherwise: ask"), "over_limit"],
])("a %s that has come to deny since is not waived, and its refusal reserves nothing", async (_, lines, code) => {
  const before = payments(lines);
  const { approvalId } = await before.pay(400);
  const after = payments(lines.replace("otherwise: ask", "otherwise: deny"));
  const resumed = after.guard.open({ snapshot: before.conversation.snapshot() });
  expect(word(await resumed.resolve(approvalId, YES))).toBe(code);
  expect([word(await after.pay(1)), after.paid()]).toEqual(["ok", [1]]);
});

test("a limit of the conversation's own that was waived still counts the call against the others", async () => {
  const { conversation, pay, paid } = payments(`limits:
  - { id: own, says: Own., sum: args.amount, max: 1, otherwise: ask }
  - { id: total, says: Total., sum: args.amount, max: 300, across: all }`);
  await conversation.resolve((await pay(300)).approvalId, YES);
  expect([word(await pay(1)), paid()]).toEqual(["over_limit", [300]]);
});

test("nobody can change a held call through what they are shown", async () => {
  const { guard, conversation, pay, paid } = payments(BIG);
  const { approvalId } = await pay(200);
  const snapshot = conversation.snapshot();
  const copy = guard.open({ snapshot });
  const stored = snapshot.records.find(([key]) => key.startsWith("held:"))[1];
  for (const { args } of [...conversation.pending(), ...copy.pending(), stored]) Reflect.set(args, "amount", 9000);
  expect([conversation, copy].map((one) => one.pending()[0].args.amount)).toEqual([200, 200]);
  await conversation.resolve(approvalId, YES);
  expect(paid()).toEqual([200]);
});

test("a call whose arguments cannot be shown to a person is denied", async () => {
  const cycle = new (class Account {
    self = this;
  })();
  const { conversation, ran } = guarded(
    { pay: { input: z.object({ to: z.string().transform(() => cycle) }) } },
    "tools: { pay: { rules: [{ id: r, says: R., require: false, otherwise: ask }] } }",
  );
  const outcome = await conversation.call("pay", { to: "a" });
  expect([word(outcome), conversation.pending(), ran]).toEqual(["internal_error", [], []]);
});

test("a host that only asks for holds gets one where a person is needed, and nothing runs", async () => {
  const { conversation, paid } = payments(`${BIG}\n${total()}`);
  const ask = (amount) => conversation.holdIfAsked("pay", { amount }, { id: "c" });
  expect([await ask(100), await ask(400)]).toEqual([undefined, undefined]);
  expect([await ask(300), paid()]).toMatchObject([{ status: "held", callId: "c" }, []]);
});

test("a guard without a ledger still lets an approval be used once", async () => {
  const { guard, conversation, pay, paid } = payments(BIG, { ledger: undefined });
  const { approvalId } = await pay(200);
  const copy = guard.open({ snapshot: conversation.snapshot() });
  for (const one of [conversation, copy]) await one.resolve(approvalId, YES);
  expect(paid()).toEqual([200]);
});
