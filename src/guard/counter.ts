import type { Json } from "../core/index.js";
import { Decimal } from "../core/index.js";
import type { Charge, Reading } from "./ledger.js";

interface Entry {
  readonly at: number;
  amount: Decimal;
}

/** A running total. With a window it also keeps each amount, oldest first, to take it off when its time is up. */
export class Counter {
  #total = Decimal.zero;
  #entries: Entry[] = [];
  #oldest = 0;
  #emptyAt = Number.POSITIVE_INFINITY;

  static from(stored: Json): Counter {
    const { total, entries } = stored as { total: string; entries: [number, string][] };
    const counter = new Counter();
    counter.#total = Decimal.of(total);
    counter.#entries = entries.map(([at, amount]) => ({ at, amount: Decimal.of(amount) }));
    return counter;
  }

  read({ amount, max, withinMs }: Charge, now: number): Reading {
    if (withinMs !== undefined) this.#slide(now, withinMs);
    const used = this.#total.toNumber();
    const over = this.#total.plus(Decimal.of(amount)).compare(Decimal.of(max)) > 0;
    const oldest = over ? this.#entries[this.#oldest] : undefined;
    return oldest && withinMs !== undefined ? { used, over, freesAt: oldest.at + withinMs } : { used, over };
  }

  add({ amount, withinMs }: Charge, now: number): void {
    const exact = Decimal.of(amount);
    this.#total = this.#total.plus(exact);
    if (withinMs === undefined) {
      this.#emptyAt = Number.POSITIVE_INFINITY;
      return;
    }
    const newest = this.#entries.at(-1);
    if (newest?.at === now) newest.amount = newest.amount.plus(exact);
    else this.#entries.push({ at: now, amount: exact });
    // A clock that steps back must not bring the end forward.
    this.#emptyAt = Math.max(now + withinMs, Number.isFinite(this.#emptyAt) ? this.#emptyAt : 0);
  }

  remove({ amount, withinMs }: Charge, at: number): void {
    const exact = Decimal.of(amount);
    if (withinMs !== undefined) {
      const index = this.#entries.findLastIndex((entry) => entry.at === at && entry.amount.compare(exact) >= 0);
      const entry = index < this.#oldest ? undefined : this.#entries[index];
      if (!entry) return;
      entry.amount = entry.amount.minus(exact);
    }
    this.#total = this.#total.compare(exact) > 0 ? this.#total.minus(exact) : Decimal.zero;
  }

  /** Whether every amount has left its window, so that forgetting the counter changes nothing. */
  isSpent(now: number): boolean {
    return now >= this.#emptyAt;
  }

  toJSON(): Json {
    const entries = this.#entries.slice(this.#oldest).map(({ at, amount }) => [at, amount.toString()]);
    return { total: this.#total.toString(), entries };
  }

  #slide(now: number, withinMs: number): void {
    // A limit that has just been given a window has a total without times. It counts from now.
    if (this.#entries.length === 0 && this.#total.compare(Decimal.zero) > 0) {
      this.#entries.push({ at: now, amount: this.#total });
    }
    let entry = this.#entries[this.#oldest];
    while (entry && now - entry.at >= withinMs) {
      this.#total = this.#total.minus(entry.amount);
      this.#oldest += 1;
      entry = this.#entries[this.#oldest];
    }
    if (this.#oldest * 2 > this.#entries.length) {
      this.#entries = this.#entries.slice(this.#oldest);
      this.#oldest = 0;
    }
  }
}

const EMPTY = new Counter();

/** Reads a counter that may not exist yet. */
export function readCounter(counter: Counter | undefined, charge: Charge, now: number): Reading {
  return (counter ?? EMPTY).read(charge, now);
}
