const ISO =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?(?:Z|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?))?)?$/i;

/** Milliseconds since 1970 for an ISO 8601 date or time, in UTC unless it names an offset. Undefined for other text. */
export function parseIsoTime(text: string): number | undefined {
  const [, day, clock = "00:00", seconds = "00", fraction = "", sign, hours = 0, minutes = 0] = ISO.exec(text) ?? [];
  const written = `${day}T${clock}:${seconds}.${fraction.padEnd(3, "0").slice(0, 3)}Z`;
  const wall = new Date(written);
  // `Date` rolls 30 February over into March, which writing the date back reveals.
  if (wall.toJSON() !== written) return undefined;
  return wall.getTime() - (sign === "-" ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}
