import type { Json, JsonSchema, Place } from "../../core/index.js";
import { listOf, quote } from "../../core/index.js";
import { DURATION_PATTERN, parseDuration } from "../duration.js";
import { didYouMean } from "../hints.js";
import type { Problems } from "../problems.js";
import type { Entry, Item, ScalarItem } from "./yaml-tree.js";

/** Where a value stands, for messages about it. */
export interface Reading {
  readonly problems: Problems;
  readonly placeOf: (offset: number) => Place;
  /** Such as `rule "ceiling": `. */
  readonly label: string;
  readonly key: string;
}

/** Reads one kind of value and describes it to editors, so that the two cannot drift apart. */
export interface Field<T> {
  /** After a mistake it gives a stand-in, so that reading goes on. */
  read(item: Item, reading: Reading): T;
  readonly schema: JsonSchema;
}

export type Read<F> = F extends Field<infer T> ? T : never;

export interface Placed<T> {
  readonly value: T;
  readonly place: Place;
}

export function complain(reading: Reading, offset: number, message: string, fix?: string): void {
  const text = reading.label ? reading.label + message : message.charAt(0).toUpperCase() + message.slice(1);
  reading.problems.add(reading.placeOf(offset), text, fix);
}

function mismatch(reading: Reading, item: Item, wanted: string, fix?: string): void {
  const found =
    item.kind !== "scalar" ? `a ${item.kind}` : item.value === null ? "empty" : quote(String(item.value), 40);
  complain(reading, item.at, `${reading.key} must be ${wanted}, but is ${found}.`, fix);
}

export function isEmpty(item: Item): boolean {
  return item.kind === "scalar" && item.value === null;
}

export function about<T>(description: string, field: Field<T>): Field<T> {
  return { read: field.read, schema: { description, ...field.schema } };
}

export function placed<T>(field: Field<T>): Field<Placed<T>> {
  return {
    schema: field.schema,
    read: (item, reading) => ({ value: field.read(item, reading), place: reading.placeOf(item.at) }),
  };
}

/** A field of one scalar. `accept` gives undefined for a value that it refuses. */
export function scalar<T>(
  schema: JsonSchema,
  wanted: string,
  standIn: T,
  accept: (value: ScalarItem["value"]) => T | undefined,
  fix?: (value: ScalarItem["value"]) => string | undefined,
): Field<T> {
  return {
    schema,
    read(item, reading) {
      const value = item.kind === "scalar" ? accept(item.value) : undefined;
      if (value === undefined) mismatch(reading, item, wanted, item.kind === "scalar" ? fix?.(item.value) : undefined);
      return value ?? standIn;
    },
  };
}

export function text(maxLength: number): Field<string> {
  return scalar(
    { type: "string", pattern: "\\S", maxLength },
    `a text of 1 to ${maxLength} characters`,
    "",
    (value) => (typeof value === "string" && value.trim() && value.length <= maxLength ? value : undefined),
    (value) => (typeof value === "number" || typeof value === "boolean" ? "Put it in quotes." : undefined),
  );
}

export const flag: Field<boolean> = scalar({ type: "boolean" }, "true or false", false, (value) =>
  typeof value === "boolean" ? value : undefined,
);

export function count(minimum: number, maximum = Number.MAX_SAFE_INTEGER): Field<number> {
  const bounded = maximum < Number.MAX_SAFE_INTEGER;
  const wanted = `a whole number ${bounded ? `from ${minimum} to ${maximum}` : `of at least ${minimum}`}`;
  return scalar(
    { type: "integer", minimum, ...(bounded ? { maximum } : {}) },
    wanted,
    minimum,
    (value) =>
      typeof value === "number" && Number.isInteger(value) && value >= minimum && value <= maximum ? value : undefined,
    (value) => (typeof value === "string" && /^\d+$/.test(value) ? "Remove the quotes." : undefined),
  );
}

export function choice<const T extends string | number>(...options: [T, ...T[]]): Field<T> {
  const names = options.map(String);
  return scalar(
    { enum: options },
    names.join(", ").replace(/, (\w+)$/, " or $1"),
    options[0],
    (value) => options.find((option) => option === value),
    (value) => (names.includes(String(value)) ? "Remove the quotes." : didYouMean(String(value), names)),
  );
}

/** In whole milliseconds. */
export function duration(minMs: 0 | 1, maxDays: number): Field<number> {
  const written = { type: "string", pattern: DURATION_PATTERN };
  const wanted = `a duration such as 500ms, 10s, 5m, 24h or 7d, from ${minMs}ms to ${maxDays}d`;
  return scalar(minMs === 0 ? { anyOf: [written, { const: 0 }] } : written, wanted, 1, (value) => {
    const ms = value === 0 ? 0 : typeof value === "string" ? parseDuration(value) : undefined;
    return ms !== undefined && ms >= minMs && ms <= maxDays * 86_400_000 ? Math.round(ms) : undefined;
  });
}

export function list<T>(field: Field<T>): Field<T[]> {
  return {
    schema: { type: ["array", "null"], items: field.schema },
    read(item, reading) {
      const inner = { ...reading, key: `an entry of ${reading.key}` };
      if (item.kind === "list") return item.items.map((one) => field.read(one, inner));
      if (!isEmpty(item)) mismatch(reading, item, "a list", 'Begin each entry with "- ", or put them in [ ].');
      return [];
    },
  };
}

function entriesOf(item: Item, reading: Reading): readonly Entry[] {
  if (item.kind === "map") return item.entries;
  if (!isEmpty(item)) mismatch(reading, item, "a map", 'Write each entry as "key: value", with no "- " before it.');
  return [];
}

/** A map whose keys the author chooses. Each value's place is that of its key. */
export function named<T>(noun: string, names: Field<string>, field: Field<T>): Field<Map<string, Placed<T>>> {
  return {
    schema: { type: ["object", "null"], propertyNames: names.schema, additionalProperties: field.schema },
    read: (item, reading) =>
      new Map(
        entriesOf(item, reading).map(({ key, at, value }) => {
          const written: Item = { kind: "scalar", at, value: key, raw: key, style: "plain", comment: undefined };
          names.read(written, { ...reading, key: `a name under ${reading.key}` });
          const inner = { ...reading, label: `${noun} ${quote(key)}: `, key: "it" };
          return [key, { value: field.read(value, inner), place: reading.placeOf(at) }];
        }),
      ),
  };
}

type Shape = Record<string, Field<unknown>>;

/** A required key may be absent too, in a policy that has been refused for it. */
export type Fields<S extends Shape> = { readonly [K in keyof S]?: Read<S[K]> } & {
  readonly place: Place;
  /** Where each key stands. */
  readonly places: { readonly [K in keyof S]?: Place };
};

/** A map with fixed keys. With a `noun`, messages about it name its `id`. */
export function record<S extends Shape>(
  shape: S,
  required: (keyof S & string)[] = [],
  noun?: string,
): Field<Fields<S>> {
  const keys = Object.keys(shape);
  const properties = Object.fromEntries(keys.map((key) => [key, shape[key]?.schema]));
  const presence = required.length > 0 ? { type: "object", required } : { type: ["object", "null"] };
  return {
    schema: { ...presence, properties, additionalProperties: false },
    read(item, outer) {
      const entries = entriesOf(item, outer);
      const id = entries.find(({ key }) => key === "id")?.value;
      const name = id?.kind === "scalar" && typeof id.value === "string" ? ` ${quote(id.value)}` : "";
      const reading = noun ? { ...outer, label: `${noun}${name}: ` } : outer;
      const values: Record<string, unknown> = {};
      const places: Record<string, Place> = {};
      const missing = new Set(item.kind === "map" || isEmpty(item) ? required : []);
      for (const { key, at, value } of entries) {
        if (reading.problems.isFull) break;
        const field = Object.hasOwn(shape, key) ? shape[key] : undefined;
        if (field) {
          values[key] = field.read(value, { ...reading, key: quote(key) });
          places[key] = reading.placeOf(at);
          missing.delete(key);
          continue;
        }
        const near = didYouMean(key, keys);
        const split = item.kind === "map" && item.flow && isEmpty(value);
        const fix = split
          ? "Inside { }, put a value that has a comma in quotes."
          : `The keys here are ${listOf(keys)}.`;
        complain(reading, at, `unknown key ${quote(key)}.`, near ?? fix);
        for (const one of missing) if (didYouMean(key, [one])) missing.delete(one);
      }
      for (const key of missing)
        complain(reading, item.at, `${quote(key)} is missing.`, String(shape[key]?.schema.description));
      return { ...values, places, place: reading.placeOf(item.at) } as Fields<S>;
    },
  };
}

/** Any JSON value. */
export const data: Field<Json> = {
  schema: {},
  read(item, reading): Json {
    if (item.kind === "list") return item.items.map((one) => data.read(one, reading));
    if (item.kind === "map")
      return Object.fromEntries(item.entries.map(({ key, value }) => [key, data.read(value, reading)]));
    const { value, raw } = item;
    const inexact = /^[+-]?\d+$/.test(raw) ? !Number.isSafeInteger(value) : !Number.isFinite(value);
    if (typeof value !== "number" || !(inexact || /^[+-]?0\d/.test(raw))) return value;
    complain(
      reading,
      item.at,
      `YAML reads ${quote(raw, 40)} as the number ${value}.`,
      "If it is text, put it in quotes.",
    );
    return 0;
  },
};
