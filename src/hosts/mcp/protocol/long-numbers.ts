import { randomUUID } from "node:crypto";
import { isRoundedInteger, replaceNumbers } from "../../../core/index.js";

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

/** A marked value as the server wrote it. */
export function unmarkedJson(value: unknown): string {
  return restoreNumbers(JSON.stringify(value ?? null));
}

/** A marked value with its long numbers rounded, which is how a JSON Schema is read and checked. */
export function rounded(value: unknown): unknown {
  return JSON.parse(unmarkedJson(value)) ?? undefined;
}
