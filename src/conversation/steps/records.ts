import { deepFreeze } from "../../core/index.js";
import type { Section, WritableState } from "../../decide/index.js";
import type { RecordQuery, StoredRecord } from "./ledger.js";

const EMPTY: ReadonlyMap<string, never> = new Map<string, never>();

/** Records in memory. */
export class Sections implements WritableState {
  readonly #sections = new Map<string, Map<string, unknown>>();

  get<V>(section: Section<V>, key: string): V | undefined {
    return this.#sections.get(section)?.get(key) as V | undefined;
  }

  all<V>(section: Section<V>): ReadonlyMap<string, V> {
    return (this.#sections.get(section) ?? EMPTY) as ReadonlyMap<string, V>;
  }

  /** Undefined deletes the record. */
  set(section: string, key: string, value: unknown): void {
    const records = this.#sections.get(section);
    if (value === undefined) records?.delete(key);
    else if (records) records.set(key, value);
    else this.#sections.set(section, new Map([[key, value]]));
  }

  delete(section: string, key: string): void {
    this.set(section, key, undefined);
  }

  list(): [section: string, key: string, value: unknown][] {
    return [...this.#sections].flatMap(([section, records]) =>
      Array.from(records, ([key, value]): [string, string, unknown] => [section, key, value]),
    );
  }
}

/** The records of one conversation that this process has, all of one revision. */
export class Records {
  readonly values = new Sections();
  readonly #wholeSections = new Set<string>();
  /** The keys that the ledger was asked for or given, so that one which is absent is known not to exist. */
  readonly #knownKeys = new Sections();
  revision: number;
  /** The conversation has no other records, as it is in memory or began in this process. */
  readonly isComplete: boolean;

  constructor({ revision, isComplete }: Pick<Records, "revision" | "isComplete">) {
    this.revision = revision;
    this.isComplete = isComplete;
  }

  hasSection(section: string): boolean {
    return this.isComplete || this.#wholeSections.has(section);
  }

  knows(section: string, key: string): boolean {
    return this.hasSection(section) || this.#knownKeys.get(section, key) !== undefined;
  }

  /** Takes in the ledger's answer to a query. */
  fill({ sections, keys }: RecordQuery, found: readonly StoredRecord[]): void {
    for (const section of sections) this.#wholeSections.add(section);
    for (const [section, key] of keys) this.#knownKeys.set(section, key, true);
    for (const [section, key, json] of found) this.values.set(section, key, deepFreeze(JSON.parse(json)));
  }
}

/** A record that a step read and this process has not loaded. Without a key, the whole section. */
export type Missing = [section: string, key?: string];

interface Write {
  readonly section: string;
  readonly key: string;
  /** Undefined for a deletion. */
  readonly value: unknown;
  readonly before: unknown;
}

/**
 * One try at a step. It reads a record that is not loaded as absent and lists it in `missing`, so that the step
 * can be tried again with it. Its writes take effect at once, and can be undone.
 */
export class Draft implements WritableState {
  readonly writes: Write[] = [];
  readonly missing: Missing[] = [];

  constructor(private readonly records: Records) {}

  get willRetry(): boolean {
    return this.missing.length > 0;
  }

  get<V>(section: Section<V>, key: string): V | undefined {
    const value = this.records.values.get(section, key);
    if (value === undefined && !this.records.knows(section, key)) this.missing.push([section, key]);
    return value;
  }

  all<V>(section: Section<V>): ReadonlyMap<string, V> {
    if (!this.records.hasSection(section)) this.missing.push([section]);
    return this.records.values.all(section);
  }

  set(section: string, key: string, value: unknown): void {
    this.writes.push({ section, key, value, before: this.records.values.get(section, key) });
    this.records.values.set(section, key, value);
  }

  delete(section: string, key: string): void {
    this.set(section, key, undefined);
  }

  undo(): void {
    for (const { section, key, before } of this.writes.toReversed()) this.records.values.set(section, key, before);
  }

  redo(): void {
    for (const { section, key, value } of this.writes) this.records.values.set(section, key, value);
    if (!this.records.isComplete)
      this.records.fill({ sections: [], keys: this.writes.map(({ section, key }) => [section, key]) }, []);
  }
}
