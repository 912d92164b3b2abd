import { createGuard, memoryLedger, parsePolicy, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import { expect, test } from "vitest";
import { CEILING, lines, replayed, shop, source, TOOLS } from "../replay.fixture.js";
import { readLogs } from "./read-logs.js";

/** A real guard that writes a trace. A refund of 13 throws. */
function live(policy) {
  const events = [];
  const clock = { now: Date.UTC(2025, 0) };
  const execute = async ({ amount }) => (amount === 13 ? Promise.reject(new Error("lost")) : { total: 100 });
  const guard = createGuard({
    tools: TOOLS.map((tool) => ({ ...tool, execute })),
    policy: parsePolicy(policy),
    ledger: memoryLedger(),
    clock: () => clock.now,
    onEvent: (event) => events.push(event),
  });
  return { guard, events, clock };
}

const SEEDED = { facts: { orders: { A: { total: 100 } } } };
const pay = (conversation, amount) => conversation.call("refund", { id: "A", amount });

test("a run replays to the verdicts that it got, as lines or as its result", async () => {
  const { guard, events } = live(CEILING);
  const turns = [
    [
      ["get_order", '{"id":"A"}'],
      ["get_invoice", '{"id":"A"}'],
    ],
    [["refund", '{"id":"A","amount":1,"amount":2}']],
    [
      ["refund", '{"id":"A","amount":500}'],
      ["refund", '{"id":"A","amount":5}'],
    ],
  ].map((calls) => ({ calls: calls.map(([name, text]) => ({ name, arguments: text })) }));
  const run = await runAgent({ guard, model: scriptedModel([...turns, { text: "Done." }]), input: "Refund A." });
  const verdicts = ["allow", "missing_fact", "bad_json", "policy", "allow"];
  expect(await replayed(lines(...events))).toMatchObject({ verdicts, broken: [] });
  expect(await replayed(JSON.stringify(run, null, 2))).toMatchObject({ verdicts, broken: [] });
});

test("a denied call never ran, so it counts for nothing under another policy", async () => {
  const { guard, events } = live(CEILING);
  const conversation = guard.open(SEEDED);
  for (const amount of [500, 60, 60]) await pay(conversation, amount);
  const policy = shop("limits: [{ id: cap, says: Capped., sum: args.amount, max: 100 }]");
  expect((await replayed(lines(...events), { policy })).verdicts).toEqual(["over_limit", "allow", "over_limit"]);
});

test.each([
  [true, "over_limit"],
  [false, "allow"],
])("a held call is judged once, and counts from its approval (%s)", async (approve, after) => {
  const policy = shop("rules: [{ id: large, says: Large., require: args.amount < 50, otherwise: ask }]");
  const { guard, events } = live(policy);
  const conversation = guard.open(SEEDED);
  const { approvalId } = await pay(conversation, 70);
  await pay(conversation, 31);
  await conversation.resolve(approvalId, { approve, by: "lead" });
  await pay(conversation, 1);
  expect((await replayed(lines(...events), { policy })).verdicts).toEqual(["hold", "allow", "allow"]);
  const capped = shop("limits: [{ id: cap, says: Capped., sum: args.amount, max: 100 }]");
  expect((await replayed(lines(...events), { policy: capped })).verdicts).toEqual(["allow", "allow", after]);
});

test("conversations that interleave share limits in the order of their events, with their own times and context", async () => {
  const { guard, events, clock } = live(CEILING);
  const [ann, bob, again] = ["ann", "bob", "ann"].map((user) => guard.open({ ...SEEDED, context: { user } }));
  for (const conversation of [bob, again, ann]) await pay(conversation, 1);
  clock.now += 2 * 3_600_000;
  await pay(again, 1);
  const policy = shop("limits: [{ id: cap, says: Hourly., per: context.user, across: all, within: 1h, max: 1 }]");
  const halves = [events.slice(0, 5), events.slice(5)].map((half, at) => source(lines(...half), `part-${at}`));
  const { conversations } = await replayed(halves, { policy });
  const verdicts = conversations.map(({ id, calls }) => [id, calls.map(({ judgement }) => judgement.verdict)]);
  expect(Object.fromEntries(verdicts)).toEqual({
    [bob.id]: ["allow"],
    [again.id]: ["allow", "allow"],
    [ann.id]: ["deny"],
  });
});

test("a resumed conversation keeps its facts and takes its new context", async () => {
  const { guard, events } = live(CEILING);
  const first = guard.open({ context: { role: "new" } });
  await first.call("get_order", { id: "A" });
  await pay(first, 1);
  await pay(guard.open({ snapshot: first.snapshot(), context: { role: "lead" } }), 1);
  const policy = shop(`rules: [{ id: r, says: Leads only., require: context.role == "lead" }]`);
  expect((await replayed(lines(...events), { policy })).verdicts).toEqual(["allow", "policy", "allow"]);
});

test("seeded facts keep keys that are not text, and a table that the policy lacks is passed over", async () => {
  const policy = 'version: 1\nfacts: [sizes]\ntools: { refund: { needs: { size: "sizes[args.amount]" } } }';
  const { guard, events } = live(policy);
  const conversation = guard.open({ facts: { sizes: new Map([[7, "ok"]]) } });
  for (const amount of [7, 8]) await pay(conversation, amount);
  expect((await replayed(lines(...events), { policy })).verdicts).toEqual(["allow", "missing_fact"]);
  expect((await replayed(lines(...events))).verdicts).toEqual(["missing_fact", "missing_fact"]);
});

test("a write stays in doubt until the trace reconciles it", async () => {
  const { guard, events } = live(CEILING);
  const conversation = guard.open(SEEDED);
  const { callId } = await pay(conversation, 13);
  await pay(conversation, 13);
  await conversation.reconcile(callId, { happened: false });
  await pay(conversation, 13);
  expect((await replayed(lines(...events))).verdicts).toEqual(["allow", "in_doubt", "allow"]);
});

test("a call whose end was lost is still judged", async () => {
  const { guard, events } = live(shop());
  await pay(guard.open(SEEDED), 500);
  expect(events.pop().type).toBe("call_ended");
  expect((await replayed(lines(...events))).verdicts).toEqual(["policy"]);
});

test("a newer trace is refused once, and an unknown event of this version is passed over", async () => {
  const { guard, events } = live(CEILING);
  await pay(guard.open(SEEDED), 1);
  const newer = await replayed(lines(...events.map((event) => ({ ...event, version: 2 }))));
  expect(newer.broken).toEqual(["1: this trace is version 2, and this checkrein reads up to 1. Upgrade checkrein."]);
  expect(newer.calls).toEqual([]);
  const extended = await replayed(lines(...events, { ...events[0], type: "from_the_future" }));
  expect(extended).toMatchObject({ verdicts: ["allow"], broken: [] });
});

test("a long trace lets go of finished conversations, and not of one that comes back", async () => {
  const { guard, events } = live(CEILING);
  const patient = guard.open();
  await patient.call("get_order", { id: "A" });
  for (let count = 0; count < 500; count += 1) await pay(guard.open(), 1);
  await pay(patient, 1);
  const open = new Set();
  let most = 0;
  for await (const { recording, last } of readLogs([source(lines(...events))])) {
    open[last ? "delete" : "add"](recording);
    most = Math.max(most, open.size);
  }
  expect(most).toBeLessThan(250);
  for (const repeatable of [true, false]) {
    const { conversations } = await replayed([{ ...source(lines(...events)), repeatable }]);
    expect(conversations).toHaveLength(501);
    const { calls } = conversations.find(({ id }) => id === patient.id);
    expect(calls.map(({ judgement }) => judgement.verdict)).toEqual(["allow", "allow"]);
  }
});
