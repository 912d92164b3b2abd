import { ConfigError } from "../core/index.js";
import type { Database, Reader, Transaction } from "./database.js";
import { MIGRATIONS, type Part } from "./tables.js";

const VERSIONS = "CREATE TABLE IF NOT EXISTS checkrein.versions (part text PRIMARY KEY, version integer NOT NULL)";

/** Held to the end of the transaction, so that processes which start together take turns. */
export const SCHEMA_LOCK = "SELECT pg_advisory_xact_lock(7164773062413430)";

/** Brings the parts up to date, in one transaction. Refuses a database that a newer release has migrated. */
export async function migrate(db: Database, parts: readonly Part[]): Promise<void> {
  // An up-to-date database needs no lock, and no right to change its tables.
  const found = await versionsOf(db).catch(() => new Map<string, number>());
  if (missing(found, parts).length === 0) return;

  await db.transaction(async (tx) => {
    if (db.dialect === "postgres") {
      await createSchema(tx, "checkrein");
      await requireOwner(tx);
    }
    await tx.native(inDialect(db, VERSIONS));
    for (const script of missing(await versionsOf(tx), parts)) await tx.native(inDialect(db, script));
    const versions = parts.map((part) => ({ part, version: MIGRATIONS[part].length }));
    tx.insert("versions", versions, "ON CONFLICT (part) DO UPDATE SET version = excluded.version");
    if (db.dialect === "postgres") await tx.native(`${ROW_SECURITY}; ${revokeFromApiRoles("checkrein")}`);
  });
}

async function versionsOf(db: Reader): Promise<Map<string, number>> {
  const rows = await db.all<{ part: string; version: number }>("SELECT part, version FROM checkrein.versions");
  return new Map(rows.map(({ part, version }) => [part, version]));
}

function missing(found: Map<string, number>, parts: readonly Part[]): string[] {
  return parts.flatMap((part) => {
    const [stored, known] = [found.get(part) ?? 0, MIGRATIONS[part].length];
    if (stored <= known) return MIGRATIONS[part].slice(stored);
    throw new ConfigError(
      `This database is from a newer release: its ${part} tables are at version ${stored}, and this release knows ${known}. Upgrade checkrein.`,
    );
  });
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
      .replaceAll("BYTEWISE", "text")
      .replaceAll("SERIAL", "integer PRIMARY KEY");
  }
  return script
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
