import { ConfigError } from "./errors.js";
import { isObject } from "./json.js";
import { listOf, nearest, quote } from "./text.js";

/** Throws a `ConfigError` unless `options` is absent or an object with only `known` keys. */
export function checkOptions(functionName: string, options: unknown, known: readonly string[]): void {
  if (options === undefined) return;
  if (!isObject(options)) {
    throw new ConfigError([{ message: `${functionName}: its options must be an object.`, fix: choices(known) }]);
  }
  const unknown = Object.keys(options).filter((key) => !known.includes(key));
  if (unknown.length === 0) return;
  throw new ConfigError(
    unknown.map((key) => {
      const meant = nearest(key, known);
      const fix = meant ? `Did you mean ${quote(meant)}?` : choices(known);
      return { message: `${functionName} has no option ${quote(key)}.`, fix };
    }),
  );
}

function choices(known: readonly string[]): string {
  return known.length > 0 ? `Its options are ${listOf(known)}.` : "It takes none.";
}
