import { ID, type Reader } from "../sql/index.js";

/** The text of a policy that has judged a call, so that an auditor can read it after it has changed. */
export async function policySource(db: Reader, hash: string): Promise<string | undefined> {
  if (!ID.test(hash)) return undefined;
  const [row] = await db.all<{ source: string }>("SELECT source FROM checkrein.policies WHERE hash = ?", hash);
  return row && JSON.parse(row.source);
}
