import type { JsonSchema, StandardIssue, StandardResult, StandardSchema } from "../core/index.js";
import { withBoundPatterns } from "./library-patterns.js";
import type { Problems } from "./problems.js";

export function isStandard(schema: unknown): schema is StandardSchema {
  return (typeof schema === "object" || typeof schema === "function") && schema !== null && "~standard" in schema;
}

/** How each library is told to leave untyped what JSON Schema cannot say, such as a transform or a `Date`. */
const LENIENT: Record<string, object> = {
  zod: { unrepresentable: "any" },
  valibot: { errorMode: "ignore" },
  arktype: { fallback: ({ base }: { base: unknown }) => base },
};

/** One side of a Standard Schema as JSON Schema. Throws what the library throws. */
export function jsonSchemaOf(schema: StandardSchema, side: "input" | "output"): JsonSchema | undefined {
  const { vendor, jsonSchema } = schema["~standard"];
  const options = { target: "draft-2020-12", libraryOptions: LENIENT[vendor] } as const;
  return jsonSchema?.[side](options);
}

/** Runs a schema's own validation. It gives the validated value, or adds to `problems`. Never rejects. */
export async function validateStandard(
  schema: StandardSchema,
  value: unknown,
  problems: Problems,
): Promise<{ value: unknown } | undefined> {
  try {
    const result = await withBoundPatterns(() =>
      isZod(schema) ? validateZod(schema, value) : schema["~standard"].validate(value),
    );
    if (!result.issues && "value" in result) return result;
    for (const issue of result.issues) if (!problems.full) addIssue(issue, problems);
    if (!problems.list) problems.add([], "must match the schema.");
  } catch (thrown) {
    problems.addUnchecked(thrown, "the tool's own validation failed to run");
  }
  return undefined;
}

interface ZodSchema extends StandardSchema {
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: { issues: StandardIssue[] } }>;
}

function isZod(schema: StandardSchema): schema is ZodSchema {
  return schema["~standard"].vendor === "zod" && "safeParseAsync" in schema;
}

/**
 * zod's Standard Schema first tries synchronously and abandons the promise of an asynchronous refinement, whose
 * rejection then ends the process. `safeParseAsync` makes one pass.
 */
async function validateZod(schema: ZodSchema, value: unknown): Promise<StandardResult<unknown>> {
  const { data, error } = await schema.safeParseAsync(value);
  return error ? { issues: error.issues } : { value: data };
}

function addIssue({ message, path = [] }: StandardIssue, problems: Problems): void {
  const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
  const steps = keys.map((key) => (typeof key === "number" ? key : String(key)));
  problems.add(steps, `: ${message}`);
}
