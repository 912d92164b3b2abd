import { addTallies, DAY, SERVICE_HOST, type Spend, spendOf, startOf, type Tally } from "../ledger/index.js";
import { type Database, grouped, type Transaction } from "../sql/index.js";
import { type Lease, LeaseLostError } from "./leases.js";
import { lockThreads } from "./threads.js";

/** What one user, and everyone, may spend in a UTC day. A cap that is left out does not apply. */
export interface Caps {
  readonly user: Partial<Spend>;
  readonly total: Partial<Spend>;
}

/** A model request that is about to be sent, with the most that it may use. */
export interface SpendRequest extends Spend {
  readonly lease: Lease;
  readonly runId: string;
  readonly user: string;
  readonly caps: Caps;
}

export type Reservation =
  | { readonly status: "reserved" }
  /** The requests in flight may use all that is left. */
  | { readonly status: "wait" }
  | { readonly status: "capped"; readonly whose: keyof Caps; readonly what: keyof Spend };

type InFlight = Spend & { readonly id: string; readonly user: string };

const MEASURES = ["tokens", "cost"] as const;

export function reached(spent: Spend, cap: Partial<Spend>): keyof Spend | undefined {
  return MEASURES.find((what) => spent[what] >= (cap[what] ?? Number.POSITIVE_INFINITY));
}

/** Counts a request against the daily caps until the step that stores its reply takes the reservation's place. */
export function spendReserver(db: Database): (request: SpendRequest) => Promise<Reservation> {
  return grouped(
    (group) =>
      db.transaction((tx) => {
        // One group at a time in the whole cluster, so that no two take the same remainder.
        if (db.dialect === "postgres") tx.run("SELECT pg_advisory_xact_lock(7164773062413432)");
        return reserveAll(tx, group);
      }),
    { gather: db.gather },
  );
}

async function reserveAll(tx: Transaction, group: readonly SpendRequest[]): Promise<(Reservation | Error)[]> {
  const now = Date.now();
  // Reservations are read before totals, so a reply that is stored in between is counted twice and never missed.
  const [threads, inFlight, spent] = await Promise.all([
    lockThreads(
      tx,
      group.map(({ lease }) => lease.thread.id),
    ),
    tx.all<InFlight>(
      `SELECT r.id, c.user_name AS "user", reserved_tokens AS tokens, reserved_cost AS cost FROM checkrein.runs AS r
       JOIN checkrein.conversations AS c ON c.id = thread_id WHERE status = 'running' AND reserved_tokens IS NOT NULL`,
    ),
    spendOf(tx, ["", ...new Set(group.map(({ user }) => user))], now),
  ]);
  const committed = new Map<string, Spend>();
  const committedBy = (user: string): Spend => committed.get(user) ?? spent(user);
  const commit = ({ user, tokens, cost }: Spend & { user: string }): void => {
    for (const who of [user, ""]) {
      committed.set(who, { tokens: committedBy(who).tokens + tokens, cost: committedBy(who).cost + cost });
    }
  };
  for (const request of inFlight) commit(request);

  function refusalOf({ user, caps }: SpendRequest): Reservation | undefined {
    const [own, all] = [reached(spent(user), caps.user), reached(spent(""), caps.total)];
    if (own) return { status: "capped", whose: "user", what: own };
    if (all) return { status: "capped", whose: "total", what: all };
    const isTaken = reached(committedBy(user), caps.user) ?? reached(committedBy(""), caps.total);
    return isTaken && { status: "wait" };
  }

  const unanswered: InFlight[] = [];
  const rows: { id: string; reserved_tokens: number | null; reserved_cost: number | null }[] = [];
  const results = group.map((request): Reservation | Error => {
    const { lease, runId: id } = request;
    if (threads.get(lease.thread.id)?.revision !== lease.thread.revision) return new LeaseLostError(lease);
    // The run's own earlier request was never answered, and its provider may have billed it.
    const earlier = inFlight.find((other) => other.id === id);
    if (earlier) unanswered.push(earlier);
    const refusal = refusalOf(request);
    if (refusal && earlier) rows.push({ id, reserved_tokens: null, reserved_cost: null });
    if (refusal) return refusal;
    commit(request);
    rows.push({ id, reserved_tokens: request.tokens, reserved_cost: request.cost });
    return { status: "reserved" };
  });
  tx.update("runs", rows);
  addTallies(
    tx,
    unanswered.flatMap((request) => talliesFor(request, now)),
  );
  return results;
}

function talliesFor(request: InFlight, now: number): Tally[] {
  const day = { kind: "spend", host: SERVICE_HOST, at: startOf(DAY, now) } as const;
  return [request.user, ""].flatMap((subject) =>
    MEASURES.map((name) => ({ ...day, subject, name, amount: request[name] })),
  );
}
