import { sha256, stringify } from "../../core/index.js";
import type { Charge } from "../../decide/index.js";
import { Counters, DAY, spendOf, startOf } from "../ledger/index.js";
import type { Database, Row, Transaction } from "../sql/index.js";
import { grouped, newId } from "../sql/index.js";
import { sameOwner } from "./keys.js";
import type { Queue } from "./queue.js";
import { type Caps, reached } from "./spend.js";
import { lockThreads, type ThreadRow, wake } from "./threads.js";

export interface Submission {
  readonly agent: string;
  readonly user: string;
  readonly query: string;
  readonly threadId: string | undefined;
  readonly maxTurns: number;
  readonly idempotencyKey: string | undefined;
  /** The request limits that it counts against. */
  readonly charges: readonly Charge[];
}

export interface Capacity {
  readonly maxQueue: number;
  readonly caps: Caps;
}

export interface Accepted {
  readonly id: string;
  readonly thread_id: string;
  readonly status: string;
}

export type Refusal =
  | { readonly refused: "no_thread" | "other_agent" | "thread_full" | "key_reused" | "queue_full" }
  | { readonly refused: "rate"; readonly charge: Charge; readonly until: number }
  | { readonly refused: "user_spend" | "total_spend"; readonly until: number };

type Earlier = Accepted & { readonly request_key: string; readonly request_hash: string };

/** Stores a run and its job, or says why not. A refusal costs and counts nothing. */
export function admitter(
  db: Database,
  openQueue: () => Promise<Queue>,
  capacity: Capacity,
): (one: Submission) => Promise<Accepted | Refusal> {
  return grouped(async (group) => {
    const queue = await openQueue();
    return db.transaction((tx) => {
      // One group at a time in the whole cluster, so that the queue's bound and idempotency keys hold exactly.
      if (db.dialect === "postgres") tx.run("SELECT pg_advisory_xact_lock(7164773062413431)");
      return admitAll(tx, queue, capacity, group);
    });
  });
}

async function admitAll(
  tx: Transaction,
  queue: Queue,
  capacity: Capacity,
  group: readonly Submission[],
): Promise<(Accepted | Refusal)[]> {
  const now = Date.now();
  const [threads, counters, earlier, spent, waiting] = await Promise.all([
    lockThreads(
      tx,
      group.flatMap(({ threadId }) => threadId ?? []),
    ),
    Counters.lock(
      tx,
      group.flatMap(({ charges }) => charges),
    ),
    earlierRequests(tx, group),
    spendOf(tx, ["", ...new Set(group.map(({ user }) => user))], now),
    countWaiting(tx, capacity.maxQueue - group.length),
  ]);
  const caps = stringify(capacity.caps);
  const runs: Row[] = [];
  const created: ThreadRow[] = [];
  const continued = new Set<ThreadRow>();

  async function admit(one: Submission): Promise<Accepted | Refusal> {
    const request_key = requestKey(one);
    const request_hash = request_key && sha256(stringify([one.agent, one.query, one.threadId]));
    const same = request_key === null ? undefined : earlier.get(request_key);
    if (same) return same.request_hash === request_hash ? same : { refused: "key_reused" };

    const known = one.threadId === undefined ? undefined : threads.get(one.threadId);
    if (one.threadId !== undefined) {
      if (!known || !sameOwner(known.user_name, one.user)) return { refused: "no_thread" };
      if (known.agent !== one.agent) return { refused: "other_agent" };
      if (known.turns >= one.maxTurns) return { refused: "thread_full" };
    }
    const until = startOf(DAY, now) + DAY;
    if (reached(spent(one.user), capacity.caps.user)) return { refused: "user_spend", until };
    if (reached(spent(""), capacity.caps.total)) return { refused: "total_spend", until };
    if (waiting + runs.length >= capacity.maxQueue) return { refused: "queue_full" };
    const readings = await counters.read(one.charges, now);
    if (readings.some(({ over }) => over)) {
      const frees = one.charges.map((charge, at) => (readings[at]?.over ? (counters.freesAt(charge) ?? now) : 0));
      const last = Math.max(...frees);
      return { refused: "rate", charge: one.charges[frees.indexOf(last)] as Charge, until: last };
    }

    counters.add(one.charges, now);
    const thread = known ?? newThread(one, now);
    if (known) continued.add(known);
    else created.push(thread);
    thread.turns += 1;
    const accepted = { id: newId("run"), thread_id: thread.id, status: "queued" };
    const asked = { turn: thread.turns, agent: one.agent, user_name: one.user, query: stringify(one.query) };
    runs.push({ ...accepted, ...asked, request_key, request_hash, caps, created_at: now });
    if (request_key && request_hash) earlier.set(request_key, { ...accepted, request_key, request_hash });
    return accepted;
  }

  const results = [];
  for (const one of group) results.push(await admit(one));
  counters.save();
  tx.insert("runs", runs);
  await wake(tx, queue, [...continued], created);
  return results;
}

function newThread({ agent, user }: Submission, now: number): ThreadRow {
  const idle = { turns: 0, revision: 0, job_id: null, wanted: 0, cancelled_run: null, cancelled_by: null };
  return {
    id: newId("thr"),
    agent,
    user_name: user,
    ...idle,
    tries: 0,
    abandoned: 0,
    created_at: now,
    updated_at: now,
  };
}

function requestKey({ user, idempotencyKey }: Submission): string | null {
  return idempotencyKey === undefined ? null : sha256(stringify([user, idempotencyKey]));
}

async function earlierRequests(tx: Transaction, group: readonly Submission[]): Promise<Map<string, Earlier>> {
  const keys = group.flatMap((one) => requestKey(one) ?? []);
  if (keys.length === 0) return new Map();
  const sql = "SELECT id, thread_id, status, request_key, request_hash FROM checkrein.runs WHERE request_key = ANY(?)";
  return new Map((await tx.all<Earlier>(sql, keys)).map((row) => [row.request_key, row]));
}

/** The runs that wait for a worker. Those behind a held run wait for a person, and are told apart only if it matters. */
async function countWaiting(tx: Transaction, harmless: number): Promise<number> {
  const queued = "SELECT count(*) AS n FROM checkrein.runs WHERE status = 'queued'";
  const count = async (sql: string): Promise<number> => Number((await tx.all(sql))[0]?.n);
  const all = await count(queued);
  if (all <= harmless) return all;
  return count(`${queued} AND (SELECT job_id FROM checkrein.threads AS t WHERE t.id = thread_id) IS NOT NULL`);
}
