import type { Problem } from "../core/index.js";
import { clip, holdsSecret, isObject, listOf, nearest, quote, redactSecrets, TooManySteps } from "../core/index.js";

export type Step = string | number;

export const MAX_PROBLEMS = 20;
const MAX_MESSAGE = 600;
const MAX_PATH = 200;

/** A path as a programmer writes it: `items[0].amount`. */
export function pathText(path: readonly Step[]): string {
  let text = "";
  for (const step of path) {
    if (typeof step === "number") text += `[${step}]`;
    else
      text +=
        step.length <= 64 && /^[\p{L}_$][\p{L}\d_$-]*$/u.test(step) ? `${text && "."}${step}` : `[${quote(step, 64)}]`;
  }
  return clip(text, MAX_PATH);
}

/** What was sent, in a few words. Problems reach the trace, where a secret is not recognised once cut or reworded. */
export function describe(value: unknown, path: readonly Step[] = []): string {
  if (typeof value !== "object" && holdsSecret(String(path.at(-1)), value))
    return `a ${typeof value} that is not repeated here`;
  if (typeof value === "string") return `the string ${quote(redactSecrets(value.slice(0, 4096)), 60)}`;
  if (Array.isArray(value)) return "an array";
  return isObject(value) ? "an object" : String(value);
}

/** As many names as leave room for the rest of a message. */
export function shortList(names: readonly string[]): string {
  let length = 0;
  const fitting = names.findIndex((name) => {
    length += name.length + 2;
    return length > MAX_MESSAGE - 200;
  });
  return listOf(names, fitting < 0 ? names.length : Math.max(1, fitting));
}

/** The problems of one value, bounded in number and length. A search for more stops once it is `full`. */
export class Problems {
  private found: Problem[] | undefined;
  full = false;

  /** `whole` names the value itself, for a problem that has no path. */
  constructor(private readonly whole = "The arguments") {}

  get list(): Problem[] | undefined {
    return this.found;
  }

  /** Adds a sentence whose subject is the path. */
  add(steps: readonly Step[], predicate: string): void {
    if (this.full) return;
    const path = pathText(steps);
    const message = clip(`${path || this.whole}${predicate.startsWith(":") ? "" : " "}${predicate}`, MAX_MESSAGE);
    this.found ??= [];
    if (this.found.some((problem) => problem.message === message)) return;
    this.full = this.found.length === MAX_PROBLEMS;
    if (this.full) this.found.push({ message: `There are more problems than these ${MAX_PROBLEMS}.` });
    else this.found.push(path ? { message, path } : { message });
  }

  /** What a refinement throws may hold secrets, so its text stays out of the problem. */
  addUnchecked(thrown: unknown, reason: string): void {
    const why = thrown instanceof TooManySteps ? "a text takes too many steps to match against its pattern" : reason;
    this.add([], `could not be checked: ${why}.`);
  }

  addUnknownKey(parent: readonly Step[], key: string, valid: readonly string[]): void {
    const path = [...parent, key];
    // The schema and the closing of objects may both object to one key.
    const start = `${pathText(path)} is not a known key.`;
    if (this.full || this.found?.some(({ message }) => message.startsWith(start))) return;
    const meant = nearest(key, valid);
    const hint = meant === undefined ? "" : ` Did you mean ${quote(meant)}?`;
    this.add(
      path,
      `is not a known key.${hint} ${valid.length ? `Valid keys: ${shortList(valid)}.` : "Send no keys here."}`,
    );
  }
}
