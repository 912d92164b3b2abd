import { nearest } from "../core/index.js";

/** A hint weighs no more names than this, so that many mistakes among many names stay quick to report. */
const MAX_CANDIDATES = 1000;

export function candidatesOf(names: Iterable<string>): string[] {
  const some: string[] = [];
  for (const name of names) if (some.push(name) >= MAX_CANDIDATES) break;
  return some;
}

export function didYouMean(name: string, names: Iterable<string>): string | undefined {
  const near = nearest(name, candidatesOf(names));
  return near === undefined ? undefined : `Did you mean ${JSON.stringify(near)}?`;
}
