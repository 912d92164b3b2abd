import { ConfigError, fromNode, messageOf } from "../../core/index.js";
import {
  byText,
  type Database,
  importAtRunTime,
  type Parameter,
  type Row,
  type Transaction,
  type Value,
} from "./database.js";
import { grouped } from "./grouped.js";

// Nothing of Node's is imported at the top, so that `checkrein/store` bundles and loads where there is no Node.

/** The part of `node:sqlite` that is used here, which `@photostructure/sqlite` shares. */
interface Connection {
  exec(sql: string): void;
  prepare(sql: string): { all(...values: Value[]): unknown[]; run(...values: Value[]): unknown };
  close(): void;
}

interface Driver {
  readonly DatabaseSync: new (file: string) => Connection;
}

interface Work {
  readonly work: (tx: Transaction) => unknown;
  /** When to stop waiting for another process's lock, by `performance.now()`. */
  readonly deadline: number;
  readonly mayBeLost?: boolean | undefined;
}

const BUSY_MS = 5000;
/** Without `secure_delete`, the text of a deleted conversation would stay in the file's free pages. */
const SETTINGS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON";

export async function openSqlite(file: string): Promise<Database> {
  const writer = await connect(file);
  // A group's transaction stays open across awaits, so reads have their own connection and see only what is on disk.
  const reader = file === ":memory:" ? writer : await connect(file);
  const [tx, reads] = [statements(writer), statements(reader)];

  async function isolated(work: Work["work"]): Promise<unknown> {
    tx.run("SAVEPOINT work");
    try {
      const result = await work(tx);
      tx.run("RELEASE work");
      return result;
    } catch (error) {
      // After a full disk the whole transaction is gone, and the rest of the group must not run outside it.
      await tx.native("ROLLBACK TO work; RELEASE work").catch(() => Promise.reject(error));
      return error instanceof Error ? error : new Error(messageOf(error));
    }
  }

  let syncs = true;
  const transaction = grouped<Work, unknown>(async (group) => {
    const mustSync = group.some(({ mayBeLost }) => !mayBeLost);
    if (mustSync !== syncs) writer.exec(`PRAGMA synchronous = ${mustSync ? "FULL" : "NORMAL"}`);
    syncs = mustSync;
    await whenFree(() => tx.run("BEGIN IMMEDIATE"), Math.min(...group.map(({ deadline }) => deadline)));
    try {
      const results = [];
      for (const { work } of group) results.push(await (group.length > 1 ? isolated(work) : work(tx)));
      tx.run("COMMIT");
      return results;
    } catch (error) {
      await tx.native("ROLLBACK").catch(() => {});
      throw error;
    }
  });

  return {
    dialect: "sqlite",
    all: (sql, ...parameters) => whenFree(() => reads.all(sql, ...parameters)),
    native: reads.native,
    transaction: (work, { waitMs = BUSY_MS, mayBeLost } = {}) =>
      transaction({ work, deadline: performance.now() + waitMs, mayBeLost }) as Promise<never>,
    // A commit blocks the event loop, so nothing arrives while one is under way.
    gather: () => new Promise((proceed) => setImmediate(proceed)),
    async close() {
      await transaction({ work() {}, deadline: 0 }).catch(() => {});
      // After a clean stop the one file holds everything, so that copying it is a backup.
      await tx.native("PRAGMA wal_checkpoint(TRUNCATE)").catch(() => {});
      for (const connection of new Set([reader, writer])) connection.close();
    },
  };
}

/**
 * Runs a script if no other connection, in any process, has the file open, and otherwise does nothing.
 * In WAL mode each connection keeps a shared lock, which the system drops when its process dies.
 */
export async function ifAlone(file: string, script: string): Promise<void> {
  if (!process.getBuiltinModule("node:fs").existsSync(file)) return;
  let connection: Connection | undefined;
  try {
    connection = new (await driver())(file);
    connection.exec(`PRAGMA locking_mode = EXCLUSIVE; ${SETTINGS}; BEGIN EXCLUSIVE; ${translate(script)}; COMMIT`);
  } catch {
    // It is in use, or it is no database of ours, which opening it will report.
  } finally {
    connection?.close();
  }
}

function statements(connection: Connection): Transaction {
  const prepared = byText((sql) => connection.prepare(translate(sql)));
  // A short list is written out, since going through `json_each` costs more than the look-up itself.
  const isShort = (parameter: Parameter): parameter is readonly string[] =>
    Array.isArray(parameter) && parameter.length <= 8;
  const statementFor = (sql: string, parameters: Parameter[]): ReturnType<Connection["prepare"]> => {
    const lists = parameters.filter(Array.isArray);
    let at = 0;
    const marks = (list: Parameter = null): string =>
      isShort(list) ? list.map(() => "?").join() : "SELECT value FROM json_each(?)";
    return prepared(lists.length > 0 ? sql.replaceAll("= ANY(?)", () => `IN (${marks(lists[at++])})`) : sql);
  };
  const bind = (parameters: Parameter[]): Value[] =>
    parameters.flatMap((one) => (Array.isArray(one) && !isShort(one) ? JSON.stringify(one) : one));
  const each = (sql: string, columns: string[], rows: readonly Row[]): void => {
    const statement = prepared(sql);
    for (const row of rows) statement.run(...columns.map((column) => row[column] ?? null));
  };
  return {
    all: async <T>(sql: string, ...parameters: Parameter[]) =>
      statementFor(sql, parameters).all(...bind(parameters)) as T[],
    run: (sql, ...parameters) => void statementFor(sql, parameters).run(...bind(parameters)),
    insert(table, rows, onConflict = "") {
      if (!rows[0]) return;
      const columns = Object.keys(rows[0]);
      const marks = columns.map(() => "?");
      each(`INSERT INTO checkrein.${table} AS t (${columns}) VALUES (${marks}) ${onConflict}`, columns, rows);
    },
    update(table, rows) {
      if (!rows[0]) return;
      const columns = Object.keys(rows[0]).filter((column) => column !== "id");
      const changes = columns.map((column) => `${column} = ?`);
      each(`UPDATE checkrein.${table} SET ${changes} WHERE id = ?`, [...columns, "id"], rows);
    },
    delete(table, keys) {
      if (!keys[0]) return;
      const columns = Object.keys(keys[0]);
      each(`DELETE FROM checkrein.${table} WHERE (${columns}) = (${columns.map(() => "?")})`, columns, keys);
    },
    async native(sql) {
      connection.exec(sql);
      return { rows: [] };
    },
  };
}

function translate(sql: string): string {
  return sql.replaceAll("checkrein.", "checkrein_").replaceAll("FOR UPDATE", "");
}

async function connect(file: string): Promise<Connection> {
  const Driver = await driver();
  let connection: Connection | undefined;
  try {
    if (file !== ":memory:") createPrivately(file);
    const opened = new Driver(file);
    connection = opened;
    await whenFree(() => opened.exec(`PRAGMA journal_mode = WAL; ${SETTINGS}`));
    return opened;
  } catch (error) {
    connection?.close();
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new ConfigError(
      `Cannot open the database ${file}: ${missing ? "its folder does not exist" : messageOf(error)}.`,
    );
  }
}

/** The file holds conversations, so only its owner may read it. SQLite gives its side files the same mode. */
function createPrivately(file: string): void {
  try {
    process.getBuiltinModule("node:fs").writeFileSync(file, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** The package comes first: Node 20 has no SQLite, and some later releases print a warning when theirs is loaded. */
async function driver(): Promise<Driver["DatabaseSync"]> {
  const name = "@photostructure/sqlite";
  const module = await importAtRunTime<Driver>(name).catch(() =>
    fromNode(() => process.getBuiltinModule("node:sqlite") as Driver | undefined),
  );
  if (module) return module.DatabaseSync;
  throw new ConfigError(`SQLite needs Node 22.13 or later, or Node 20 with the package ${name}: npm install ${name}`);
}

/** Waits for another process's lock without blocking this one's event loop, as `busy_timeout` would. */
async function whenFree<T>(attempt: () => T | Promise<T>, deadline = performance.now() + BUSY_MS): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!/database is locked/.test(messageOf(error)) || performance.now() > deadline) throw error;
    }
    await new Promise((proceed) => setTimeout(proceed, 1 + Math.random() * 4));
  }
}
