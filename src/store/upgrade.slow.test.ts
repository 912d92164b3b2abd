// Release 0.1.0 wrote the samples, with the agent in test/formats. The service's are opened in test/formats.test.ts.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { createGuard } from "checkrein";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../test/cli.js";
import agent from "../../test/formats/agent.mjs";
import { verifyEvents } from "./audit.js";
import { databases, testLedger, testStore } from "./databases.fixture.js";
import { sql } from "./postgres.fixture.js";
import { all, collect } from "./shop.fixture.js";

const sample = (file) => readFileSync(join(ROOT, "test/formats/v1", file), "utf8");

describe.each(databases().each)("a $name database of version 1", ({ name, create }) => {
  async function restore(kind, more = "") {
    const location = await create();
    if (name === "PostgreSQL") await sql(location, sample(`${kind}.postgres.sql`) + more);
    else {
      const db = new DatabaseSync(location);
      db.exec(sample(`${kind}.sqlite.sql`) + more.replaceAll("checkrein.", "checkrein_"));
      db.close();
    }
    return location;
  }

  const guardOn = (ledger) => createGuard({ tools: agent.tools, policy: agent.policy, ledger });

  // Its one conversation was in memory: 300 was held, saved as the snapshot, then approved and paid.
  test("with only a ledger keeps its totals and its claims", async () => {
    const guard = guardOn(testLedger(await restore("ledger")));
    const copy = guard.open({ snapshot: JSON.parse(sample("ledger-snapshot.json")) });
    expect((await copy.resolve(copy.pending()[0].approvalId, { approve: true, by: "ops" })).code).toBe(
      "approval_unknown",
    );
    const chat = await guard.load("new", { context: { user: "u1" } });
    await chat.call("look", {});
    await chat.call("pay", { amount: 200 });
    expect((await chat.call("pay", { amount: 101 })).problems[0].message).toContain("500 of 600");
  });

  // "ann b" paid 100; 77 was unknown and found not to have happened; 300 was approved, 250 rejected, and 260 waits.
  // No gateway had come back for those decisions. "cy" approved 400 of her own, and bob's 55 was running.
  test("of a gateway keeps its facts, limits, held calls, unknown writes and decisions", async () => {
    const location = await restore("gateway");
    const [store] = await Promise.all([testStore(location), testStore(location)]);
    const guard = guardOn(store.ledger);
    await store.reviews.sweep();
    const summary = async (kind) =>
      (await all(store, kind, { host: "mcp" })).map(({ call, status }) => `${call.args.amount} ${status}`);
    expect(await summary("approval")).toEqual(["300 approved", "250 rejected", "260 pending", "400 pending"]);
    expect(await summary("write")).toEqual(["77 not_happened", "55 pending"]);
    expect(await (await guard.load("mcp:shop:cy")).resume()).toEqual([]);

    const ann = await guard.load("mcp:shop:ann%20b");
    expect([ann.pending().length, ann.unknown()]).toEqual([1, []]);
    expect(await ann.resume()).toMatchObject([{ result: { paid: 300 } }, { code: "approval_rejected" }]);
    expect((await ann.call("pay", { amount: 200 })).status).toBe("ok");
    const messages = (await ann.call("pay", { amount: 1 })).problems.map(({ message }) => message).join();
    expect(messages).toMatch(/Four payments/);
    expect(await store.db.all("SELECT total FROM checkrein.counters ORDER BY id")).toEqual([
      { total: "600" },
      { total: "55" },
    ]);
    expect((await all(store, "approval"))[0]).toMatchObject({
      decision: { by: "ops", reason: "Checked." },
      outcome: { status: "ok" },
    });
    expect((await collect(verifyEvents(store.db))).map(({ problem }) => problem)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(await store.db.all("SELECT DISTINCT host FROM checkrein.tallies WHERE kind = 'held'")).toEqual([
      { host: "mcp" },
    ]);
    // Release 0.1.0 refuses a database whose `ledger` part is above version 1.
    expect(await store.db.all("SELECT * FROM checkrein.versions")).toEqual([{ part: "ledger", version: 2 }]);
  });

  test("that cannot be upgraded is left as it was", async () => {
    const location = await restore(
      "gateway",
      `UPDATE checkrein.records SET body = '["odd:x",1]' WHERE name = '"head"';`,
    );
    for (const _ of [1, 2]) await expect(testStore(location)).rejects.toThrow(/cannot be upgraded.*unknown kind "odd"/);
  });
});
