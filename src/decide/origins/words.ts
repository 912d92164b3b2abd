// Texts and values are compared in a marked form: in lower case, with a capital letter at each end of every word.
// An address, a link, a path or a number is one word, so a search for a marked value finds only whole words.

import { lazyPattern } from "../../core/index.js";

const START = "S";
const END = "E";
const TERM = /S[^SE]+E/g;

const BREAK = String.raw`\s<>"“”«»()[\]{}|—…、。，；：！？（）「」`;
const NUMBER_WITH_COMMAS = String.raw`(?<!\d,)[^${BREAK},;\d]{0,12}(?:\d{1,3}(?:,\d{2,3}){0,5},\d{3}(?:\.\d+)?|\d[\d.]{0,20},\d\d?)(?!,?\d)[^${BREAK},;]*`;
const LINK = String.raw`[^${BREAK},;/]*(?:\.\p{L}+|:\/)\/[^${BREAK}]*`;
/** A word with the punctuation around it. A comma ends one, except in a number or a link. */
const CHUNK = lazyPattern(`${NUMBER_WITH_COMMAS}|${LINK}|[^${BREAK},;]+`, "gu");
const CORE = lazyPattern(String.raw`[\p{L}\p{N}_](?:.*[\p{L}\p{N}\p{M}_])?`, "u");
/** Without these, `./build` would hold `/build`, and `-5` would hold 5. */
const PATH_OR_SIGN = lazyPattern(
  String.raw`(?:[~./\\]*[/\\]\.?|(?<!\.)\.)(?=\D$)|(?:[~./\\]*[/\\]|(?:[-−–]\p{Sc}?)?(?:(?<!\.)\.)?)(?=\d$)`,
  "u",
);
/** A scheme stays before a user's name, or `https://ann@example.com` would pass for the address. */
const SCHEME = /^(?:https?:\/\/(?=localhost\b|[^/?#\\]*(?:\.|:\d|\/\w))(?![^/?#]*@)|mailto:)/;
const LABEL = lazyPattern(String.raw`^([\p{L}_]{2,40})([:=])([^/\\:].*)$`, "u");
const POSSESSIVE = /'s$/;
/** These part two words, except in a link or a path. */
const JOINT = /(\.{3,}|':')/;
const PRINTED_IBAN = /\b[a-z]{2}\d\d(?: [a-z\d]{4}){2,7}(?: [a-z\d]{1,3})?\b/g;
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー`;
const HAS_UNSPACED = lazyPattern(`[${UNSPACED}]`, "u");
const UNSPACED_ADDRESS = lazyPattern(`[${UNSPACED}][.@/]\\w|\\w[.@/][${UNSPACED}]`, "u");
const UNSPACED_PART = lazyPattern(`([${UNSPACED}]\\p{M}*)|[^${UNSPACED}]+`, "gu");

/** Lower case, with single spaces and composed accents. Letters that only look alike stay different. */
export function fold(text: string): string {
  const plain = /[^\0-\x7f]/.test(text) ? foldUnicode(text) : text.toLowerCase();
  return plain
    .replace(/\s{2,}|[^\S ]/g, " ")
    .replace(PRINTED_IBAN, joinIban)
    .trim();
}

/** An IBAN is printed in groups of four. Its check digits tell where it ends and the next word begins. */
function joinIban(printed: string): string {
  const groups = printed.split(" ");
  for (let end = groups.length; end > 3; end -= 1) {
    const iban = groups.slice(0, end).join("");
    const digits = (iban.slice(4) + iban.slice(0, 4)).replace(/[a-z]/g, (letter) => `${Number.parseInt(letter, 36)}`);
    if (BigInt(digits) % 97n === 1n) return [iban, ...groups.slice(end)].join(" ");
  }
  return printed;
}

function foldUnicode(text: string): string {
  return (
    text
      // The Kelvin sign's lower case is a Latin k, which would let a lookalike pass for a known address.
      .replaceAll("\u212a", "ĸ")
      // Normalising a long run of accents takes quadratic time.
      .replace(/\P{M}\p{M}{1,30}/gu, (letter) => letter.normalize())
      .toLowerCase()
      .replaceAll("ς", "σ")
      .replaceAll("’", "'")
      .replace(/(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))/g, "'")
  );
}

export function mark(text: string): string {
  return fold(text).replace(CHUNK(), markChunk);
}

function markChunk(chunk: string): string {
  if (/^\w+$/.test(chunk)) return START + chunk + END;
  if (HAS_UNSPACED().test(chunk) && !UNSPACED_ADDRESS().test(chunk)) {
    return chunk.replace(UNSPACED_PART(), (part, letter) => (letter ? START + part + END : markChunk(part)));
  }
  const parts = chunk.includes("/") ? [chunk] : chunk.split(JOINT);
  return parts.map((part) => markCore(part, markLabelled)).join("");
}

/** Leaves the punctuation around a word unmarked. */
function markCore(chunk: string, markInside: (word: string) => string): string {
  const core = CORE().exec(chunk);
  if (!core) return chunk;
  const end = core.index + core[0].length;
  const prefix = PATH_OR_SIGN().exec(chunk.slice(Math.max(0, core.index - 64), core.index + 1))?.[0] ?? "";
  const start = core.index - prefix.length;
  const word = chunk.slice(start, end).replace(SCHEME, "");
  return chunk.slice(0, start) + markInside(word) + chunk.slice(end).replace(/^\//, "");
}

/** Only the first label of `to:ann@example.com` or `arn:aws:s3` is set apart. */
function markLabelled(word: string): string {
  const [, label, colon, rest] = LABEL().exec(word) ?? [];
  return rest ? `${START}${label}${END}${colon}${markCore(rest, markWord)}` : markWord(word);
}

function markWord(word: string): string {
  return POSSESSIVE.test(word) ? START + word.slice(0, -2) + END + word.slice(-2) : START + word + END;
}

/** The words of a marked text, each still marked. The terms below count as words. */
export function termsOf(marked: string): string[] {
  return marked.match(TERM) ?? [];
}

export function unmark(marked: string): string {
  return marked.replace(/[SE]/g, "");
}

/** The term for a value that matches only as a whole. No word begins with `=`. */
export function wholeTerm(marked: string): string {
  return `${START}=${unmark(marked)}${END}`;
}

/** The term for a number, however it was written. No word begins with `#`. */
export function numberTerm(value: number): string {
  return `${START}#${value}${END}`;
}

const CURRENCY = String.raw`(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nok|sek|dkk|kr)`;
const DIGITS = String.raw`(\d{1,3}(?:[,']\d{2,3})*[,']\d{3}|\d*)(?:\.(\d+))?|(\d{1,3}(?:[.']\d{3})+|\d+),(\d\d?)`;
const NUMBER = lazyPattern(`^S([-−–])?${CURRENCY}?(?:${DIGITS})${CURRENCY}?(?:/[a-z]{1,8})?E$`, "u");

/** The value of a marked word that is a number, unless it has more digits than a number holds. */
export function numberIn(word: string): number | undefined {
  const [, sign, whole, fraction, wholeBeforeComma, fractionAfterComma] = NUMBER().exec(word) ?? [];
  const digits = (whole ?? wholeBeforeComma ?? "").replace(/\D/g, "");
  const decimals = fraction ?? fractionAfterComma ?? "";
  if (digits + decimals === "") return undefined;
  const size = Number(`${digits}.${decimals}`);
  const isExact = decimals ? (digits + decimals).replace(/^0+/, "").length <= 17 : Number.isSafeInteger(size);
  return isExact ? (sign ? 0 - size : size) : undefined;
}

/** A marked text, followed by the term of each number in it. */
export function withNumbers(marked: string): string {
  const numbers = new Set(termsOf(marked).map(numberIn));
  numbers.delete(undefined);
  return numbers.size === 0 ? marked : `${marked}\n${Array.from(numbers as Set<number>, numberTerm).join("")}`;
}

/** The runs of letters and digits in a folded or marked text. */
export function piecesOf(text: string): string[] {
  return text.match(/(?:(?![SE])[\p{L}\p{N}\p{M}])+/gu) ?? [];
}
