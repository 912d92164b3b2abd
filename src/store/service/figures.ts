import { cut } from "../../core/index.js";
import { RULE_KINDS, type Tally } from "../ledger/index.js";
import type { Reader } from "../sql/index.js";
import { KEPT } from "../sql/index.js";

export interface Subject {
  readonly host: string;
  readonly agent: string;
}

type Total = Pick<Tally, "host" | "subject" | "name" | "amount"> & { readonly kind: string };

export interface CounterUsage {
  readonly per: unknown;
  readonly used: number;
  readonly max: number;
  readonly updatedAt: number;
}

export interface CounterQuery {
  readonly policy: string;
  readonly limit: string;
  /** The limit's window and maximum today. Without a maximum, each counter has that of its last charge. */
  readonly withinMs: number | undefined;
  readonly max: number | undefined;
  readonly count: number;
  readonly offset: number;
}

/** A page of one shared limit's counters, the fullest first. The figures are for display, so they are not exact decimals. */
export async function fullestCounters(
  db: Reader,
  { policy, limit, withinMs, max, count, offset }: CounterQuery,
): Promise<{ counters: CounterUsage[]; total: number }> {
  const prefix = JSON.stringify(`${JSON.stringify([policy, limit]).slice(0, -1)},`).slice(0, -1);
  const kept = cut(prefix, KEPT);
  const cutoff = withinMs === undefined ? null : Date.now() - withinMs;
  const rows = await db.all<{ name: string; used: number; max: number; updated_at: number; total: number }>(
    `SELECT *, count(*) OVER () AS total FROM (
       SELECT name, coalesce(CAST(? AS double precision), max) AS max, updated_at,
         CASE WHEN updated_at <= ? THEN 0 WHEN oldest <= ? THEN CAST(total AS double precision) - (
           SELECT sum(CAST(amount AS double precision)) FROM checkrein.entries WHERE counter_id = c.id AND at <= ?
         ) ELSE CAST(total AS double precision) END AS used
       FROM checkrein.counters AS c WHERE id >= ? AND id < ? AND substr(name, 1, length(?)) = ?
     ) AS live WHERE used > 1e-9
     ORDER BY CASE WHEN max > 0 THEN used / max ELSE 1 END DESC, updated_at DESC, name LIMIT ? OFFSET ?`,
    ...[max ?? null, cutoff, cutoff, cutoff, kept, `${kept}\u{10ffff}`, prefix, prefix, count, offset],
  );
  const counters = rows.map(({ name, used, max, updated_at }) => {
    const per = JSON.parse(JSON.parse(name))[3] ?? null;
    return { per, used: Number(used.toPrecision(14)), max, updatedAt: updated_at };
  });
  return { counters, total: rows[0]?.total ?? 0 };
}

/** An agent's hourly counts for each rule, in one host. */
export function ruleTallies(db: Reader, { host, agent }: Subject, since: number): Promise<Tally[]> {
  const sql = "SELECT * FROM checkrein.tallies WHERE kind = ANY(?) AND host = ? AND subject = ? AND at >= ?";
  return db.all(sql, RULE_KINDS, host, agent, since);
}

/** Each host and agent that has had a call, with the hash of the policy that its newer conversations last had. */
export function subjects(db: Reader): Promise<(Subject & { readonly hash: string | null })[]> {
  return db.all(
    `SELECT host, subject AS agent, (
       SELECT policy FROM (
         SELECT policy, updated_at FROM checkrein.conversations AS c
         WHERE c.host = s.host AND c.agent = s.subject ORDER BY ordinal DESC LIMIT 200
       ) AS newer ORDER BY updated_at DESC LIMIT 1
     ) AS hash FROM (SELECT DISTINCT host, subject FROM checkrein.tallies WHERE kind = 'calls') AS s ORDER BY host, subject`,
  );
}

/** Figures of the whole cluster, for metrics: the tallies for all time, and what is open now. */
export function totals(db: Reader): Promise<Total[]> {
  return db.all(
    `SELECT kind, host, subject, name, sum(amount) AS amount FROM checkrein.tallies
       WHERE kind = ANY(?) OR (kind = 'spend' AND subject = '') GROUP BY kind, host, subject, name
     UNION ALL SELECT 'open', 'http', agent, status, count(*) FROM checkrein.runs
       WHERE status IN ('queued', 'running', 'held') GROUP BY agent, status
     UNION ALL SELECT 'reviews', host, agent, kind, count(*) FROM checkrein.reviews
       WHERE kind IN ('approval', 'write') AND status = 'pending' GROUP BY host, agent, kind`,
    [...RULE_KINDS, "calls", "runs"],
  );
}
