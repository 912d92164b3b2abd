import { ConfigError } from "../core/index.js";
import type { Database } from "./database.js";
import { migrate } from "./migrate.js";
import { openPostgres } from "./postgres.js";
import { openSqlite } from "./sqlite.js";
import type { Part } from "./tables.js";

/** Which database a `--db` value names. Its errors never repeat a URL, which may hold a password. */
export function dialectOf(location: string): Database["dialect"] {
  if (typeof location === "string" && /^postgres(ql)?:\/\//i.test(location)) return "postgres";
  if (typeof location === "string" && location !== "" && !/^[a-z][\w+]+:\/\//i.test(location)) return "sqlite";
  throw new ConfigError("A database is the path of a SQLite file, or a URL that begins with postgres://.");
}

export async function connect(location: string, parts: readonly Part[]): Promise<Database> {
  const db = await (dialectOf(location) === "postgres" ? openPostgres(location) : openSqlite(location));
  try {
    await migrate(db, parts);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
