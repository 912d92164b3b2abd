import type { Span } from "./find-secrets.js";

/** The prefixes and lengths that card networks issue. */
const ISSUED = new RegExp(
  `^(?:${[
    /4\d{12}(?:\d{3}){0,2}/, // Visa
    /(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}/, // Mastercard
    /3[47]\d{13}/, // American Express
    /3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?/, // Diners Club
    /(?:6011|64[4-9]\d|6[25]\d\d|352[89]|35[3-8]\d|220[0-4])\d{12,15}/, // Discover, UnionPay, JCB, Mir
    /(?:5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}/, // Maestro
  ]
    .map(({ source }) => source)
    .join("|")})$`,
);

/** The first group of a number that is not part of a word or of a decimal fraction. */
const FIRST_GROUP = /(?<![A-Za-z\d]|\d\.(?=\d{5}))[2-6]\d{3,18}(?!\d)/g;
const NEXT_GROUP = /(?:[ \u00a0\u2009\u202f]{1,2}|\.| ?[\u2010-\u2015-] ?)(\d{1,6})(?!\d)/y;

export function findCards(text: string): Span[] {
  const spans: Span[] = [];
  for (const { index, 0: first } of text.matchAll(FIRST_GROUP)) {
    let digits = first;
    let end = index + first.length;
    // An expiry date or another number may follow, so each run of groups is tried.
    for (let group = first; digits.length <= 19; ) {
      if (digits.length >= 13 && ISSUED.test(digits) && passesLuhn(digits) && !/[A-Za-z]/.test(text[end] ?? "")) {
        spans.push([index, end]);
      }
      NEXT_GROUP.lastIndex = end;
      const next = group.length >= 4 && group.length <= 6 ? NEXT_GROUP.exec(text)?.[1] : undefined;
      if (next === undefined) break;
      [group, digits, end] = [next, digits + next, NEXT_GROUP.lastIndex];
    }
  }
  return spans;
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place += 1) {
    const value = Number(digits[digits.length - 1 - place]) * (place % 2 === 0 ? 1 : 2);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

/** Starting at the `@` and looking back keeps a long word from being read once for each of its letters. */
let email: RegExp | undefined;

export function findEmails(text: string): Span[] {
  email ??=
    /@(?<=([\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_.%+'-]{0,63}))@)(?:[\p{L}\p{M}\p{N}-]{1,63}\.){1,8}(?:xn--[a-z\d-]{1,59}|\p{L}{2,24})/gu;
  return Array.from(text.matchAll(email), ({ index, 0: domain, 1: local = "" }) => [
    index - local.length,
    index + domain.length,
  ]);
}
