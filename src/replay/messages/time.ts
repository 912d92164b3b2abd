import { isObject, parseIsoTime } from "../../core/index.js";

/** A smaller number under `time` is a duration. */
const FIRST_SECONDS = 1e8;
/** As seconds this is the year 5138, and as milliseconds 1973. */
const FIRST_MILLISECONDS = 1e11;
const LAST_MILLISECONDS = 1e14;

/** Milliseconds since 1970, from ISO 8601 (UTC unless it names a zone) or from seconds or milliseconds since 1970. */
export function readTime(value: unknown): number | undefined {
  if (typeof value === "string") {
    const text = value.trim();
    return /^\d{9,14}(\.\d+)?$/.test(text) ? readTime(Number(text)) : parseIsoTime(text);
  }
  if (typeof value !== "number" || !(value >= FIRST_SECONDS && value < LAST_MILLISECONDS)) return undefined;
  return Math.round(value < FIRST_MILLISECONDS ? value * 1000 : value);
}

const TIME_KEYS = ["timestamp", "time", "at", "created_at", "createdAt", "created"];

/** The time that a record or a message gives for itself. */
export function timeOf(record: unknown): number | undefined {
  if (!isObject(record)) return undefined;
  // The AI SDK's UI messages have room for a time only under `metadata`.
  const metadata = isObject(record.metadata) ? record.metadata : undefined;
  for (const key of TIME_KEYS) {
    const time = readTime(record[key] ?? metadata?.[key]);
    if (time !== undefined) return time;
  }
  return undefined;
}
