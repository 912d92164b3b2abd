import type { JsonSchema, MaybePromise, StandardIssue, StandardResult, StandardSchema } from "../core/index.js";
import type { Problems } from "./problems.js";
import { dropFlaggedPatterns, validateZod } from "./zod.js";

export function isStandard(schema: unknown): schema is StandardSchema {
  return (typeof schema === "object" || typeof schema === "function") && schema !== null && "~standard" in schema;
}

/** How each library is told to leave untyped what JSON Schema cannot say, such as a transform or a `Date`. */
const LENIENT: Record<string, object> = {
  zod: { unrepresentable: "any", override: dropFlaggedPatterns },
  valibot: { errorMode: "ignore" },
  arktype: { fallback: ({ base }: { base: unknown }) => base },
};

/** One side of a Standard Schema as JSON Schema. Throws what the library throws. */
export function jsonSchemaOf(schema: StandardSchema, side: "input" | "output"): JsonSchema | undefined {
  const { vendor, jsonSchema } = schema["~standard"];
  const options = { target: "draft-2020-12", libraryOptions: LENIENT[vendor] } as const;
  return jsonSchema?.[side](options);
}

/** Runs a schema's own validation. It gives the validated value, or adds to `problems`. Never throws or rejects. */
export function validateStandard(
  schema: StandardSchema,
  value: unknown,
  problems: Problems,
): MaybePromise<{ value: unknown } | undefined> {
  // What a refinement throws may hold secrets, so its text stays out of the problem.
  const broke = (): undefined =>
    void problems.add([], "could not be checked: the tool's own validation failed to run.");
  const settle = (result: StandardResult<unknown>): { value: unknown } | undefined => {
    if (!result.issues) return "value" in result ? result : broke();
    for (const issue of result.issues) if (!problems.full) addIssue(issue, problems);
    if (!problems.list) problems.add([], "must match the schema.");
    return undefined;
  };
  try {
    const result = validateZod(schema, value) ?? schema["~standard"].validate(value);
    return "then" in result ? Promise.resolve(result).then(settle).catch(broke) : settle(result);
  } catch {
    return broke();
  }
}

function addIssue({ message, path = [] }: StandardIssue, problems: Problems): void {
  const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
  const steps = keys.map((key) => (typeof key === "number" ? key : String(key)));
  problems.add(steps, `: ${message}`);
}
