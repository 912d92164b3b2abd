import { messageOf } from "../errors.js";
import { once } from "../wait.js";
import { allowanceFor, SHARED_STEPS } from "./allowance.js";
import { Automaton } from "./automaton.js";
import { Backtracker } from "./backtrack.js";
import { isNativelyLinear } from "./cost.js";
import { hasEmptyTurn, toSteps, widthAt } from "./steps.js";
import { isRegular, parseTokens, sizeOf, type Term, tidy, tokenize } from "./syntax.js";

/** A regular expression whose cost grows no faster than the text. A search that would cost more throws `TooManySteps`. */
export interface Pattern {
  /** False when it has lookaround or a backreference. */
  readonly linear: boolean;
  test(text: string): boolean;
  /** The start and end of each match. */
  spans(text: string): Span[];
  /** Throws `TooManySteps` if the native engine would take long on this text, with or without the flag i. */
  tryBacktracking(text: string): void;
}

type Span = [start: number, end: number];
type Finder = (from: number) => Span | undefined;

const MAX_LENGTH = 20_000;
const MAX_SIZE = 150_000;
/** A backtracking search gets this many steps for each character of the text, and up to 400 more for a large pattern. */
const STEPS_PER_CHARACTER = 64;
const MAX_KEPT = 500;

const kept = new Map<string, Pattern>();

/**
 * Compiles a JavaScript regular expression, in Unicode mode. It may have needless escapes, and the flags i, m and s as
 * a leading `(?ims)`. Throws a `SyntaxError` that says what is wrong with it.
 */
export function compilePattern(source: string): Pattern {
  let pattern = kept.get(source);
  if (!pattern) {
    const [prefix = "", flags = ""] = /^\(\?([ims]{1,3})\)/.exec(source) ?? [];
    if (source.length - prefix.length > MAX_LENGTH) throw new SyntaxError(`it is longer than ${MAX_LENGTH} characters`);
    const native = toNative(tidy(source.slice(prefix.length)), `${flags}u`);
    const term = parse(native);
    pattern = isSafe(native, term) ? onNative(native) : onBoundedEngine(term, native.flags);
    if (kept.size >= MAX_KEPT) kept.clear();
    kept.set(source, pattern);
  }
  return pattern;
}

/**
 * What `regexp.test` gives from the start of a text, at a cost that is bounded as a `Pattern`'s is. Undefined if the
 * native engine needs no help with it. Throws a `SyntaxError` for syntax that the bounded engines do not have.
 */
export function boundedTest(regexp: RegExp): ((text: string) => boolean) | undefined {
  const flags = regexp.flags.replace(/[dgy]/g, "");
  // The flag v adds nested classes and classes of strings, which Unicode mode refuses.
  if (flags.includes("v")) toNative(regexp.source, "u");
  const native = new RegExp(regexp.sticky ? `(?<![^])(?:${regexp.source})` : regexp.source, flags);
  const term = parse(native);
  return isSafe(native, term) ? undefined : onBoundedEngine(term, flags).test;
}

function toNative(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch (thrown) {
    throw new SyntaxError(messageOf(thrown).split(": ").at(-1)?.toLowerCase());
  }
}

function parse({ source, flags }: RegExp): Term {
  // Without a letter after it, `\c` is two plain characters.
  return parseTokens(tokenize(source, flags).flatMap((token) => (token === "\\c" ? ["\\\\", "c"] : token)));
}

function isSafe(native: RegExp, term: Term): boolean {
  // With the flag m, `^` no longer ties a pattern to the start.
  return !native.multiline && isRegular(term) && isNativelyLinear(term);
}

function onNative(native: RegExp): Pattern {
  const everywhere = new RegExp(native, `${native.flags}g`);
  return {
    linear: true,
    test: (text) => native.test(text),
    spans: (text) => Array.from(text.matchAll(everywhere), ({ index, 0: match }) => [index, index + match.length]),
    tryBacktracking() {},
  };
}

function onBoundedEngine(term: Term, flags: string): Pattern {
  const size = sizeOf(term);
  if (size > MAX_SIZE) {
    throw new SyntaxError(`its repeats add up to more than ${MAX_SIZE}. Use + or * and a length limit`);
  }
  const steps = once(() => toSteps(term, flags));
  const foldingSteps = once(() => toSteps(term, "iu"));
  const automaton = once(() => new Automaton(steps(), flags));
  const backtracking = (text: string): Finder => {
    const allowed = (STEPS_PER_CHARACTER + 4 * Math.min(size, 100)) * (text.length + 8);
    const search = new Backtracker(text, flags, allowanceFor(text, Math.min(allowed, SHARED_STEPS)));
    return (from) => search.find(steps(), from);
  };
  const linear = isRegular(term);
  const finder = linear && !hasEmptyTurn(term) ? (text: string) => automaton().finder(text) : backtracking;
  const test = (text: string): boolean => (linear ? automaton().test(text) : backtracking(text)(0) !== undefined);
  return {
    linear,
    test,
    spans: (text) => (test(text) ? findAll(text, flags, finder(text)) : []),
    tryBacktracking(text) {
      new Backtracker(text, flags, allowanceFor(text)).find(steps(), 0);
      new Backtracker(text, "iu", allowanceFor(text)).find(foldingSteps(), 0);
    },
  };
}

function findAll(text: string, flags: string, find: Finder): Span[] {
  const spans: Span[] = [];
  for (let span = find(0); span; ) {
    spans.push(span);
    const [start, end] = span;
    span = find(end > start ? end : end + widthAt(text, end, flags));
  }
  return spans;
}
