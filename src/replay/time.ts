import { isObject } from "../core/index.js";

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;
/** A smaller number under `time` is a duration. */
const FIRST_SECONDS = 1e8;
/** As seconds this is the year 5138, and as milliseconds 1973. */
const FIRST_MILLISECONDS = 1e11;
const LAST_MILLISECONDS = 1e14;

/** Milliseconds since 1970, from ISO 8601 (UTC unless it names a zone) or from seconds or milliseconds since 1970. */
export function readTime(value: unknown): number | undefined {
  if (typeof value === "number") {
    if (!(value >= FIRST_SECONDS && value < LAST_MILLISECONDS)) return undefined;
    return Math.round(value < FIRST_MILLISECONDS ? value * 1000 : value);
  }
  if (typeof value !== "string") return undefined;
  const text = value.trim();
  if (/^\d{9,14}(\.\d+)?$/.test(text)) return readTime(Number(text));
  const [, day, clock = "00:00", zone = "Z"] = ISO.exec(text) ?? [];
  // `Date.parse` reads 30 February as a day in March.
  if (day === undefined || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}` : "Z";
  const time = Date.parse(`${day}T${clock.replace(",", ".")}${offset}`);
  return Number.isNaN(time) ? undefined : time;
}

const TIME_KEYS = ["timestamp", "time", "at", "created_at", "createdAt", "created"];

/** The time that a record or a message gives for itself. */
export function timeOf(record: Record<string, unknown>): number | undefined {
  // The AI SDK's UI messages have room for a time only under `metadata`.
  const metadata = isObject(record.metadata) ? record.metadata : undefined;
  for (const key of TIME_KEYS) {
    const time = readTime(record[key] ?? metadata?.[key]);
    if (time !== undefined) return time;
  }
  return undefined;
}
