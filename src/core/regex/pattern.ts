import { RE2JS } from "re2js";
import { messageOf } from "../errors.js";
import { Backtracker } from "./backtrack.js";
import { isNativelyLinear } from "./cost.js";
import { toRe2 } from "./re2.js";
import { isRegular, parseTokens, sizeOf, type Term, tidy, tokenize } from "./syntax.js";

/** A regular expression whose cost grows no faster than the text. */
export interface Pattern {
  /** False when it has lookaround or a backreference. A search then has a limit, and may throw `TooManySteps`. */
  readonly linear: boolean;
  test(text: string): boolean;
  /** The start and end of each match. */
  spans(text: string): [start: number, end: number][];
}

const MAX_LENGTH = 20_000;
const MAX_SIZE = 150_000;
/** RE2 has no limit that a pattern this small can reach, so compiling it can wait. */
const SURELY_COMPILES = 500;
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
    pattern = isSafe(native, term) ? onNative(native) : (isRegular(term) ? onRe2 : onBacktracker)(term, native.flags);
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
  if (isSafe(native, term)) return undefined;
  const exact = onBacktracker(term, flags);
  if (!isRegular(term)) return exact.test;
  const linear = onRe2(term, flags);
  // RE2 ends lines at \n alone, and cannot read a surrogate pair as two characters.
  const misread = (text: string): boolean =>
    (native.multiline && /[\r\u2028\u2029]/.test(text)) || (!/[uv]/.test(flags) && /[\ud800-\udfff]/.test(text));
  return (text) => (misread(text) ? exact : linear).test(text);
}

function toNative(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch (thrown) {
    throw new SyntaxError(messageOf(thrown).split(": ").at(-1)?.toLowerCase());
  }
}

function parse({ source, flags }: RegExp): Term {
  return parseTokens(tokenize(source, flags));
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
  };
}

function onBacktracker(term: Term, flags: string): Pattern {
  checkedSize(term);
  let compiled: Backtracker | undefined;
  const spans = (text: string, most?: number): [number, number][] => {
    compiled ??= new Backtracker(term, flags);
    return compiled.spans(text, most);
  };
  return { linear: false, test: (text) => spans(text, 1).length > 0, spans };
}

function onRe2(term: Term, flags: string): Pattern {
  let compiled: RE2JS | undefined;
  const engine = (): RE2JS => {
    try {
      compiled ??= RE2JS.compile(toRe2(term, flags));
      return compiled;
    } catch {
      throw new SyntaxError("it is too large to run in linear time");
    }
  };
  if (checkedSize(term) > SURELY_COMPILES) engine();
  return {
    linear: true,
    test: (text) => engine().test(text),
    spans(text) {
      const found: [number, number][] = [];
      for (const matcher = engine().matcher(text); matcher.find(); ) found.push([matcher.start(), matcher.end()]);
      return found;
    },
  };
}

function checkedSize(term: Term): number {
  const size = sizeOf(term);
  if (size <= MAX_SIZE) return size;
  throw new SyntaxError(`its repeats add up to more than ${MAX_SIZE}. Use + or * and a length limit`);
}
