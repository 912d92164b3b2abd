import { RE2JS } from "re2js";
import { messageOf } from "./errors.js";
import { isNativelyLinear } from "./regex-cost.js";
import { sizeOf, toRe2 } from "./regex-re2.js";
import { needsBacktracking, parseTokens, type Term, tokenize } from "./regex-syntax.js";

export interface Pattern {
  /** False when it has lookaround or a backreference, and so runs on an engine that may backtrack. */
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
    pattern = compile(source.slice(prefix.length), `${flags}u`);
    if (kept.size >= MAX_KEPT) kept.clear();
    kept.set(source, pattern);
  }
  return pattern;
}

function compile(source: string, flags: string): Pattern {
  if (source.length > MAX_LENGTH) throw new SyntaxError(`it is longer than ${MAX_LENGTH} characters`);
  const tokens = tokenize(source);
  let native: RegExp;
  try {
    native = new RegExp(tokens.join(""), flags);
  } catch (thrown) {
    throw new SyntaxError(messageOf(thrown).split(": ").at(-1)?.toLowerCase());
  }
  if (tokens.some(needsBacktracking)) return onNative(native, false);
  const term = parseTokens(tokens);
  // With the flag m, `^` no longer ties a pattern to the start.
  return !native.multiline && isNativelyLinear(term) ? onNative(native, true) : onRe2(term, flags);
}

function onNative(native: RegExp, linear: boolean): Pattern {
  const everywhere = new RegExp(native, `${native.flags}g`);
  return {
    linear,
    test: (text) => native.test(text),
    spans: (text) => Array.from(text.matchAll(everywhere), ({ index, 0: match }) => [index, index + match.length]),
  };
}

function onRe2(term: Term, flags: string): Pattern {
  const size = sizeOf(term);
  if (size > MAX_SIZE)
    throw new SyntaxError(`its repeats add up to more than ${MAX_SIZE}. Use + or * and a length limit`);
  let compiled: RE2JS | undefined;
  const engine = (): RE2JS => {
    try {
      compiled ??= RE2JS.compile(toRe2(term, flags));
      return compiled;
    } catch {
      throw new SyntaxError("it is too large to run in linear time");
    }
  };
  if (size > SURELY_COMPILES) engine();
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
