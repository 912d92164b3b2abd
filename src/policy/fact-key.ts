import type { Json } from "../core/index.js";

/** The key of a fact in its table. Snapshots store it, so the form is fixed. 7 and "7" are different keys. */
export function factKey(key: Json): string {
  return typeof key === "string" && !key.startsWith("~") ? key : `~${JSON.stringify(key)}`;
}

export function fromFactKey(key: string): Json {
  return key.startsWith("~") ? JSON.parse(key.slice(1)) : key;
}
