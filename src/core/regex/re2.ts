import { countOf, type Repeat, type Term } from "./syntax.js";

/** RE2 refuses a larger count, and nested counts whose product is larger. */
const MAX_COUNT = 1000;
const LAST_CODE_POINT = 0x10ffff;

/**
 * Writes a term in RE2's syntax. Every class is spelled out as the native engine reads it, since RE2 has its own idea
 * of `\s`, `.`, case and Unicode properties.
 */
export function toRe2(term: Term, flags: string): string {
  switch (term.kind) {
    case "anchor":
      return flags.includes("m") ? `(?m:${term.source})` : term.source;
    case "char":
      return classOf(term.source, flags);
    case "sequence":
      return term.terms.map((one) => toRe2(one, flags)).join("");
    case "choice":
      return `(?:${term.terms.map((one) => toRe2(one, flags)).join("|")})`;
    case "repeat":
      return repeat(`(?:${toRe2(term.term, flags)})`, term, Math.floor(MAX_COUNT / productOf(term.term)));
    default:
      throw new SyntaxError(`RE2 has no ${term.kind}`);
  }
}

/** The largest product of nested counts in what `toRe2` writes for a term. */
function productOf(term: Term): number {
  if (term.kind === "repeat") return Math.min(MAX_COUNT, productOf(term.term) * countOf(term));
  return "terms" in term ? term.terms.reduce((most, one) => Math.max(most, productOf(one)), 1) : 1;
}

/** Writes a repeat in pieces of at most `piece`, so that each count is still reached in one way only. */
function repeat(body: string, { min, max, lazy }: Repeat, piece: number): string {
  const upTo = (count: number): string => `${body}{0,${count}}${lazy ? "?" : ""}`;
  const whole = `${body}{${piece}}`;
  const required = `${whole.repeat(Math.floor(min / piece))}${min % piece ? `${body}{${min % piece}}` : ""}`;
  if (max === Infinity) return `${required}${body}*${lazy ? "?" : ""}`;
  let optional = (max - min) % piece ? upTo((max - min) % piece) : "";
  for (let left = max - min; left >= piece; left -= piece) {
    const options = [whole + optional, upTo(piece - 1)];
    optional = `(?:${(lazy ? options.reverse() : options).join("|")})`;
  }
  return required + optional;
}

const classes = new Map<string, string>();

function classOf(source: string, flags: string): string {
  if (!flags.includes("i") && /^\w$/.test(source)) return source;
  const key = `${flags}/${source}`;
  let spelled = classes.get(key);
  if (spelled === undefined) {
    const native = new RegExp(`^${source}$`, flags);
    const edges = edgesOf(source, flags);
    let inside = false;
    let ranges = "";
    for (const edge of edges) {
      if (native.test(String.fromCodePoint(edge)) === inside) continue;
      ranges += inside ? `-${hex(edge - 1)}` : hex(edge);
      inside = !inside;
    }
    if (inside) ranges += `-${hex(LAST_CODE_POINT)}`;
    spelled = ranges ? `[${ranges}]` : `[^${hex(0)}-${hex(LAST_CODE_POINT)}]`;
    if (classes.size >= 1000) classes.clear();
    classes.set(key, spelled);
  }
  return spelled;
}

/** The spaces and line ends above Latin-1, and the two letters there that match ASCII ones when case is ignored. */
const SPECIAL = [0x17f, 0x1680, 0x2000, 0x200a, 0x2028, 0x2029, 0x202f, 0x205f, 0x212a, 0x3000, 0xfeff];

/** In order, every code point at which a class may start or stop matching. */
function edgesOf(source: string, flags: string): Iterable<number> {
  const named = Array.from(source, (char) => char.codePointAt(0) ?? 0);
  for (const [, high, low, single] of source.matchAll(
    /\\u(d[89ab]\w\w)\\u(d[c-f]\w\w)|\\(?:u\{?|x)((?<=\{)\w+|(?<=u)\w{4}|\w\w)/gi,
  )) {
    const units = [high, low].map((unit) => Number.parseInt(unit ?? "", 16));
    named.push(single ? Number.parseInt(single, 16) || 0 : (String.fromCharCode(...units).codePointAt(0) ?? 0));
  }
  if (/\\p/i.test(source) || (flags.includes("i") && named.some((point) => point > 0x7f))) {
    return new Array(LAST_CODE_POINT + 1).keys();
  }
  const edges = [...new Array(257).keys(), ...[...named, ...SPECIAL].flatMap((point) => [point, point + 1])];
  return edges.filter((point) => point <= LAST_CODE_POINT).sort((a, b) => a - b);
}

function hex(point: number): string {
  return `\\x{${point.toString(16)}}`;
}
