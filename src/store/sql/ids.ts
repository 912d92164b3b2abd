import { cut, sha256 } from "../../core/index.js";

/** How much of a long key's beginning `storedKey` keeps, so that it can be searched for. */
export const KEPT = 128;
const LONGEST = 200;

export const ID = /^[\w.-]{1,128}$/;

let last = 0;

/** An id that sorts by age, for paging, and has 122 random bits, since knowing an anonymous run's id gives access. */
export function newId(prefix: string, at?: number): string {
  last = Math.max(last + 1, Date.now() * 1000);
  const time = (at === undefined ? last : at * 1000).toString(36).padStart(11, "0");
  return `${prefix}_${time}${crypto.randomUUID().replaceAll("-", "")}`;
}

/** Any text as an index key: short, with no NUL or lone surrogate, and different for different texts. */
export function storedKey(text: string): string {
  const escaped = JSON.stringify(text);
  return escaped.length > LONGEST ? cut(escaped, KEPT) + sha256(escaped) : escaped;
}

/** A name to list and filter by. It is the name itself, unless a column could not hold that. */
export function storedName(name: string): string {
  return name.length > LONGEST || /[\0\p{Cs}]/u.test(name) ? storedKey(name) : name;
}

/** A time that a `bigint` column holds, whatever a host's clock or a policy's duration gives. */
export function storedTime(time: number): number {
  return Math.min(Math.ceil(time), Number.MAX_SAFE_INTEGER);
}
