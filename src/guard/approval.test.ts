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
