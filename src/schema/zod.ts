import { createRequire } from "node:module";
import type { $ZodType, ParsePayload } from "zod/v4/core";
import type { MaybePromise, StandardResult, StandardSchema } from "../core/index.js";
import { MAX_PROBLEMS } from "./problems.js";

interface ZodConversion {
  readonly zodSchema: { readonly _zod: { readonly def: { readonly checks?: readonly ZodCheck[] } } };
  readonly jsonSchema: { pattern?: string; allOf?: { pattern?: string }[] };
}
type ZodCheck = { readonly _zod: { readonly def: { readonly pattern?: RegExp } } };

/** zod writes `/^abc$/i` without its flag, and that pattern would refuse "ABC". zod itself still enforces it. */
export function dropFlaggedPatterns({ zodSchema, jsonSchema }: ZodConversion): void {
  for (const check of zodSchema._zod.def.checks ?? []) {
    const { pattern } = check._zod.def;
    if (!pattern || !/[imsv]/.test(pattern.flags)) continue;
    for (const part of [jsonSchema, ...(jsonSchema.allOf ?? [])])
      if (part.pattern === pattern.source) delete part.pattern;
  }
}

/**
 * Validates with a zod 4 schema in one pass, or gives nothing where that cannot be done. zod's Standard Schema first
 * tries synchronously and abandons the promise of an asynchronous refinement, whose rejection then ends the process.
 */
export function validateZod(schema: StandardSchema, value: unknown): MaybePromise<StandardResult<unknown>> | undefined {
  const internals = (schema as Partial<$ZodType>)._zod;
  if (typeof internals?.run !== "function") return undefined;
  try {
    const payload = internals.run({ value, issues: [] }, {});
    return payload instanceof Promise ? payload.then(resultOf) : resultOf(payload);
  } catch {
    // zod/mini throws here on an asynchronous transform.
    return undefined;
  }
}

/** Words only the issues that can be listed: a million of them would fill the memory. */
function resultOf({ value, issues }: ParsePayload): StandardResult<unknown> {
  if (issues.length === 0) return { value };
  const { util, config } = createRequire(import.meta.url)("zod/v4/core") as typeof import("zod/v4/core");
  return { issues: issues.slice(0, MAX_PROBLEMS + 1).map((issue) => util.finalizeIssue(issue, {}, config())) };
}
