import { createGuard, memoryLedger, parsePolicy, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CEILING, lines, replayed, shop, source, TOOLS } from "../replay.fixture.js";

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

/** The verdict that the guard first gave each call. */
function given(events) {
  const first = new Map();
  for (const { type, conversationId, callId, outcome } of events) {
    const verdict = { held: "hold", denied: outcome?.code }[outcome?.status] ?? "allow";
    if (type.startsWith("call_") && !first.has(conversationId + callId)) first.set(conversationId + callId, verdict);
  }
  return [...first.values()];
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
  const verdicts = given(events);
  expect(verdicts.slice(2)).toEqual(["bad_json", "policy", "allow"]);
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

test("a conversation that comes back after many others keeps its facts", async () => {
  const { guard, events } = live(CEILING);
  const patient = guard.open();
  await patient.call("get_order", { id: "A" });
  for (let count = 0; count < 250; count += 1) await pay(guard.open(), 1);
  await pay(patient, 1);
  const { conversations } = await replayed(lines(...events));
  expect(conversations).toHaveLength(251);
  const { calls } = conversations.find(({ id }) => id === patient.id);
  expect(calls.map(({ judgement }) => judgement.verdict)).toEqual(["allow", "allow"]);
});

test("the export of one conversation keeps a denial by a limit that others had filled", async () => {
  const capped = (max) => shop(`limits: [{ id: cap, says: Capped., across: all, sum: args.amount, max: ${max} }]`);
  const { guard, events } = live(capped(100));
  await pay(guard.open(SEEDED), 90);
  const second = guard.open(SEEDED);
  await pay(second, 20);
  const own = lines(...events.filter(({ conversationId }) => conversationId === second.id));
  const { verdicts, tally } = await replayed(own, { policy: capped(100) });
  expect([verdicts, tally.counts.asRecorded]).toEqual([["over_limit"], 1]);
  expect((await replayed(own, { policy: capped(109) })).verdicts).toEqual(["over_limit"]);
  expect((await replayed(own, { policy: capped(110) })).verdicts).toEqual(["allow"]);
});

test("a call that met a pause stays denied", async () => {
  const { guard, events } = live(CEILING);
  await pay(guard.open(SEEDED), 500);
  const outcome = { status: "denied", code: "paused", problems: [{ message: "Paused." }] };
  const paused = events.map((event) => (event.outcome ? { ...event, outcome } : event));
  const operation = { ...events[0], conversationId: "checkrein:operations", type: "paused" };
  const { verdicts, conversations } = await replayed(lines(operation, ...paused), { policy: shop() });
  expect([verdicts, conversations.length]).toEqual([["paused"], 1]);
});

test("a user's export, which hides refused arguments, keeps the refusal", async () => {
  const { guard, events } = live(CEILING);
  await guard.open(SEEDED).call("refund", "{");
  expect((await replayed(lines(...events.map((event) => ({ ...event, arguments: "" }))))).verdicts).toEqual([
    "bad_json",
  ]);
});

const EVERYTHING = `version: 1
name: everything
tools:
  get_order:
    effect: read
    remember: [{ as: orders, key: args.id }]
    result: { rules: [{ id: own, says: Own., require: args.id == "A" }] }
  get_invoice: { effect: read, hidden: true }
  refund:
    needs: { order: "orders[args.id]" }
    fetch: { invoice: { tool: get_invoice, args: { id: args.id } } }
    rules:
      - { id: covered, says: Covered., require: args.amount <= invoice.total }
      - { id: large, says: Large., require: args.amount < 50, otherwise: ask }
    limits:
      - { id: own-total, says: Total., sum: args.amount, max: 120 }
      - { id: hourly, says: Hourly., across: all, within: 1h, max: 4 }`;

test("any conversations replay to the verdicts that they got: together, newest first and one by one", async () => {
  const ACTIONS = [
    "A",
    "B",
    "user",
    "wait",
    "approve",
    "change",
    "reject",
    "reconcile",
    "authorize",
    5,
    13,
    20,
    60,
    70,
    500,
  ];
  const script = fc.array(fc.tuple(fc.nat(1), fc.constantFrom(...ACTIONS)), { minLength: 20, maxLength: 40 });
  const property = fc.asyncProperty(script, async (steps) => {
    const { guard, events, clock } = live(EVERYTHING);
    const both = [0, 1].map(() => ({ conversation: guard.open({ context: { user: "u" } }), verdicts: [] }));
    for (const [who, action] of [[0, "A"], [1, "A"], ...steps]) {
      const { conversation, verdicts } = both[who];
      const [[held], [unknown]] = [conversation.pending(), conversation.unknown()];
      const note = ({ status, code }) => verdicts.push({ held: "hold", denied: code }[status] ?? "allow");
      if (typeof action === "number") note(await pay(conversation, action));
      else if (action.length === 1) note(await conversation.call("get_order", { id: action }));
      else if (action === "authorize") note(await conversation.authorize("refund", { id: "A", amount: 5 }));
      else if (action === "user") await conversation.user("More.");
      else if (action === "wait") clock.now += 1_800_000;
      else if (action === "reconcile") await conversation.reconcile(unknown?.callId ?? "", { happened: false });
      else if (held) {
        const args = action === "change" ? { id: "A", amount: 20 } : undefined;
        await conversation.resolve(held.approvalId, { approve: action !== "reject", by: "lead", args });
      }
      clock.now += 1;
    }
    const alone = both.map(({ conversation }) =>
      events.filter(({ conversationId }) => conversationId === conversation.id),
    );
    for (const log of [events, events.toReversed(), ...alone]) {
      const { conversations, broken } = await replayed(lines(...log), { policy: EVERYTHING });
      expect(broken).toEqual([]);
      for (const { id, calls } of conversations) {
        const { verdicts } = both.find(({ conversation }) => conversation.id === id);
        expect(calls.map(({ judgement }) => judgement.code ?? judgement.verdict)).toEqual(verdicts);
      }
    }
  });
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.RUNS ?? 25) });
});
