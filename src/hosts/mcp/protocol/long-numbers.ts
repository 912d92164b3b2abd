import { randomUUID } from "node:crypto";
import { isRoundedInteger, parseJsonText, replaceNumbers } from "../../../core/index.js";
import type { Result } from "./types.js";

// The SDK parses every message, which would round a 64-bit id. So a number that a double would change crosses the SDK
// as a marked string, and becomes a number again in the text that the client is sent.
const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+(?:\\.\\d+)?(?:[eE][+-]?\\d+)?)"`, "g");
const SUSPECT = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;

/** JSON text, or one line of it, with its long numbers marked. */
export function markNumbers(text: string): string {
  return replaceNumbers(text, (literal, index) =>
    isLong(literal) && !isPriority(text, index) ? `"${MARK}${literal}"` : literal,
  );
}

function isLong(literal: string): boolean {
  return SUSPECT.test(literal) && (isRoundedInteger(literal) || String(Number(literal)) !== literal);
}

/** The SDK insists on a number for the priority of a content block. */
function isPriority(text: string, index: number): boolean {
  return text[index] === "0" && /"priority":\s*$/.test(text.slice(Math.max(0, index - 16), index));
}

export function restoreNumbers(text: string): string {
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text;
}

/** The marked originals of what `exact` has made. */
const originals = new WeakMap<object, unknown>();

/** A marked result as a policy reads it: an integer that a double would round is a string of its digits. */
export function exact(result: Result): Result {
  const copy = parseJsonText(restoreNumbers(JSON.stringify(result))) as Result;
  const { structuredContent } = copy;
  if (typeof structuredContent === "object" && structuredContent)
    originals.set(structuredContent, result.structuredContent);
  return copy;
}

/** A marked value, or the structured content from `exact`, as a JSON Schema sees it: its long numbers are rounded. */
export function rounded(value: unknown): unknown {
  if (value === undefined) return undefined;
  return JSON.parse(restoreNumbers(JSON.stringify(originals.get(value as object) ?? value)));
}
