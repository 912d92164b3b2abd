import { parseIsoTime } from "../../core/index.js";
import { spend } from "../cel/cost.js";
import { DURATION, duration, NUMBER, number, STRING, TIMESTAMP, timestamp } from "../cel/type.js";
import { Duration } from "../cel/values.js";
import { parseDuration } from "../duration.js";
import { EvaluationError } from "../evaluation-error.js";
import { type Library, type Overload, overload } from "./overload.js";

/** As in CEL, an offset that has minutes needs no sign. */
const OFFSET = /^([+-]|(?=\d\d:))([01]\d|2[0-3])(?::?([0-5]\d))?$/;
const [FIRST, LAST] = [Date.parse("0001-01-01T00:00:00Z"), Date.parse("9999-12-31T23:59:59.999Z")];
const DAY = 86_400_000;

function timeAt(ms: number): Date {
  if (!(ms >= FIRST && ms <= LAST)) throw new EvaluationError("A timestamp is out of range.");
  spend(10);
  return new Date(ms);
}

function offsetOf(zone: string): number {
  const [, sign, hours, minutes = 0] = OFFSET.exec(zone) ?? [];
  return (sign === "-" ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

function parseTimestamp(text: string): Date {
  spend(30 + text.length / 8);
  const ms = parseIsoTime(text);
  if (ms !== undefined) return timeAt(ms);
  throw new EvaluationError('A string is not a date or a time such as "2025-01-31" or "2025-01-31T09:30:00Z".');
}

function midnight(time: Date): Date {
  return timeAt(Math.floor(time.getTime() / DAY) * DAY);
}

function toDuration(text: string): Duration {
  spend(30);
  const ms = text === "0" ? 0 : parseDuration(text.replace(/^[+-]/, ""));
  if (ms === undefined) throw new EvaluationError('A string is not a duration such as "90s", "1h30m" or "7d".');
  return new Duration(text.startsWith("-") ? 0 - ms : ms);
}

const zones = new Map<string, Intl.DateTimeFormat>();

function formatIn(zone: string): Intl.DateTimeFormat {
  const name = zone.toLowerCase();
  try {
    const format = zones.get(name) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
    zones.set(name, format);
    return format;
  } catch {
    throw new EvaluationError('A string is not a time zone such as "Europe/Oslo" or "+02:00".');
  }
}

/** A date whose UTC fields are what a clock in the zone shows at that time. */
function wallClock(time: Date, zone: string): Date {
  if (OFFSET.test(zone)) return new Date(time.getTime() + offsetOf(zone));
  spend(200 + zone.length);
  const offset = /GMT([+-]\d\d:\d\d)/.exec(formatIn(zone).format(time))?.[1];
  return new Date(time.getTime() + (offset ? offsetOf(offset) : 0));
}

function getter(read: (wall: Date) => number, ofDuration?: (ms: number) => number): Overload[] {
  const checks = { 1: (zone: string) => OFFSET.test(zone) || formatIn(zone) };
  return [
    overload([TIMESTAMP], number, read),
    overload([TIMESTAMP, STRING], number, (time: Date, zone: string) => read(wallClock(time, zone)), { checks }),
    ...(ofDuration ? [overload([DURATION], number, ({ ms }: Duration) => Math.trunc(ofDuration(ms)) + 0)] : []),
  ];
}

export const timeFunctions: Library = {
  timestamp: [
    overload([STRING], timestamp, parseTimestamp),
    overload([TIMESTAMP], timestamp, (time: Date) => time),
    overload([NUMBER], timestamp, (seconds: number) => timeAt(Math.round(seconds * 1000))),
  ],
  date: [
    overload([TIMESTAMP], timestamp, midnight),
    overload([STRING], timestamp, (text: string) => midnight(parseTimestamp(text))),
  ],
  duration: [overload([STRING], duration, toDuration), overload([DURATION], duration, (span: Duration) => span)],
  getFullYear: getter((wall) => wall.getUTCFullYear()),
  getMonth: getter((wall) => wall.getUTCMonth()),
  getDate: getter((wall) => wall.getUTCDate()),
  getDayOfMonth: getter((wall) => wall.getUTCDate() - 1),
  getDayOfWeek: getter((wall) => wall.getUTCDay()),
  getDayOfYear: getter((wall) => (wall.getTime() - new Date(wall).setUTCMonth(0, 1)) / DAY),
  getHours: getter(
    (wall) => wall.getUTCHours(),
    (ms) => ms / 3_600_000,
  ),
  getMinutes: getter(
    (wall) => wall.getUTCMinutes(),
    (ms) => ms / 60_000,
  ),
  getSeconds: getter(
    (wall) => wall.getUTCSeconds(),
    (ms) => ms / 1000,
  ),
  getMilliseconds: getter(
    (wall) => wall.getUTCMilliseconds(),
    (ms) => ms % 1000,
  ),
};

export const timeOperators: Library = {
  "+": [
    overload([TIMESTAMP, DURATION], timestamp, (time: Date, span: Duration) => timeAt(time.getTime() + span.ms)),
    overload([DURATION, TIMESTAMP], timestamp, (span: Duration, time: Date) => timeAt(time.getTime() + span.ms)),
    overload([DURATION, DURATION], duration, (a: Duration, b: Duration) => new Duration(a.ms + b.ms)),
  ],
  "-": [
    overload([TIMESTAMP, TIMESTAMP], duration, (a: Date, b: Date) => new Duration(a.getTime() - b.getTime())),
    overload([TIMESTAMP, DURATION], timestamp, (time: Date, span: Duration) => timeAt(time.getTime() - span.ms)),
    overload([DURATION, DURATION], duration, (a: Duration, b: Duration) => new Duration(a.ms - b.ms)),
    overload([DURATION], duration, (span: Duration) => new Duration(0 - span.ms)),
  ],
  "*": [
    overload([DURATION, NUMBER], duration, (span: Duration, times: number) => new Duration(span.ms * times)),
    overload([NUMBER, DURATION], duration, (times: number, span: Duration) => new Duration(span.ms * times)),
  ],
};
