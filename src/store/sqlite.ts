import { closeSync, existsSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigError, messageOf } from "../core/index.js";
import { byText, type Database, type Parameter, type Row, type Transaction, type Value } from "./database.js";
import { grouped } from "./grouped.js";

/** The part of `node:sqlite` that is used here, which `@photostructure/sqlite` shares. */
interface Connection {
  exec(sql: string): void;
  prepare(sql: string): { all(...values: Value[]): unknown[]; run(...values: Value[]): unknown };
  close(): void;
}

type Work = (tx: Transaction) => unknown;

const BUSY_MS = 10_000;
const DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";

export async function openSqlite(file: string): Promise<Database> {
  const writer = await connect(file);
  // A group's transaction stays open across awaits, so reads have their own connection and see only what is on disk.
  const reader = file === ":memory:" ? writer : await connect(file);
  if (reader !== writer) reader.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
  const [tx, reads] = [statements(writer), statements(reader)];

  async function isolated(work: Work): Promise<unknown> {
    tx.run("SAVEPOINT work");
    try {
      return await work(tx);
    } catch (error) {
      tx.run("ROLLBACK TO work");
      return error instanceof Error ? error : new Error(messageOf(error));
    } finally {
      tx.run("RELEASE work");
    }
  }

  const transaction = grouped<Work, unknown>(async (group) => {
    await whenFree(() => tx.run("BEGIN IMMEDIATE"));
    try {
      const results = [];
      for (const work of group) results.push(await (group.length > 1 ? isolated(work) : work(tx)));
      tx.run("COMMIT");
      return results;
    } catch (error) {
      // After a full disk, SQLite has already rolled back and refuses to do so again.
      await tx.native("ROLLBACK").catch(() => {});
      throw error;
    }
  });

  return {
    dialect: "sqlite",
    all: reads.all,
    native: reads.native,
    transaction: transaction as Database["transaction"],
    async close() {
      await transaction(() => {}).catch(() => {});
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
export function ifAlone(file: string, script: string): void {
  if (!existsSync(file)) return;
  let connection: Connection | undefined;
  try {
    connection = new (driver())(file);
    connection.exec(`PRAGMA locking_mode = EXCLUSIVE; ${DURABLE}; BEGIN EXCLUSIVE; ${translate(script)}; COMMIT`);
  } catch {
    // It is in use, or it is no database of ours, which opening it will report.
  } finally {
    connection?.close();
  }
}

function statements(connection: Connection): Transaction {
  const prepared = byText((sql) => connection.prepare(translate(sql)));
  const bind = (parameters: Parameter[]): Value[] =>
    parameters.map((one) => (Array.isArray(one) ? JSON.stringify(one) : (one as Value)));
  const each = (sql: string, columns: string[], rows: readonly Row[]): void => {
    const statement = prepared(sql);
    for (const row of rows) statement.run(...columns.map((column) => row[column] ?? null));
  };
  return {
    all: async <T>(sql: string, ...parameters: Parameter[]) => prepared(sql).all(...bind(parameters)) as T[],
    run: (sql, ...parameters) => void prepared(sql).run(...bind(parameters)),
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
    async native(sql) {
      connection.exec(sql);
      return { rows: [] };
    },
  };
}

function translate(sql: string): string {
  return sql
    .replaceAll("checkrein.", "checkrein_")
    .replaceAll("= ANY(?)", "IN (SELECT value FROM json_each(?))")
    .replaceAll("FOR UPDATE", "");
}

async function connect(file: string): Promise<Connection> {
  let connection: Connection | undefined;
  try {
    if (file !== ":memory:") createPrivately(file);
    const opened = new (driver())(file);
    connection = opened;
    await whenFree(() => opened.exec(`PRAGMA journal_mode = WAL; ${DURABLE}`));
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
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

function driver(): new (file: string) => Connection {
  const require = createRequire(import.meta.url);
  const { emitWarning } = process;
  // Some releases of Node announce on every start that the module is experimental.
  process.emitWarning = () => {};
  try {
    return require("node:sqlite").DatabaseSync;
  } catch {
    return require("@photostructure/sqlite").DatabaseSync;
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Waits for another process's write lock without blocking this one's event loop, as `busy_timeout` would. */
async function whenFree(attempt: () => void): Promise<void> {
  for (const deadline = Date.now() + BUSY_MS; ; await sleep(1 + Math.random() * 4)) {
    try {
      return attempt();
    } catch (error) {
      if (!/database is locked/.test(messageOf(error)) || Date.now() > deadline) throw error;
    }
  }
}
