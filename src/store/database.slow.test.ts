import { statSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { postgresLedger } from "checkrein/store";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { available } from "../../test/parts.js";
import { databases, hasPostgres, testLedger, testStore } from "./databases.fixture.js";
import { pgbouncerBin, sql, startPgbouncer } from "./postgres.fixture.js";
import { shop } from "./shop.fixture.js";
import { openStore } from "./store.js";

const { each, sqlite, postgres } = databases();

describe.each(each)("a database on $name", ({ create }) => {
  test("is set up once when several start together", async () => {
    const location = await create();
    const stores = await Promise.all([1, 2, 3, 4].map(() => testStore(location)));
    await Promise.all(stores.map(async (store) => (await store.queue()).prepare(["shop"])));
    expect(await stores[0].db.all("SELECT * FROM checkrein.versions ORDER BY part")).toEqual([
      { part: "ledger", version: 2 },
    ]);
  });

  test("is refused if a newer release has migrated it", async () => {
    const location = await create();
    await (await testStore(location)).db.transaction((tx) => tx.run("UPDATE checkrein.versions SET version = 99"));
    await expect(openStore(location)).rejects.toThrow(/newer release.*version 99.*Upgrade/);
  });

  test("undoes a transaction whose write fails, and keeps those beside it", async () => {
    const { db } = await testStore(await create());
    const claim = (...ids) => db.transaction((tx) => void ids.map((id) => tx.insert("claims", [{ id }])));
    const results = await Promise.allSettled([claim("a"), claim("b", "c", "c"), claim("d")]);
    expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    expect(await db.all("SELECT id FROM checkrein.claims ORDER BY id")).toEqual([{ id: "a" }, { id: "d" }]);
  });
});

test("a SQLite file is its owner's alone, syncs each commit, and is whole after a clean stop", async () => {
  const file = await sqlite.create();
  const store = await openStore(file);
  expect(await store.db.transaction((tx) => tx.all("PRAGMA synchronous"))).toEqual([{ synchronous: 2 }]);
  await store.close();
  expect([statSync(file).mode & 0o77, statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0]).toEqual([0, 0]);
});

test("SQLite syncs every step on which a decision may rest", async () => {
  const store = await testStore(await sqlite.create());
  const synced = [];
  const write = async (tx, events) => {
    if ((await tx.all("PRAGMA synchronous"))[0].synchronous === 2)
      synced.push(`${events.at(-1)?.type} ${events.at(-1)?.tool}`);
  };
  const chat = await shop(store.ledgerWith(() => ({ write }))).load();
  for (const name of ["look", "mail"]) await chat.call(name, {});
  expect(synced.slice(1)).toEqual(["call_ended look", "call_started mail", "call_ended mail"]);
});

test("a file that is not a database is named, and left as it is", async () => {
  const file = await sqlite.create();
  writeFileSync(file, "notes ".repeat(100));
  await expect(openStore(file)).rejects.toThrow(`Cannot open the database ${file}: file is not a database`);
  expect(statSync(file).size).toBe(600);
});

test("a locked SQLite file is unhealthy, blocks no timer, and loses no result", async () => {
  const file = await sqlite.create();
  const [store, other] = [await testStore(file), await testStore(file)];
  let unlock: (value?: unknown) => void;
  const lock = () =>
    new Promise<void>((locked) =>
      other.db.transaction(
        () =>
          new Promise((release) => {
            unlock = release;
            locked();
          }),
      ),
    );
  const { load, paid } = shop(store.ledger, { onPay: lock });
  const call = (await load()).call("pay", { amount: 100 });
  await expect.poll(() => unlock).toBeDefined();
  // Its answer comes from a timer, while the step is still waiting for the lock.
  await expect(store.checkHealth()).rejects.toThrow("locked");
  unlock();
  expect([(await call).status, paid]).toEqual(["ok", [100]]);
  await other.checkHealth();
});

test("a full SQLite file is unhealthy and denies writes, and both end when there is room", async () => {
  const store = await testStore(await sqlite.create());
  const { load, paid } = shop(store.ledger);
  const conversation = await load();
  const limit = (pages) => store.db.transaction((tx) => tx.native(`PRAGMA max_page_count = ${pages}`));
  await limit(1);
  await expect(store.checkHealth()).rejects.toThrow("full");
  const pay = () => conversation.call("pay", { amount: 100, note: "x".repeat(20_000) });
  expect([(await pay()).code, paid]).toEqual(["store_error", []]);
  await limit(100_000);
  expect([(await pay()).status, paid]).toEqual(["ok", [100]]);
});

describe.runIf(hasPostgres)("on PostgreSQL", () => {
  function poolAt(connectionString, options = {}) {
    const pool = new pg.Pool({ connectionString, ...options }).on("error", () => {});
    onTestFinished(() => pool.end());
    return pool;
  }

  test("a result that comes while the server is down is stored when it is back, and new writes are denied", async () => {
    const [url, server] = [await postgres.create(), await postgres.server()];
    const down = { now: false };
    const { load, paid } = shop(postgresLedger(poolAt(url)), {
      onPay: () => server.crash().then(() => Object.assign(down, { now: true })),
    });
    const other = shop(testLedger(url));
    const [conversation, second] = [await load(), await other.load("other")];
    const call = conversation.call("pay", { amount: 100 });
    await expect.poll(() => down.now, { timeout: 20_000 }).toBe(true);
    expect([(await second.call("pay", { amount: 50 })).code, other.paid]).toEqual(["store_error", []]);
    await server.start();
    expect([(await call).status, paid, (await load()).unknown()]).toEqual(["ok", [100], []]);
    expect((await second.call("pay", { amount: 50 })).status).toBe("ok");
  });

  test("a pool of the user's own keeps its parsers, is free while a tool runs, and stays open", async () => {
    const types = { getTypeParser: (oid) => (oid === 20 ? BigInt : String) };
    const pool = poolAt(await postgres.create(), { max: 1, types });
    const ledger = postgresLedger(pool);
    const { load, paid } = shop(ledger, { onPay: () => pool.query("SELECT 1") });
    for (const amount of [150, 160, 170, 180]) await (await load()).call("pay", { amount });
    await ledger.close();
    expect([paid, (await pool.query("SELECT 1::bigint AS n")).rows]).toEqual([[150, 160, 170], [{ n: 1n }]]);
    expect(pg.types.getTypeParser(20)("1")).toBe("1");
  });

  test("a single client is refused, since transactions would mix on it", () => {
    expect(() => postgresLedger(new pg.Client())).toThrow("takes a pg Pool");
  });

  test.runIf(available("PgBouncer", pgbouncerBin))(
    "it works through a pooler in transaction mode, and leaves no setting behind",
    async () => {
      const pooler = await startPgbouncer(await postgres.create());
      onTestFinished(pooler.stop);
      const hosts = [testLedger(pooler.url), testLedger(pooler.url), postgresLedger(poolAt(pooler.url))].map((ledger) =>
        shop(ledger, { onPay: () => sleep(5) }),
      );
      const amounts = [101, 102, 103, 104, 105, 106, 107, 108, 109];
      await Promise.all(amounts.map(async (amount) => (await hosts[amount % 3].load()).call("pay", { amount })));
      expect(hosts.flatMap(({ paid }) => paid)).toHaveLength(5);
      const { approvalId } = await (await hosts[0].load("second", "bo")).call("pay", { amount: 300 });
      expect(
        (await (await hosts[1].load("second", "bo")).resolve(approvalId, { approve: true, by: "ops" })).status,
      ).toBe("ok");
      const left = `SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
      UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'`;
      expect(await sql(pooler.url, left)).toEqual([]);
    },
  );

  const TABLES = `SELECT oid::regclass::text AS name, oid, relrowsecurity, relnamespace::regnamespace::text AS schema
    FROM pg_class WHERE relkind IN ('r', 'p') AND relnamespace::regnamespace::text LIKE 'checkrein%'`;

  test.each([
    ["anon", "grants nothing by default"],
    ["authenticated", "grants everything by default"],
  ])("%s can read no table in a project that %s", async (role, defaults) => {
    const url = await postgres.create();
    await sql(url, `CREATE ROLE ${role} LOGIN`);
    for (const kind of defaults.includes("everything") ? ["SCHEMAS", "TABLES", "SEQUENCES", "FUNCTIONS"] : []) {
      await sql(url, `ALTER DEFAULT PRIVILEGES GRANT ALL ON ${kind} TO ${role}, PUBLIC`);
    }
    const store = await testStore(url);
    await (await store.queue()).prepare(["shop"]);
    await store.keys.create({ user: "ann", role: "user" });

    const asRole = url.replace("postgres@", `${role}@`);
    const tables = await sql(url, TABLES);
    expect(new Set(tables.map(({ schema }) => schema))).toEqual(new Set(["checkrein", "checkrein_queue"]));
    for (const { name, oid, schema, relrowsecurity } of tables) {
      await expect(sql(asRole, `SELECT * FROM ${name}`), name).rejects.toThrow("permission denied");
      const [{ granted }] = await sql(
        url,
        "SELECT has_table_privilege($1, $2::oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE') AS granted",
        [role, oid],
      );
      expect([granted, relrowsecurity], name).toEqual([false, schema === "checkrein"]);
    }
    expect(await sql(url, "SELECT * FROM pg_policies")).toEqual([]);

    await sql(url, `GRANT USAGE ON SCHEMA checkrein TO ${role}; GRANT SELECT ON checkrein.keys TO ${role}`);
    expect(await sql(asRole, "SELECT * FROM checkrein.keys")).toEqual([]);
  });

  test("a role that owns the two schemas needs no other right", async () => {
    const url = await postgres.create();
    await sql(
      url,
      "CREATE ROLE app LOGIN; CREATE SCHEMA checkrein AUTHORIZATION app; CREATE SCHEMA checkrein_queue AUTHORIZATION app",
    );
    const store = await testStore(url.replace("postgres@", "app@"));
    await (await store.queue()).prepare(["shop"]);
    expect(await store.keys.verify(await store.keys.create({ user: "ann", role: "user" }))).toMatchObject({
      user: "ann",
    });
  });

  test("a role that sees no rows is refused, since every counter would read as empty", async () => {
    const url = await postgres.create();
    await testStore(url);
    await sql(
      url,
      "CREATE ROLE guest LOGIN; GRANT ALL ON SCHEMA checkrein TO guest; GRANT ALL ON ALL TABLES IN SCHEMA checkrein TO guest",
    );
    await expect(openStore(url.replace("postgres@", "guest@"))).rejects.toThrow("the role that owns");
  });
});
