import type { PoolClient } from "pg";
import { ConfigError, messageOf } from "../core/index.js";
import { byText, type Database, type Parameter, type Reader, type Row, type Transaction } from "./database.js";

const BIGINT = 20;

// Each setting is local to the transaction, as a transaction pooler requires. The timeout frees a frozen process's locks.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL synchronous_commit = on; SET LOCAL idle_in_transaction_session_timeout = '10s'`;

const numbered = byText((sql) => {
  let count = 0;
  return sql.replaceAll("?", () => `$${++count}`);
});

/** Loads an optional peer, or says how to install it. */
export async function peer<T>(name: string, loading: Promise<T>): Promise<T> {
  return loading.catch((error) => {
    if (error?.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new ConfigError(`PostgreSQL needs the package ${name}. Install it beside checkrein: npm install ${name}`);
  });
}

export async function openPostgres(url: string): Promise<Database> {
  const { Pool, types } = (await peer("pg", import("pg"))).default;
  if (!URL.canParse(url.replace("@/", "@socket/"))) {
    throw new ConfigError("The database URL is not valid. Percent-encode any # / ? or @ in its password.");
  }
  const pool = new Pool({
    connectionString: url,
    fallback_application_name: "checkrein",
    max: 10,
    connectionTimeoutMillis: 5_000,
    query_timeout: 30_000,
    keepAlive: true,
    allowExitOnIdle: true,
    pipeline: true,
    types: { getTypeParser: (oid: number, format) => (oid === BIGINT ? Number : types.getTypeParser(oid, format)) },
  });
  // A broken connection also fails its query, which is where it is handled. Unheard, it would end the process.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  const native: Database["native"] = (sql, values) => pool.query(sql, values);

  await native("SELECT 1").catch(async (error) => {
    await pool.end();
    throw new Error(`Cannot connect to PostgreSQL: ${messageOf(error) || error.code}.`);
  });

  return {
    dialect: "postgres",
    all: reader(native),
    native,
    async transaction(work) {
      const client = await pool.connect();
      const { tx, settled } = statements(client);
      try {
        tx.run(BEGIN);
        const result = await work(tx);
        tx.run("COMMIT");
        await settled();
        client.release();
        return result;
      } catch (error) {
        // Closing the connection rolls back whatever state it is in.
        client.release(true);
        throw error;
      }
    },
    close: () => pool.end(),
  };
}

function reader(native: Database["native"]): Reader["all"] {
  return async <T>(sql: string, ...parameters: Parameter[]) => (await native(numbered(sql), parameters)).rows as T[];
}

/** Statements go out without waiting for each other where `pg` can pipeline, and one by one where it cannot. */
function statements(client: PoolClient): { tx: Transaction; settled(): Promise<unknown> } {
  let sent: Promise<unknown> = Promise.resolve();
  const native: Transaction["native"] = (sql, values) => {
    const send = (): Promise<{ rows: Row[] }> => client.query(sql, values);
    const early = client.pipeline ? send() : undefined;
    // Chained, so that the first failure is the one reported, and it fails all that follows.
    const result = sent.then(() => early ?? send());
    for (const promise of [early, result]) promise?.catch(() => {});
    sent = result;
    return result;
  };
  const source = (table: string): string => `json_populate_recordset(NULL::checkrein.${table}, $1) AS v`;
  const tx: Transaction = {
    native,
    all: reader(native),
    run: (sql, ...parameters) => void native(numbered(sql), parameters),
    insert(table, rows, onConflict = "") {
      if (!rows[0]) return;
      const columns = Object.keys(rows[0]);
      const sql = `INSERT INTO checkrein.${table} AS t (${columns}) SELECT ${columns} FROM ${source(table)} ${onConflict}`;
      void native(sql, [JSON.stringify(rows)]);
    },
    update(table, rows) {
      if (!rows[0]) return;
      const changes = Object.keys(rows[0]).flatMap((column) => (column === "id" ? [] : `${column} = v.${column}`));
      const sql = `UPDATE checkrein.${table} AS t SET ${changes} FROM ${source(table)} WHERE t.id = v.id AND t.id = ANY($2)`;
      void native(sql, [JSON.stringify(rows), rows.map(({ id }) => id)]);
    },
  };
  return { tx, settled: () => sent };
}
