const NUMBER = /^\d+(\.\d+)?$/;

/** The wait that a response's headers ask for, in milliseconds: `retry-after-ms`, or `Retry-After` as seconds or a date. */
export function retryAfterMs(headers: Pick<Headers, "get">): number | undefined {
  const [ms, after] = [headers.get("retry-after-ms") ?? "", headers.get("retry-after") ?? ""];
  if (NUMBER.test(ms)) return Number(ms);
  if (NUMBER.test(after)) return Number(after) * 1000;
  // Date.parse makes a date of almost anything, "-1" included.
  const date = after.endsWith("GMT") ? Date.parse(after) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}
