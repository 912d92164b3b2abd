import { isObject } from "./json.js";
import { listOf, nearest, quote, visible } from "./text.js";

/** A position in a file. Lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** One mistake in a policy, a schema or an option. */
export interface ConfigProblem {
  readonly message: string;
  /** What to do about it, as a sentence. */
  readonly fix?: string;
  readonly place?: Place;
}

/** Bad configuration: the only error that checkrein throws on purpose. It carries every problem found. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly ConfigProblem[];

  constructor(problems: string | readonly ConfigProblem[]) {
    const all = typeof problems === "string" ? [{ message: problems }] : problems;
    super(all.map(formatProblem).join("\n"));
    this.problems = all;
  }
}

export function formatProblem({ message, fix, place }: ConfigProblem): string {
  const where = place ? `${place.file}:${place.line}:${place.column}  ` : "";
  return visible(`${where}${message}${fix ? ` ${fix}` : ""}`);
}

/** The text of whatever was thrown, even of a value that throws when it is read. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown);
  } catch {
    return "an error that has no text";
  }
}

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

/** For a function that takes no options. It lets a number pass, since `map` gives its callback an index. */
export function refuseOptions(functionName: string, [first]: readonly unknown[]): void {
  if (isObject(first)) checkOptions(functionName, first, []);
}
