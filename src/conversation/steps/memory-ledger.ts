import { refuseOptions } from "../../core/index.js";
import { addToCounter, COUNTERS, ENTRIES, entryKey, readCounter, takeFromCounter } from "../../decide/index.js";
import { type Changes, contradicts, type Ledger, type StoredRecord } from "./ledger.js";
import { Sections } from "./records.js";

const FIRST_SWEEP = 1024;

/** A ledger for one process. Its conversations and totals end with the process, and it keeps no events. */
export function memoryLedger(...none: []): Ledger {
  refuseOptions("memoryLedger", none);
  const conversations = new Map<string, { revision: number; records: Sections }>();
  const counters = new Sections();
  const claims = new Map<string, number>();
  let sweepAt = FIRST_SWEEP;

  /** Drops what has run out, each time the ledger has doubled, so that the cost of a call stays constant. */
  function sweep(now: number): void {
    const all = counters.all(COUNTERS);
    if (all.size + claims.size < sweepAt) return;
    for (const [key, { first, next, spentAt = Infinity }] of all) {
      if (now < spentAt) continue;
      for (let index = first; index < next; index += 1) counters.delete(ENTRIES, entryKey(key, index));
      counters.delete(COUNTERS, key);
    }
    for (const [key, until] of claims) if (until < now) claims.delete(key);
    sweepAt = Math.max(FIRST_SWEEP, (all.size + claims.size) * 2);
  }

  function store({ id, next, records: changed }: Changes): void {
    const records = conversations.get(id)?.records ?? new Sections();
    conversations.set(id, { revision: next, records });
    for (const [section, key, json] of changed) {
      if (json === null) records.delete(section, key);
      else records.set(section, key, json);
    }
  }

  return {
    durable: false,

    async read(id, { sections, keys }) {
      const { revision = 0, records = new Sections() } = conversations.get(id) ?? {};
      const wanted = [
        ...keys,
        ...sections.flatMap((name) => Array.from(records.all(name).keys(), (key) => [name, key] as const)),
      ];
      const found = wanted.map(([section, key]) => [section, key, records.get(section, key)] as StoredRecord);
      return { revision, records: found.filter(([, , json]) => json !== undefined) };
    },

    async commit({ at: now, changes, charges = [], reserve, release, claim }) {
      if (changes && changes.revision !== (conversations.get(changes.id)?.revision ?? 0)) return { status: "stale" };
      const readings = charges.map((charge) => readCounter(counters, charge, { now }));
      const claimed = claim && claims.has(claim.key);
      if (claimed || contradicts(charges, readings)) return { status: "conflict", readings, claimed };
      sweep(now);
      if (reserve) for (const charge of charges) addToCounter(counters, charge, { now });
      if (release) for (const charge of release.charges) takeFromCounter(counters, charge, { now: release.at });
      if (claim) claims.set(claim.key, claim.until ?? Infinity);
      if (changes) store(changes);
      return { status: "stored", readings };
    },

    async delete(id) {
      const stored = conversations.get(id);
      if (!stored || stored.records.list().length === 0) return false;
      conversations.set(id, { revision: stored.revision + 1, records: new Sections() });
      return true;
    },
  };
}
