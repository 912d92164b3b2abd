import type { Problem, ShadowProblem, TraceEvent } from "../../core/index.js";
import type { Reader, Transaction } from "../sql/index.js";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

const SPREAD = 16;

/** The host of the service's threads. */
export const SERVICE_HOST = "http";

export const RULE_KINDS = ["denied", "held", "would_deny"] as const;

/**
 * An amount added to one host's running figure. Rules are counted for each agent and hour; `spend` for each user and
 * UTC day, with everyone's under the empty name; `calls` and `runs` for each agent and status, for all time.
 */
export interface Tally {
  readonly kind: (typeof RULE_KINDS)[number] | "spend" | "calls" | "runs";
  readonly host: string;
  readonly subject: string;
  readonly at: number;
  readonly name: string;
  readonly amount: number;
  /** The `name` of a rule's tally. */
  readonly rule?: string;
}

/** Whose conversation something belongs to. */
export interface Owner {
  readonly host: string;
  /** The policy's name, or in the service the agent's. */
  readonly agent: string;
  readonly user_name: string;
}

export interface Spend {
  readonly tokens: number;
  readonly cost: number;
}

export function startOf(period: number, time: number): number {
  return Math.floor(time / period) * period;
}

/** A rule's id as it is stored and searched for. */
export function ruleKey(id: string): string {
  return JSON.stringify(id);
}

export function talliesOf(event: TraceEvent, { host, agent, user_name: user }: Owner): Tally[] {
  // A figure for all time is spread over a few rows, so that processes seldom wait for each other's commits.
  const at = Math.floor(Math.random() * SPREAD);
  const total = (kind: "calls" | "runs", name: string): Tally => ({ kind, host, subject: agent, at, name, amount: 1 });
  const rules = (kind: Tally["kind"], problems: readonly (Problem | ShadowProblem)[] = []): Tally[] =>
    [...new Set(problems.flatMap(({ rule }) => (rule === undefined ? [] : ruleKey(rule))))].map((rule) => {
      return { kind, host, subject: agent, at: startOf(HOUR, event.at), name: rule, amount: 1, rule };
    });

  switch (event.type) {
    case "call_ended": {
      const { outcome } = event;
      // A withheld result counts as its rule's denial. A call that is sent again while it waits was held only once.
      const isCounted = "problems" in outcome && (outcome.status !== "held" || event.pending !== undefined);
      const stopped = isCounted ? rules(outcome.status === "held" ? "held" : "denied", outcome.problems) : [];
      return [total("calls", outcome.status), ...stopped, ...rules("would_deny", outcome.wouldDeny)];
    }
    case "answer_blocked":
      return rules("denied", event.problems);
    case "run_ended":
      return event.status === "held" ? [] : [total("runs", event.status), ...rules("would_deny", event.wouldDeny)];
    case "model_replied":
    case "model_failed": {
      const spent = Object.entries({ tokens: event.usage.totalTokens, cost: event.usage.cost ?? 0 });
      return spent
        .filter(([, amount]) => amount > 0 && Number.isFinite(amount))
        .flatMap(([name, amount]) =>
          [...new Set([user, ""])].map(
            (subject) => ({ kind: "spend", host, subject, at: startOf(DAY, event.at), name, amount }) as const,
          ),
        );
    }
    default:
      return [];
  }
}

/** One row for each figure, in one order, so that two transactions never wait for each other. */
export function tallyRows(tallies: readonly Tally[]): Omit<Tally, "rule">[] {
  const sums = new Map<string, Omit<Tally, "rule">>();
  for (const { kind, host, subject, at, name, amount } of tallies) {
    const key = `${kind}\n${host}\n${subject}\n${at}\n${name}`;
    sums.set(key, { kind, host, subject, at, name, amount: amount + (sums.get(key)?.amount ?? 0) });
  }
  return [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
}

/** Last in its transaction, because every process writes the same few rows. */
export function addTallies(tx: Transaction, tallies: readonly Tally[]): void {
  tx.insert(
    "tallies",
    tallyRows(tallies),
    "ON CONFLICT (kind, host, subject, at, name) DO UPDATE SET amount = t.amount + excluded.amount",
  );
}

/** What these users have spent through the service in the UTC day of `now`. The empty name gives everyone's. */
export async function spendOf(db: Reader, users: readonly string[], now: number): Promise<(user: string) => Spend> {
  const rows = await db.all<Tally>(
    "SELECT subject, name, amount FROM checkrein.tallies WHERE kind = 'spend' AND host = ? AND subject = ANY(?) AND at = ?",
    SERVICE_HOST,
    users,
    startOf(DAY, now),
  );
  const amounts = new Map(rows.map(({ subject, name, amount }) => [`${name} ${subject}`, amount]));
  return (user) => ({ tokens: amounts.get(`tokens ${user}`) ?? 0, cost: amounts.get(`cost ${user}`) ?? 0 });
}
