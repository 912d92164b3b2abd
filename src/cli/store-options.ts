import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { type Command, Option } from "commander";
import { ConfigError } from "../core/index.js";
import { checkUserName, dialectOf, openStore, type Store } from "../store/index.js";

export interface StoreOptions {
  readonly db: string;
}

export function addStoreOption(command: Command): Command {
  const db = new Option("--db <file or URL>", "a SQLite file or a postgres:// URL");
  return command.addOption(db.env("CHECKREIN_DB").default("checkrein.db"));
}

/** Opens the store for one piece of work. Unless `create` is set, a mistyped path is an error and not an empty database. */
export async function withStore(
  { db }: StoreOptions,
  work: (store: Store) => Promise<void>,
  { create = false } = {},
): Promise<void> {
  if (!create && dialectOf(db) === "sqlite" && !existsSync(db)) {
    throw new ConfigError(`There is no database at ${db}. Name it with --db or CHECKREIN_DB.`);
  }
  const store = await openStore(db);
  try {
    await work(store);
  } finally {
    await store.close();
  }
}

export function addByOption(command: Command): Command {
  return command.option("--by <name>", "who does this, for the record (default: your login name)");
}

export function operatorOf({ by = loginName() }: { readonly by?: string }): string {
  checkUserName(by);
  return by;
}

/** In a container, the user may have no entry in the password file. */
function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}
