import { arithmetic, mathFunctions } from "./arithmetic.js";
import { collectionFunctions, collectionOperators } from "./collections.js";
import { conversions } from "./conversions.js";
import { extractors } from "./extractors.js";
import type { Library, Overload } from "./overload.js";
import { pathFunctions } from "./paths.js";
import { stringFunctions, stringOperators } from "./strings.js";
import { timeFunctions, timeOperators } from "./time.js";

function merged(...libraries: Library[]): ReadonlyMap<string, readonly Overload[]> {
  const all = new Map<string, readonly Overload[]>();
  for (const [name, overloads] of libraries.flatMap((library) => Object.entries(library))) {
    all.set(name, [...(all.get(name) ?? []), ...overloads]);
  }
  return all;
}

export const OPERATORS = merged(arithmetic, stringOperators, collectionOperators, timeOperators);

export const FUNCTIONS = merged(
  mathFunctions,
  stringFunctions,
  collectionFunctions,
  conversions,
  timeFunctions,
  extractors,
  pathFunctions,
);

export { TYPE_NAMES } from "./conversions.js";
export type { Overload } from "./overload.js";
export { linearPattern } from "./strings.js";
export { urlsIn } from "./urls.js";
