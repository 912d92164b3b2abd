import { createHash, randomUUID } from "node:crypto";
import { cut } from "../core/index.js";

/** How much of a long key's beginning `storedKey` keeps, so that it can be searched for. */
export const KEPT = 128;

export const ID = /^[\w.-]{1,128}$/;

let last = 0;

/** An id that sorts by age, for paging, and has 122 random bits, since knowing an anonymous run's id gives access. */
export function newId(prefix: string): string {
  last = Math.max(last + 1, Date.now() * 1000);
  return `${prefix}_${last.toString(36).padStart(11, "0")}${randomUUID().replaceAll("-", "")}`;
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** Any text as an index key: short, with no NUL or lone surrogate, and different for different texts. */
export function storedKey(text: string): string {
  const escaped = JSON.stringify(text);
  return escaped.length > 200 ? cut(escaped, KEPT) + sha256(escaped) : escaped;
}
