import { lazyPattern } from "../../core/index.js";
import { spend } from "../cel/cost.js";
import { LIST, listType, number, STRING, string } from "../cel/type.js";
import { admit } from "../cel/values.js";
import { itemsOf, type Library, overload } from "./overload.js";
import { urlsIn } from "./urls.js";

// Each lookbehind stops a match from beginning inside a run, which keeps the search linear.
const EMAIL = lazyPattern(String.raw`(?<![\p{L}\p{M}\p{N}._%+'-])[\p{L}\p{M}\p{N}._%+'-]+@[\p{L}\p{M}\p{N}.-]+`, "gu");
const DIGITS = lazyPattern(
  String.raw`(?<!\d)(?:[1-9]\d{0,2}(?:,\d{3}){1,6}(?!\d)(?:\.\d+)?|(?<!\d,)(?:0,\d+|\d+,\d\d?)(?!,?\d)|\d+(?:\.\d+)?|(?<![\p{L}.])\.\d+)`,
  "gu",
);
/** A dash after a number or a word is a range or a hyphen. */
const NEGATIVE = lazyPattern(String.raw`(?:(?<![\p{L}\p{N}°%-])[-‐‑–]|− ?|\b(?:minus|negative) )\p{Sc}?$`, "iu");
const RANGE = /^ ?(?:[-‐‑–—/]|to|or) ?[-−+]?$/;
const CURRENCY = lazyPattern(String.raw`^(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3})$`, "u");
/** How far from a number its sign and its unit are looked for. */
const REACH = 48;

function emailsIn(text: string): string[] {
  spend(text.length / 2);
  return [...text.matchAll(EMAIL())].flatMap(([found]) => {
    let end = found.length;
    while (".-".includes(found.charAt(end - 1))) end -= 1;
    const address = found.slice(0, end).replace(/^[.']+/, "");
    return address.indexOf("@") > 0 && address.includes(".", address.indexOf("@")) ? [address] : [];
  });
}

/** Folds full-width digits, ℃, odd spaces and lookalikes of the degree sign, and drops emphasis and invisible marks. */
function folded(text: string): string {
  spend(text.length / 2);
  // Normalising a long run of combining marks takes quadratic time, so it goes in short pieces.
  const plain = text.replace(/[º˚]/g, "°").replace(/\P{ASCII}{1,32}/gu, (piece) => piece.normalize("NFKC"));
  spend(plain.length / 4);
  return plain.replace(/[*`\p{Cf}]/gu, "").replace(/[ \t]+/g, " ");
}

function hasUnit(before: string, after: string, unit: string): boolean {
  const rest = after.replace(/^_*[ -]?/, "").toLowerCase();
  const name = unit.toLowerCase();
  const runsOn = /[a-z]$/.test(name) && /^\p{L}/u.test(rest.slice(name.length));
  if (rest.startsWith(name) && !runsOn) return true;
  return CURRENCY().test(unit) && before.replace(/ ?[-−]?$/, "").endsWith(unit);
}

function numbersIn(written: string, units: string[] | undefined): number[] {
  const text = folded(written);
  const found: number[] = [];
  // The start of a range, which takes the unit of its end.
  let waiting: { value: number; end: number; between: boolean } | undefined;
  for (const { 0: digits, index: start } of text.matchAll(DIGITS())) {
    spend(20 + 10 * (units?.length ?? 0));
    const end = start + digits.length;
    const before = text.slice(Math.max(0, start - REACH), start);
    const size = Number(/^0,|,\d\d?$/.test(digits) ? digits.replace(",", ".") : digits.replaceAll(",", ""));
    const value = NEGATIVE().test(before) ? 0 - size : size;
    if (!units) {
      if (!/[A-Za-z]$/.test(before)) found.push(value);
    } else if (units.some((unit) => hasUnit(before, text.slice(end, end + REACH), unit))) {
      const gap = waiting ? text.slice(waiting.end, start) : "";
      if (waiting && (RANGE.test(gap) || (waiting.between && /^ and [-−+]?$/.test(gap)))) found.push(waiting.value);
      found.push(value);
      waiting = undefined;
    } else waiting = { value, end, between: /between [-−+]?$/i.test(before) };
  }
  return found.map((value) => admit(value) as number);
}

function textsOf(value: string | unknown[]): string[] {
  return itemsOf(typeof value === "string" ? [value] : value, STRING);
}

function numbers(texts: string | unknown[], units?: string | unknown[]): number[] {
  const names = units === undefined ? undefined : textsOf(units).map(folded);
  return textsOf(texts).flatMap((text) => numbersIn(text, names));
}

function urls(texts: string | unknown[]): string[] {
  return textsOf(texts).flatMap((text) => {
    spend(2 * text.length);
    return urlsIn(text);
  });
}

const TEXTS = STRING | LIST;

export const extractors: Library = {
  emails: [
    overload([TEXTS], listType(string), (texts: string | unknown[]) => textsOf(texts).flatMap(emailsIn), {
      items: STRING,
    }),
  ],
  urls: [overload([TEXTS], listType(string), urls, { items: STRING })],
  numbers: [
    overload([TEXTS], listType(number), numbers, { items: STRING }),
    overload([TEXTS, TEXTS], listType(number), numbers, { items: STRING }),
  ],
};
