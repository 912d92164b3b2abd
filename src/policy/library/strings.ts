import { clip, compilePattern, cut, lengthOf, messageOf, type Pattern } from "../../core/index.js";
import { spend, spendOnText } from "../cel/cost.js";
import { bool, LIST, listType, NUMBER, number, STRING, string, type Type } from "../cel/type.js";
import { EvaluationError } from "../evaluation-error.js";
import { itemsOf, type Library, type Overload, overload, wholeNumber } from "./overload.js";

const MAX_PATTERN = 2000;
const MAX_CACHED = 500;
/** Patterns whose compiling has been paid for. */
const patterns = new Map<string, Pattern>();

/** Compiles a pattern that is sure to run in linear time. Throws a `SyntaxError` for any other. */
export function linearPattern(source: string): Pattern {
  if (source.length > MAX_PATTERN) throw new SyntaxError(`it is longer than ${MAX_PATTERN} characters`);
  const pattern = compilePattern(source);
  if (!pattern.linear)
    throw new SyntaxError("it cannot run in linear time, so it may have no lookaround or backreference");
  return pattern;
}

/** A pattern may come from a fact or the context, so only a constant one is `quoted` in an error. */
function cachedPattern(source: string, quoted: boolean): Pattern {
  let pattern = patterns.get(source);
  if (pattern) return pattern;
  if (!quoted) spend(2000 + 50 * source.length);
  try {
    pattern = linearPattern(source);
  } catch (error) {
    throw new EvaluationError(
      quoted ? `The pattern cannot be used: ${clip(messageOf(error), 200)}.` : "A pattern is not valid, or not linear.",
    );
  }
  if (patterns.size >= MAX_CACHED) patterns.clear();
  patterns.set(source, pattern);
  return pattern;
}

export function checkPattern(source: string): void {
  cachedPattern(source, true);
}

export function matches(text: string, source: string): boolean {
  spend(10 + source.length / 8 + text.length * (1 + source.length / 64));
  return cachedPattern(source, false).test(text);
}

/** An overload whose work grows with its first argument, a string. */
function scanning(more: number[], result: Type, run: (text: string, ...args: never[]) => unknown): Overload {
  return overload([STRING, ...more], result, (text: string, ...args: never[]) => {
    spendOnText(text.length);
    return run(text, ...args);
  });
}

/** The engine's search is linear only for a part of up to 250 characters. */
function spendOnSearch(text: string, part: string): void {
  if (part.length > 250) spend((Math.max(0, text.length - part.length) * part.length) / 64);
}

function contains(text: string, part: string): boolean {
  spendOnSearch(text, part);
  return text.includes(part);
}

function size(text: string): number {
  spendOnText(text.length);
  return lengthOf(text);
}

/** Positions count code points, as `size` does. */
function offsetOf(text: string, position: number): number {
  spend(Math.max(0, position) / 2);
  return cut(text, wholeNumber(position, 0, lengthOf(text))).length;
}

function positionOf(text: string, offset: number): number {
  return offset < 0 ? -1 : lengthOf(text.slice(0, offset));
}

function substring(text: string, start: number, end = lengthOf(text)): string {
  return text.slice(offsetOf(text, start), offsetOf(text, wholeNumber(end, start, text.length)));
}

function indexOf(text: string, part: string, from = 0): number {
  spendOnSearch(text, part);
  return positionOf(text, text.indexOf(part, offsetOf(text, from)));
}

function lastIndexOf(text: string, part: string, from?: number): number {
  // The engine searches backwards naively.
  spend((text.length * part.length) / 8);
  return positionOf(text, text.lastIndexOf(part, from === undefined ? undefined : offsetOf(text, from)));
}

/** With a `limit` that is not negative, there are at most that many parts, and the last is the rest of the text. */
function split(text: string, separator: string, limit = -1): string[] {
  if (separator === "") spend(text.length);
  spendOnSearch(text, separator);
  const parts = separator === "" ? [...text] : text.split(separator);
  spend(4 + 2 * parts.length);
  if (wholeNumber(limit, -Infinity, Infinity) < 0 || limit >= parts.length) return parts;
  return limit === 0 ? [] : [...parts.slice(0, limit - 1), parts.slice(limit - 1).join(separator)];
}

/** Unlike the engine's `trim`, CEL's goes by Unicode, for which U+0085 is white space and U+FEFF is not. */
function trim(text: string): string {
  const isSpace = (at: number): boolean => /[^\S\ufeff]|\u0085/.test(text.charAt(at));
  let [start, end] = [0, text.length];
  while (start < end && isSpace(start)) start += 1;
  while (start < end && isSpace(end - 1)) end -= 1;
  spend(text.length - (end - start));
  return text.slice(start, end);
}

function join(list: unknown[], separator = ""): string {
  const parts = itemsOf<string>(list, STRING);
  spend(parts.reduce((length, part) => length + part.length + separator.length, 0) / 8);
  return parts.join(separator);
}

function replace(text: string, part: string, replacement: string, times = -1): string {
  const parts = part === "" ? ["", ...split(text, ""), ""] : split(text, part);
  if (wholeNumber(times, -Infinity, Infinity) < 0) return join(parts, replacement);
  return join([join(parts.slice(0, times + 1), replacement), ...parts.slice(times + 1)], part);
}

function recased(letters: RegExp, change: (text: string) => string): Overload {
  return scanning([], string, (text) => {
    if (/^[\0-\x7f]*$/.test(text)) return change(text);
    spend(text.length);
    return text.replace(letters, change);
  });
}

function affix(test: (text: string, part: string) => boolean): Overload {
  return overload([STRING, STRING], bool, (text: string, part: string) => {
    spendOnText(part.length);
    return test(text, part);
  });
}

export const stringFunctions: Library = {
  size: [overload([STRING], number, size)],
  contains: [scanning([STRING], bool, contains)],
  startsWith: [affix((text, part) => text.startsWith(part))],
  endsWith: [affix((text, part) => text.endsWith(part))],
  matches: [overload([STRING, STRING], bool, matches, { checks: { 1: checkPattern } })],
  lowerAscii: [recased(/[A-Z]+/g, (text) => text.toLowerCase())],
  upperAscii: [recased(/[a-z]+/g, (text) => text.toUpperCase())],
  trim: [scanning([], string, trim)],
  charAt: [scanning([NUMBER], string, (text, at: number) => cut(substring(text, at), 1))],
  substring: [scanning([NUMBER], string, substring), scanning([NUMBER, NUMBER], string, substring)],
  indexOf: [scanning([STRING], number, indexOf), scanning([STRING, NUMBER], number, indexOf)],
  lastIndexOf: [scanning([STRING], number, lastIndexOf), scanning([STRING, NUMBER], number, lastIndexOf)],
  split: [scanning([STRING], listType(string), split), scanning([STRING, NUMBER], listType(string), split)],
  replace: [scanning([STRING, STRING], string, replace), scanning([STRING, STRING, NUMBER], string, replace)],
  join: [overload([LIST], string, join, { items: STRING }), overload([LIST, STRING], string, join, { items: STRING })],
};

function concatenate(a: string, b: string): string {
  spendOnText(a.length + b.length);
  return a + b;
}

export const stringOperators: Library = { "+": [overload([STRING, STRING], string, concatenate)] };
