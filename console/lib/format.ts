const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

// The words are English, so numbers are too: "1.400" must not mean two things on one page.
const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 20 });
const COST = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

export const number = (value: number): string => NUMBER.format(value);

export const moment = (time: string | number): string => MOMENT.format(new Date(time));

export const cost = (amount: number): string => (amount < 1 ? COST.format(amount) : number(Number(amount.toFixed(2))));

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** About how long, in the largest unit that fits. */
export function span(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? UNITS[3];
  return count(Math.round(ms / size), unit);
}

/** Exactly how long, in the largest unit that divides it. */
export function exactSpan(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0 && ms > size) ?? UNITS[3];
  return count(ms / size, unit);
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : span(ms);
}

export function relative(time: string | number, now: number): string {
  const ago = now - new Date(time).getTime();
  if (Math.abs(ago) >= 7 * UNITS[0][1]) return DAY.format(new Date(time));
  // Clocks differ by a little, so something that has just happened may seem to lie ahead.
  if (Math.abs(ago) < 60_000) return "just now";
  return ago > 0 ? `${span(ago)} ago` : `in ${span(-ago)}`;
}

interface Spend {
  readonly ms?: number | undefined;
  readonly tokens?: number | undefined;
  readonly cost?: number | null | undefined;
  /** A request was never answered, so nobody reported what it used. */
  readonly estimated?: boolean | undefined;
}

/** Time, tokens and cost, each where it is known. */
export function spend({ ms, tokens, cost: amount, estimated }: Spend): string {
  const parts = [
    ms !== undefined && duration(ms),
    tokens && `${estimated ? "an estimated " : ""}${count(tokens, "token")}`,
    typeof amount === "number" && `${estimated ? "estimated " : ""}cost ${cost(amount)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}
