import { statSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { databases, hasPostgres, testStore } from "./databases.fixture.js";
import { sql } from "./postgres.fixture.js";
import { openStore } from "./store.js";

const { each, sqlite, postgres } = databases();

describe.each(each)("a database on $name", ({ create }) => {
  test("is set up once when several start together", async () => {
    const location = await create();
    const stores = await Promise.all([1, 2, 3, 4].map(() => testStore(location)));
    await Promise.all(stores.map(async (store) => (await store.queue()).prepare(["shop"])));
    expect(await stores[0].db.all("SELECT * FROM checkrein.versions ORDER BY part")).toEqual([
      { part: "ledger", version: 1 },
      { part: "service", version: 1 },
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

test("a file that is not a database is named, and left as it is", async () => {
  const file = await sqlite.create();
  writeFileSync(file, "notes ".repeat(100));
  await expect(openStore(file)).rejects.toThrow(`Cannot open the database ${file}: file is not a database`);
  expect(statSync(file).size).toBe(600);
});

describe.runIf(hasPostgres)("on PostgreSQL", () => {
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
