import type { Json } from "../../core/index.js";
import { EvaluationError } from "../evaluation-error.js";
import { factKey, fromFactKey } from "../fact-key.js";
import { spend, spendOnText } from "./cost.js";
import { BOOL, DURATION, describeKinds, LIST, MAP, NULL, NUMBER, OPTIONAL, STRING, TIMESTAMP } from "./type.js";

// These classes keep their state private, so that reading an own property can never reach it.

/** What a `Table` reads: a conversation's `Facts`, or a map literal's entries. */
interface Entries {
  get(key: string): unknown;
  size(): number;
  all(): ReadonlyMap<string, unknown>;
  readonly incomplete: string | undefined;
}

/** A fact table or a map literal: its keys are `factKey`s, so they may be numbers and lists. */
export class Table {
  readonly #name: string;
  readonly #entries: Entries;

  constructor(name: string, entries: Entries) {
    this.#name = name;
    this.#entries = entries;
  }

  static of(map: ReadonlyMap<string, unknown>): Table {
    return new Table("", { get: (key) => map.get(key), size: () => map.size, all: () => map, incomplete: undefined });
  }

  get(key: string): unknown {
    const value = this.#entries.get(key);
    if (value === undefined) this.requireComplete();
    return value;
  }

  size(): number {
    this.requireComplete();
    return this.#entries.size();
  }

  /** The entries that are there, which may not be all. */
  present(): ReadonlyMap<string, unknown> {
    return this.#entries.all();
  }

  requireComplete(): void {
    const reason = this.#entries.incomplete;
    if (reason !== undefined) throw new EvaluationError(`${this.#name} is incomplete. ${reason}`);
  }
}

/** A list that lacks some elements. `kindOf` throws for it, so only an operation that asks for this class can read it. */
export class PartialList {
  readonly #items: readonly unknown[];
  readonly #reason: string;

  constructor(items: readonly unknown[], reason: string) {
    this.#items = items;
    this.#reason = reason;
  }

  present(): readonly unknown[] {
    return this.#items;
  }

  requireComplete(): never {
    throw new EvaluationError(this.#reason);
  }
}

export class Duration {
  readonly #ms: number;

  constructor(ms: number) {
    if (!(Math.abs(ms) <= Number.MAX_SAFE_INTEGER)) throw new EvaluationError("A duration is out of range.");
    this.#ms = ms;
  }

  get ms(): number {
    return this.#ms;
  }

  toJSON(): string {
    return `${Number((this.#ms / 1000).toFixed(6))}s`;
  }
}

export class Optional {
  readonly #value: unknown;

  /** Undefined stands for none. */
  constructor(value: unknown) {
    this.#value = value;
  }

  get value(): unknown {
    return this.#value;
  }
}

const MAX_DEPTH = 256;

/** Zero for what conditions cannot read, such as a Set or NaN. Every operation refuses that. */
export function kindOf(value: unknown): number {
  if (typeof value === "string") return STRING;
  if (typeof value === "number") return Number.isFinite(value) ? NUMBER : 0;
  if (typeof value === "boolean") return BOOL;
  if (typeof value !== "object") return 0;
  if (value === null) return NULL;
  if (Array.isArray(value)) return LIST;
  if (value instanceof Table || Object.getPrototypeOf(value) === Object.prototype) return MAP;
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 0 : TIMESTAMP;
  if (value instanceof Duration) return DURATION;
  if (value instanceof Optional) return OPTIONAL;
  if (value instanceof PartialList) value.requireComplete();
  return Object.prototype.toString.call(value) === "[object Object]" ? MAP : 0;
}

export function describeValue(value: unknown): string {
  return describeKinds(kindOf(value));
}

/** Every value taken out of a list or a map passes here, since a schema's transform can put anything there. */
export function admit(value: unknown): unknown {
  if (typeof value === "number" ? Number.isFinite(value) : typeof value !== "bigint") return value;
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new EvaluationError("A number is out of range.");
}

/** The value under a key of a map, or undefined. */
export function entryOf(map: object, key: unknown): unknown {
  if (map instanceof Table) return map.get(keyOf(key));
  if (typeof key !== "string") throw new EvaluationError(`A key of this map is a string, not ${describeValue(key)}.`);
  spendOnText(key.length);
  if (Object.hasOwn(map, key)) return admit((map as Record<string, unknown>)[key]);
  // The tool can read a getter of the object's class, so calling it absent would pass `!has(…)` on a guess.
  if (key in map && !(key in Object.prototype)) throw new EvaluationError("A field of a class cannot be read.");
  return undefined;
}

export function keyOf(key: unknown): string {
  if (typeof key !== "string") return factKey(plainKey(key));
  spendOnText(key.length);
  return factKey(key);
}

/** A key as JSON: a scalar or a list. A map is none, since equal maps can be written in different orders. */
export function plainKey(key: unknown): Json {
  if (typeof key === "string" && key.length < 64) return key;
  const kind = kindOf(key);
  if (kind === MAP || kind === 0) throw new EvaluationError(`A key cannot be ${describeValue(key)}.`);
  if (kind !== LIST) return copyOf(key);
  spend(4 + (key as unknown[]).length * 8);
  return (key as unknown[]).map((part) => plainKey(admit(part)));
}

export function keysOf(map: object): unknown[] {
  if (map instanceof Table) {
    map.requireComplete();
    return presentKeys(map);
  }
  const keys = Object.keys(map);
  spend(keys.length * 4);
  return keys.filter((key) => (map as Record<string, unknown>)[key] !== undefined);
}

export function presentKeys(table: Table): unknown[] {
  const entries = table.present();
  spend(entries.size);
  return Array.from(entries.keys(), (key) => {
    if (key.startsWith("~")) spend(4 + key.length / 8);
    return fromFactKey(key);
  });
}

/** What a macro ranges over: a list's elements or a map's keys. */
export function membersOf(value: unknown): readonly unknown[] | undefined {
  return Array.isArray(value) ? value : kindOf(value) === MAP ? keysOf(value as object) : undefined;
}

export function equal(a: unknown, b: unknown): boolean {
  if (typeof a === "string" && typeof b === "string") {
    if (a.length > 64 && a.length === b.length) spendOnText(a.length);
    return a === b;
  }
  const kind = kindOf(a);
  const other = kindOf(b);
  // A time and its text look alike, so "not equal" would be a wrong answer that nobody notices.
  if (!kind || !other || (kind | other) === (TIMESTAMP | STRING) || (kind | other) === (DURATION | STRING)) {
    throw incomparable(a, b);
  }
  if (kind !== other) return false;
  if (kind <= STRING) return a === b;
  if (kind === LIST) return equalLists(a as unknown[], b as unknown[]);
  if (kind === MAP) return equalMaps(a as object, b as object);
  if (kind !== OPTIONAL) return compare(a, b) === 0;
  const [x, y] = [(a as Optional).value, (b as Optional).value];
  return x === undefined || y === undefined ? x === y : equal(x, y);
}

function equalLists(a: unknown[], b: unknown[]): boolean {
  if (a.length !== b.length) return false;
  spend(a.length);
  for (let at = 0; at < a.length; at += 1) if (!equal(admit(a[at]), admit(b[at]))) return false;
  return true;
}

function equalMaps(a: object, b: object): boolean {
  const keys = keysOf(a);
  if (keys.length !== keysOf(b).length) return false;
  return keys.every((key) => {
    const other = typeof key === "string" || b instanceof Table ? entryOf(b, key) : undefined;
    return other !== undefined && equal(entryOf(a, key), other);
  });
}

export const ORDERED = BOOL | NUMBER | STRING | TIMESTAMP | DURATION;

/** Negative, zero or positive, as `a` is below, at or above `b`. */
export function compare(a: unknown, b: unknown, cause?: { absent: boolean }): number {
  const kind = kindOf(a);
  if (kind !== kindOf(b) || !(kind & ORDERED)) throw incomparable(a, b, cause);
  if (kind === DURATION) return (a as Duration).ms - (b as Duration).ms;
  if (kind !== STRING) return Number(a) - Number(b);
  spendOnText(Math.min((a as string).length, (b as string).length));
  return compareText(a as string, b as string);
}

/** By code point. The engine's `<` goes by UTF-16 unit, which puts an emoji before U+FFFD. */
function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at += 1;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

function incomparable(a: unknown, b: unknown, cause?: { absent: boolean }): EvaluationError {
  return new EvaluationError(`Cannot compare ${describeValue(a)} with ${describeValue(b)}.`, undefined, cause);
}

/** A JSON copy that shares nothing with the value. Unlike `toJson`, it knows tables and pays for its work. */
export function copyOf(value: unknown, depth = 0): Json {
  spend(typeof value === "string" ? 1 + value.length / 8 : 1);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return kindOf(value) ? (value as Json) : null;
  if (depth > MAX_DEPTH) throw new EvaluationError(`A value is nested more than ${MAX_DEPTH} levels deep.`);
  spend(4);
  if (Array.isArray(value)) return Array.from(value, (item) => copyOf(item, depth + 1));
  if ("toJSON" in value && typeof value.toJSON === "function") return copyOf(value.toJSON(), depth + 1);
  if (kindOf(value) !== MAP) throw new EvaluationError(`Cannot store ${describeValue(value)}.`);
  return Object.fromEntries(
    keysOf(value).map((key) => {
      if (typeof key !== "string") throw new EvaluationError("Cannot store a map whose keys are not strings.");
      const entry = value instanceof Table ? entryOf(value, key) : (value as Record<string, unknown>)[key];
      return [key, copyOf(entry, depth + 1)];
    }),
  );
}
