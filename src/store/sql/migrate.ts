import { ConfigError } from "../../core/index.js";
import type { Database, Reader, Transaction } from "./database.js";
import { POSTGRES_FUNCTIONS, TABLES, VERSION } from "./tables.js";

const VERSIONS = "CREATE TABLE IF NOT EXISTS checkrein.versions (part text PRIMARY KEY, version integer NOT NULL)";
/** Another process may be upgrading a large database. */
const WAIT_MS = 600_000;

/** Held to the end of the transaction, so that processes which start together take turns. */
export const SCHEMA_LOCK = "SELECT pg_advisory_xact_lock(7164773062413430)";

/** Carries over the service's tables of version 1. `script` runs statements that are written as in `tables.ts`. */
export type Upgrade = (
  tx: Transaction,
  script: (sql: string) => Promise<unknown>,
  dialect: Database["dialect"],
) => Promise<void>;

/** Brings the tables up to date, in one transaction. Refuses a database that a newer release has migrated. */
export async function migrate(db: Database, upgrade: Upgrade): Promise<void> {
  // An up-to-date database needs no lock, and no right to change its tables.
  if (isCurrent(await versionsOf(db).catch(() => new Map()))) return;

  async function work(tx: Transaction): Promise<void> {
    const script = (sql: string): Promise<unknown> => tx.native(inDialect(db, sql));
    if (db.dialect === "postgres") {
      await createSchema(tx, "checkrein");
      await requireOwner(tx);
    }
    await script(VERSIONS);
    const found = await versionsOf(tx);
    if (isCurrent(found)) return;
    await (found.has("service") ? upgrade(tx, script, db.dialect) : script(TABLES));
    // Version 1 had two parts, and every program of that release checks the version of `ledger`.
    tx.run("DELETE FROM checkrein.versions");
    tx.insert("versions", [{ part: "ledger", version: VERSION }]);
    if (db.dialect === "postgres")
      await tx.native(`${POSTGRES_FUNCTIONS}; ${ROW_SECURITY}; ${revokeFromApiRoles("checkrein")}`);
  }
  await db.transaction(work, { waitMs: WAIT_MS });
}

async function versionsOf(db: Reader): Promise<Map<string, number>> {
  const rows = await db.all<{ part: string; version: number }>("SELECT part, version FROM checkrein.versions");
  return new Map(rows.map(({ part, version }) => [part, version]));
}

function isCurrent(versions: ReadonlyMap<string, number>): boolean {
  const stored = versions.get("ledger") ?? 0;
  if (stored <= VERSION) return stored === VERSION;
  throw new ConfigError(
    `This database is from a newer release: its tables are at version ${stored}, and this release knows ${VERSION}. Upgrade checkrein.`,
  );
}

/** Row-level security hides every row from any other role, which would take the database for a new one. */
async function requireOwner(tx: Transaction): Promise<void> {
  const [hidden] = await tx.all(
    `SELECT pg_get_userbyid(relowner) AS owner FROM pg_class
     WHERE relnamespace = 'checkrein'::regnamespace AND relname = 'versions' AND row_security_active(oid)`,
  );
  if (hidden) throw new ConfigError(`Connect as the role that owns checkrein's tables, which is ${hidden.owner}.`);
}

function inDialect({ dialect }: Database, script: string): string {
  if (dialect === "sqlite") {
    return script
      .replaceAll("checkrein.", "checkrein_")
      .replaceAll("BY_KEY", "WITHOUT ROWID")
      .replaceAll("BYTEWISE", "text")
      .replaceAll("SERIAL", "integer PRIMARY KEY");
  }
  return script
    .replaceAll("BY_KEY", "")
    .replaceAll("BYTEWISE", 'text COLLATE "C"')
    .replaceAll("SERIAL", "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
}

/** `IF NOT EXISTS` would need the right to create schemas even where an administrator has made this one. */
export async function createSchema(tx: Transaction, name: string): Promise<void> {
  await tx.native(SCHEMA_LOCK);
  const found = await tx.all("SELECT 1 FROM pg_namespace WHERE nspname = ?", name);
  if (found.length === 0) await tx.native(`CREATE SCHEMA ${name}`);
}

const ROW_SECURITY = `DO $$ DECLARE one regclass; BEGIN
  FOR one IN SELECT oid FROM pg_class WHERE relnamespace = 'checkrein'::regnamespace AND relkind = 'r' AND NOT relrowsecurity
  LOOP EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', one); END LOOP;
END $$`;

/** Takes back what default privileges gave to everyone and to the roles of Supabase's data API. */
export function revokeFromApiRoles(schema: string): string {
  return `DO $$ DECLARE who text; BEGIN
    FOR who IN SELECT 'PUBLIC' UNION ALL SELECT quote_ident(rolname) FROM pg_roles WHERE rolname IN ('anon', 'authenticated')
    LOOP
      EXECUTE 'REVOKE ALL ON SCHEMA ${schema} FROM ' || who;
      EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA ${schema} FROM ' || who;
      EXECUTE 'REVOKE ALL ON ALL SEQUENCES IN SCHEMA ${schema} FROM ' || who;
      EXECUTE 'REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ${schema} FROM ' || who;
    END LOOP;
  END $$`;
}
