import { memoryLedger, parsePolicy } from "checkrein";
import { expect, test } from "vitest";
import { z } from "zod";
import { down, guarded, payments, rulesOf, watchedLedger, word } from "./guard.fixture.js";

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
  expect([outcomes[0].callId, paid(), word(await pay(200))]).toEqual([callId, [200], "duplicate"]);
});

test.each([
  ["turned down", { approve: false, by: "ops", reason: "Too much." }, 0, "approval_rejected"],
  ["a day old", YES, 86_400_000, "approval_expired"],
])("a call that is %s never runs, in any copy", async (_, decision, waited, code) => {
  const { guard, conversation, pay, paid, clock } = payments(BIG);
  const { approvalId } = await pay(200);
  const copy = guard.open({ snapshot: conversation.snapshot() });
  clock.now += waited;
  const outcome = await conversation.resolve(approvalId, decision);
  const inCopy = waited > 0 ? "approval_expired" : "approval_unknown";
  expect([word(outcome), word(await copy.resolve(approvalId, YES)), paid()]).toEqual([code, inCopy, []]);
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
  const ledger = watchedLedger();
  const { conversation, pay, paid } = payments(BIG, { ledger });
  const { approvalId } = await pay(200);
  ledger.before = down;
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
  for (let other = 0; other < 1100; other++) await ledger.commit({ at: clock.now, claim: { key: `other ${other}` } });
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
  const stored = snapshot.records.find(([section]) => section === "held")[2];
  for (const { args } of [...conversation.pending(), ...copy.pending(), stored]) Reflect.set(args, "amount", 9000);
  expect([conversation, copy].map((one) => one.pending()[0].args.amount)).toEqual([200, 200]);
  await conversation.resolve(approvalId, YES);
  expect(paid()).toEqual([200]);
});

test("a call whose checked arguments have no JSON form is shown as it was sent", async () => {
  const cycle = new (class Account {
    self = this;
  })();
  const { conversation, ran } = guarded(
    { pay: { input: z.object({ to: z.string().transform(() => cycle) }) } },
    "tools: { pay: { rules: [{ id: r, says: R., require: false, otherwise: ask }] } }",
  );
  const outcome = await conversation.call("pay", { to: "a" });
  expect([word(outcome), conversation.pending(), ran]).toMatchObject(["held", [{ args: { to: "a" } }], []]);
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

const CONFIRM = BIG.replace("ask", "confirm");

test.each([
  ["by their own name", { by: "u1" }],
  ["by their name in capitals", { by: " U1" }],
  ["through their browser", { by: "browser", byUser: true }],
])("a user who approves their own call %s is refused, and the call still waits", async (_, who) => {
  const { conversation, pay, paid } = payments(BIG);
  const { approvalId } = await pay(200);
  expect([word(await conversation.resolve(approvalId, { approve: true, ...who })), paid()]).toEqual([
    "self_approval",
    [],
  ]);
  expect(conversation.pending()).toMatchObject([{ approvalId, otherwise: "ask" }]);
  expect(word(await conversation.resolve(approvalId, { approve: false, ...who }))).toBe("approval_rejected");
});

test("a user whose id is a number cannot approve their own call either", async () => {
  const { guard, pay, paid } = payments(BIG);
  const conversation = guard.open({ context: { user: 7 } });
  const { approvalId } = await pay(200, undefined, conversation);
  expect([word(await conversation.resolve(approvalId, { approve: true, by: "7" })), paid()]).toEqual([
    "self_approval",
    [],
  ]);
});

test("a user may confirm, unless another check asks for someone else", async () => {
  const { conversation, pay, paid } = payments(`${CONFIRM}\n${total("otherwise: ask")}`);
  const mine = { approve: true, by: "u1" };
  expect(word(await conversation.resolve((await pay(200)).approvalId, mine))).toBe("ok");
  expect([word(await conversation.resolve((await pay(201)).approvalId, mine)), paid()]).toEqual([
    "self_approval",
    [200],
  ]);
});

test("a confirmation does not waive a rule that has come to ask for someone else", async () => {
  const { guard, conversation, pay, paid } = payments(CONFIRM);
  const { approvalId } = await pay(200);
  guard.reload(parsePolicy(`version: 1\ntools:\n  pay:\n    ${BIG}`));
  expect([word(await conversation.resolve(approvalId, { approve: true, by: "u1" })), paid()]).toEqual(["held", []]);
});

test.each([
  [{ ...YES, amount: 1 }, 'no option "amount"'],
  [{ approve: "no", by: "ops" }, "true or false"],
  [{ approve: true }, "who made it"],
  [{ approve: false, by: "ops", args: {} }, "goes with"],
  [{ ...YES, args: "1" }, "must be an object"],
])("the decision %j is refused, and the call still waits", async (decision, message) => {
  const { conversation, pay, paid } = payments(BIG);
  await expect(conversation.resolve((await pay(200)).approvalId, decision)).rejects.toThrow(message);
  expect([conversation.pending().length, paid()]).toEqual([1, []]);
});

test("changed arguments run in place of the model's, and the model and the trace are told", async () => {
  const { conversation, pay, paid, events } = payments(`${BIG}\n${total()}`);
  const outcome = await conversation.resolve((await pay(290)).approvalId, { ...YES, args: { amount: 250 } });
  expect([outcome.status, paid(), word(await pay(50))]).toEqual(["ok", [250], "ok"]);
  expect(conversation.describe(outcome)).toContain('changed the arguments to {"amount":250}');
  expect(events.find(({ type }) => type === "approval_decided")).toMatchObject({ by: "ops", args: { amount: 250 } });
});

test.each([
  [{ amount: 301 }, "over_limit", 0],
  [{ amount: "250" }, "bad_args", 1],
  [{ amount: Number.NaN }, "bad_json", 1],
])("the changed arguments %o pass every stage again", async (args, code, waiting) => {
  const { conversation, pay, paid } = payments(`${BIG}\n${total()}`);
  const outcome = await conversation.resolve((await pay(290)).approvalId, { ...YES, args });
  expect([word(outcome), conversation.pending().length, paid()]).toEqual([code, waiting, []]);
});

test("a call that is sent again while it waits has the same approval, so two approvers cannot pay twice", async () => {
  const { conversation, pay } = payments(BIG);
  const first = await pay(200);
  await conversation.user("Any news?");
  expect([await pay(200), conversation.pending().length]).toEqual([first, 1]);
});

test("an approver sees the facts and how full each limit is", async () => {
  const { guard, pay } = payments(`needs: { payee: "payees[args.to]" }\n${BIG}\n${total()}`, {
    top: "facts: [payees]",
  });
  const conversation = guard.open({ facts: { payees: { a: { since: 2020 } } } });
  for (const amount of [60, 200]) await pay(amount, "a", conversation);
  expect(conversation.pending()).toMatchObject([
    {
      facts: [{ expression: "payee", value: '{"since":2020}' }],
      limits: [{ id: "total", used: 60, amount: 200, max: 300 }],
    },
  ]);
});

test("an approval outlasts a request that is cancelled during its look-up", async () => {
  const controller = new AbortController();
  let lookUps = 0;
  const { conversation, ran } = guarded(
    { get: { run: () => (++lookUps === 2 ? controller.abort() : {}) }, pay: {} },
    `tools:
  get: { effect: read }
  pay: { fetch: { it: { tool: get, args: {} } }, rules: [{ id: all, says: All., require: false, otherwise: ask }] }`,
  );
  const { approvalId } = await conversation.call("pay");
  expect(word(await conversation.resolve(approvalId, { ...YES, signal: controller.signal }))).toBe("aborted");
  expect((await conversation.resume()).map(word)).toEqual(["ok"]);
  expect(ran.filter(({ name }) => name === "pay")).toHaveLength(1);
});

test("the user for whom a call was held cannot approve it under another context", async () => {
  const { guard, conversation, pay, paid } = payments(BIG);
  const { approvalId } = await pay(250);
  const reopened = guard.open({ snapshot: conversation.snapshot(), context: { tier: "gold" } });
  expect([word(await reopened.resolve(approvalId, { approve: true, by: "u1" })), paid()]).toEqual([
    "self_approval",
    [],
  ]);
});

test("calls that have expired make room for a new one to be held", async () => {
  const { conversation, pay, clock } = payments(BIG);
  for (let n = 1; n <= 1000; n += 1) await pay(100 + n);
  expect(word(await pay(5000))).toBe("not_run");
  clock.now += 25 * 3_600_000;
  expect([word(await pay(5000)), conversation.pending().length]).toEqual(["held", 1]);
});
