import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/cli.js";
import { databases, hasPostgres } from "../../../store/databases.fixture.js";
import { sql } from "../../../store/postgres.fixture.js";
import { eventually, gate, look, refund, script, shop, testService } from "./service.fixture.js";

const { each, postgres } = databases();
/** In place of waiting for them to run out. */
const EXPIRE_LEASES =
  "UPDATE checkrein_queue.job SET heartbeat_on = now() - interval '1 minute' WHERE state = 'active'";

test.each(each)(
  "on $name, a worker that has lost its thread runs no tool, and the next one pays once",
  async ({ create }) => {
    const { ann, store, hooks, paid, logged, used } = await testService(await create());
    const { id, thread_id } = await ann.ask(script(look()));
    const model = gate();
    hooks.model = model.wait;
    const next = (await ann.submit(script(refund(5)), { thread_id })).json;
    await model.reached();
    await store.db.transaction((tx) => tx.run("UPDATE checkrein.threads SET revision = revision + 1"));
    model.open();
    await eventually(() => expect(logged.join()).toContain("taken over"));
    await ann.until(next.id, "ok");
    expect([paid, await used(), (await ann.until(id)).status]).toEqual([[5], 5, "ok"]);
    // The first worker's request, whose refund never ran, and the two of the worker after it.
    expect(model.wait).toHaveBeenCalledTimes(3);
  },
);

test.each(each)("on $name, not even a read begins until the reply that asks for it is stored", async ({ create }) => {
  const { ann, store, hooks } = await testService(await create());
  const model = gate();
  hooks.model = model.wait;
  const storedAtEachRead: string[][] = [];
  hooks.look = async () => storedAtEachRead.push((await ann.events(id)).slice(-2).map(({ type }) => type));
  const { id } = (await ann.submit(script(look()))).json;
  await model.reached();
  await store.db.transaction((tx) => tx.run("UPDATE checkrein.threads SET revision = revision + 1"));
  model.open();
  await ann.until(id, "ok");
  expect(storedAtEachRead).toEqual([["model_replied", "call_started"]]);
});

test.each(each)(
  "on $name, a live worker's write is not made unknown by the loss of its lease",
  async ({ name, create }) => {
    const location = await create();
    const shops = [shop()];
    const { ann, store, hooks, paid, pending } = await testService(location, {
      shops,
      worker: { concurrency: 1, leaseMs: 3.6e6 },
    });
    const tool = gate();
    hooks.refund = tool.wait;
    const { id } = (await ann.submit(script(look(), refund(5)))).json;
    await tool.reached();
    await testService(location, { shops });
    await store.db.transaction((tx) =>
      tx.run(name === "SQLite" ? "UPDATE checkrein.jobs SET due_at = 0" : EXPIRE_LEASES),
    );
    await eventually(async () =>
      expect(await store.db.all("SELECT revision FROM checkrein.threads")).toEqual([{ revision: 2 }]),
    );
    tool.open();
    expect((await ann.until(id, "ok")).answer).toContain('"paid":5');
    expect([paid, await pending("unknown-writes?status=all")]).toEqual([[5], []]);
  },
);

test("while SQLite is locked the service is not healthy, and the writes that succeeded meanwhile are stored as such", async () => {
  const location = join(scratch(), "a.db");
  const { ann, anyone, hooks, paid, pending } = await testService(location, { worker: { leaseMs: 1000 } });
  const tool = gate();
  hooks.refund = tool.wait;
  const runs = await Promise.all([1, 2, 3].map((amount) => ann.submit(script(look(), refund(amount)))));
  await tool.reached(3);
  const other = new DatabaseSync(location);
  await eventually(() => other.exec("BEGIN IMMEDIATE"));
  tool.open();
  expect((await anyone.get("/health")).status).toBe(503);
  // Longer than a transaction waits for the lock, and than the lease.
  await sleep(3500);
  other.close();
  for (const { json } of runs) expect((await ann.until(json.id, "ok")).answer).toContain('"paid"');
  expect([paid.sort(), await pending("unknown-writes?status=all")]).toEqual([[1, 2, 3], []]);
  await eventually(async () => expect((await anyone.get("/health")).status).toBe(200));
});

test.runIf(hasPostgres)(
  "while PostgreSQL is down nothing is accepted and no tool begins, and no write that succeeded becomes unknown",
  async () => {
    const [location, server] = [await postgres.create(), await postgres.server()];
    const { ann, anyone, hooks, paid, logged, pending } = await testService(location);
    const [model, tool] = [gate(), gate()];
    hooks.refund = tool.wait;
    const writing = await Promise.all([1, 2, 3].map((amount) => ann.submit(script(look(), refund(amount)))));
    await tool.reached(3);
    const { thread_id } = await ann.ask(script(look()));
    hooks.model = model.wait;
    const asking = await ann.submit(script(refund(5)), { thread_id });
    await model.reached();
    await server.crash();
    model.open();
    tool.open();
    expect(await ann.submit("hello")).toMatchObject({ status: 503, json: { code: "store_unavailable" } });
    expect((await anyone.get("/health")).status).toBe(503);
    await eventually(() => expect(logged.join()).toContain("work waits"));
    expect(paid.sort()).toEqual([1, 2, 3]);

    await server.start();
    await sql(location, EXPIRE_LEASES);
    for (const { json } of [...writing, asking]) expect((await ann.until(json.id, "ok")).answer).toContain('"paid"');
    expect([paid, await pending("unknown-writes?status=all")]).toEqual([[1, 2, 3, 5], []]);
    await eventually(async () => expect((await anyone.get("/health")).status).toBe(200));
  },
);
