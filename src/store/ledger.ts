import { ConfigError } from "../core/index.js";
import type { Charge, Ledger, Reading } from "../guard/ledger.js";
import { connect, dialectOf } from "./connect.js";
import { Counters } from "./counters.js";
import type { Database } from "./database.js";
import { grouped } from "./grouped.js";
import { storedKey } from "./ids.js";

/** A ledger in a database. It connects on first use, and tries again on the next if that fails. */
export interface DatabaseLedger extends Ledger {
  /** Connects and creates the tables now, so that a wrong path or URL shows at start and not as denied calls. */
  ready(): Promise<void>;
  close(): Promise<void>;
}

/** Limits that hold across the processes of one machine, and across restarts. */
export function sqliteLedger(file: string): DatabaseLedger {
  if (dialectOf(file) !== "sqlite")
    throw new ConfigError("sqliteLedger takes a file's path. For a URL, use postgresLedger.");
  return lazyLedger(file);
}

/** Limits that hold across machines. It needs the package `pg`. */
export function postgresLedger(url: string): DatabaseLedger {
  if (dialectOf(url) !== "postgres") throw new ConfigError("postgresLedger takes a URL that begins with postgres://.");
  return lazyLedger(url);
}

function lazyLedger(location: string): DatabaseLedger {
  let opening: Promise<Database> | undefined;
  let closed = false;
  const open = async (): Promise<Database> => {
    if (closed) throw new Error("The ledger is closed.");
    opening ??= connect(location, ["ledger"]).catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
  return {
    ...ledgerOn({ transaction: async (work) => (await open()).transaction(work) }),
    ready: async () => void (await open()),
    async close() {
      const last = opening;
      [closed, opening] = [true, undefined];
      await (await last?.catch(() => undefined))?.close();
    },
  };
}

interface Operation {
  readonly method: "reserve" | "peek" | "release";
  readonly charges: readonly Charge[];
  readonly time: number;
}

export function ledgerOn(db: Pick<Database, "transaction">): Ledger {
  const operate = grouped<Operation, readonly Reading[]>((group) =>
    db.transaction(async (tx) => {
      const counters = await Counters.lock(
        tx,
        group.flatMap(({ charges }) => charges),
      );
      const results = [];
      for (const { method, charges, time } of group) results.push((await counters[method](charges, time)) ?? []);
      counters.save();
      return results;
    }),
  );
  return {
    reserve: (charges, time) => operate({ method: "reserve", charges, time }),
    peek: (charges, time) => operate({ method: "peek", charges, time }),
    release: async (charges, time) => void (await operate({ method: "release", charges, time })),
    claim: (key, now, until) =>
      db.transaction(async (tx) => {
        const won = await tx.all(
          `INSERT INTO checkrein.claims AS t (id, until) VALUES (?, ?)
           ON CONFLICT (id) DO UPDATE SET until = excluded.until WHERE t.until < ? RETURNING id`,
          storedKey(key),
          until ?? null,
          now,
        );
        return won.length > 0;
      }),
  };
}
