import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { scratch } from "../../../test/cli.js";
import { databases } from "../../store/databases.fixture.js";
import { openStore } from "../../store/index.js";
import { connectClient, open, rawServer, startGateway, textOf, until } from "./gateway.fixture.js";
import { conversationIdOf } from "./index.js";

const POLICY = `
name: shop
tools:
  peek:
    effect: read
    rules: [{ id: folder, says: Its own folder., when: has(args.folder), require: args.folder == context.folder }]
  look:
    effect: read
    remember: [{ as: seen, key: args.id }]
  pay:
    timeout: 5s
    needs: { order: "seen[args.id]" }
    limits:
      - { id: own, says: Five calls., max: 5 }
      - { id: shared, says: At most 100., sum: args.amount, across: all, max: 100 }`;

async function start(db, identity = "ada", context = {}) {
  const store = await openStore(db);
  onTestFinished(() => store.close());
  const server = rawServer([open("peek"), open("look"), open("pay")]);
  const started = await startGateway(server, POLICY, { ledger: store.ledger, identity, context });
  const { call } = await connectClient(started.gateway);
  const pay = async (args) => JSON.parse(textOf(await call("pay", { id: 1, amount: 1, ...args }))).error ?? "ok";
  const paid = () => server.calls().filter(({ name }) => name === "pay").length;
  return { ...started, store, server, call, pay, paid };
}

describe.each(databases().each)("on $name", ({ create }) => {
  test("facts and limits belong to the identity, until it is reset", async () => {
    const db = await create();
    const first = await start(db);
    await first.call("look", { id: 1 });
    expect(await first.pay({ amount: 60 })).toBe("ok");
    await first.close();

    const [again, other] = [await start(db), await start(db, "bob")];
    expect([await again.pay({ amount: 61 }), await again.pay(), await other.pay()]).toEqual([
      "over_limit",
      "ok",
      "missing_fact",
    ]);
    await other.ledger.delete(conversationIdOf("shop", "ada"));
    expect(await again.pay()).toBe("missing_fact");
    await again.call("look", { id: 1 });
    expect(await again.pay({ amount: 60 })).toBe("over_limit");
    expect([again.paid(), other.paid()]).toEqual([1, 0]);
  });

  test("two gateways that share an identity keep one limit, and neither takes the other's write for lost", async () => {
    const db = await create();
    const both = [await start(db), await start(db)];
    await both[0].call("look", { id: 1 });
    const calls = both.flatMap((one, side) =>
      [1, 2, 3, 4].flatMap((n) => [
        one.pay({ ms: 20, side, n }),
        one.call("look", { id: n }).then(({ isError }) => (isError ? "failed" : "read")),
      ]),
    );
    const expected = [...Array(5).fill("ok"), ...Array(3).fill("rate_limit"), ...Array(8).fill("read")];
    expect((await Promise.all(calls)).sort()).toEqual(expected);
    expect(both[0].paid() + both[1].paid()).toBe(5);
    expect((await both[0].review()).unknown()).toEqual([]);
  });

  test("a write in doubt stays so through a restart, until a person settles it", async () => {
    const db = await create();
    const first = await start(db);
    await first.call("look", { id: 1 });
    void first.pay({ hang: true, amount: 100 }).catch(() => {});
    await until(() => expect(first.paid()).toBe(1));
    await first.close();

    const { pay, paid, review } = await start(db);
    expect([await pay({ hang: true, amount: 100 }), await pay()]).toEqual(["in_doubt", "over_limit"]);
    const [write] = (await review()).unknown();
    await (await review()).reconcile(write.callId, { happened: false, by: "grace" });
    expect([await pay(), paid()]).toEqual(["ok", 1]);
  });
});

test("gateways that share an identity each judge by their own context", async () => {
  const db = join(scratch(), "state.db");
  const [one, other] = [await start(db, "ada", { folder: "a" }), await start(db, "ada", { folder: "b" })];
  for (const folder of ["a", "b", "a"]) await Promise.all([one, other].map(({ call }) => call("peek", { folder })));
  expect([one.outcomes(), other.outcomes()]).toEqual([
    ["ok", "policy", "ok"],
    ["policy", "ok", "policy"],
  ]);
  expect([one.server.calls().length, other.server.calls().length]).toEqual([2, 1]);
});

test("allowed and denied calls leave events in the database", async () => {
  const { call, pay, store } = await start(":memory:");
  await call("peek");
  await pay();
  const rows = await store.db.all("SELECT body FROM checkrein.events ORDER BY seq");
  const ended = rows.map(({ body }) => JSON.parse(body)).filter(({ type }) => type === "call_ended");
  expect(ended.map(({ tool, outcome }) => [tool, outcome.status])).toEqual([
    ["peek", "ok"],
    ["pay", "denied"],
  ]);
});

test("a pause denies writes until it is lifted, and reads go on", async () => {
  const { call, pay, store, server } = await start(":memory:");
  await store.pauses.pause({ by: "ops" });
  await call("look", { id: 1 });
  expect([await pay(), server.calls().length]).toEqual(["paused", 1]);
  await store.pauses.unpause({ by: "ops" });
  expect(await pay()).toBe("ok");
});

test("while the database is out of reach nothing runs, and afterwards all goes on", async () => {
  const { call, pay, server, ledger, logs } = await start(":memory:");
  await call("look", { id: 1 });
  for (const method of ["commit", "read"]) {
    const broken = vi.spyOn(ledger, method).mockRejectedValue(new Error("The disk is full."));
    expect(textOf(await call("pay", { id: 1, amount: 1 }))).toMatch(/store_error|could not check or record/);
    broken.mockRestore();
  }
  expect([server.calls().length, logs[0]]).toEqual([1, expect.stringContaining("The disk is full.")]);
  expect(await pay()).toBe("ok");
});

test("a read's result is withheld when what it teaches cannot be stored", async () => {
  const { call, server, ledger } = await start(":memory:");
  const reading = call("look", { id: "secret", ms: 300 });
  await until(() => expect(server.calls()).toHaveLength(1));
  await ledger.delete(conversationIdOf("shop", "ada"));
  expect([(await reading).isError, textOf(await reading).includes("secret")]).toEqual([true, false]);
});
