import { canonical, waitFor } from "../core/index.js";
import type { Limit } from "../policy/index.js";
import { EvaluationError } from "../policy/index.js";
import { CHECK_TIMEOUT_MS, type Runtime } from "./call.js";
import { Counter, readCounter } from "./counter.js";
import type { Charge, Reading } from "./ledger.js";
import type { Section } from "./records.js";
import type { Review } from "./review.js";
import type { ConversationState, Reservation } from "./state.js";

/** One limit as it bears on one call: a charge, an error, or neither when its `when` is false. */
interface Line {
  readonly limit: Limit;
  readonly charge?: Charge;
  /** Of the conversation's own counter. The ledger reads the rest. */
  readonly reading?: Reading | undefined;
  readonly error?: unknown;
}

const NONE: readonly never[] = [];
const keyPrefixes = new WeakMap<Limit, string>();

/** What one call would add to each of its limits. */
export class Bill implements Reservation {
  run: readonly Charge[] = NONE;
  conversation: readonly Charge[] = NONE;
  all: readonly Charge[] = NONE;
  readonly runNumber: number;
  /** False once something is known to refuse the call, so that the ledger is only read. */
  payable = true;
  readonly #lines: readonly Line[];

  constructor(
    policyName: string,
    limits: readonly Limit[],
    private readonly review: Review,
    state: ConversationState,
    readonly at: number,
  ) {
    this.runNumber = state.run;
    this.#lines = limits.length === 0 ? NONE : limits.map((limit) => this.#enter(policyName, limit, state));
  }

  /** Tells the review how each limit fared, in the policy's order, given the ledger's readings of `all`. */
  report(shared: readonly Reading[] | undefined): void {
    let next = 0;
    for (const { limit, charge, reading: own, error } of this.#lines) {
      if (!charge) {
        if (error) this.review.errored(limit, error);
        else this.review.passed(limit, "skipped");
        continue;
      }
      const reading = limit.across === "all" ? shared?.[next++] : own;
      if (typeof reading?.over !== "boolean")
        this.review.errored(limit, new EvaluationError("the ledger is out of reach."));
      else if (!reading.over) this.review.passed(limit, "pass");
      else this.#over(limit, charge, reading);
    }
  }

  /** What can come back after the call has run. Its counts never do. */
  sums(): Reservation {
    const summed = new Set(this.#lines.flatMap(({ limit, charge }) => (limit.sum ? [charge] : [])));
    const only = (charges: readonly Charge[]): Charge[] => charges.filter((charge) => summed.has(charge));
    const { at, runNumber } = this;
    return { at, runNumber, run: only(this.run), conversation: only(this.conversation), all: only(this.all) };
  }

  #enter(policyName: string, limit: Limit, state: ConversationState): Line {
    try {
      const charge = chargeOf(policyName, limit, this.review);
      if (!charge) return { limit };
      const { across } = limit;
      this[across] = this[across] === NONE ? [charge] : [...this[across], charge];
      const counters = across === "run" ? state.runCounters : state.counters;
      const reading = across === "all" ? undefined : readCounter(counters.get(charge.key), charge, this.at);
      if (reading?.over && charge.enforce) this.payable = false;
      return { limit, charge, reading };
    } catch (error) {
      if (!limit.shadow) this.payable = false;
      return { limit, error };
    }
  }

  #over(limit: Limit, { amount, max }: Charge, { used }: Reading): void {
    if (limit.withinMs !== undefined && used > 0 && amount <= max && this.review.scope.now === undefined) {
      this.review.errored(limit, new EvaluationError("the time of the call is not known.", "now"));
      return;
    }
    const detail = limit.sum
      ? `${used} of ${max} is used, and this call would add ${amount}`
      : `${used} of ${max} used`;
    const seen = [{ expression: `used of ${limit.id}`, value: String(used) }];
    this.review.failed(limit, `${limit.says} (${detail}.)`, seen);
  }
}

function chargeOf(policyName: string, limit: Limit, review: Review): Charge | undefined {
  const { scope } = review;
  if (limit.when && limit.when.evaluate(scope) !== true) return undefined;
  const amount = limit.sum ? limit.sum.evaluate(scope) : 1;
  const max = limit.max.evaluate(scope);
  if (amount < 0) throw new EvaluationError("the amount is negative.");
  if (!Number.isFinite(amount) || !Number.isFinite(max)) throw new EvaluationError("an amount is not a finite number.");
  let prefix = keyPrefixes.get(limit);
  if (prefix === undefined) {
    prefix = JSON.stringify([policyName, limit.id, limit.across]).slice(0, -1);
    keyPrefixes.set(limit, prefix);
  }
  const key = limit.per ? `${prefix},${canonical(limit.per.evaluate(scope))}]` : `${prefix}]`;
  return { key, amount, max, withinMs: limit.withinMs, enforce: !limit.shadow && !review.waives(limit) };
}

/** Adds the part of a reservation that the conversation itself counts. */
export function addLocally(state: ConversationState, { run, conversation, at }: Reservation): void {
  for (const charge of run) add(state.runCounters, charge, at);
  for (const charge of conversation) add(state.counters, charge, at);
}

/** Takes a reservation back, together with the journal's other changes. A ledger out of reach keeps it, which is safe. */
export async function giveBack({ state, setup, recorder }: Runtime, reservation: Reservation): Promise<void> {
  const { all: charges, at } = reservation;
  removeLocally(state, reservation);
  if (recorder.journal) {
    await recorder.commit(charges.length > 0 ? { release: { charges, at } } : {});
    return;
  }
  if (charges.length === 0) return;
  const release = async (): Promise<void> => setup.ledger.release(charges, at);
  await waitFor(release(), CHECK_TIMEOUT_MS);
}

export function removeLocally(state: ConversationState, { run, conversation, at, runNumber }: Reservation): void {
  if (runNumber === state.run) for (const charge of run) remove(state.runCounters, charge, at);
  for (const charge of conversation) remove(state.counters, charge, at);
}

function add(counters: Section<Counter>, charge: Charge, at: number): void {
  const counter = counters.get(charge.key) ?? new Counter();
  counter.add(charge, at);
  counters.set(charge.key, counter);
}

function remove(counters: Section<Counter>, charge: Charge, at: number): void {
  const counter = counters.get(charge.key);
  if (!counter) return;
  counter.remove(charge, at);
  counters.set(charge.key, counter);
}
