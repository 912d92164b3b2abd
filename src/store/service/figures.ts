import { cut } from "../../core/index.js";
import { RULE_KINDS, type Tally } from "../ledger/index.js";
import type { Reader } from "../sql/index.js";
import { KEPT } from "../sql/index.js";

export interface CounterUsage {
  readonly per: unknown;
  readonly used: number;
  readonly max: number;
  readonly updatedAt: number;
}

/** The fullest counters of one shared limit. The figures are for display, so they are not exact decimals. */
export async function fullestCounters(
  db: Reader,
  { policy, limit }: { readonly policy: string; readonly limit: string },
  count: number,
  now: number,
): Promise<CounterUsage[]> {
  const prefix = JSON.stringify(`${JSON.stringify([policy, limit]).slice(0, -1)},`).slice(0, -1);
  const kept = cut(prefix, KEPT);
  const rows = await db.all<{ name: string; used: number; max: number; updated_at: number }>(
    `SELECT * FROM (
       SELECT name, max, updated_at, CAST(total AS double precision) - CASE WHEN oldest <= ? - within_ms THEN (
         SELECT sum(CAST(amount AS double precision)) FROM checkrein.entries WHERE counter_id = c.id AND at <= ? - within_ms
       ) ELSE 0 END AS used
       FROM checkrein.counters AS c WHERE id >= ? AND id < ? AND substr(name, 1, length(?)) = ?
     ) AS live WHERE used > 1e-9 ORDER BY CASE WHEN max > 0 THEN used / max ELSE 1 END DESC, updated_at DESC LIMIT ?`,
    ...[now, now, kept, `${kept}\u{10ffff}`, prefix, prefix, count],
  );
  return rows.map(({ name, used, max, updated_at }) => {
    const per = JSON.parse(JSON.parse(name))[3] ?? null;
    return { per, used: Number(used.toPrecision(14)), max, updatedAt: updated_at };
  });
}

/** An agent's hourly counts for each rule. */
export function ruleTallies(db: Reader, agent: string, since: number): Promise<Tally[]> {
  const sql = "SELECT * FROM checkrein.tallies WHERE kind = ANY(?) AND subject = ? AND at >= ?";
  return db.all(sql, RULE_KINDS, agent, since);
}

/** Figures of the whole cluster, for metrics: the tallies for all time, and what is open now. */
export function totals(db: Reader): Promise<{ kind: string; subject: string; name: string; amount: number }[]> {
  return db.all(
    `SELECT kind, subject, name, sum(amount) AS amount FROM checkrein.tallies
       WHERE kind = ANY(?) OR (kind = 'spend' AND subject = '') GROUP BY kind, subject, name
     UNION ALL SELECT 'open', agent, status, count(*) FROM checkrein.runs
       WHERE status IN ('queued', 'running', 'held') GROUP BY agent, status
     UNION ALL SELECT 'reviews', agent, kind, count(*) FROM checkrein.reviews
       WHERE kind IN ('approval', 'write') AND status = 'pending' GROUP BY agent, kind`,
    [...RULE_KINDS, "calls", "runs"],
  );
}
