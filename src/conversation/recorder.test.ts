import { memoryLedger } from "checkrein";
import { expect, test } from "vitest";
import { gate, guarded, memoryJournal, never, number, object, tick, word } from "./guard.fixture.js";

const YES = { approve: true, by: "ops" };
const POLICY = `tools:
  look: { effect: read }
  find: { effect: read, remember: [{ as: found, key: args.n, value: true }] }
  browse: { effect: read, remember: [{ as: pages, key: args.n, on: attempt }] }
  search: { effect: read, limits: [{ id: own, says: Own., max: 1 }] }
  quote: { effect: read, limits: [{ id: shared, says: Shared., max: 1, across: all }] }
  both:
    effect: read
    remember: [{ as: pages, key: args.n, on: attempt }]
    limits: [{ id: both, says: Both., max: 1 }]
  mail: { rules: [{ id: clean, says: Clean., require: size(pages) == 0 }] }
  edit: { needs: { it: "found[args.n]" }, forget: [{ from: found, key: args.n }] }
  pay:
    rules: [{ id: big, says: Big., require: args.n < 5, otherwise: ask }]
    limits: [{ id: total, says: Total., sum: args.n, max: 10, across: all }]`;

/** Each `call` is on a conversation opened anew from the disk, as after a restart. */
function durable(run = undefined) {
  const ledger = memoryLedger();
  const disk = memoryJournal(ledger);
  const names = ["look", "find", "browse", "search", "quote", "both", "mail", "edit", "pay"];
  const specs = Object.fromEntries(names.map((name) => [name, { input: object({ n: number }), run }]));
  const { guard, ran, events } = guarded(specs, POLICY, { ledger });
  const reopen = () => disk.reopen(guard);
  return { disk, reopen, ran, events, call: async (name, n = 1) => word(await reopen().call(name, { n })) };
}

test.each([
  ["what a read taught, and a write forgot", "edit find edit edit", "missing_fact ok ok missing_fact"],
  ["an attempt", "mail browse mail", "ok ok policy"],
  ["a conversation's count", "search search", "ok rate_limit"],
  ["a shared count", "quote quote", "ok rate_limit"],
])("%s outlives a restart", async (_, names, expected) => {
  const { call, ran, reopen } = durable();
  const words = [];
  for (const name of names.split(" ")) words.push(await call(name));
  expect(words.join(" ")).toBe(expected);
  expect([ran.length, reopen().unknown()]).toEqual([words.filter((one) => one === "ok").length, []]);
});

test.each([
  ["browse", "mail", "policy"],
  ["search", "search", "rate_limit"],
  ["both", "mail", "policy"],
  ["mail", "mail", "in_doubt"],
])("%s is on record before it runs, so that %s is refused after a crash", async (first, second, code) => {
  const { reopen, call, ran } = durable(never);
  const controller = new AbortController();
  reopen().call(first, { n: 1 }, controller);
  await tick();
  expect([await call(second), ran.length]).toEqual([code, 1]);
  controller.abort();
});

test("once a commit has failed, not even a read runs, and no approval is used up", async () => {
  const { disk, reopen, ran } = durable();
  const conversation = reopen();
  const { approvalId } = await conversation.call("pay", { n: 6 });
  disk.journal.fail = () => true;
  conversation.user("Go on.");
  expect(await conversation.save()).toBe(false);
  expect(word(await conversation.call("look", { n: 1 }))).toBe("store_error");
  expect(word(await conversation.resolve(approvalId, YES))).toBe("store_error");
  expect([conversation.pending().length, ran]).toEqual([1, []]);
});

test("an approval is used once, by simultaneous approvers and after a restart", async () => {
  const { reopen, ran } = durable();
  const { approvalId } = await reopen().call("pay", { n: 5 });
  const conversation = reopen();
  const outcomes = await Promise.all([1, 2].map(() => conversation.resolve(approvalId, YES)));
  outcomes.push(await reopen().resolve(approvalId, YES));
  expect([outcomes.map(word), ran.length]).toEqual([["ok", "approval_unknown", "approval_unknown"], 1]);
});

test("a rejection is stored before it is reported", async () => {
  const { reopen, ran } = durable();
  const { approvalId } = await reopen().call("pay", { n: 5 });
  await reopen().resolve(approvalId, { approve: false, by: "ops" });
  expect([word(await reopen().resolve(approvalId, YES)), ran]).toEqual(["approval_unknown", []]);
});

test("a write that was found to have happened cannot be taken back after a restart", async () => {
  const { reopen } = durable(() => Promise.reject(new Error("reset")));
  const { callId } = await reopen().call("pay", { n: 4 });
  expect(await reopen().reconcile(callId, { happened: true })).toBe(true);
  expect(await reopen().reconcile(callId, { happened: false })).toBe(false);
});

test("a finding that could not be stored is reported as not made", async () => {
  const { disk, reopen, call } = durable(() => Promise.reject(new Error("reset")));
  const { callId } = await reopen().call("pay", { n: 4 });
  disk.journal.fail = () => true;
  expect(await reopen().reconcile(callId, { happened: false })).toBe(false);
  disk.journal.fail = () => false;
  expect(await call("pay", 4)).toBe("in_doubt");
});

test("a journal that gives no readings denies the call", async () => {
  const { disk, call, ran } = durable();
  disk.journal.commit = async () => undefined;
  expect([await call("pay"), ran]).toEqual(["over_limit", []]);
});

test("commits never overlap, so an older state cannot overwrite a newer one", async () => {
  const { disk, reopen } = durable();
  const { passed, open } = gate();
  let begun = 0;
  disk.journal.commit = () => {
    begun += 1;
    return passed;
  };
  const conversation = reopen();
  const saves = ["One.", "Two."].map((text) => {
    conversation.user(text);
    return conversation.save();
  });
  await tick();
  expect(begun).toBe(1);
  open();
  expect([await Promise.all(saves), begun]).toEqual([[true, true], 2]);
});

test("listeners hear what is stored, each event once", async () => {
  const { disk, reopen, events } = durable();
  const conversation = reopen();
  await conversation.call("look", { n: 1 });
  await conversation.resolve((await conversation.call("pay", { n: 5 })).approvalId, YES);
  expect(events.map(({ type }) => type).join(" ")).toBe(
    "opened call_started call_ended call_ended approval_decided call_started call_ended",
  );
  expect(disk.events).toEqual(JSON.parse(JSON.stringify(events)));
  expect(events[1]).toMatchObject({ version: 1, conversationId: "c1", run: 0, seq: 2, at: Date.UTC(2030, 0, 1) });
});

/** Makes the next commit wait, and gives the function that lets it go. */
function delayNextCommit({ journal }) {
  const { passed, open } = gate();
  const { commit } = journal;
  journal.commit = (batch) => {
    journal.commit = commit;
    return passed.then(() => commit(batch));
  };
  return open;
}

test("a write that is cancelled once it is on record gives its sum back once", async () => {
  const { disk, reopen, call, ran } = durable();
  for (const n of [4, 3]) await call("pay", n);
  const [release, controller] = [delayNextCommit(disk), new AbortController()];
  const cancelled = reopen().call("pay", { n: 2 }, controller);
  controller.abort();
  release();
  expect(word(await cancelled)).toBe("aborted");
  expect(await reopen().reconcile((await cancelled).callId, { happened: false })).toBe(false);
  expect([await call("pay", 4), ran.length]).toEqual(["over_limit", 2]);
});

test("a refused reservation does not bring back a fact that changed while it waited", async () => {
  const ledger = memoryLedger();
  const disk = memoryJournal(ledger);
  const policy = `tools:
  find: { effect: read, remember: [{ as: orders, key: '"a"', value: result }] }
  quote: { effect: read, limits: [{ id: none, says: None., max: 0, across: all }] }
  refund: { rules: [{ id: open, says: Open., require: 'orders["a"] == "open"' }] }`;
  const specs = { find: { run: () => tick().then(() => "closed") }, quote: {}, refund: {} };
  const { guard, ran } = guarded(specs, policy, { ledger });
  const conversation = guard.open({ id: "c1", journal: disk.journal, facts: { orders: { a: "open" } } });
  const release = delayNextCommit(disk);
  const calls = [conversation.call("find"), conversation.call("quote")];
  await tick().then(tick);
  release();
  expect((await Promise.all(calls)).map(word)).toEqual(["ok", "rate_limit"]);
  expect([word(await disk.reopen(guard).call("refund")), ran.length]).toEqual(["policy", 1]);
});

test("a journal gets the events though nobody listens, and the end of an interrupted write once", async () => {
  const disk = memoryJournal();
  const { guard } = guarded({ pay: { run: never } }, undefined, { onEvent: undefined });
  const controller = new AbortController();
  disk.reopen(guard).call("pay", { n: 1 }, controller);
  await tick();
  for (const _ of [1, 2]) expect(await disk.reopen(guard).save()).toBe(true);
  expect(disk.events.filter(({ type }) => type === "call_ended")).toMatchObject([
    { args: { n: 1 }, outcome: { status: "unknown" }, idempotencyKey: expect.any(String) },
  ]);
  controller.abort();
});
