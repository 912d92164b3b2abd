import { InvalidArgumentError } from "commander";
import { isObject, type JsonObject, parseStrict } from "../core/index.js";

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

/** A parser for a flag that takes a JSON object, as strictly as a call's arguments are read. */
export function jsonObject(text: string): JsonObject {
  const parsed = parseStrict(text, { maxBytes: 1_048_576, maxDepth: 64 });
  if (parsed.error === undefined && isObject(parsed.value)) return parsed.value as JsonObject;
  const cause = parsed.error ? ` ${parsed.error.replace(/ Send one .*/, "")}` : "";
  throw new InvalidArgumentError(`Give one JSON object, such as '{"user":"u1"}'.${cause}`);
}
