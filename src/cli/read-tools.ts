import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { Schema, Tool } from "../core/index.js";
import { ConfigError, type ConfigProblem, decodeFile, isObject, messageOf, quote } from "../core/index.js";
import type { DescribedTool } from "../tooling/arguments.js";
import { BUNDLED_AGENTS, loadAgent } from "./load-agent.js";
import { defaultOf, loadModule, MODULE_EXTENSIONS } from "./load-module.js";

const FORMS = "Give OpenAI's or Anthropic's tools array, an MCP tools/list result, or a module that exports tools.";
const SCHEMA_KEYS = ["input", "parameters", "input_schema", "inputSchema", "schema"];
/** The provider defines these tools and the application runs them, so their calls pass the guard. */
const CLIENT_TOOL = /^(bash|text_editor|memory|computer|shell|local_shell|apply_patch)(_\d+|_use_preview)?$/;

/** The tools of a module, a bundled agent, or a JSON file in any provider's form. Those from JSON cannot run. */
export async function readTools(path: string): Promise<DescribedTool[]> {
  if (BUNDLED_AGENTS.includes(path)) return [...(await loadAgent(path)).tools];
  const entries = MODULE_EXTENSIONS.includes(extname(path)) ? await exportedBy(path) : listIn(await readJson(path));
  const problems: ConfigProblem[] = [];
  const tools = new Map<string, DescribedTool>();
  for (const [at, entry] of (entries ?? []).entries()) {
    if (runsAtProvider(entry)) continue;
    const tool = toolFrom(withClientSchema(entry));
    if (typeof tool === "string") problems.push({ message: `${path}: tool ${at + 1} ${tool}` });
    else if (tools.has(tool.name)) problems.push({ message: `${path}: two tools are named ${quote(tool.name)}.` });
    else tools.set(tool.name, tool);
  }
  if (problems.length > 0) throw new ConfigError(problems.slice(0, 20));
  if (tools.size === 0) throw new ConfigError([{ message: `${path} holds no tools.`, fix: FORMS }]);
  return [...tools.values()];
}

async function readJson(path: string): Promise<unknown> {
  let text: string;
  try {
    text = decodeFile(await readFile(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new ConfigError(`There is no tools file ${path}.`);
    if (code === "EISDIR") throw new ConfigError(`${path} is a folder. Name the tools file inside it.`);
    throw new ConfigError(`${path} cannot be read: ${messageOf(error)}`);
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ConfigError([{ message: `${path} is not JSON: ${messageOf(error)}.`, fix: FORMS }]);
  }
}

/** The list itself, or the one inside a request, an agent, a `tools/list` result or its JSON-RPC envelope. */
function listIn(value: unknown): readonly unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (!isObject(value)) return undefined;
  const holder = isObject(value.result) ? value.result : value;
  const tools = holder.tools ?? holder.functions;
  if (Array.isArray(tools)) return tools;
  if (isObject(tools)) return named(tools);
  if (hasSchema(isObject(value.function) ? value.function : value)) return [value];
  const byName = named(value);
  return byName.every(hasSchema) ? byName : undefined;
}

/** Tools keyed by name, as the AI SDK keeps them. */
function named(tools: Record<string, unknown>): unknown[] {
  return Object.entries(tools).map(([name, tool]) => (isObject(tool) && !("name" in tool) ? { name, ...tool } : tool));
}

async function exportedBy(path: string): Promise<readonly unknown[] | undefined> {
  const exports = await loadModule(path);
  if (exports.tools !== undefined) return listIn({ tools: exports.tools });
  const main = await defaultOf(path, exports, { live: false, flaky: false });
  const listed = hasSchema(main) ? undefined : listIn(main);
  if (listed?.length) return listed;
  const { default: _, ...others } = exports;
  const alone = Object.values(others).includes(main) ? [] : [main];
  return [...new Set([...alone, ...named(others)])].filter(hasSchema);
}

function hasSchema(value: unknown): boolean {
  return isObject(value) && typeof value.name === "string" && SCHEMA_KEYS.some((key) => isObject(value[key]));
}

/** A provider's own tool, such as web search, has a type and no schema. Its calls never pass the guard. */
function runsAtProvider(entry: unknown): boolean {
  if (!isObject(entry) || typeof entry.type !== "string" || isObject(entry.function)) return false;
  return !["function", "custom"].includes(entry.type) && !CLIENT_TOOL.test(entry.type) && !hasSchema(entry);
}

function withClientSchema(entry: unknown): unknown {
  const name = isObject(entry) && typeof entry.type === "string" ? CLIENT_TOOL.exec(entry.type)?.[1] : undefined;
  return name && !hasSchema(entry) ? { name, ...(entry as object), input: { type: "object" } } : entry;
}

/** The AI SDK's `jsonSchema()` and `zodSchema()` wrap a schema. Read as one itself, the wrapper would accept anything. */
function unwrapped(schema: Record<string, unknown>): Schema {
  return (isObject(schema.jsonSchema) && !("~standard" in schema) ? schema.jsonSchema : schema) as Schema;
}

/** The tool, or the rest of a sentence that says what is wrong with it. */
function toolFrom(entry: unknown): DescribedTool | string {
  if (!isObject(entry)) return "is not an object.";
  const spec = isObject(entry.function) ? entry.function : entry;
  const { name, description, annotations } = spec;
  if (typeof name !== "string" || name === "") return "has no name.";
  if (typeof spec.execute === "function" && isObject(spec.input)) return spec as unknown as Tool;
  // OpenAI reads a function without `parameters` as one that takes no arguments.
  const input = SCHEMA_KEYS.map((key) => spec[key]).find((schema) => schema != null) ?? {
    type: "object",
    properties: {},
  };
  if (!isObject(input)) return `(${quote(name)}) has a schema that is not an object.`;
  const output = spec.output ?? spec.outputSchema ?? spec.output_schema;
  return {
    name,
    description: typeof description === "string" ? description : undefined,
    input: unwrapped(input),
    output: isObject(output) ? unwrapped(output) : undefined,
    annotations: isObject(annotations) ? annotations : undefined,
    execute: () => {
      throw new Error(`${name} was read from a tools file, and cannot run.`);
    },
  };
}
