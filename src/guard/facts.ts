import type { Json } from "../core/index.js";
import { EvaluationError } from "../policy/index.js";
import type { StateRecord } from "./journal.js";
import type { Changes } from "./records.js";

export interface Fact {
  readonly table: string;
  readonly key: string;
  readonly value: Json;
  readonly expiresAt: number | undefined;
}

const nameOf = (table: string, key: string): string => `fact:${table}:${key}`;

export function factRecord({ table, key, value, expiresAt }: Fact): StateRecord {
  return [nameOf(table, key), expiresAt === undefined ? { value } : { value, expiresAt }];
}

/** When the entries of one table expire. */
interface Deadlines {
  readonly byKey: Map<string, number>;
  /** Soonest first from `next` on, unless `stale`. It may hold entries that have since been replaced. */
  queue: [key: string, at: number][];
  next: number;
  stale: boolean;
}

/** What one conversation has learned. */
export class Facts {
  readonly tables = new Map<string, Map<string, Json>>();
  /** In a replay: the tables whose contents rest on a time or a context that the log lacks, with that error. */
  undetermined: Map<string, EvaluationError> | undefined;
  readonly #deadlines = new Map<string, Deadlines>();

  constructor(private readonly changes: Changes | undefined) {}

  set(fact: Fact): void {
    this.#put(fact);
    this.changes?.set(...factRecord(fact));
  }

  /** Takes back a record's `<table>:<key>` and value. */
  restore(name: string, stored: Json): void {
    const colon = name.indexOf(":");
    const { value, expiresAt } = stored as { value: Json; expiresAt?: number };
    this.#put({ table: name.slice(0, colon), key: name.slice(colon + 1), value, expiresAt });
  }

  delete(table: string, key: string): void {
    if (!this.tables.get(table)?.delete(key)) return;
    this.#deadlines.get(table)?.byKey.delete(key);
    this.changes?.set(nameOf(table, key), null);
  }

  empty(table: string): void {
    for (const key of this.tables.get(table)?.keys() ?? []) this.delete(table, key);
  }

  /** Notes that an expression which fills or clears a table had no value. */
  missed(table: string, error: unknown): void {
    if (!(error instanceof EvaluationError && error.lacks)) return;
    this.undetermined ??= new Map();
    this.undetermined.set(table, error);
  }

  /** Drops the entries whose time is up. */
  expire(now: number): void {
    if (this.#deadlines.size === 0) return;
    for (const [table, deadlines] of this.#deadlines) {
      if (deadlines.stale || deadlines.queue.length > deadlines.byKey.size * 2) {
        Object.assign(deadlines, { queue: [...deadlines.byKey].sort((a, b) => a[1] - b[1]), next: 0, stale: false });
      }
      for (let due = deadlines.queue[deadlines.next]; due && due[1] <= now; due = deadlines.queue[deadlines.next]) {
        deadlines.next += 1;
        if (deadlines.byKey.get(due[0]) === due[1]) this.delete(table, due[0]);
      }
    }
  }

  /** Whether what a table holds depends on the time. */
  expires(table: string): boolean {
    return Boolean(this.#deadlines.get(table)?.byKey.size);
  }

  records(): StateRecord[] {
    return [...this.tables].flatMap(([table, entries]) => {
      const deadlines = this.#deadlines.get(table)?.byKey;
      return Array.from(entries, ([key, value]) => factRecord({ table, key, value, expiresAt: deadlines?.get(key) }));
    });
  }

  #put({ table, key, value, expiresAt }: Fact): void {
    const entries = this.tables.get(table) ?? new Map<string, Json>();
    this.tables.set(table, entries.set(key, value));
    if (expiresAt === undefined) {
      this.#deadlines.get(table)?.byKey.delete(key);
      return;
    }
    const deadlines: Deadlines = this.#deadlines.get(table) ?? { byKey: new Map(), queue: [], next: 0, stale: false };
    this.#deadlines.set(table, deadlines);
    deadlines.byKey.set(key, expiresAt);
    deadlines.stale ||= (deadlines.queue.at(-1)?.[1] ?? expiresAt) > expiresAt;
    deadlines.queue.push([key, expiresAt]);
  }
}
