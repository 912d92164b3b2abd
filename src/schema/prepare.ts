import type { Fix, Problem, StandardSchema, Tool, ToolSignature, ToolSpec } from "../core/index.js";
import {
  ConfigError,
  type ConfigProblem,
  clip,
  isObject,
  type Json,
  type JsonSchema,
  messageOf,
  once,
  quote,
  toJson,
} from "../core/index.js";
import { findUndeclared } from "./closing.js";
import { explain } from "./explain.js";
import { boundPatterns, hidesPatterns, tryPatterns } from "./library-patterns.js";
import { typeAllows } from "./node.js";
import { describe, Problems } from "./problems.js";
import { type LoadedSchema, loadSchema } from "./read/index.js";
import { repair } from "./repair.js";
import { isStandard, jsonSchemaOf, validateStandard } from "./standard.js";

export interface ShapeOptions {
  readonly coerce: boolean;
  readonly allowExtraKeys: boolean;
}

export type CheckedArgs = { args: unknown; fixes?: Fix[]; problems?: undefined } | { problems: Problem[] };

export interface PreparedTool {
  readonly spec: ToolSpec;
  readonly signature: ToolSignature;
  /** What loads but is not enforced, or may be slow. */
  warnings(): string[];
  /** Whether the check of arguments runs a library's validator, which may never answer. */
  readonly mayHang: boolean;
  /** The shape stage. It leaves `value` as it is, and never rejects. */
  checkArgs(value: Json, options: ShapeOptions): Promise<CheckedArgs>;
  /** Why a result breaks `output`, if it does. Never rejects. */
  readonly checkResult: ((result: unknown) => Promise<string | undefined>) | undefined;
}

/** Checks a tool's definition, and throws a `ConfigError` with every problem in it. */
export function prepareTool(tool: Tool): PreparedTool {
  if (!isObject(tool)) throw new ConfigError([{ message: `A tool is ${describe(tool)}.`, fix: "Use defineTool." }]);
  const { name, description, input: inputSchema, output: outputSchema } = tool;
  const named = typeof name === "string" && name.trim() !== "";
  const label = named ? `tool ${quote(name)}:` : "a tool:";
  const problems: ConfigProblem[] = [];
  const fail = (message: string, fix: string): void => void problems.push({ message: `${label} ${message}`, fix });

  if (!named) fail("it has no name.", 'Give it one, such as name: "get_order".');
  if (typeof (description ?? "") !== "string") fail("its description is not a string.", "Describe it in words.");
  if (tool.execute !== undefined && typeof tool.execute !== "function") {
    fail("its execute is not a function.", "Give it the function that runs it.");
  }
  if (inputSchema == null) fail("it has no input.", 'Without arguments, use { type: "object", properties: {} }.');
  const input = inputSchema == null ? undefined : loadSchema(inputSchema, `${label} input`, problems);
  if (input && !typeAllows(input.root, {})) fail("its input is not an object.", "Make it a property of one.");

  // A library's schema checks results by itself, so it need not be one that JSON Schema can express.
  const ownOutput = isStandard(outputSchema) ? outputSchema : undefined;
  const output = outputSchema == null || ownOutput ? undefined : loadSchema(outputSchema, `${label} output`, problems);
  try {
    if (ownOutput) boundPatterns(ownOutput);
  } catch (thrown) {
    problems.push({ message: `${label} output does not compile: ${clip(messageOf(thrown), 300)}.` });
  }
  if (!input || problems.length > 0) throw new ConfigError(problems);

  // Converting a library's schema is slow, so it waits until a policy asks.
  const args = once(() => (input.standard ? (sideOf(input.standard, "output") ?? { type: "object" }) : input.json));
  // A result is passed on as the tool gave it, which is the input side of its schema.
  const result = once(() => (ownOutput ? sideOf(ownOutput, "input") : output?.json));
  return {
    spec: { name, description: description ?? "", input: input.json },
    signature: {
      name,
      get args() {
        return args();
      },
      get output() {
        return result();
      },
    },
    warnings: () => [...input.warnings(), ...(output?.warnings() ?? [])],
    mayHang: input.standard !== undefined,
    checkArgs: (value, options) => checkArgs(input, value, options),
    checkResult: ownOutput
      ? (value) => checkStandardResult(ownOutput, value)
      : output && ((value) => checkJsonResult(output, value)),
  };
}

function sideOf(schema: StandardSchema, side: "input" | "output"): JsonSchema | undefined {
  try {
    return jsonSchemaOf(schema, side);
  } catch {
    return undefined;
  }
}

async function checkArgs(schema: LoadedSchema, sent: Json, options: ShapeOptions): Promise<CheckedArgs> {
  const { root, validator, standard } = schema;
  const problems = new Problems();
  let value = sent;
  let fixes: Fix[] | undefined;
  try {
    if (!isObject(sent))
      return { problems: [{ message: `The arguments must be an object, but got ${describe(sent)}.` }] };
    if (!validator.accepts(root, sent)) {
      const repaired = repair(root, sent, validator.accepts, options.coerce);
      value = repaired.value;
      fixes = [...repaired.fixes];
      if (value === sent || !validator.accepts(root, value)) explain(root, value, validator, problems);
    }
    if (!options.allowExtraKeys) findUndeclared(root, value, validator.accepts, problems);
    if (standard && hidesPatterns(standard) && !problems.list) tryPatterns([root], value);
  } catch (thrown) {
    problems.addUnchecked(thrown, "the tool's schema failed to run");
  } finally {
    validator.forget();
  }
  if (problems.list) return { problems: problems.list };
  if (!standard) return fixes ? { args: value, fixes } : { args: value };

  // The library comes last, so that its refinements never see what the schema refuses.
  // zod builds a new value; other libraries may write into the one that they are given.
  const input = standard["~standard"].vendor === "zod" ? value : structuredClone(value);
  const validated = await validateStandard(standard, input, problems);
  if (!validated) return { problems: problems.list ?? [] };
  return fixes ? { args: validated.value, fixes } : { args: validated.value };
}

async function checkStandardResult(schema: StandardSchema, result: unknown): Promise<string | undefined> {
  const problems = new Problems("The result");
  await validateStandard(schema, result, problems);
  return summary(problems);
}

async function checkJsonResult({ root, validator }: LoadedSchema, result: unknown): Promise<string | undefined> {
  const problems = new Problems("The result");
  try {
    // The model and the policy read the result as JSON, in which a `Date` is a string.
    const json = toJson(result);
    if (!validator.accepts(root, json)) explain(root, json, validator, problems);
  } catch (thrown) {
    problems.addUnchecked(thrown, "it is not JSON");
  } finally {
    validator.forget();
  }
  return summary(problems);
}

function summary({ list }: Problems): string | undefined {
  return list && clip(list.map(({ message }) => message).join(" "), 1000);
}
