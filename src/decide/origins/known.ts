import { clip, isObject, type Json, REDACTED, redactSecrets, toJson } from "../../core/index.js";
import type { BoundPolicy, ToolPolicy } from "../../policy/index.js";
import { ONLY, type Section, type State, type WritableState } from "../state.js";
import { type Entry, find, keep, type Source, sectionsOf } from "./pages.js";
import { type Parts, partsOf, scalarsIn } from "./parts.js";
import { fold, mark, numberIn, numberTerm, piecesOf, termsOf, wholeTerm, withNumbers } from "./words.js";

/** The most characters that are kept of one message, and of each part of one result. */
const MAX_TEXT = 250_000;

export const TAINTED: Section<true> = "tainted";
/** Present once the model has been given text that was not kept. */
export const GAPS: Section<true> = "gaps";

/** The sections that `tainted`, `said` and `known` read. */
export const ORIGIN_SECTIONS: Readonly<Record<string, readonly string[]>> = {
  tainted: [TAINTED],
  said: sectionsOf("user"),
  known: [...sectionsOf("user"), ...sectionsOf("trusted")],
};

/** Something that the model was given to read. */
export interface SeenResult {
  readonly callId: string;
  /** The tool, or a name for another source. */
  readonly tool: string;
  readonly args: unknown;
  /** As the model gets it, such as a whole MCP result, after `result.redact`. */
  readonly result: unknown;
  /** The same as the policy reads it: unwrapped and parsed. */
  readonly value: unknown;
  /** Empty for a failed result. */
  readonly trusted: ToolPolicy["trusted"];
}

export function noteUserText(state: WritableState, { reads, holds }: BoundPolicy, text: string): void {
  if (!holds && !reads.has("said") && !reads.has("known")) raise(state, GAPS);
  else keep(state, "user", { text: withNumbers(mark(String(withinBound(state, [text])[0] ?? ""))) });
}

/** Taint is noted under every policy, since a later one may read it. Text is kept only for a policy that needs it. */
export function noteResult(state: WritableState, { reads, holds }: BoundPolicy, seen: SeenResult): void {
  const keepsTrusted = holds || reads.has("known");
  if (!holds) raise(state, GAPS);
  if (!keepsTrusted && (seen.trusted === true || isTainted(state))) return;
  let parts: Parts;
  let args: Json;
  try {
    parts = partsOf(seen.result, seen.value, seen.trusted);
    args = keepsTrusted ? toJson(seen.args) : null;
  } catch {
    taint(state);
    return;
  }
  if (parts.taints) raise(state, TAINTED);
  if (!keepsTrusted) return;
  const source = { callId: seen.callId, tool: seen.tool, subject: subjectOf(args) };
  if (parts.trusted.length > 0) keepTrusted(state, parts, source, args);
  if (holds && parts.untrusted.length > 0) {
    const text = redactSecrets(withinBound(state, parts.untrusted).join(" | "));
    keep(state, "untrusted", { text: fold(text), source });
  }
}

/** A trusted value vouches only for the whole of itself, and a wholly trusted text for its words too. */
function keepTrusted(state: WritableState, { trusted, isText }: Parts, source: Source, args: Json): void {
  const isEcho = echoTest(args);
  if (isText) {
    const text = withNumbers(mark(withinBound(state, trusted).join()));
    keep(state, "trusted", { text, source, echoes: new Set([...new Set(termsOf(text))].filter(isEcho)) });
    return;
  }
  const terms = withinBound(state, trusted).map((value) => {
    const marked = mark(String(value));
    const words = termsOf(marked);
    if (value === REDACTED || repeats(words, isEcho)) return "";
    const isAmount = marked === words[0] && !/^0\d/.test(String(value));
    const number = typeof value === "number" ? value : isAmount ? numberIn(marked) : undefined;
    return wholeTerm(marked) + (number === undefined ? "" : numberTerm(number));
  });
  if (terms.some(Boolean)) keep(state, "trusted", { text: terms.join(""), source });
}

/** Tells whether a word is made of the arguments, also if the tool has joined, split, respaced or decoded them. */
function echoTest(args: Json): (word: string) => boolean {
  const given = new Set<string>();
  for (const text of new Set(scalarsIn(args).flatMap((scalar) => [String(scalar), decoded(String(scalar))]))) {
    const marked = mark(text);
    // The 15 of a date says nothing about the record whose id is 15.
    const pieces = /^\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?$/.test(text) ? [] : piecesOf(marked);
    for (const piece of [...pieces, pieces.join(""), ...termsOf(withNumbers(marked))]) given.add(piece);
  }
  return (word) => {
    if (given.has(word)) return true;
    const number = numberIn(word);
    if (number !== undefined && given.has(numberTerm(number))) return true;
    const pieces = piecesOf(word);
    return given.has(pieces.join("")) || pieces.every((piece) => given.has(piece));
  };
}

/** A text as a tool may take it: without percent signs' escapes, and with plain letters for wide or styled ones. */
function decoded(text: string): string {
  return text
    .replace(/%([2-7][\da-f])/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/[^\0-\x7f]/gu, (letter) => letter.normalize("NFKC"));
}

/** "Ann Lee" is news to a search for "Ann", but "No mail from eve@example.net" is none to a search for that address. */
function repeats(words: readonly string[], isEcho: (word: string) => boolean): boolean {
  return words.every(isEcho) || words.some((word) => /[@/]|\.\p{Ll}|\d{6}/u.test(word) && isEcho(word));
}

/** The distinct values that fit in `MAX_TEXT`. A text is cut at a space, so that no part of a word passes for a word. */
function withinBound(state: WritableState, values: Parts["trusted"]): Parts["trusted"] {
  const kept: Parts["trusted"] = [];
  let left = MAX_TEXT;
  for (const value of new Set(values)) {
    const text = String(value);
    if (text.length > left) {
      raise(state, GAPS);
      const end = Math.max(text.lastIndexOf(" ", left), text.lastIndexOf("\n", left), 0);
      // The ellipsis keeps the start of a trusted field from passing for the whole of it.
      return [...kept, `${text.slice(0, end)} …`];
    }
    kept.push(value);
    left -= text.length + 1;
  }
  return kept;
}

const NAMES_SUBJECT = /path|file|url|uri|name|id$|title|query/i;

function subjectOf(args: Json): string | undefined {
  const given = Object.entries(isObject(args) ? args : {}).flatMap(([name, value]) => {
    const first = Array.isArray(value) && value.length === 1 ? value[0] : value;
    const fits = typeof first === "string" ? first !== "" : typeof first === "number" && /id$/i.test(name);
    return fits && !/password|secret|token/i.test(name) ? [{ name, text: String(first) }] : [];
  });
  const subject = given.find(({ name }) => NAMES_SUBJECT.test(name)) ?? given[0];
  return subject && clip(redactSecrets(subject.text.slice(0, 1000)), 80);
}

/** Notes that the model has read untrusted text which is not at hand. */
export function taint(state: WritableState): void {
  raise(state, TAINTED);
  raise(state, GAPS);
}

function raise(state: WritableState, flag: Section<true>): void {
  if (!state.get(flag, ONLY)) state.set(flag, ONLY, true);
}

export function isTainted(state: State): boolean {
  return state.get(TAINTED, ONLY) === true;
}

export function said(state: State, value: Json): boolean {
  return wasSaid(state, formsOf(value));
}

export function known(state: State, value: Json): boolean {
  const forms = formsOf(value);
  return wasSaid(state, forms) || voucherOf(state, forms) !== undefined;
}

/** The marked forms in which a value may stand in a text. Blank text has none. */
export function formsOf(value: Json): string[] {
  if (typeof value === "number") return [numberTerm(value)];
  const text = String(value);
  const marked = text.length > MAX_TEXT ? "" : mark(text);
  if (termsOf(marked).length === 0) return [];
  // An amount may come as text. With a leading zero it is an identifier, and matches only as it is written.
  const number = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/.test(text) ? numberIn(marked) : undefined;
  return number === undefined ? [marked] : [marked, numberTerm(number)];
}

export function wasSaid(state: State, forms: readonly string[]): boolean {
  return forms.some((form) => find(state, "user", form));
}

/** The trusted result that vouches for a value. */
export function voucherOf(state: State, forms: readonly string[]): Entry | undefined {
  for (const form of forms) {
    const isNews = ({ echoes }: Entry): boolean => !echoes || !repeats(termsOf(form), (word) => echoes.includes(word));
    const found = find(state, "trusted", wholeTerm(form)) ?? find(state, "trusted", form, isNews);
    if (found) return found;
  }
  return undefined;
}
