import { randomUUID } from "node:crypto";
import { endOfString, isObject } from "../../core/index.js";

// The SDK parses every message, which would round a 64-bit id. So a number that a double would change crosses the SDK
// as a marked string, and becomes a number again in the text that the client is sent.
const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+(?:\\.\\d+)?(?:[eE][+-]?\\d+)?)"`, "g");
const SUSPECT = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
const INTEGER = /^-?\d+$/;

/** JSON text, or one line of it, with its long numbers marked. */
export function markNumbers(text: string): string {
  const token = /"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
  let marked = "";
  let copied = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const { 0: literal, index } = match;
    if (literal === '"') {
      token.lastIndex = endOfString(text, index);
    } else if (isLong(literal) && !isPriority(text, index)) {
      marked += `${text.slice(copied, index)}"${MARK}${literal}"`;
      copied = token.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

function isLong(literal: string): boolean {
  if (!SUSPECT.test(literal)) return false;
  return INTEGER.test(literal) ? !Number.isSafeInteger(Number(literal)) : String(Number(literal)) !== literal;
}

/** The SDK insists on a number for the priority of a content block. */
function isPriority(text: string, index: number): boolean {
  return text[index] === "0" && /"priority":\s*$/.test(text.slice(Math.max(0, index - 16), index));
}

export function restoreNumbers(text: string): string {
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text;
}

/** A value without marks. A long integer becomes what `integer` makes of its digits; another number is rounded. */
export function unmark(value: unknown, integer: (digits: string) => unknown): unknown {
  if (typeof value === "string") {
    if (!value.startsWith(MARK)) return value;
    const literal = value.slice(MARK.length);
    return INTEGER.test(literal) ? integer(literal) : Number(literal);
  }
  if (Array.isArray(value)) return value.map((item) => unmark(item, integer));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unmark(item, integer)]));
}
