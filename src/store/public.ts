import type { Ledger } from "../conversation/index.js";
import { ConfigError, isWorkerd, refuseOptions } from "../core/index.js";
import { connect, dialectOf } from "./connect.js";
import { endOverdueWrites, ledgersOn } from "./ledger/index.js";
import { type NoticeOptions, receiversOf, type SentNotices, sendNotices } from "./notices/index.js";
import type { Database, PostgresPool } from "./sql/index.js";

export type { NoticeOptions, SentNotices } from "./notices/index.js";
export type { PostgresClient, PostgresPool } from "./sql/index.js";

/** A ledger in a database. It connects on first use, and tries again on the next if that fails. */
export interface DatabaseLedger extends Ledger {
  /** Connects and creates the tables now, so that a wrong path or URL shows at start and not as denied calls. */
  ready(): Promise<void>;
  /**
   * Tells the receivers of the calls that are held, about to expire or unknown, in every host on this database.
   * Call it every few seconds, or from a scheduled job. It rejects only for wrong options or a database that is down.
   */
  sendNotices(options: NoticeOptions): Promise<SentNotices>;
  /** Closes its own connections. A pool that it was given stays open. */
  close(): Promise<void>;
}

/** Conversations and limits that hold across the processes of one machine, and across restarts. */
export function sqliteLedger(file: string, ...none: []): DatabaseLedger {
  refuseOptions("sqliteLedger", none);
  if (dialectOf(file) !== "sqlite")
    throw new ConfigError("sqliteLedger takes a file's path. For a URL, use postgresLedger.");
  if (isWorkerd()) throw new ConfigError("workerd has no SQLite files. Use postgresLedger.");
  return lazyLedger(file);
}

/** Conversations and limits that hold across machines. It takes a `pg` pool, or a URL if the package `pg` is installed. */
export function postgresLedger(database: string | PostgresPool, ...none: []): DatabaseLedger {
  refuseOptions("postgresLedger", none);
  if (typeof database === "string" ? dialectOf(database) !== "postgres" : !isPool(database))
    throw new ConfigError("postgresLedger takes a pg Pool, or a URL that begins with postgres://.");
  if (typeof database === "string" && isWorkerd())
    throw new ConfigError("On workerd, postgresLedger takes a pg Pool. Make both inside each request.");
  return lazyLedger(database);
}

/** A `pg` client also has `connect`, and sharing its one connection would mix transactions. */
function isPool(database: PostgresPool | undefined): boolean {
  return typeof database?.connect === "function" && !("escapeLiteral" in database);
}

interface Opened {
  readonly db: Database;
  readonly ledgerWith: ReturnType<typeof ledgersOn>;
}

function lazyLedger(location: string | PostgresPool): DatabaseLedger {
  let opening: Promise<Opened> | undefined;
  let opened: Opened | undefined;
  let closed = false;

  async function open(): Promise<Opened> {
    if (closed) throw new Error("The ledger is closed.");
    if (opened) return opened;
    if (isWorkerd()) opening = undefined;
    opening ??= connect(location).then(
      (db) => (opened = { db, ledgerWith: ledgersOn(db) }),
      (error) => {
        opening = undefined;
        throw error;
      },
    );
    return opening;
  }

  return {
    durable: true,
    read: async (id, query) => (await open()).ledgerWith().read(id, query),
    commit: async (commit) => (await open()).ledgerWith().commit(commit),
    delete: async (id) => (await open()).ledgerWith().delete(id),
    ready: async () => void (await open()),
    async sendNotices(options) {
      receiversOf(options);
      const { db, ledgerWith } = await open();
      await endOverdueWrites(db, ledgerWith);
      return sendNotices(db, options);
    },
    async close() {
      const last = opening;
      [closed, opening] = [true, undefined];
      await (await last?.catch(() => undefined))?.db.close();
    },
  };
}
