import { counted } from "../core/index.js";

/** "a, b and c". */
export function series(items: readonly string[], word = "and", max = Number.POSITIVE_INFINITY): string {
  const shown = items.length > max ? [...items.slice(0, max), `${items.length - max} more`] : items;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} ${word} ${shown.at(-1)}`;
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

/** In the largest unit that divides it. One day is "24 hours", which no one takes for a calendar day. */
export function spanOf(ms: number): string {
  const [unit, size] = UNITS.find(([name, size]) => ms % size === 0 && ms >= size * (name === "day" ? 2 : 1)) ?? [];
  return unit ? counted(ms / size, unit) : counted(ms, "millisecond");
}

/** The lower-case words of a name such as `sourceURL` or `source_url`. */
export function wordsOf(name: string): string[] {
  return name
    .slice(0, 200)
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

export function oneLine(text: string): string {
  return text.trim().replace(/\s+/g, " ");
}
