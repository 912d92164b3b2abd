import { describe, expect, test } from "vitest";
import { databases, testStore } from "./databases.fixture.js";

const owner = { agent: "files", user: "ann" };
const charge = { key: '["p","l","all"]', amount: 6, max: 10, withinMs: 1000, enforce: true };
const base = { version: 1, conversationId: "c", run: 0, seq: 1, at: 5 };

function held(approvalId: string, expiresAt = Date.now() + 60_000) {
  const call = { callId: "c1", tool: "write" };
  const pending = { ...call, approvalId, args: { text: "a\0b" }, problems: [], seen: [], expiresAt };
  const outcome = { status: "held", callId: "c1", approvalId, problems: [] };
  return { ...base, ...call, type: "call_ended", arguments: "{}", outcome, pending, ms: 1 };
}

describe.each(databases().each)("an identity on $name", ({ create }) => {
  test("keeps NUL, lone surrogates and long keys exactly, and deletes a null", async () => {
    const identity = (await testStore(await create())).identity(owner);
    const long = "k".repeat(20_000);
    const records = [
      ["a\0", "left\0right"],
      ["\ud800", "\udc00"],
      ["\ud801", 1],
      [`${long}1`, {}],
      [`${long}2`, []],
    ];
    const { journal } = await identity.open();
    await journal.commit({ records: [...records, ["gone", 1]], events: [] });
    await journal.commit({ records: [["gone", null]], events: [] });
    expect(new Map((await identity.open()).snapshot.records)).toEqual(new Map(records));
  });

  test("lets one of two processes write, and tells the other that it has changed", async () => {
    const location = await create();
    const open = async () => (await testStore(location)).identity(owner).open();
    const both = await Promise.all([open(), open()]);
    expect(await both[1].changed()).toBe(false);
    const commits = both.map(({ journal }, n) =>
      journal.commit({ records: [["by", n]], events: [], reserve: { charges: [{ ...charge, amount: 1 }], now: 0 } }),
    );
    const won = (await Promise.allSettled(commits)).map(({ status }) => status === "fulfilled");
    expect(won.toSorted()).toEqual([false, true]);
    expect(await Promise.all(both.map((one) => one.changed()))).toEqual(won.map((one) => !one));
    expect((await open()).snapshot.records).toEqual([["by", won.indexOf(true)]]);
    expect(await (await testStore(location)).ledger.peek([charge], 0)).toEqual([{ used: 1, over: false }]);
  });

  test("stores nothing of a batch whose reservation is refused", async () => {
    const identity = (await testStore(await create())).identity(owner);
    const { journal } = await identity.open();
    const commit = (key) => journal.commit({ records: [[key, 1]], events: [], reserve: { charges: [charge], now: 0 } });
    expect(await commit("first")).toEqual([{ used: 0, over: false }]);
    expect(await commit("second")).toEqual([{ used: 6, over: true, freesAt: 1000 }]);
    await journal.commit({ records: [], events: [], release: { charges: [charge], at: 0 } });
    expect(await commit("third")).toEqual([{ used: 0, over: false }]);
    expect((await identity.open()).snapshot.records.map(([key]) => key).sort()).toEqual(["first", "third"]);
  });

  test("commits its batch although another in the same group cannot be stored", async () => {
    const store = await testStore(await create());
    const [good, bad] = await Promise.all(["ann", "bob"].map((user) => store.identity({ ...owner, user }).open()));
    const reserve = { charges: [{ ...charge, amount: Number.NaN }], now: 0 };
    const results = await Promise.allSettled([
      good.journal.commit({ records: [["a", 1]], events: [], reserve: { charges: [charge], now: 0 } }),
      bad.journal.commit({ records: [], events: [], reserve }),
    ]);
    expect(results).toMatchObject([{ value: [{ used: 0 }] }, { status: "rejected" }]);
    expect(await store.ledger.peek([charge], 0)).toMatchObject([{ used: 6 }]);
  });

  test("offers a decision until the conversation has carried it out", async () => {
    const store = await testStore(await create());
    const { journal, decisions } = await store.identity(owner).open();
    await journal.commit({ records: [], events: [held("a1")] });
    const [approval] = (await store.reviews.list("approval", { limit: 5, status: "pending" })).items;
    expect(approval).toMatchObject({ id: "a1", ...owner, call: { args: { text: "a\0b" } } });
    expect(await decisions()).toEqual([]);

    const tries = await Promise.all(["bo", "cy"].map((by) => store.reviews.decide(approval, "approved", { by })));
    expect(tries.filter(({ won }) => won)).toHaveLength(1);
    expect(await decisions()).toMatchObject([{ id: "a1", status: "approved" }]);
    const decided = { ...base, type: "approval_decided", approvalId: "a1", callId: "c1", approve: true, by: "bo" };
    await journal.commit({ records: [], events: [decided] });
    expect(await decisions()).toEqual([]);
  });

  test("cannot approve a call that is past its time", async () => {
    const store = await testStore(await create());
    await (await store.identity(owner).open()).journal.commit({ records: [], events: [held("a1", 10)] });
    const tried = await store.reviews.decide(await store.reviews.get("a1"), "approved", { by: "bo" });
    expect(tried).toMatchObject({ won: false, review: { status: "expired" } });
  });

  test("starts afresh after a reset, which an open journal cannot undo", async () => {
    const identity = (await testStore(await create())).identity(owner);
    const before = await identity.open();
    await before.journal.commit({ records: [["fact", 1]], events: [] });
    expect(await identity.reset()).toBe(true);
    expect(await before.changed()).toBe(true);
    await expect(before.journal.commit({ records: [["fact", 2]], events: [] })).rejects.toThrow("taken over");
    expect((await identity.open()).snapshot).toBeUndefined();
  });
});
