import { Decimal } from "../core/index.js";

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = /(\d+(?:\.\d+)?)(ns|us|ms|s|m|h|d)/g;
export const DURATION_PATTERN = "^(\\d+(\\.\\d+)?(ns|us|ms|s|m|h|d))+$";
const WHOLE = new RegExp(DURATION_PATTERN);

/** The milliseconds in a text such as "250ms", "1h30m" or "7d". Undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  if (text.length > 64 || !WHOLE.test(text)) return undefined;
  let total = Decimal.zero;
  for (const [, amount = "", unit = ""] of text.matchAll(PART)) {
    total = total.plus(Decimal.of(amount).times(Decimal.of(UNITS[unit] ?? 0)));
  }
  const ms = total.toNumber();
  return ms <= Number.MAX_SAFE_INTEGER ? ms : undefined;
}
