import { Decimal } from "./decimal.js";
import { messageOf } from "./errors.js";
import type { Json } from "./json.js";
import { clip, quote, visible } from "./text.js";

export interface JsonLimits {
  /** Of the text in UTF-8. */
  readonly maxBytes: number;
  /** Objects and arrays inside one another. */
  readonly maxDepth: number;
}

/** A value, or a sentence that says why there is none. */
export type Parsed = { readonly value: Json; readonly error?: undefined } | { readonly error: string };

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

export const HALF_A_CHARACTER = "A string holds half of a character (a lone surrogate). Send the whole character.";

export function tooLarge(maxBytes: number): string {
  return `It is larger than the limit of ${maxBytes} bytes. Send less.`;
}

export function tooDeep(maxDepth: number): string {
  return `It is nested deeper than the limit of ${maxDepth} levels. Send a flatter value.`;
}

export function exceeds(text: string, maxBytes: number): boolean {
  return text.length * 3 > maxBytes && (text.length > maxBytes || new TextEncoder().encode(text).length > maxBytes);
}

/** `JSON.parse` for text that every reader takes to mean the same, within limits. Never throws. */
export function parseStrict(text: string, limits: JsonLimits): Parsed {
  if (exceeds(text, limits.maxBytes)) return { error: tooLarge(limits.maxBytes) };
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (thrown) {
    return { error: `${visible(clip(messageOf(thrown), 160))}. Send one complete JSON object and nothing else.` };
  }
  if (!text.isWellFormed()) return { error: HALF_A_CHARACTER };
  const escapes = text.includes("\\");
  // When every colon that could follow a key has its member, no key was repeated, and most texts need no scan.
  if (!escapes && countMembers(value, Math.min(limits.maxDepth, 64)) === countColons(text)) return { value };
  const error = scan(text, limits.maxDepth, escapes);
  if (error !== undefined) return { error };
  // Node 24's JSON.parse can read the key "a\n" as "a\\" once it has met that one. Only a key with a backslash can be wrong.
  return { value: escapes && hasBackslashInKey(value) ? assemble(text.trim()) : value };
}

/** `JSON.parse` for results and logs. An integer that a double would round is read as a string. Throws on bad JSON. */
export function parseJsonText(text: string): unknown {
  const value = JSON.parse(text);
  if (!/\d{16}/.test(text)) return value;
  // A rounded id would be its neighbour's id, and a fact made from it would vouch for the wrong record.
  const exact = replaceNumbers(text, (literal) => (isRoundedInteger(literal) ? `"${literal}"` : literal));
  return exact === text ? value : JSON.parse(exact);
}

/** Whether a JSON number is an integer, written without fraction or exponent, that a double would change. */
export function isRoundedInteger(literal: string): boolean {
  return /^-?\d{16,}$/.test(literal) && checkNumber(literal.replace("-", "")) !== undefined;
}

/** JSON text with each number outside its strings rewritten. `index` is where the number begins in `text`. */
export function replaceNumbers(text: string, replace: (literal: string, index: number) => string): string {
  const token = /"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
  let rewritten = "";
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const { 0: literal, index } = found;
    if (literal === '"') token.lastIndex = endOfString(text, index);
    const replacement = literal === '"' ? literal : replace(literal, index);
    if (replacement === literal) continue;
    rewritten += text.slice(copied, index) + replacement;
    copied = token.lastIndex;
  }
  return rewritten + text.slice(copied);
}

function hasBackslashInKey(value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasBackslashInKey);
  return Object.entries(value).some(([key, member]) => key.includes("\\") || hasBackslashInKey(member));
}

/** Builds a value member by member, so that `JSON.parse` never reads a key. */
function assemble(source: string): Json {
  if (source.startsWith("[")) return Array.from(rawMembers(source), ([, item]) => assemble(item));
  if (!source.startsWith("{")) return JSON.parse(source);
  return Object.fromEntries(Array.from(rawMembers(source), ([key, member]) => [key, assemble(member)]));
}

/** The members of all objects in a value, or NaN if its depth or a large number calls for a closer look. */
function countMembers(value: unknown, levels: number): number {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? 0 : Number.NaN;
  if (typeof value !== "object" || value === null) return 0;
  if (levels < 1) return Number.NaN;
  const members = Array.isArray(value) ? value : Object.values(value);
  let count = members === value ? 0 : members.length;
  for (const member of members) if (typeof member !== "string") count += countMembers(member, levels - 1);
  return count;
}

function countColons(text: string): number {
  let count = 0;
  for (let at = text.indexOf(":"); at >= 0; at = text.indexOf(":", at + 1)) {
    const before = text.charCodeAt(at - 1);
    if (before === QUOTE || before <= 0x20) count += 1;
  }
  return count;
}

/** Finds what `JSON.parse` passes over in silence. The text is known to be well formed. */
function scan(text: string, maxDepth: number, escapes: boolean): string | undefined {
  const outer: (Set<string> | undefined)[] = [];
  let keys: Set<string> | undefined;
  let start = 0;
  let end = 0;
  for (let at = 0; at < text.length; at += 1) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      start = at;
      end = endOfString(text, at);
      at = end - 1;
      if (escapes && hasLoneSurrogate(text.slice(start, end))) return HALF_A_CHARACTER;
    } else if (code === COLON) {
      const key = escapes ? decode(text.slice(start, end)) : text.slice(start + 1, end - 1);
      keys ??= new Set();
      if (keys.has(key)) return `The key ${quote(key)} appears twice in one object. Send each key once.`;
      keys.add(key);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (outer.push(keys) > maxDepth) return tooDeep(maxDepth);
      keys = undefined;
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      keys = outer.pop();
    } else if (code >= 0x30 && code <= 0x39) {
      const from = at;
      let exponent = false;
      for (; at + 1 < text.length && !endsLiteral(text.charCodeAt(at + 1)); at += 1) {
        exponent ||= text.charCodeAt(at + 1) > 0x39;
      }
      // A double holds every integer of up to 15 digits.
      const error = exponent || at - from >= 15 ? checkNumber(text.slice(from, at + 1)) : undefined;
      if (error) return error;
    }
  }
  return undefined;
}

function checkNumber(literal: string): string | undefined {
  const number = Number(literal);
  if (!Number.isFinite(number)) return `The number ${clip(literal, 40)} is too large to represent.`;
  const [, digits, zeros] = /^(\d+)(\.0+)?$/.exec(literal) ?? [];
  if (digits === undefined) return undefined;
  // An id must also print as it was sent, or the tool would pass on another one.
  if (Decimal.of(number).toString() === digits && (zeros || BigInt(number) === BigInt(digits))) return undefined;
  return `The integer ${clip(literal, 40)} would be rounded. Send an id as a string, and a quantity with an exponent.`;
}

function hasLoneSurrogate(literal: string): boolean {
  return /\\u[dD][89a-fA-F]/.test(literal) && !JSON.parse(literal).isWellFormed();
}

function decode(literal: string): string {
  return literal.includes("\\") ? JSON.parse(literal) : literal.slice(1, -1);
}

function endsLiteral(code: number): boolean {
  return code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY || code <= 0x20;
}

/** The index after the string that opens at `start`, or the end of the text if it never closes. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before -= 1;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return text.length;
}

/** The index after the value that begins at `start`, or, if it never closes, of the next NUL or the end. */
export function endOfValue(text: string, start: number): number {
  let depth = 0;
  let at = start;
  while (at < text.length) {
    const code = text.charCodeAt(at);
    if (code === 0 || (depth === 0 && endsLiteral(code))) break;
    if (code === OPEN_OBJECT || code === OPEN_ARRAY) depth += 1;
    else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) depth -= 1;
    at = code === QUOTE ? endOfString(text, at) : at + 1;
  }
  return at;
}

function skipSpace(text: string, start: number): number {
  let at = start;
  while (text.charCodeAt(at) <= 0x20) at += 1;
  return at;
}

/**
 * Each member of an object, or item of an array, with its source text untouched. A repeated key is given each time.
 * The text must be one that `JSON.parse` accepts.
 */
export function* rawMembers(text: string): Generator<[key: string | number, source: string]> {
  let at = skipSpace(text, 0);
  const opener = text.charCodeAt(at);
  if (opener !== OPEN_OBJECT && opener !== OPEN_ARRAY) return;
  for (let index = 0; index === 0 || text.charCodeAt(at) === COMMA; index += 1) {
    at = skipSpace(text, at + 1);
    let key: string | number = index;
    if (opener === OPEN_OBJECT) {
      if (text.charCodeAt(at) !== QUOTE) return;
      const end = endOfString(text, at);
      key = decode(text.slice(at, end));
      at = skipSpace(text, skipSpace(text, end) + 1);
    }
    const end = endOfValue(text, at);
    if (end === at) return;
    yield [key, text.slice(at, end)];
    at = skipSpace(text, end);
  }
}

/**
 * The source text of the value at a path such as `["params", "arguments"]`, with its duplicate keys and long integers
 * intact. The text must be one that `JSON.parse` accepts, and as there, the last of a repeated key on the path wins.
 */
export function rawAt(text: string, path: readonly (string | number)[]): string | undefined {
  let source = text.trim();
  for (const step of path) {
    let found: string | undefined;
    for (const [key, member] of rawMembers(source)) if (key === step) found = member;
    if (found === undefined) return undefined;
    source = found;
  }
  return source;
}

/** Assigns a member as `JSON.parse` does: as an own property, even one named `__proto__`. */
export function setMember(object: Record<string, Json>, key: string, value: Json): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** What one Markdown code fence around the whole of a trimmed text holds. */
export function insideFence(text: string): string | undefined {
  const [opening, fence] = /^(`{3,})(?:[A-Za-z][\w-]*)?/.exec(text) ?? [];
  if (!opening || !fence || !text.endsWith(fence) || text.length < opening.length + fence.length) return undefined;
  return text.slice(opening.length, -fence.length);
}
