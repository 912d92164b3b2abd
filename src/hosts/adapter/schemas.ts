import type {
  JsonSchema,
  MaybePromise,
  Schema,
  StandardIssue,
  StandardResult,
  StandardSchema,
} from "../../core/index.js";
import { messageOf } from "../../core/index.js";

/** Whether the guard can read this schema as it is. zod 3 validates in the standard way but gives no JSON Schema. */
export function isStandard(schema: unknown): schema is StandardSchema {
  return (schema as Partial<StandardSchema> | undefined)?.["~standard"]?.jsonSchema !== undefined;
}

/**
 * Joins a JSON Schema to a framework's own validator, so that rules see the value that the tool is given. `sent` is
 * what a call is held to before that validator sees it.
 */
export function withValidator(
  json: JsonSchema,
  validate: (value: unknown) => MaybePromise<StandardResult<unknown>>,
  sent: JsonSchema = json,
): Schema {
  const jsonSchema = { input: () => sent, output: () => json };
  return { "~standard": { version: 1, vendor: "checkrein", validate, jsonSchema } };
}

/** A validator's error as issues, keeping zod's paths. */
export function issuesOf(error: unknown): { issues: readonly StandardIssue[] } {
  const { issues } = (error ?? {}) as { issues?: unknown };
  return { issues: Array.isArray(issues) && issues.length > 0 ? issues : [{ message: messageOf(error) }] };
}
