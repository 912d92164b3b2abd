import { ConfigError } from "../core/index.js";
import { type Database, migrate, openPostgres, openSqlite, type PostgresPool } from "./sql/index.js";
import { upgrade } from "./upgrade.js";

/** Which database a `--db` value names. Its errors never repeat a URL, which may hold a password. */
export function dialectOf(location: string): Database["dialect"] {
  if (typeof location === "string" && /^postgres(ql)?:\/\//i.test(location)) return "postgres";
  if (typeof location === "string" && location !== "" && !/^[a-z][\w+]+:\/\//i.test(location)) return "sqlite";
  throw new ConfigError("A database is the path of a SQLite file, or a URL that begins with postgres://.");
}

/** Opens a database, and brings its tables up to date. */
export async function connect(location: string | PostgresPool): Promise<Database> {
  const isFile = typeof location === "string" && dialectOf(location) === "sqlite";
  const db = await (isFile ? openSqlite(location) : openPostgres(location));
  try {
    await migrate(db, upgrade);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
