import { stringify } from "../core/index.js";
import type { Policy } from "../guard/index.js";
import type { Database, Reader } from "./database.js";
import { ID } from "./ids.js";

/** Keeps each policy's text under its hash, so that an auditor can read the one that judged an old run. */
export function savePolicies(db: Database, policies: readonly Policy[]): Promise<void> {
  const rows = policies.map(({ hash, source }) => ({ hash, source: stringify(source) }));
  rows.sort((a, b) => a.hash.localeCompare(b.hash));
  return db.transaction((tx) => tx.insert("policies", rows, "ON CONFLICT DO NOTHING"));
}

export async function policySource(db: Reader, hash: string): Promise<string | undefined> {
  if (!ID.test(hash)) return undefined;
  const [row] = await db.all<{ source: string }>("SELECT source FROM checkrein.policies WHERE hash = ?", hash);
  return row && JSON.parse(row.source);
}
