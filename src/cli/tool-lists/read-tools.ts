import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { Schema, Tool } from "../../core/index.js";
import { ConfigError, type ConfigProblem, decodeFile, isObject, messageOf, quote } from "../../core/index.js";
import type { DescribedTool } from "../../tooling/index.js";
import { BUNDLED_AGENTS, loadAgent } from "../load-agent.js";
import { defaultOf, loadModule, MODULE_EXTENSIONS } from "../load-module.js";
import { fromGeminiSchema } from "./gemini-schema.js";

const FORMS =
  "Give the tools of a request to OpenAI, Anthropic, Gemini or Bedrock, an MCP tools/list result, or a module that exports tools.";
const SCHEMA_KEYS = [
  ...["input", "parameters", "input_schema", "inputSchema", "schema"],
  ...["parametersJsonSchema", "parameters_json_schema", "params_json_schema"],
];
const OUTPUT_KEYS = ["output", "outputSchema", "output_schema", "responseJsonSchema", "response_json_schema"];
/** Entries of Gemini's and Bedrock's lists that are not the application's tools. */
const PROVIDER_KEY =
  /^(google_?(search(_?retrieval)?|maps)|code_?execution|url_?context|retrieval|file_?search|enterprise_?web_?search|computer_?use|cachePoint|systemTool)$/i;
/** The provider defines these tools and the application runs them, so their calls pass the guard. */
const CLIENT_TOOL = /^(bash|text_editor|memory|computer|shell|local_shell|apply_patch)(_\d+|_use_preview)?$/;

/** The tools of a module, a bundled agent, or a JSON file in any provider's form. Those from JSON cannot run. */
export async function readTools(
  path: string,
  warn: (message: string) => void = console.error,
): Promise<DescribedTool[]> {
  if (BUNDLED_AGENTS.includes(path)) return [...(await loadAgent(path)).tools];
  const json = MODULE_EXTENSIONS.includes(extname(path)) ? undefined : await readJson(path);
  const entries = json === undefined ? await exportedBy(path) : listIn(json);
  if (hasNextPage(json)) {
    warn(`${path} is incomplete: it has a nextCursor, so the server has more tools. Save every page in one JSON list.`);
  }
  const problems: ConfigProblem[] = [];
  const tools = new Map<string, DescribedTool>();
  for (const [at, entry] of flattened(entries ?? []).entries()) {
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
  if (declarationsIn(value)) return [value];
  const holders = [value.result, value.request, value.toolConfig, value.config, value].filter(isObject);
  const tools = holders.map((holder) => holder.tools ?? holder.functions).find((list) => list != null);
  if (isObject(tools) && declarationsIn(tools)) return [tools];
  if (Array.isArray(tools)) return tools;
  if (isObject(tools)) return named(tools);
  if (hasSchema(isObject(value.function) ? value.function : value)) return [value];
  const byName = named(value);
  return byName.every(hasSchema) ? byName : undefined;
}

function declarationsIn(entry: Record<string, unknown>): unknown[] | undefined {
  return [entry.functionDeclarations, entry.function_declarations].find(Array.isArray);
}

function hasNextPage(json: unknown): boolean {
  const page: unknown = Array.isArray(json) ? json.at(-1) : json;
  return isObject(page) && [page, page.result].filter(isObject).some((one) => one.nextCursor || one.next_cursor);
}

/** One entry for each tool, out of Gemini's declarations, Bedrock's specs, OpenAI's namespaces and MCP's pages. */
function flattened(entries: readonly unknown[]): unknown[] {
  const all = entries.flatMap((entry): { tool: unknown; namespace?: unknown }[] => {
    if (!isObject(entry)) return [{ tool: entry }];
    const { toolSpec: spec, result } = entry;
    if (isObject(spec)) {
      const { inputSchema: schema } = spec;
      return [{ tool: { ...spec, inputSchema: isObject(schema) && "json" in schema ? schema.json : schema } }];
    }
    const declared = declarationsIn(entry)?.map((one) =>
      isObject(one) ? { ...one, parameters: fromGeminiSchema(one.parameters) } : one,
    );
    const members = declared ?? [entry.tools, isObject(result) && result.tools].find(Array.isArray);
    const namespace = entry.type === "namespace" ? entry.name : undefined;
    return members ? members.map((tool: unknown) => ({ tool, namespace })) : [{ tool: entry }];
  });
  const names = all.map(({ tool }) => isObject(tool) && tool.name);
  // A namespace becomes part of a name only where two tools would otherwise share one.
  return all.map(({ tool, namespace }) =>
    typeof namespace === "string" && isObject(tool) && names.indexOf(tool.name) !== names.lastIndexOf(tool.name)
      ? { ...tool, name: `${namespace.replace(/__$/, "")}__${tool.name}` }
      : tool,
  );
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
  if (!isObject(entry)) return false;
  if (Object.keys(entry).some((key) => PROVIDER_KEY.test(key))) return true;
  if (typeof entry.type !== "string" || isObject(entry.function)) return false;
  if (["function", "custom"].includes(entry.type) || CLIENT_TOOL.test(entry.type)) return false;
  return !hasSchema(entry) && straySchemaIn(entry) === undefined;
}

/** The key of something that looks like a schema of arguments. */
function straySchemaIn(spec: Record<string, unknown>): string | undefined {
  const keys = Object.keys(spec).filter((key) => !OUTPUT_KEYS.includes(key) && key !== "response");
  return keys.find((key) => isObject(spec[key]) && "properties" in spec[key]);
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
  const schemaUnder = (keys: readonly string[]): unknown =>
    keys.map((key) => spec[key]).find((schema) => schema != null);
  const [written, output] = [schemaUnder(SCHEMA_KEYS), schemaUnder(OUTPUT_KEYS)];
  const stray = straySchemaIn(spec);
  if (written === undefined && stray)
    return `(${quote(name)}) has its schema under ${quote(stray)}. Rename that to "parameters".`;
  // OpenAI reads a function without `parameters` as one that takes no arguments.
  const input =
    isObject(written) && written.type === "OBJECT"
      ? fromGeminiSchema(written)
      : (written ?? { type: "object", properties: {} });
  if (!isObject(input)) return `(${quote(name)}) has a schema that is not an object.`;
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
