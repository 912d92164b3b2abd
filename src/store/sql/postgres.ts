import { ConfigError, messageOf, waitFor } from "../../core/index.js";
import {
  byText,
  type Database,
  importAtRunTime,
  type Parameter,
  type Reader,
  type Row,
  type Transaction,
} from "./database.js";

/** What checkrein uses of a `pg` pool. */
export interface PostgresPool {
  connect(): Promise<PostgresClient>;
}

/** One connection of a pool. */
export interface PostgresClient {
  query(
    text: string,
    values?: unknown[],
  ): Promise<{ rows: Record<string, unknown>[]; fields: readonly { name: string; dataTypeID: number }[] }>;
  /** With `true`, the connection is closed and not used again. */
  release(destroy?: boolean): void;
  on?(event: "error", listener: () => void): unknown;
  off?(event: "error", listener: () => void): unknown;
}

/** bigint, integer and double precision. A pool's own parsers may give these as text or BigInt. */
const NUMBER_TYPES = new Set([20, 23, 701]);
const CONNECT_MS = 5000;
/** Longer than a frozen process can keep its locks. */
const ANSWER_MS = 15_000;

// Each setting is local to the transaction, as a transaction pooler requires. The timeout frees a frozen process's locks.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL synchronous_commit = on; SET LOCAL idle_in_transaction_session_timeout = '10s'`;

const numbered = byText((sql) => {
  let count = 0;
  return sql.replaceAll("?", () => `$${++count}`);
});

/** A broken connection also fails its query, which is where it is handled. With no listener, it would end the process. */
const ignore = (): void => {};

/** Loads an optional peer, or says how to install it. */
export async function peer<T>(name: string): Promise<T> {
  return importAtRunTime<T>(name).catch((error) => {
    if (!String(error?.code).endsWith("MODULE_NOT_FOUND")) throw error;
    const inBundle = name === "pg" ? "\nIn a bundle, give postgresLedger a pg Pool in place of a URL." : "";
    throw new ConfigError(
      `PostgreSQL needs the package ${name}. Install it beside checkrein: npm install ${name}${inBundle}`,
    );
  });
}

/** A pool that is given stays its owner's: it is never ended, and nothing of it is changed. */
export async function openPostgres(location: string | PostgresPool): Promise<Database> {
  const own = typeof location === "string" ? await poolFor(location) : undefined;
  const pool = own ?? (location as PostgresPool);

  async function withClient<T>(work: (client: PostgresClient) => Promise<T>): Promise<T> {
    const client = await connect(pool);
    let failed = true;
    client.on?.("error", ignore);
    try {
      const result = await work(client);
      failed = false;
      return result;
    } finally {
      // Closing the connection rolls back whatever state it is in.
      client.release(failed);
      if (!failed) client.off?.("error", ignore);
    }
  }

  const native: Database["native"] = (sql, values) => withClient((client) => ask(client, sql, values, ANSWER_MS));
  return {
    dialect: "postgres",
    all: reader(native),
    native,
    transaction: (work, { waitMs = ANSWER_MS } = {}) =>
      withClient(async (client) => {
        const { tx, settled } = statements(client, waitMs);
        tx.run(BEGIN);
        const result = await work(tx);
        tx.run("COMMIT");
        await settled();
        return result;
      }),
    close: async () => own?.end(),
  };
}

async function poolFor(url: string): Promise<PostgresPool & { end(): Promise<void> }> {
  const { Pool } = (await peer<typeof import("pg")>("pg")).default;
  if (!URL.canParse(url.replace("@/", "@socket/"))) {
    throw new ConfigError("The database URL is not valid. Percent-encode any # / ? or @ in its password.");
  }
  return new Pool({
    connectionString: url,
    fallback_application_name: "checkrein",
    max: 10,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
    pipeline: true,
  }).on("error", ignore);
}

async function connect(pool: PostgresPool): Promise<PostgresClient> {
  const connecting = pool.connect();
  const ending = await waitFor(connecting, CONNECT_MS);
  if (ending.kind === "returned") return ending.value;
  connecting.then((client) => client.release(), ignore);
  const error = ending.kind === "threw" ? (ending.error as { code?: string }) : "no connection was free in time";
  throw new Error(`Cannot connect to PostgreSQL: ${messageOf(error) || (error as { code?: string }).code}.`);
}

async function ask(
  client: PostgresClient,
  sql: string,
  values: unknown[] | undefined,
  waitMs: number,
): Promise<{ rows: Row[] }> {
  const ending = await waitFor(client.query(sql, values), waitMs);
  if (ending.kind === "threw") throw ending.error;
  if (ending.kind !== "returned") throw new Error(`PostgreSQL gave no answer within ${waitMs / 1000} seconds.`);
  // A script of several statements gives a list of results, which has no fields.
  const { rows, fields = [] } = ending.value;
  for (const { name, dataTypeID } of fields) {
    if (NUMBER_TYPES.has(dataTypeID)) for (const row of rows) if (row[name] !== null) row[name] = Number(row[name]);
  }
  return ending.value as { rows: Row[] };
}

function reader(native: Database["native"]): Reader["all"] {
  return async <T>(sql: string, ...parameters: Parameter[]) => (await native(numbered(sql), parameters)).rows as T[];
}

/** Statements go out without waiting for each other where `pg` can pipeline, and one by one where it cannot. */
function statements(client: PostgresClient, waitMs: number): { tx: Transaction; settled(): Promise<unknown> } {
  let sent: Promise<unknown> = Promise.resolve();
  const native: Transaction["native"] = (sql, values) => {
    const send = (): Promise<{ rows: Row[] }> => ask(client, sql, values, waitMs);
    const early = (client as { pipeline?: boolean }).pipeline === true ? send() : undefined;
    // Chained, so that the first failure is the one reported, and it fails all that follows.
    const result = sent.then(() => early ?? send());
    for (const promise of [early, result]) promise?.catch(ignore);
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
    delete(table, keys) {
      for (const key of keys) {
        const columns = Object.keys(key);
        tx.run(
          `DELETE FROM checkrein.${table} WHERE (${columns}) = (${columns.map(() => "?")})`,
          ...Object.values(key),
        );
      }
    },
  };
  return { tx, settled: () => sent };
}
