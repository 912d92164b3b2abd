import { Counter, readCounter } from "./counter.js";
import { type Charge, type Ledger, type Reading, refuses } from "./ledger.js";

const FIRST_SWEEP = 1024;

/** A ledger for one process. Its totals end with the process. */
export function memoryLedger(): Ledger {
  const counters = new Map<string, Counter>();
  const claims = new Map<string, number>();
  let sweepAt = FIRST_SWEEP;

  /** Drops what has run out, each time the ledger has doubled, so that the cost per call stays constant. */
  function sweep(now: number): void {
    if (counters.size + claims.size < sweepAt) return;
    for (const [key, counter] of counters) if (counter.isSpent(now)) counters.delete(key);
    for (const [key, until] of claims) if (until < now) claims.delete(key);
    sweepAt = Math.max(FIRST_SWEEP, (counters.size + claims.size) * 2);
  }

  function peek(charges: readonly Charge[], now: number): Reading[] {
    return charges.map((charge) => readCounter(counters.get(charge.key), charge, now));
  }

  return {
    peek,
    reserve(charges, now) {
      const readings = peek(charges, now);
      if (refuses(charges, readings)) return readings;
      sweep(now);
      for (const charge of charges) {
        let counter = counters.get(charge.key);
        if (!counter) {
          counter = new Counter();
          counters.set(charge.key, counter);
        }
        counter.add(charge, now);
      }
      return readings;
    },
    release(charges, at) {
      for (const charge of charges) counters.get(charge.key)?.remove(charge, at);
    },
    claim(key, now, until = Number.POSITIVE_INFINITY) {
      if (claims.has(key)) return false;
      sweep(now);
      claims.set(key, until);
      return true;
    },
  };
}
