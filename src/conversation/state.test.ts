import { memoryLedger } from "checkrein";
import { describe, expect, test } from "vitest";
import { memoryJournal, never, payments, tick, word } from "./guard.fixture.js";

const TOTAL = "limits: [{ id: total, says: Total., sum: args.amount, max: 10, across: all }]";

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
    new Map(snapshot.records).get("fact:payees:a").value.trusted = true;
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
    [{ version: 2, id: "a", records: [] }, /version 2.*Upgrade/],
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

describe("under a journal", () => {
  function durable(fail?, lines = TOTAL) {
    const ledger = memoryLedger();
    const disk = memoryJournal(ledger, fail);
    const made = payments(lines, { ledger });
    return { ...made, disk, pay: (amount, conversation) => made.pay(amount, undefined, conversation) };
  }

  test("a write that cannot be recorded does not run, and nothing runs after it", async () => {
    const { guard, disk, pay, paid } = durable((_, count) => count === 1);
    const conversation = disk.reopen(guard);
    expect([word(await pay(1, conversation)), word(await pay(2, conversation))]).toEqual([
      "store_error",
      "store_error",
    ]);
    expect([paid(), await conversation.save()]).toEqual([[], false]);
  });

  test("a write whose end was not stored is unknown on the next open, and keeps its sum", async () => {
    const { guard, disk, pay, paid } = durable((_, count) => count === 2);
    const { callId } = await pay(8, disk.reopen(guard));
    const resumed = disk.reopen(guard);
    expect([word(await pay(8, resumed)), word(await pay(3, resumed)), paid()]).toEqual(["in_doubt", "over_limit", [8]]);
    expect(await resumed.reconcile(callId, { happened: false })).toBe(true);
    expect(word(await pay(8, disk.reopen(guard)))).toBe("ok");
  });

  test("a refused reservation leaves no trace of a beginning, and loses no earlier change", async () => {
    const { guard, disk, pay, paid } = durable();
    const conversation = disk.reopen(guard);
    conversation.user("Pay 11");
    expect([word(await pay(11, conversation)), paid()]).toEqual(["over_limit", []]);
    expect(disk.events.map(({ type }) => type)).toEqual(["opened", "run_started", "call_ended"]);
    expect(new Map(disk.snapshot().records)).toEqual(new Map(conversation.snapshot().records));
  });

  test("a hold that cannot be stored is a denial", async () => {
    const { guard, disk, pay, paid } = durable(
      () => true,
      "rules: [{ id: r, says: R., require: false, otherwise: ask }]",
    );
    expect([word(await pay(1, disk.reopen(guard))), paid()]).toEqual(["store_error", []]);
  });
});
