import type { Place } from "../../core/index.js";

export type ScalarStyle = "plain" | "single" | "double" | "block";

/** Turns offsets in a file into places. */
export function placesIn(file: string, text: string): (offset: number) => Place {
  const starts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  return (offset) => {
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file, line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  };
}

const ESCAPE = /\\(?:x(\w{2})|u(\w{4})|U(\w{8})|(.))/sy;
const BLANK = /[ \t\n\r]/;

/**
 * Where a character of a scalar's value is written in `raw`, its text in the file.
 * YAML folds and indents only white space, so the two agree on everything else, apart from quotes and escapes.
 */
export function rawOffset(raw: string, style: ScalarStyle, value: string, offset: number): number {
  const wanted = value.slice(0, offset).replace(/[ \t\n\r]/g, "").length;
  const atEnd = value.slice(offset, offset + 1) === "" || value.slice(offset).trim() === "";
  let at = style === "plain" ? 0 : style === "block" ? raw.indexOf("\n") + 1 : 1;
  for (let seen = 0; at < raw.length; ) {
    const [width, written] = unitAt(raw, at, style);
    const counts = BLANK.test(written) ? 0 : written.length;
    if (seen >= wanted && (counts > 0 || atEnd)) break;
    seen += counts;
    at += width;
  }
  return at;
}

/** The width in the file of what stands at an offset, and a text as long and as blank as what it stands for. */
function unitAt(raw: string, at: number, style: ScalarStyle): [width: number, written: string] {
  if (style === "single" && raw.startsWith("''", at)) return [2, "'"];
  ESCAPE.lastIndex = at;
  const found = style === "double" ? ESCAPE.exec(raw) : null;
  if (!found) return [1, raw.charAt(at)];
  const code = Number.parseInt(found[1] ?? found[2] ?? found[3] ?? "", 16);
  if (code <= 0x10ffff) return [found[0].length, String.fromCodePoint(code)];
  return [found[0].length, /[nrt \t\n]/.test(found[4] ?? "") ? " " : "?"];
}
