// Controls, formatting characters, every space but the plain one, and the two symbols that fonts draw blank.
const BLANK = String.raw`(?![ \n])[\p{Cc}\p{Cf}\p{Z}\p{Cs}\p{Co}\p{Default_Ignorable_Code_Point}\u2800\u{1d159}]`;
// More accents than writing puts on one letter merge into a blot, or pile up over the lines around it.
const PILED = String.raw`\p{M}(?<=\p{M}{7})`;
const UNSEEN = `(?:${BLANK}|${PILED})`;
const EXACT = new RegExp(UNSEEN, "gu");
// The lines of JSON are not clipped one by one, so even a second accent could reach the line above.
const ESCAPED = new RegExp(String.raw`${BLANK}|\p{M}(?<=\p{M}{2})`, "gu");
// Ordinary writing needs these: tabs, wide and unbreakable spaces, and the joiners of emoji and of Persian.
const PROSE = new RegExp(String.raw`(?![\t\r\p{Zs}\u200c-\u200f\ufe0e\ufe0f])${UNSEEN}`, "gu");

const NAMES: readonly (readonly [RegExp, string])[] = [
  [/\p{Bidi_Control}/u, "direction change"],
  [/\t/, "tab"],
  [/\r/, "carriage return"],
  [/\p{Zs}/u, "unusual space"],
  [/\p{Cc}/u, "control character"],
  [/[\p{Co}\p{Cs}]/u, "unreadable character"],
  [/(?!\p{Default_Ignorable_Code_Point})\p{M}/u, "piled accent"],
];

// A letter from the blocks that Unicode keeps for right-to-left scripts.
const RTL = String.raw`(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]\p{M}*`;
const RTL_PHRASE = new RegExp(String.raw`(${RTL}(?:(?:[,.\u060c]? )?${RTL})*)`, "u");

/** Splits text so that each odd part is a phrase of right-to-left words, with no digit or quote in it. */
export function byDirection(text: string): string[] {
  return text.split(RTL_PHRASE);
}

export type Piece = string | { readonly char: string; readonly times: number };

/** Splits text at each character that a reader would not see. `exact` leaves none out. */
export function pieces(text: string, exact: boolean): Piece[] {
  const found: Piece[] = [];
  let from = 0;
  for (const { 0: char, index } of text.matchAll(exact ? EXACT : PROSE)) {
    if (index > from) found.push(text.slice(from, index));
    const last = found.at(-1);
    if (typeof last === "object" && last.char === char) found[found.length - 1] = { char, times: last.times + 1 };
    else found.push({ char, times: 1 });
    from = index + char.length;
  }
  return from < text.length ? [...found, text.slice(from)] : found;
}

export function codeOf(char: string): string {
  return `U+${(char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

export function nameOf(char: string): string {
  return NAMES.find(([pattern]) => pattern.test(char))?.[1] ?? "invisible character";
}

/** The text with JSON's escapes in place of its unseen characters. */
export function escaped(text: string): string {
  const unit = (half: string): string => `\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(ESCAPED, (char) => char.split("").map(unit).join(""));
}

/** Whether any key or text inside a JSON value has an unseen character. */
export function hidesSomething(value: unknown): boolean {
  if (typeof value === "string") return value.search(EXACT) >= 0;
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, item]) => hidesSomething(key) || hidesSomething(item));
}
