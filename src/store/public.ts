import type { Ledger } from "../conversation/index.js";
import { ConfigError } from "../core/index.js";
import { connect, dialectOf } from "./connect.js";
import { ledgersOn } from "./ledger/index.js";
import type { Database, PostgresPool } from "./sql/index.js";

export type { PostgresClient, PostgresPool } from "./sql/index.js";

/** A ledger in a database. It connects on first use, and tries again on the next if that fails. */
export interface DatabaseLedger extends Ledger {
  /** Connects and creates the tables now, so that a wrong path or URL shows at start and not as denied calls. */
  ready(): Promise<void>;
  /** Closes its own connections. A pool that it was given stays open. */
  close(): Promise<void>;
}

/** Conversations and limits that hold across the processes of one machine, and across restarts. */
export function sqliteLedger(file: string): DatabaseLedger {
  if (dialectOf(file) !== "sqlite")
    throw new ConfigError("sqliteLedger takes a file's path. For a URL, use postgresLedger.");
  return lazyLedger(file);
}

/** Conversations and limits that hold across machines. It takes a `pg` pool, or a URL if the package `pg` is installed. */
export function postgresLedger(database: string | PostgresPool): DatabaseLedger {
  if (typeof database === "string" ? dialectOf(database) !== "postgres" : !isPool(database))
    throw new ConfigError("postgresLedger takes a pg Pool, or a URL that begins with postgres://.");
  return lazyLedger(database);
}

/** A `pg` client also has `connect`, and sharing its one connection would mix transactions. */
function isPool(database: PostgresPool | undefined): boolean {
  return typeof database?.connect === "function" && !("escapeLiteral" in database);
}

function lazyLedger(location: string | PostgresPool): DatabaseLedger {
  let opening: Promise<{ db: Database; ledger: Ledger }> | undefined;
  let closed = false;

  async function open(): Promise<{ db: Database; ledger: Ledger }> {
    if (closed) throw new Error("The ledger is closed.");
    opening ??= connect(location).then(
      (db) => ({ db, ledger: ledgersOn(db)() }),
      (error) => {
        opening = undefined;
        throw error;
      },
    );
    return opening;
  }

  return {
    durable: true,
    read: async (id, query) => (await open()).ledger.read(id, query),
    commit: async (commit) => (await open()).ledger.commit(commit),
    delete: async (id) => (await open()).ledger.delete(id),
    ready: async () => void (await open()),
    async close() {
      const last = opening;
      [closed, opening] = [true, undefined];
      await (await last?.catch(() => undefined))?.db.close();
    },
  };
}
