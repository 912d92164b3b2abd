import type { StandardSchema } from "../../core/index.js";
import { type ConfigProblem, clip, isObject, type JsonSchema, messageOf, nearest, quote } from "../../core/index.js";
import { FORMATS } from "../formats.js";
import { boundPatterns } from "../library-patterns.js";
import type { Node } from "../node.js";
import { isStandard, jsonSchemaOf } from "../standard.js";
import { Validator } from "../validator.js";
import { KEYWORDS } from "./keywords.js";
import { type Remark, SchemaReader } from "./read-schema.js";

export interface LoadedSchema {
  /** A copy, which later changes to the original do not reach. */
  readonly json: JsonSchema;
  readonly root: Node;
  readonly validator: Validator;
  readonly standard: StandardSchema | undefined;
  warnings(): string[];
}

/** Loads a tool's `input` or `output`, or adds to `problems`. `label` starts each message. */
export function loadSchema(schema: unknown, label: string, problems: ConfigProblem[]): LoadedSchema | undefined {
  const standard = isStandard(schema) ? schema : undefined;
  if (standard ? !standard["~standard"].jsonSchema : !isPlain(schema)) {
    const message = `${label} ${standard ? "cannot give its JSON Schema" : "is not a schema"}.`;
    problems.push({ message, fix: "Use plain JSON Schema, zod 4.2 or later, or another Standard JSON Schema." });
    return undefined;
  }
  try {
    const json = standard ? librarysJson(standard) : JSON.parse(JSON.stringify(schema, plainOnly));
    const reader = new SchemaReader(json);
    for (const problem of reader.problems) problems.push({ ...problem, message: `${label} at ${problem.message}` });
    if (reader.problems.length > 0) return undefined;
    const { root, remarks } = reader;
    const warnings = (): string[] =>
      remarks
        // A library enforces the keywords and formats that it writes.
        .filter(({ kind, name }) => kind === "pattern" || !(standard || (kind === "format" && FORMATS.has(name))))
        .map((remark) => `${label} at #${remark.place}: ${warningFor(remark)}`);
    return { json, root, validator: new Validator(), standard, warnings };
  } catch (thrown) {
    const reason = thrown instanceof RangeError ? "it is too large or too deep" : clip(messageOf(thrown), 300);
    problems.push({ message: `${label} does not compile: ${reason}.` });
    return undefined;
  }
}

/** A library writes `/^abc$/i` without its flag, which would refuse "ABC". Such a pattern is left to the library. */
function librarysJson(schema: StandardSchema): JsonSchema {
  const written = jsonSchemaOf(schema, "input");
  const flagged = boundPatterns(schema).filter(({ flags }) => /[imsv]/.test(flags));
  const sources = new Set<unknown>(flagged.map(({ source }) => source));
  return JSON.parse(
    JSON.stringify(written, (key, value) =>
      key === "pattern" && sources.has(value) ? undefined : plainOnly(key, value),
    ),
  );
}

function isPlain(value: unknown): boolean {
  return isObject(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
}

/** Written as JSON, a zod schema or a `RegExp` would become unknown keywords, and a function would vanish. */
function plainOnly(key: string, value: unknown): unknown {
  if (typeof value !== "object" && typeof value !== "function") return value;
  if (typeof value === "function" && !isStandard(value) && (KEYWORDS.get(key)?.kind ?? "note") !== "note") {
    throw new Error(`${quote(key)} is a function. Write plain JSON, such as { type: "number" }`);
  }
  // What `z.toJSONSchema` gives is plain JSON Schema, with a hidden `~standard`.
  const library = isStandard(value) && (!isPlain(value) || Object.keys(value).includes("~standard"));
  if (key === "" || !(library || value instanceof RegExp)) return value;
  throw new Error(
    value instanceof RegExp
      ? `${quote(key)} is a RegExp. Give its source as a string`
      : `${quote(key)} is a library's schema inside plain JSON Schema. Wrap the whole in one, as in z.object({ … })`,
  );
}

function warningFor({ kind, name }: Remark): string {
  if (kind === "format") return `the format ${quote(name)} is unknown and not enforced.`;
  if (kind === "pattern")
    return `${quote(name)} has lookaround or a backreference, so a text that takes it too many steps is refused.`;
  if (KEYWORDS.has(name)) return `the keyword ${quote(name)} is not in this schema's draft and is not enforced.`;
  const meant = nearest(name, KEYWORDS.keys());
  return `the keyword ${quote(name)} is unknown and not enforced.${meant ? ` Did you mean "${meant}"?` : ""}`;
}
