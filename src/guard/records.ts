import type { Json } from "../core/index.js";
import type { StateRecord } from "./journal.js";

/** The records that a journal has not seen yet, by key. Null marks a deletion. */
export type Changes = Map<string, unknown>;

export function toRecord(key: string, value: unknown): StateRecord {
  const stored = value as { toJSON?: unknown } | null;
  return [key, (typeof stored?.toJSON === "function" ? stored.toJSON() : value) as Json];
}

/** A map whose entries are the records named `<section>:<key>`. Values are JSON, or have `toJSON`, and are not null. */
export class Section<V> {
  readonly entries = new Map<string, V>();

  constructor(
    private readonly name: string,
    private readonly changes: Changes | undefined,
  ) {}

  get(key: string): V | undefined {
    return this.entries.get(key);
  }

  /** Also to be called after changing a value in place. */
  set(key: string, value: V): void {
    this.entries.set(key, value);
    this.changes?.set(`${this.name}:${key}`, value);
  }

  delete(key: string): void {
    if (this.entries.delete(key)) this.changes?.set(`${this.name}:${key}`, null);
  }

  clear(): void {
    for (const key of this.entries.keys()) this.delete(key);
  }

  records(): StateRecord[] {
    return Array.from(this.entries, ([key, value]) => toRecord(`${this.name}:${key}`, value));
  }
}

/** A list that only grows, whose items are the records named `<list>:<index>`. */
export class Log<V> {
  readonly items: V[] = [];

  constructor(
    private readonly name: string,
    private readonly changes: Changes | undefined,
  ) {}

  push(item: V): void {
    this.changes?.set(`${this.name}:${this.items.length}`, item);
    this.items.push(item);
  }

  records(): StateRecord[] {
    return this.items.map((item, index) => toRecord(`${this.name}:${index}`, item));
  }
}
