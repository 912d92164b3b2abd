import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createGuard, parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { OPERATIONS } from "../conversation/index.js";
import { databases, testStore } from "./databases.fixture.js";
import { exportEvents, HOUR, openStore, prune, verifyEvents } from "./index.js";
import { all, collect, shop } from "./shop.fixture.js";

const { each, sqlite } = databases();
const KEY = `sk-ant-${"a1B2".repeat(8)}`;
const ago = (ms) => () => Date.now() - ms;
const problems = async ({ db }) => (await collect(verifyEvents(db))).flatMap(({ problem }) => problem ?? []);
const trace = async ({ db }, id = "chat") => (await collect(exportEvents(db, id))).map((line) => JSON.parse(line));

/** Text, a read, a payment, an approved payment, a denial, an unknown write and a call that waits. */
async function story(store) {
  const host = shop(store.ledger);
  const chat = await host.load();
  await chat.user(`A private question, with ${KEY}`);
  await chat.call("look", { note: "a private search" });
  await chat.call("pay", { amount: 100 });
  const { approvalId } = await chat.call("pay", { amount: 201 });
  await chat.resolve(approvalId, { approve: true, by: "ops" });
  await chat.call("pay", { amount: 900, note: "a private denial" });
  await chat.call("pay", { amount: 77 });
  await chat.call("pay", { amount: 202, note: "a private wish" });
  await chat.assistant("A private answer");
  return { ...host, chat };
}

describe.each(each)("on $name", ({ create }) => {
  const open = async () => testStore(await create());

  test("conversations and rule counts are kept apart by host, and denials are marked", async () => {
    const store = await open();
    await (await shop(store.ledger, { host: "mcp" }).load("a", "ann")).call("pay", { amount: 900 });
    await (await shop(store.ledger, { host: "ai-sdk" }).load("b", "bo\0")).call("pay", { amount: 1 });
    await shop(store.ledger).guard.load("a");
    await store.pauses.pause({ by: "ops" });
    const ids = async (filter) => (await store.conversations.list({ limit: 9, ...filter })).items.map(({ id }) => id);
    expect([
      await ids({}),
      await ids({ denied: true }),
      await ids({ host: "ai-sdk" }),
      await ids({ user: "bo\0" }),
    ]).toEqual([["b", "a"], ["a"], ["b"], ["b"]]);
    expect(await store.db.all("SELECT host, subject, amount FROM checkrein.tallies WHERE kind = 'denied'")).toEqual([
      { host: "mcp", subject: "shop", amount: 1 },
    ]);
  });

  test("of simultaneous decisions one counts, its user's never does, and changed arguments are checked again", async () => {
    const store = await open();
    const { load, paid } = shop(store.ledger);
    for (const amount of [300, 310]) await (await load()).call("pay", { amount });
    const [first, second] = await all(store, "approval");
    expect(await store.reviews.decide(first, { approve: true, by: " ANN" })).toMatchObject({
      refused: "self_approval",
      review: { status: "pending" },
    });
    const results = await Promise.all(
      ["x", "y", "z"].map((by) => store.reviews.decide(first, { approve: true, by, args: { amount: 250 } })),
    );
    expect(results.map(({ refused }) => refused).sort()).toEqual(["already_decided", "already_decided", undefined]);
    await store.reviews.decide(second, { approve: true, by: "ops", args: { amount: 900 } });
    await (await load()).resume();
    expect(paid).toEqual([250]);
    expect(await all(store, "approval")).toMatchObject([
      { status: "approved", decision: { args: { amount: 250 } }, outcome: { status: "ok" } },
      { status: "approved", outcome: { status: "denied", problems: [{ rule: "ceiling" }] } },
    ]);
  });

  test("a sweep expires approvals and makes overdue writes unknown, and a late report settles one", async () => {
    const store = await open();
    const { load, paid } = shop(store.ledger, { clock: ago(2 * HOUR) });
    const chat = await load();
    await chat.call("pay", { amount: 300 });
    const { callId } = await chat.authorize("pay", { amount: 100 });
    await store.reviews.sweep();
    const [expired] = await all(store, "approval", { status: "expired" });
    expect((await store.reviews.decide(expired, { approve: true, by: "ops" })).refused).toBe("already_decided");
    expect(await all(store, "write")).toMatchObject([{ status: "pending", call: { callId, code: "interrupted" } }]);
    await chat.report(callId, { result: "paid" });
    expect([await all(store, "write"), paid]).toMatchObject([[{ status: "happened", outcome: { status: "ok" } }], []]);
  });

  test("reconciling frees a write's sums at once, unless its own user does it", async () => {
    const store = await open();
    const { load } = shop(store.ledger);
    for (const amount of [77, 200, 199]) await (await load()).call("pay", { amount });
    const pay = async () => (await (await load("other")).call("pay", { amount: 198 })).status;
    const [write] = await all(store, "write");
    expect([(await store.reviews.reconcile(write, { happened: false, by: "Ann" })).refused, await pay()]).toEqual([
      "self_approval",
      "denied",
    ]);
    const { review } = await store.reviews.reconcile(write, { happened: false, by: "ops", reason: "Not in the bank." });
    expect([review, await pay()]).toMatchObject([
      { status: "not_happened", decision: { reason: "Not in the bank." } },
      "ok",
    ]);
    expect((await store.reviews.reconcile(write, { happened: true, by: "ops" })).refused).toBe("already_decided");
  });

  test("a pause denies writes in other processes and in memory, lets reads go on, and is recorded", async () => {
    const location = await create();
    const { pauses, ...store } = await testStore(location);
    const { guard, load, paid } = shop((await testStore(location)).ledger);
    const [stored, inMemory] = [await load(), guard.open({ context: { user: "ann" } })];
    const codes = async (amount) =>
      [
        await stored.call("pay", { amount }),
        await inMemory.call("pay", { amount }),
        await stored.call("mail", {}),
        await stored.call("look", {}),
      ].map(({ code, status }) => code ?? status);
    await pauses.pause({ by: "ops" });
    expect(await codes(1)).toEqual(["paused", "paused", "paused", "ok"]);
    await expect(pauses.unpause({ tool: "pay", by: "ops" })).rejects.toThrow("Every write is paused");
    await pauses.unpause({ by: "ops" });
    await pauses.pause({ tool: "pay", by: "kim" });
    expect([await codes(2), paid]).toEqual([["paused", "paused", "ok", "ok"], []]);
    await pauses.unpause({ tool: "pay", by: "kim" });
    expect((await stored.call("pay", { amount: 3 })).status).toBe("ok");
    expect((await trace(store, OPERATIONS)).map(({ type, by }) => `${type} ${by}`)).toEqual([
      "paused ops",
      "unpaused ops",
      "paused kim",
      "unpaused kim",
    ]);
  });

  test("a process that last wrote a conversation still sees another's step, a pause and a deletion", async () => {
    const location = await create();
    const [mine, theirs] = [await testStore(location), await testStore(location)];
    const chat = await shop(mine.ledger).load();
    const mail = async (to) => {
      const { code, status } = await chat.call("mail", { to });
      return code ?? status;
    };
    await chat.user("Write to them.");
    expect(await mail("a")).toBe("ok");
    await (await shop(theirs.ledger).load()).call("mail", { to: "b" });
    expect([await mail("b"), await mail("c")]).toEqual(["duplicate", "ok"]);
    await theirs.pauses.pause({ tool: "mail", by: "ops" });
    expect([await mail("d"), await problems(mine)]).toEqual(["paused", []]);
    await theirs.pauses.unpause({ by: "ops" });
    await theirs.ledger.delete("chat");
    expect([await mail("d"), await problems(mine)]).toEqual(["store_error", []]);
  });

  test("the audit trail has no secret, and shows any event that was changed, moved or removed", async () => {
    const store = await open();
    await story(store);
    const events = await trace(store);
    expect([JSON.stringify(events).includes(KEY), await problems(store)]).toEqual([false, []]);
    const { hash, ...second } = events[1];
    expect(
      createHash("sha256")
        .update(events[0].hash + JSON.stringify(second))
        .digest("hex"),
    ).toBe(hash);
    const [first, middle, last] = [events[0].seq, events[5].seq, events.at(-1).seq];
    const edits = {
      "UPDATE checkrein.events SET body = replace(body, '\"ops\"', '\"kim\"')": /event \d+ has been changed/,
      [`UPDATE checkrein.events SET body = 'x' WHERE seq = ${last}`]: /has been changed/,
      [`UPDATE checkrein.events SET seq = seq + 9 WHERE seq = ${last}`]: /has been changed/,
      [`DELETE FROM checkrein.events WHERE seq = ${first}`]: /the one before it removed/,
      [`DELETE FROM checkrein.events WHERE seq = ${middle}`]: /the one before it removed/,
      [`DELETE FROM checkrein.events WHERE seq = ${last}`]: /last events have been removed/,
      "DELETE FROM checkrein.events": /last events have been removed/,
      "DELETE FROM checkrein.conversations": /own row has been removed/,
    };
    for (const [edit, expected] of Object.entries(edits)) {
      const tried = store.db.transaction(async (tx) => {
        tx.run(edit);
        throw new Error((await problems({ db: tx })).join());
      });
      await expect(tried, edit).rejects.toThrow(expected);
    }
  });

  test("deleting erases the text, and keeps what was paid, who decided it and a chain that holds", async () => {
    const store = await open();
    const { guard, chat, load, paid } = await story(store);
    const running = await chat.authorize("pay", { amount: 5 });
    await chat.call("pay", { amount: 203, note: "a private plan" });
    await store.reviews.decide((await all(store, "approval"))[2], { approve: true, by: "kim" });
    await guard.delete("chat");

    const tables = ["conversations", "records", "events", "reviews", "notices"];
    expect(
      JSON.stringify(await Promise.all(tables.map((name) => store.db.all(`SELECT * FROM checkrein.${name}`)))),
    ).not.toMatch(/private/i);
    const events = await trace(store);
    expect(events.flatMap(({ args, outcome }) => (outcome ? `${args.amount} ${outcome.status}` : []))).toEqual([
      "100 ok",
      "201 ok",
      "77 unknown",
    ]);
    expect(events.filter(({ by }) => by)).toMatchObject([{ type: "approval_decided", by: "ops" }, { by: "kim" }]);
    const [approved, cancelled, neverRan] = await all(store, "approval");
    expect([approved, cancelled, neverRan]).toMatchObject([
      { call: { args: { amount: 201 } }, decision: { by: "ops" } },
      { status: "cancelled" },
      { status: "cancelled", decision: { by: "kim" } },
    ]);
    expect((await store.reviews.decide(cancelled, { approve: true, by: "ops" })).refused).toBe("already_decided");

    const writes = await all(store, "write", { status: "pending" });
    expect(writes).toMatchObject([
      { call: { args: { amount: 77 } } },
      { call: { idempotencyKey: running.idempotencyKey } },
    ]);
    expect((await store.reviews.reconcile(writes[0], { happened: true, by: "ops" })).review.status).toBe("happened");
    await (await load("chat", "bo")).call("pay", { amount: 1 });
    expect([await problems(store), paid]).toEqual([[], [100, 201, 1]]);
  });

  test("deleting does not mend a broken chain", async () => {
    const store = await open();
    const { guard } = await story(store);
    await store.db.transaction((tx) => tx.run(`UPDATE checkrein.events SET body = replace(body, '"ops"', '"kim"')`));
    await guard.delete("chat");
    expect(await problems(store)).toEqual(["its chain was broken before it was deleted"]);
  });

  test("prune keeps a held call, an unknown write and live limits until it is told otherwise", async () => {
    const store = await open();
    const { load, guard } = shop(store.ledger);
    for (const [id, amount] of Object.entries({ idle: 1, erased: 2, held: 300, approved: 301, unknown: 77 })) {
      await (await load(id)).call("pay", { amount });
    }
    await store.reviews.decide((await all(store, "approval"))[1], { approve: true, by: "ops" });
    await (await load("running")).authorize("pay", { amount: 3 });
    await guard.delete("erased");
    const policy = parsePolicy(
      "version: 1\nname: once\ntools: { mail: { limits: [{ id: one, says: Once., max: 1 }] } }",
    );
    const tools = [{ name: "mail", input: { type: "object" }, execute: () => "sent" }];
    await (await createGuard({ tools, policy, ledger: store.ledger }).load("limited")).call("mail", {});
    await store.pauses.pause({ tool: "other", by: "ops" });

    const left = async () => (await store.conversations.list({ limit: 9 })).items.map(({ id }) => id).sort();
    const before = Date.now() + 1;
    expect((await prune(store.db, { before: before - HOUR })).conversations).toBe(0);
    const counts = { conversations: 2, runs: 0, kept: { run: 0, held: 2, unknown: 2, limits: 1 } };
    expect([await prune(store.db, { before, dryRun: true }), await prune(store.db, { before })]).toEqual([
      counts,
      counts,
    ]);
    expect(await left()).toEqual(["approved", "held", "limited", "running", "unknown"]);
    await prune(store.db, { before, evenWith: ["held", "limits"] });
    expect(await left()).toEqual(["running", "unknown"]);
    await prune(store.db, { before, evenWith: ["unknown"] });
    for (const table of ["records", "reviews", "notices"])
      expect(await store.db.all(`SELECT * FROM checkrein.${table}`)).toEqual([]);
    expect([await problems(store), await trace(store, OPERATIONS)]).toMatchObject([[], [{ type: "paused" }]]);
    expect(await store.db.all("SELECT total FROM checkrein.counters")).toEqual([{ total: "83" }]);
  });
});

test("a deleted conversation's text is not left in the SQLite file", async () => {
  const file = await sqlite.create();
  const store = await openStore(file);
  await (await story(store)).guard.delete("chat");
  await store.close();
  expect(readFileSync(file, "latin1").match(/private \w+/gi)).toBeNull();
});
