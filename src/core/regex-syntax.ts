/** A regular expression without its captures. A `char` keeps its source, such as `a`, `\s` or `[^\d-]`. */
export type Term =
  | { readonly kind: "char"; readonly source: string }
  | { readonly kind: "anchor"; readonly source: string }
  | { readonly kind: "sequence"; readonly terms: readonly Term[] }
  | { readonly kind: "choice"; readonly terms: readonly Term[] }
  | Repeat;

export interface Repeat {
  readonly kind: "repeat";
  readonly term: Term;
  readonly min: number;
  readonly max: number;
  readonly lazy: boolean;
}

const MAX_NESTING = 100;

const ESCAPE = String.raw`\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[pPu]\{[\w=]*\}|k<[\p{ID_Continue}$]*>|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|[^])`;
const TOKEN = new RegExp(
  String.raw`\[(?:\\[^]|[^\\\]])*\]|${ESCAPE}|\(\?(?:[:=!]|<[=!]|<[^>(]*>)|\{\d+(?:,\d*)?\}|[^]`,
  "gu",
);
const CLASS_TOKEN = new RegExp(`${ESCAPE}|[^]`, "gu");
const CLASS_ESCAPE = /^\\[dDsSwWpP]/;

/** Splits a pattern into tokens that are valid in Unicode mode, though it has needless escapes or bare braces. */
export function tokenize(source: string): string[] {
  return (source.match(TOKEN) ?? []).map((token) => {
    if (token === "{" || token === "}" || token === "]") return `\\${token}`;
    if (token.length > 1 && token.startsWith("[")) return tidyClass(token);
    return token.startsWith("\\") ? tidyEscape(token) : token;
  });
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

/** Whether a token is lookaround or a backreference, which no linear engine runs. */
export function needsBacktracking(token: string): boolean {
  return /^(?:\(\?<?[=!]|\\[1-9k])/.test(token);
}

/** The tree of tokens that the native engine has accepted, and of which none needs backtracking. */
export function parseTokens(tokens: readonly string[]): Term {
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
    if (token.startsWith("(")) return choice(depth + 1);
    return { kind: /^(?:[$^]|\\[bB])$/.test(token) ? "anchor" : "char", source: token };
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
