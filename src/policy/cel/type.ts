import { once } from "../../core/index.js";

export const NULL = 1;
export const BOOL = 2;
export const NUMBER = 4;
export const STRING = 8;
export const LIST = 16;
export const MAP = 32;
export const TIMESTAMP = 64;
export const DURATION = 128;
export const OPTIONAL = 256;
/** Data is never an optional: only `.?` and its kin make one. */
export const ANY = OPTIONAL - 1;

export type Lazy = () => Type;

/** What a value may be. Its parts are lazy, since schemas can be large or refer to themselves. */
export interface Type {
  /** One bit for each kind that it may have. */
  readonly kinds: number;
  /** The only strings that it may be. */
  readonly strings?: ReadonlySet<string> | undefined;
  /** Whether a schema lists those strings, so that comparing with another one is a mistake. */
  readonly enumerated?: boolean | undefined;
  readonly item?: Lazy | undefined;
  readonly fields?: ReadonlyMap<string, Lazy> | undefined;
  /** The values under keys that `fields` lacks. A map with `fields` and no `rest` has no other keys. */
  readonly rest?: Lazy | undefined;
  /** A map's keys, where they need not be strings. */
  readonly key?: Lazy | undefined;
  readonly inner?: Type | undefined;
}

export const dyn: Type = { kinds: ANY, key: () => dyn };
export const never: Type = { kinds: 0 };
export const bool: Type = { kinds: BOOL };
export const number: Type = { kinds: NUMBER };
export const string: Type = { kinds: STRING };
export const timestamp: Type = { kinds: TIMESTAMP };
export const duration: Type = { kinds: DURATION };

/** Computes once for each object, and forgets with it. */
export function memo<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

export function listType(item: Type): Type {
  return { kinds: LIST, item: () => item };
}

/** A map with these fields and no others. */
export function mapType(fields: Record<string, Type>): Type {
  return { kinds: MAP, fields: new Map(Object.entries(fields).map(([name, type]) => [name, () => type])) };
}

export function optionalType(inner: Type): Type {
  return { kinds: OPTIONAL, inner };
}

/** An empty list has no element to go by, so anything may be asked of its elements. */
export function orDyn(type: Type | undefined): Type {
  return type?.kinds ? type : dyn;
}

export function itemType(list: Type): Type {
  return list.item?.() ?? dyn;
}

export function keyType(map: Type): Type {
  return map.key?.() ?? string;
}

/** Undefined when the map cannot have this key. */
export function fieldType(map: Type, name: string): Type | undefined {
  return (map.fields?.get(name) ?? map.rest)?.() ?? (map.fields ? undefined : dyn);
}

export const valueType = memo((map: Type): Type => {
  if (!map.fields) return map.rest?.() ?? dyn;
  return union([...map.fields.values(), ...(map.rest ? [map.rest] : [])].map((field) => field()));
});

/** What a macro's variable ranges over: a list's elements or a map's keys. */
export function memberType(type: Type): Type {
  return orDyn(union([type.kinds & LIST ? itemType(type) : never, type.kinds & MAP ? keyType(type) : never]));
}

export function union(all: readonly Type[]): Type {
  const types = [...new Set(all)].filter((type) => type.kinds);
  if (types.length < 2) return types[0] ?? never;
  const kinds = types.reduce((sum, type) => sum | type.kinds, 0);
  if (kinds === ANY) return dyn;
  const having = (kind: number): Type[] => types.filter((type) => type.kinds & kind);
  const [texts, maps] = [having(STRING), having(MAP)];
  const open = maps.filter((map) => map.rest || !map.fields);
  const declared = new Map<string, Lazy[]>();
  for (const [name, field] of maps.flatMap((map) => [...(map.fields ?? [])])) {
    if (!declared.has(name)) declared.set(name, []);
    declared.get(name)?.push(field);
  }
  const rest = open.length > 0 ? once(() => union(open.map((map) => map.rest?.() ?? dyn))) : undefined;
  const merged = (fields: Lazy[]): Lazy => once(() => union([...fields.map((field) => field()), rest?.() ?? never]));
  return {
    kinds,
    strings: texts.every((text) => text.strings)
      ? new Set(texts.flatMap((text) => [...(text.strings ?? [])]))
      : undefined,
    enumerated: texts.some((text) => text.enumerated),
    item: once(() => union(having(LIST).map(itemType))),
    fields: new Map([...declared].map(([name, fields]) => [name, merged(fields)])),
    rest,
    key: once(() => union(maps.map(keyType))),
    inner: union(having(OPTIONAL).map((type) => type.inner ?? dyn)),
  };
}

/** False only when no value of one type can equal a value of the other. */
export function mayEqual(a: Type, b: Type, depth = 0): boolean {
  if (!a.kinds || !b.kinds || depth > 4) return true;
  const shared = a.kinds & b.kinds;
  if (shared === LIST) return mayEqual(itemType(a), itemType(b), depth + 1);
  return shared !== 0;
}

/** The type of a value once it is stored as JSON, where times are text. */
export function storedType(type: Type): Type {
  if (type === dyn) return dyn;
  const stored = (part: Lazy | undefined): Lazy | undefined => part && once(() => storedType(part()));
  const times = type.kinds & (TIMESTAMP | DURATION);
  return {
    ...type,
    ...(times ? { kinds: (type.kinds & ~times) | STRING, strings: undefined } : {}),
    item: stored(type.item),
    rest: stored(type.rest),
    fields: type.fields && new Map([...type.fields].map(([name, field]) => [name, once(() => storedType(field()))])),
  };
}

const NAMES = [
  "null",
  "a boolean",
  "a number",
  "a string",
  "a list",
  "a map",
  "a timestamp",
  "a duration",
  "an optional",
];

export function describeKinds(kinds: number): string {
  if ((kinds & ANY) === ANY) return "any value";
  return NAMES.filter((_, bit) => kinds & (1 << bit)).join(" or ") || "a value that conditions cannot read";
}

export function describeType(type: Type): string {
  const item = type.kinds === LIST ? itemType(type).kinds : 0;
  if (item === 0 || item === ANY) return describeKinds(type.kinds);
  return `a list of ${describeKinds(item).replace(/\ban? (\w+)/g, "$1s")}`;
}
