import type { ConfigProblem, Place } from "../core/index.js";
import { lengthOf, redactSecrets, visible } from "../core/index.js";
import type { Warning } from "../tooling/check/index.js";
import { type Paint, safe } from "./terminal.js";
import { textOf } from "./text-file.js";

const MAX_BYTES = 3_000_000;
/** Of a long line, the characters shown before the caret, and in all. */
const [BEFORE, SHOWN] = [80, 120];
const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;

export const where = ({ file, line, column }: Place): string => `${visible(file)}:${line}:${column}`;

/** The lines of the files that places point into. */
export class Sources {
  readonly #files = new Map<string, readonly string[]>();

  /** For text that is already in hand, and may have come from no file or from a pipe. */
  add({ file, text }: { file: string; text: string }): void {
    this.#files.set(file, text.replace(/^\ufeff/, "").split(/\r\n?|\n/));
  }

  async load(places: readonly (Place | undefined)[]): Promise<void> {
    for (const { file } of places.filter((place) => place !== undefined)) {
      if (this.#files.has(file)) continue;
      const text = await textOf(file, MAX_BYTES);
      this.#files.set(file, text?.split("\n") ?? []);
    }
  }

  /** The part of a line around a place, and how many columns of a terminal come before the place. */
  excerpt({ file, line, column }: Place): { text: string; indent: number } | undefined {
    const whole = this.#files.get(file)?.[line - 1];
    if (whole === undefined) return undefined;
    const start = whole.length > SHOWN ? Math.max(0, column - 1 - BEFORE) : 0;
    // A secret is hidden before the line is cut, so that half of one cannot show.
    const from = Math.max(0, start - 2000);
    const around = whole.slice(from, start + SHOWN + 2000);
    const upTo = (end: number): string => redactSecrets(around, Math.min(end - from, around.length));
    const skipped = upTo(start).length;
    const show = (end: number): string =>
      `${start > 0 ? "…" : ""}${visible(upTo(end).slice(skipped).replaceAll("\t", " "))}`;
    const before = show(column - 1);
    const indent = lengthOf(before.replace(/\p{M}/gu, "")) + (before.match(WIDE)?.length ?? 0);
    return { text: `${show(start + SHOWN)}${whole.length > start + SHOWN ? "…" : ""}`, indent };
  }
}

/** A place, a message, the source line with a caret, and the fix. */
export function showProblem(problem: ConfigProblem | Warning, sources: Sources, paint: Paint): string {
  const { place, message, fix } = problem;
  const [style, level] =
    "code" in problem ? (["yellow", `warning[${problem.code}]`] as const) : (["red", "error"] as const);
  const lines = [`${place ? `${paint("bold", where(place))}  ` : ""}${paint(style, level)}  ${safe(message)}`];
  const excerpt = place && sources.excerpt(place);
  if (place && excerpt) {
    const number = String(place.line).padStart(4);
    lines.push(`${paint("dim", `${number} |`)} ${excerpt.text}`);
    lines.push(`${paint("dim", `${" ".repeat(number.length)} |`)} ${" ".repeat(excerpt.indent)}${paint(style, "^")}`);
  }
  if (fix) lines.push(`  ${paint("cyan", "fix:")} ${safe(fix)}`);
  return lines.join("\n");
}

export function problemJson(problem: ConfigProblem | Warning, sources: Sources): object {
  const { place, message, fix } = problem;
  return {
    code: "code" in problem ? problem.code : undefined,
    message: redactSecrets(message),
    fix: fix && redactSecrets(fix),
    ...place,
    source: place && sources.excerpt(place)?.text,
  };
}
