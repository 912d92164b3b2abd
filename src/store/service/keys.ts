import { randomBytes } from "node:crypto";
import { ConfigError, quote, sha256, visible } from "../../core/index.js";
import type { Database, Transaction } from "../sql/index.js";
import { grouped } from "../sql/index.js";

export const ROLES = ["user", "approver", "admin", "host"] as const;
export type Role = (typeof ROLES)[number];

export interface KeyHolder {
  readonly user: string;
  readonly role: Role;
}

export interface KeyInfo extends KeyHolder {
  /** The key's first 12 characters, which name it in lists. */
  readonly id: string;
  readonly createdAt: number;
  readonly revokedAt: number | null;
}

/** Begins the user name of everyone without a key. No key's user may begin with it. */
export const ANONYMOUS = "anonymous:";

const SIGN_IN_MS = 24 * 3_600_000;

/** Keys have 256 random bits, so a fast hash is enough to make a stolen table useless. */
export class Keys {
  private readonly find: (hash: string) => Promise<KeyHolder | undefined>;

  constructor(private readonly db: Database) {
    this.find = grouped(async (hashes) => {
      const rows = await db.all<{ hash: string; user_name: string; role: Role }>(
        "SELECT hash, user_name, role FROM checkrein.keys WHERE hash = ANY(?) AND revoked_at IS NULL",
        [...new Set(hashes)],
      );
      const holders = new Map(rows.map(({ hash, user_name, role }) => [hash, { user: user_name, role }]));
      return hashes.map((hash) => holders.get(hash));
    });
  }

  /** Gives the key, which cannot be read again. */
  async create(holder: KeyHolder): Promise<string> {
    checkUserName(holder.user);
    return this.db.transaction((tx) => addKey(tx, holder));
  }

  /** Who holds this key; undefined if it is unknown or revoked. Rejects if the database is out of reach. */
  verify(key: string): Promise<KeyHolder | undefined> {
    return this.find(sha256(key));
  }

  list(): Promise<KeyInfo[]> {
    return this.db.all(
      `SELECT id, user_name AS "user", role, created_at AS "createdAt", revoked_at AS "revokedAt"
       FROM checkrein.keys ORDER BY created_at, id`,
    );
  }

  /** Takes a key or its id. False if there is no such key. */
  async revoke(keyOrId: string): Promise<boolean> {
    const sql = "UPDATE checkrein.keys SET revoked_at = coalesce(revoked_at, ?) WHERE id = ? RETURNING id";
    return (await this.db.transaction((tx) => tx.all(sql, Date.now(), idOf(keyOrId)))).length > 0;
  }

  /** A token that `signIn` takes once, as long as the database has never had a key. */
  offerSignIn(): Promise<string | undefined> {
    return this.db.transaction(async (tx) => {
      if (await hasKeys(tx, ROLES)) return undefined;
      const token = randomBytes(24).toString("base64url");
      tx.insert("sign_ins", [{ hash: sha256(token), expires_at: Date.now() + SIGN_IN_MS }]);
      return token;
    });
  }

  /** Exchanges a token for the first admin's key. Keys of other roles, made since it was offered, do not spoil it. */
  async signIn(token: string): Promise<(KeyHolder & { readonly key: string }) | undefined> {
    const hash = sha256(token);
    const offered = "SELECT 1 FROM checkrein.sign_ins WHERE hash = ? AND expires_at > ?";
    if ((await this.db.all(offered, hash, Date.now())).length === 0) return undefined;
    return this.db.transaction(async (tx) => {
      const spent = await tx.all("DELETE FROM checkrein.sign_ins RETURNING hash");
      if (!spent.some((row) => row.hash === hash) || (await hasKeys(tx, ["admin"]))) return undefined;
      const holder = { user: "admin", role: "admin" } as const;
      return { ...holder, key: addKey(tx, holder) };
    });
  }
}

export function checkUserName(user: string): void {
  if (user === "" || user.length > 200 || user !== user.trim() || visible(user) !== user) {
    throw new ConfigError(
      `${quote(user)} is not a user name. Use 1 to 200 visible characters, with no space at either end.`,
    );
  }
  if (user.startsWith(ANONYMOUS))
    throw new ConfigError(`Names that begin with "${ANONYMOUS}" are for callers without a key.`);
}

/** Callers without a key are one owner: their addresses change, and it is a thread's id that they keep secret. */
export function sameOwner(a: string, b: string): boolean {
  return a === b || (a.startsWith(ANONYMOUS) && b.startsWith(ANONYMOUS));
}

function idOf(key: string): string {
  return key.slice(0, 12);
}

function addKey(tx: Transaction, { user, role }: KeyHolder): string {
  const key = `crk_${randomBytes(36).toString("hex")}`;
  tx.insert("keys", [{ id: idOf(key), hash: sha256(key), user_name: user, role, created_at: Date.now() }]);
  return key;
}

async function hasKeys(tx: Transaction, roles: readonly Role[]): Promise<boolean> {
  return (await tx.all("SELECT 1 FROM checkrein.keys WHERE role = ANY(?) LIMIT 1", roles)).length > 0;
}
