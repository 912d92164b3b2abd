import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { scratch } from "../../test/cli.js";
import { available } from "../../test/parts.js";
import { postgresBin, startPostgres } from "./postgres.fixture.js";
import { postgresLedger, sqliteLedger } from "./public.js";
import { openStore } from "./store.js";

export const hasPostgres = available("PostgreSQL", postgresBin);

/** Call it once at the top of a test file. The file's PostgreSQL starts on first use and ends with it. */
export function databases() {
  let starting: ReturnType<typeof startPostgres> | undefined;
  afterAll(async () => (await starting)?.stop());
  const server = () => {
    starting ??= startPostgres();
    return starting;
  };
  const sqlite = { name: "SQLite", create: async () => join(scratch(), "test.db") };
  const postgres = { name: "PostgreSQL", create: async () => (await server()).database(), server };
  return { sqlite, postgres, each: hasPostgres ? [sqlite, postgres] : [sqlite] };
}

/** A store that closes when the test ends. */
export async function testStore(location: string) {
  const store = await openStore(location);
  onTestFinished(() => store.close().catch(() => {}));
  return store;
}

/** A public ledger that closes when the test ends. */
export function testLedger(location: string) {
  const ledger = location.startsWith("postgres:") ? postgresLedger(location) : sqliteLedger(location);
  onTestFinished(() => ledger.close());
  return ledger;
}
