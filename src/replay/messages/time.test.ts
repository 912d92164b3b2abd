import { expect, test } from "vitest";
import { readTime } from "./time.js";

const NOON = Date.UTC(2025, 2, 1, 12);

test.each([
  "2025-03-01T12:00:00Z",
  "2025-03-01T12:00",
  "2025-03-01 12:00:00,000",
  "2025-03-01 12:00:00 UTC",
  "2025-03-01T12:00:00.0000000+00:00",
  "2025-03-01T17:30:00+0530",
  "2025-03-01 07:00:00-05",
  NOON,
  NOON / 1000,
  String(NOON / 1000),
])("%s is noon in UTC", (value) => expect(readTime(value)).toBe(NOON));

test.each(["01/03/2025", "2025-02-30", "2025-03-01T25:00", "noon", "", 1.7, -1, 1e18, null])(
  "%s is not guessed at",
  (value) => expect(readTime(value)).toBeUndefined(),
);
