/** A regular expression as a tree. Only one with a backreference has groups. A `char` keeps its source, such as `a`, `\s` or `[^\d-]`. */
export type Term =
  | { readonly kind: "char"; readonly source: string }
  | { readonly kind: "anchor"; readonly source: string }
  | { readonly kind: "sequence"; readonly terms: readonly Term[] }
  | { readonly kind: "choice"; readonly terms: readonly Term[] }
  | { readonly kind: "group"; readonly term: Term; readonly number: number }
  | { readonly kind: "lookaround"; readonly term: Term; readonly behind: boolean; readonly negative: boolean }
  | { readonly kind: "backreference"; readonly number: number }
  | Repeat;

export interface Repeat {
  readonly kind: "repeat";
  readonly term: Term;
  readonly min: number;
  readonly max: number;
  readonly lazy: boolean;
}

const MAX_NESTING = 100;

const PLAIN_ESCAPE = String.raw`\\(?:k<[^>(]*>|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|0[0-7]{0,2}|[1-9]\d*|[^])`;
const UNICODE_ESCAPE = String.raw`\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[pPu]\{[\w=]*\})|${PLAIN_ESCAPE}`;
const tokenOf = (escapes: string): string =>
  String.raw`\[(?:\\[^]|[^\\\]])*\]|${escapes}|\(\?(?:[:=!]|<[=!]|<[^>(]*>)|\{\d+(?:,\d*)?\}|[^]`;
const PLAIN_TOKEN = new RegExp(tokenOf(PLAIN_ESCAPE), "g");
const UNICODE_TOKEN = new RegExp(tokenOf(UNICODE_ESCAPE), "gu");
const CLASS_TOKEN = new RegExp(`${UNICODE_ESCAPE}|[^]`, "gu");
const CLASS_ESCAPE = /^\\[dDsSwWpP]/;

export function tokenize(source: string, flags: string): string[] {
  return source.match(/[uv]/.test(flags) ? UNICODE_TOKEN : PLAIN_TOKEN) ?? [];
}

/** Rewrites a pattern so that it is valid in Unicode mode, though it has needless escapes or bare braces. */
export function tidy(source: string): string {
  const tokens = tokenize(source, "u").map((token) => {
    if (token === "{" || token === "}" || token === "]") return `\\${token}`;
    if (token.length > 1 && token.startsWith("[")) return tidyClass(token);
    return token.startsWith("\\") ? tidyEscape(token) : token;
  });
  return tokens.join("");
}

function tidyEscape(token: string): string {
  const char = token.slice(1);
  // JavaScript would read these as plain letters, which is never what their author means.
  if (/^[AZzGhHRKQEXN]$/.test(char)) throw new SyntaxError(`${token} belongs to another regular expression dialect`);
  if ([...char].length !== 1 || /[\d^$\\.*+?()[\]{}|/bBdDsSwWfnrtvpPuxck]/.test(char)) return token;
  return `\\u{${char.codePointAt(0)?.toString(16)}}`;
}

function tidyClass(token: string): string {
  if (/.\[:\^?[a-z]+:\]$|^\[\[:\^?[a-z]+:\]$/.test(token)) {
    throw new SyntaxError("a class such as [:alpha:] belongs to another regular expression dialect");
  }
  const parts = token.match(CLASS_TOKEN) ?? [];
  const besideSet = (index: number): boolean =>
    CLASS_ESCAPE.test(parts[index - 1] ?? "") || CLASS_ESCAPE.test(parts[index + 1] ?? "");
  // The dash of `[\w-.]` cannot make a range, so it is itself.
  return parts
    .map((part, index) => (part.startsWith("\\") ? tidyEscape(part) : part === "-" && besideSet(index) ? "\\-" : part))
    .join("");
}

const LOOKAROUND = /^\(\?<?[=!]/;
const BACKREFERENCE = /^\\(?:[1-9]|k<)/;
const GROUP = /^\((?:$|\?<[^=!])/;

/** The tree of tokens that the native engine has accepted. */
export function parseTokens(tokens: readonly string[]): Term {
  const groups = tokens.some((token) => BACKREFERENCE.test(token)) ? tokens.filter((token) => GROUP.test(token)) : [];
  let opened = 0;
  let at = 0;

  function choice(depth: number): Term {
    if (depth > MAX_NESTING) throw new SyntaxError(`it nests more than ${MAX_NESTING} groups`);
    const options: Term[][] = [[]];
    for (let token = tokens[at++]; token !== undefined && token !== ")"; token = tokens[at++]) {
      if (token === "|") options.push([]);
      else options.at(-1)?.push(quantified(atom(token, depth)));
    }
    const terms = options.map((option): Term => ({ kind: "sequence", terms: option }));
    return terms.length === 1 ? (terms[0] as Term) : { kind: "choice", terms };
  }

  function atom(token: string, depth: number): Term {
    // Only newer versions of Node accept `(?i:…)`, and a pattern must mean the same on all.
    if (token === "(" && tokens[at] === "?") throw new SyntaxError("flags are allowed only as a leading (?i)");
    if (LOOKAROUND.test(token)) {
      return { kind: "lookaround", behind: token[2] === "<", negative: token.endsWith("!"), term: choice(depth + 1) };
    }
    if (groups.length > 0 && GROUP.test(token)) return { kind: "group", number: ++opened, term: choice(depth + 1) };
    if (token.startsWith("(")) return choice(depth + 1);
    if (BACKREFERENCE.test(token)) return { kind: "backreference", number: groupNamedBy(token) };
    return { kind: /^(?:[$^]|\\[bB])$/.test(token) ? "anchor" : "char", source: token };
  }

  function groupNamedBy(token: string): number {
    const name = `(?${token.slice(2)}`;
    const number = token[1] === "k" ? groups.indexOf(name) + 1 : Number(token.slice(1));
    if (number >= 1 && number <= groups.length && groups.indexOf(name) === groups.lastIndexOf(name)) return number;
    throw new SyntaxError(`${token} does not refer to one group`);
  }

  function quantified(term: Term): Term {
    const token = tokens[at] ?? "";
    const [, least, comma, most] = /^\{(\d+)(,?)(\d*)\}$/.exec(SHORTHANDS.get(token) ?? token) ?? [];
    if (least === undefined) return term;
    const lazy = tokens[at + 1] === "?";
    at += lazy ? 2 : 1;
    return { kind: "repeat", term, min: Number(least), max: Number(comma ? most || Infinity : least), lazy };
  }

  return choice(0);
}

const SHORTHANDS = new Map([
  ["*", "{0,}"],
  ["+", "{1,}"],
  ["?", "{0,1}"],
]);

export function childrenOf(term: Term): readonly Term[] {
  return "terms" in term ? term.terms : "term" in term ? [term.term] : [];
}

/** Whether a term is free of lookaround and backreferences, which need backtracking. */
export function isRegular(term: Term): boolean {
  return term.kind !== "lookaround" && term.kind !== "backreference" && childrenOf(term).every(isRegular);
}

/** Roughly how many steps a term becomes, since every repeat is written out. */
export function sizeOf(term: Term): number {
  if (term.kind === "repeat")
    return 1 + sizeOf(term.term) * (term.max === Infinity ? term.min + 1 : Math.max(1, term.max));
  return childrenOf(term).reduce((sum, one) => sum + sizeOf(one), 0) || 1;
}
