// zod and Valibot check a text by calling `test` on the RegExp that they were given, which can backtrack for hours, and
// neither has a setting for another engine. So each such RegExp gets a `test` of its own, which uses a bounded engine
// while checkrein is validating and the native one at any other time.
import { boundedTest, clip, compilePattern, messageOf, type StandardSchema } from "../core/index.js";
import { expand, memberAt, membersOf, type Node, possibleParts, stepsOf } from "./node.js";

/** A schema that makes a new part whenever one is read has no end. */
const MAX_PARTS = 500_000;

const seen = new WeakSet<RegExp>();
let validations = 0;

/** Bounds the patterns of a library's schema, and lists them. Throws if one of them cannot be bounded. */
export function boundPatterns(schema: StandardSchema): RegExp[] {
  const patterns = partsOf(schema).filter((part): part is RegExp => isRegExp(part));
  for (const pattern of patterns.filter((one) => !seen.has(one))) {
    try {
      const bounded = boundedTest(pattern);
      const native = pattern.test.bind(pattern);
      const test = (text: string): boolean => (bounded && validations > 0 ? bounded(String(text)) : native(text));
      if (bounded) Object.defineProperty(pattern, "test", { value: test, configurable: true, writable: true });
      seen.add(pattern);
    } catch (thrown) {
      throw new Error(`${clip(String(pattern), 80)} cannot be run in bounded time: ${messageOf(thrown)}`);
    }
  }
  return patterns;
}

export async function withBoundPatterns<T>(validate: () => T | PromiseLike<T>): Promise<T> {
  validations += 1;
  try {
    return await validate();
  } finally {
    validations -= 1;
  }
}

/** Whether a schema keeps its RegExps out of reach, as one does that a framework has wrapped. */
export function hidesPatterns({ "~standard": { vendor } }: StandardSchema): boolean {
  return vendor !== "zod" && vendor !== "valibot";
}

/** Throws `TooManySteps` if a pattern that the nodes show would hold up the native engine on a text in the value. */
export function tryPatterns(nodes: readonly Node[], value: unknown): void {
  if (nodes.length === 0) return;
  const all = expand(nodes, possibleParts);
  if (typeof value === "string")
    for (const { pattern } of all) if (pattern) compilePattern(pattern).tryBacktracking(value);
  const ofKeys = all.flatMap(({ propertyNames, patternProperties = {} }) => [
    ...(propertyNames ? [propertyNames] : []),
    ...Object.keys(patternProperties).map((pattern) => ({ pattern })),
  ]);
  for (const step of stepsOf(value)) {
    const members = all.flatMap((node) => membersOf(node, step));
    tryPatterns(ofKeys, step);
    tryPatterns(members, memberAt(value, step));
  }
}

/** Every object that a schema holds. Looking at all properties finds each pattern without knowing a library's layout. */
function partsOf(schema: StandardSchema): object[] {
  if (hidesPatterns(schema)) return [];
  const parts = new Set<object>([schema]);
  if (!("safeParseAsync" in schema)) {
    // A wrapper, such as what `z.toJSONSchema` gives, shows the schema that it validates with only to a conversion.
    const libraryOptions = {
      unrepresentable: "any",
      override: ({ zodSchema }: { zodSchema: object }) => void parts.add(zodSchema),
      errorMode: "ignore",
      overrideSchema: ({ valibotSchema }: { valibotSchema: object }) => void parts.add(valibotSchema),
    };
    schema["~standard"].jsonSchema?.input({ target: "draft-2020-12", libraryOptions } as { target: "draft-2020-12" });
  }
  for (const part of parts) {
    if (parts.size > MAX_PARTS) throw new RangeError("The schema has too many parts.");
    for (const key of Object.getOwnPropertyNames(part)) {
      // Reading a default would call the user's function that makes it.
      const value = key === "defaultValue" ? undefined : Reflect.get(part, key);
      if (typeof value === "object" && value !== null) parts.add(value);
    }
  }
  return [...parts];
}

/** `instanceof` would miss a RegExp from another realm, as under Jest. */
function isRegExp(value: object): boolean {
  return Object.prototype.toString.call(value) === "[object RegExp]";
}
