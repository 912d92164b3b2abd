import { describe, expect, test, vi } from "vitest";
import { databases } from "../../store/databases.fixture.js";
import { connectClient, open, rawServer, startGateway, textOf, until } from "./gateway.fixture.js";

const POLICY = `
tools:
  peek: { effect: read }
  look:
    effect: read
    remember: [{ as: seen, key: args.id }]
  pay:
    timeout: 5s
    needs: { order: "seen[args.id]" }
    limits:
      - { id: own, says: Five calls., max: 5 }
      - { id: shared, says: At most 100., sum: args.amount, across: all, max: 100 }`;

async function start(db, identity = "ada") {
  const server = rawServer([open("peek"), open("look"), open("pay")]);
  const started = await startGateway(server, POLICY, { db, identity });
  const { call } = await connectClient(started.gateway);
  const pay = async (args) => JSON.parse(textOf(await call("pay", { id: 1, amount: 1, ...args }))).error ?? "ok";
  const paid = () => server.calls().filter(({ name }) => name === "pay").length;
  return { ...started, server, call, pay, paid };
}

describe.each(databases().each)("on $name", ({ create }) => {
  test("facts and limits belong to the identity, until it is reset", async () => {
    const db = await create();
    const first = await start(db);
    await first.call("look", { id: 1 });
    expect(await first.pay({ amount: 60 })).toBe("ok");
    await first.close();

    const [again, other] = [await start(db), await start(db, "bob")];
    expect([await again.pay({ amount: 60 }), await again.pay(), await other.pay()]).toEqual([
      "over_limit",
      "ok",
      "missing_fact",
    ]);
    await other.store.identity({ agent: "default", user: "ada" }).reset();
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
    expect((await both[0].store.reviews.list("write", { limit: 9 })).items).toEqual([]);
  });

  test("a write in doubt stays so through a restart, until a person settles it", async () => {
    const db = await create();
    const first = await start(db);
    await first.call("look", { id: 1 });
    void first.pay({ hang: true, amount: 100 }).catch(() => {});
    await until(() => expect(first.paid()).toBe(1));
    await first.close();

    const { pay, paid, store } = await start(db);
    expect([await pay({ hang: true, amount: 100 }), await pay()]).toEqual(["in_doubt", "over_limit"]);
    const [write] = (await store.reviews.list("write", { limit: 9 })).items;
    await store.reviews.decide(write, "not_happened", { by: "grace" });
    expect([await pay(), paid()]).toEqual(["ok", 1]);
  });
});

test("a read that changes no state waits for no transaction", async () => {
  const { call, store } = await start(":memory:");
  await call("look", { id: 1 });
  vi.spyOn(store.db, "transaction").mockReturnValue(new Promise(() => {}));
  expect(textOf(await call("peek", { a: 1 }))).toBe('{"a":1}');
  expect(textOf(await call("look", { id: 1 }))).toBe('{"id":1}');
  vi.restoreAllMocks();
});

test("while the database is out of reach nothing runs, and afterwards all goes on", async () => {
  const { call, pay, server, store, logs } = await start(":memory:");
  await call("look", { id: 1 });
  for (const method of ["transaction", "all"]) {
    const broken = vi.spyOn(store.db, method).mockRejectedValue(new Error("The disk is full."));
    expect(textOf(await call("pay", { id: 1, amount: 1 }))).toContain("could not check or record");
    broken.mockRestore();
  }
  expect([server.calls().length, logs[0]]).toEqual([1, expect.stringContaining("The disk is full.")]);
  expect(await pay()).toBe("ok");
});

test("a read's result is withheld when what it teaches cannot be stored", async () => {
  const { call, store } = await start(":memory:");
  await call("peek");
  const broken = vi.spyOn(store.db, "transaction").mockRejectedValue(new Error("The disk is full."));
  const result = await call("look", { id: "secret" });
  broken.mockRestore();
  expect([result.isError, textOf(result).includes("secret")]).toEqual([true, false]);
});
