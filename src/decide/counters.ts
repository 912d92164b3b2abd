import { Decimal } from "../core/index.js";
import type { Charge, Section, State, WritableState } from "./state.js";

export interface Reading {
  /** The counter before this charge. */
  readonly used: number;
  /** `used + amount > max`, in exact decimal. */
  readonly over: boolean;
}

/** An exact decimal, as JSON. */
type Amount = number | string;

/** A running total. With a window, each amount is also an entry, numbered from `first` up to `next`. */
export interface Counter {
  readonly total: Amount;
  readonly first: number;
  readonly next: number;
  /** The time of the first entry, or of the last charge if there is none. Until it leaves the window, no entry is read. */
  readonly oldest: number;
  /** The run that an `across: run` counter belongs to. */
  readonly run?: number | undefined;
  /** When every amount will have left the window. */
  readonly spentAt?: number | undefined;
}

export const COUNTERS: Section<Counter> = "counter";
export const ENTRIES: Section<readonly [at: number, amount: Amount]> = "entry";

export const entryKey = (key: string, index: number): string => `${index} ${key}`;

/** Where and when a counter is used. With `run`, what an earlier run counted is left out. */
export interface Moment {
  readonly now: number;
  readonly run?: number | undefined;
}

export function readCounter(state: State, charge: Charge, moment: Moment): Reading {
  const total = Decimal.of(counterAt(state, charge, moment).total);
  return { used: total.toNumber(), over: total.plus(Decimal.of(charge.amount)).compare(Decimal.of(charge.max)) > 0 };
}

export function addToCounter(state: WritableState, charge: Charge, moment: Moment): void {
  const { key, amount, withinMs } = charge;
  const { now, run } = moment;
  const before = state.get(COUNTERS, key);
  let { total, first, next, oldest } = counterAt(state, charge, moment);
  for (let index = before?.first ?? first; index < first; index += 1) state.delete(ENTRIES, entryKey(key, index));
  const untimed = first === next && total !== 0;
  if (withinMs !== undefined && untimed) state.set(ENTRIES, entryKey(key, next++), [oldest, total]);
  if (first === next) oldest = now;
  if (withinMs !== undefined) state.set(ENTRIES, entryKey(key, next++), [now, Decimal.of(amount).toJSON()]);
  total = Decimal.of(total).plus(Decimal.of(amount)).toJSON();
  // A clock that steps back must not bring the end forward.
  const spentAt = withinMs === undefined ? undefined : Math.max(now + withinMs, before?.spentAt ?? 0);
  state.set(COUNTERS, key, { total, first, next, oldest, run, spentAt });
}

/** Takes back an amount that was added at `moment`. One that has left its window, or its run, is already gone. */
export function takeFromCounter(state: WritableState, { key, amount, withinMs }: Charge, moment: Moment): void {
  const counter = state.get(COUNTERS, key);
  if (!counter || counter.run !== moment.run) return;
  const exact = Decimal.of(amount);
  const reduce = (): void => state.set(COUNTERS, key, { ...counter, total: less(counter.total, exact) });
  if (withinMs === undefined) {
    reduce();
    return;
  }
  for (let index = counter.next - 1; index >= counter.first; index -= 1) {
    const entry = state.get(ENTRIES, entryKey(key, index));
    if (!entry) return;
    if (entry[0] !== moment.now || Decimal.of(entry[1]).compare(exact) !== 0) continue;
    state.set(ENTRIES, entryKey(key, index), [entry[0], 0]);
    reduce();
    return;
  }
}

/** The counter without the amounts that have left its window or its run. */
function counterAt(state: State, { key, withinMs }: Charge, { now, run }: Moment): Counter {
  const counter = state.get(COUNTERS, key);
  if (!counter || counter.run !== run) {
    const next = counter?.next ?? 0;
    return { total: 0, first: next, next, oldest: now };
  }
  if (withinMs === undefined || now - counter.oldest < withinMs) return counter;
  let { total, first } = counter;
  for (; first < counter.next; first += 1) {
    const [at, amount] = state.get(ENTRIES, entryKey(key, first)) ?? [now, 0];
    if (now - at < withinMs) return { ...counter, total, first, oldest: at };
    total = less(total, Decimal.of(amount));
  }
  return { ...counter, total: 0, first };
}

function less(total: Amount, amount: Decimal): Amount {
  const rest = Decimal.of(total).minus(amount);
  return rest.compare(Decimal.zero) > 0 ? rest.toJSON() : 0;
}
