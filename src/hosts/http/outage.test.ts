import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { databases, hasPostgres } from "../../store/databases.fixture.js";
import { sql } from "../../store/postgres.fixture.js";
import { eventually, gate, look, refund, script, testService } from "./service.fixture.js";

const { each, postgres } = databases();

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

test("a run that has outlived 50 workers is given up, with nothing run and the cause logged", async () => {
  const location = join(scratch(), "a.db");
  const front = await testService(location, { worker: false });
  const { id } = (await front.ann.submit(script(look(), refund(5)))).json;
  await front.store.db.transaction((tx) => tx.run("UPDATE checkrein.jobs SET attempt = 49"));
  const { ann, paid, logged } = await testService(location);
  await ann.until(id, "aborted");
  expect([paid, logged]).toEqual([[], [expect.stringContaining(`${id} is given up`)]]);
});

test.runIf(hasPostgres)(
  "while the database is down nothing is accepted and no tool runs, and then work goes on",
  async () => {
    const [location, server] = [await postgres.create(), await postgres.server()];
    const { ann, anyone, hooks, paid, logged, pending } = await testService(location);
    const { thread_id } = await ann.ask(script(look()));
    const model = gate();
    hooks.model = model.wait;
    const { id } = (await ann.submit(script(refund(5)), { thread_id })).json;
    await model.reached();
    await server.crash();
    model.open();
    expect(await ann.submit("hello")).toMatchObject({ status: 503, json: { code: "store_unavailable" } });
    expect((await anyone.get("/health")).status).toBe(503);
    await eventually(() => expect(logged.join()).toContain("work waits"));
    expect(paid).toEqual([]);

    await server.start();
    // In place of waiting for the lease to run out.
    await sql(
      location,
      "UPDATE checkrein_queue.job SET heartbeat_on = now() - interval '1 minute' WHERE state = 'active'",
    );
    await ann.until(id, "ok");
    expect([paid, await pending("unknown-writes"), (await anyone.get("/health")).status]).toEqual([[5], [], 200]);
  },
);
