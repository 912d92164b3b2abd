import { InvalidArgumentError } from "commander";

/** A parser for a flag that takes a whole number in a range. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

/** A parser for a flag that may be given more than once. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}
