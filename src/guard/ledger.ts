import type { MaybePromise } from "../core/index.js";

/** One call's share of one counter. Numbers stand for the decimals that they print as. */
export interface Charge {
  /** JSON text of `[policy name, limit id, scope]`, with the `per` value as a fourth item when there is one. */
  readonly key: string;
  /** Finite, and not negative. */
  readonly amount: number;
  readonly max: number;
  /** An amount counts while `now - at < withinMs`, or for ever without a window. */
  readonly withinMs: number | undefined;
  /** False for a limit that is in shadow mode or was waived: it is counted, and refuses nothing. */
  readonly enforce: boolean;
}

export interface Reading {
  /** The counter before this charge. */
  readonly used: number;
  /** `used + amount > max`, in exact decimal. */
  readonly over: boolean;
  /** For a window that is over: when its oldest amount stops counting. */
  readonly freesAt?: number | undefined;
}

/**
 * The counters that conversations share. Each method is atomic, across processes for a database.
 * A method that throws or rejects denies the call.
 */
export interface Ledger {
  /** Adds every charge, or none if an enforced one is over. Gives one reading for each, in order. Keys are distinct. */
  reserve(charges: readonly Charge[], now: number): MaybePromise<readonly Reading[]>;
  /** The readings that `reserve` would give, without adding anything. */
  peek(charges: readonly Charge[], now: number): MaybePromise<readonly Reading[]>;
  /** Takes back charges that were reserved at `at`. One that has left its window is already gone. */
  release(charges: readonly Charge[], at: number): MaybePromise<void>;
  /** True for the first caller with this key, false for the rest. It may be forgotten after `until`, if given. */
  claim(key: string, now: number, until?: number): MaybePromise<boolean>;
}

/** Whether `reserve` turned these charges down. A reading that is missing counts as over. */
export function refuses(charges: readonly Charge[], readings: readonly Reading[]): boolean {
  return charges.some((charge, at) => charge.enforce && readings[at]?.over !== false);
}
