export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };
export type JsonSchema = { readonly [keyword: string]: unknown };
export type MaybePromise<T> = T | Promise<T>;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** One text for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint" || Number.isFinite(value)) return String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value instanceof Map || value instanceof Set) return canonical([...value]);
  const object = value as Record<string, unknown>;
  if (typeof object.toJSON === "function") return canonical(object.toJSON());
  let members = "";
  for (const key of sortedKeys(object)) {
    const member = object[key];
    if (member !== undefined) members += `${members && ","}${quoted(key)}:${canonical(member)}`;
  }
  return `{${members}}`;
}

/** `sort` allocates a kilobyte however short its list is, so a few keys are sorted by insertion. */
function sortedKeys(object: object): string[] {
  const keys = Object.keys(object);
  if (keys.length > 16) return keys.sort();
  for (let next = 1; next < keys.length; next += 1) {
    const key = keys[next] as string;
    let at = next;
    for (; at > 0 && (keys[at - 1] as string) > key; at -= 1) keys[at] = keys[at - 1] as string;
    keys[at] = key;
  }
  return keys;
}

/** Every call is made canonical, and `JSON.stringify` would be a fifth of its whole cost. */
function quoted(text: string): string {
  return /^[ !#-[\]-~]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** `JSON.stringify` that also writes big integers, as text. Throws on a cycle. */
export function stringify(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch {
    return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
  }
}

/** A JSON copy that shares nothing with the original. Throws on a cycle. */
export function toJson(value: unknown): Json {
  return JSON.parse(stringify(value));
}

/** Freezes arrays and plain objects. An instance of a class may be shared with other code, and is left alone. */
export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null) freeze(value, undefined);
  return value;
}

function freeze(value: object, seen: Set<object> | undefined): void {
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== Array.prototype && prototype !== null) return;
  Object.freeze(value);
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (typeof member !== "object" || member === null || seen?.has(member)) continue;
    // What is already frozen, as by zod's `readonly`, may hold what is not. It may also be a cycle.
    if (Object.isFrozen(member)) seen = (seen ?? new Set<object>()).add(member);
    freeze(member, seen);
  }
}

/** What a JSON Pointer such as `/$defs/order` names, if anything. `decode` is for one that comes from a URL. */
export function pointedAt(root: unknown, pointer: string, decode = (step: string): string => step): unknown {
  let at = root;
  for (const step of pointer.split("/").slice(1)) {
    const key = decode(step).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof at !== "object" || at === null || !Object.hasOwn(at, key)) return undefined;
    at = (at as Record<string, unknown>)[key];
  }
  return at;
}
