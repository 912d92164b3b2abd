import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { ConfigError } from "../../core/index.js";
import { readTools } from "./read-tools.js";

const schema = { type: "object", properties: { id: { type: "string" } } };
const about = { name: "get_order", description: "Look up an order." };
const mcp = { tools: [{ ...about, inputSchema: schema }] };

function read(content, name = "tools.json", warn = expect.fail) {
  const path = join(scratch(), name);
  writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return readTools(path, warn);
}

test.each([
  ["OpenAI chat", [{ type: "function", function: { ...about, parameters: schema } }]],
  ["OpenAI Responses", [{ type: "web_search" }, { type: "function", ...about, parameters: schema }]],
  [
    "Anthropic",
    [
      { type: "web_search_20250305", name: "web_search" },
      { ...about, input_schema: schema },
    ],
  ],
  ["Bedrock without its `json` level", [{ toolSpec: { ...about, inputSchema: schema } }]],
  ["a logged request", { request: mcp, response: {} }],
  ["a misspelt type", [{ type: "Function", function: { ...about, parameters: schema } }]],
  ["a whole request", { model: "m", tools: [{ ...about, input_schema: schema }] }],
  [
    "an OpenAI namespace",
    [{ type: "namespace", name: "shop", tools: [{ type: "function", ...about, parameters: schema }] }],
  ],
  [
    "Gemini",
    [
      { googleSearch: {} },
      { functionDeclarations: [{ ...about, parameters: { type: "OBJECT", properties: { id: { type: "STRING" } } } }] },
    ],
  ],
  [
    "Gemini with JSON Schema",
    { config: { tools: [{ functionDeclarations: [{ ...about, parametersJsonSchema: schema }] }] } },
  ],
  ["Gemini from Python", { function_declarations: [{ ...about, parameters: null, parameters_json_schema: schema }] }],
  [
    "Bedrock",
    { toolConfig: { tools: [{ toolSpec: { ...about, inputSchema: { json: schema } } }, { cachePoint: {} }] } },
  ],
  ["MCP's pages", [{ tools: [], nextCursor: "2" }, { result: mcp }]],
  ["MCP", mcp],
  ["MCP in its envelope", { jsonrpc: "2.0", id: 1, result: mcp }],
  ["one tool alone", { ...about, parameters: schema }],
  ["a file with a BOM and CRLF", `\ufeff${JSON.stringify(mcp, null, 2).replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${JSON.stringify(mcp)}`, "utf16le")],
])("%s gives the same tool", async (_, content) => {
  expect(await read(content)).toMatchObject([{ ...about, input: schema }]);
});

test("an MCP tool keeps its output schema and annotations, and cannot run", async () => {
  const [tool] = await read({
    tools: [{ ...mcp.tools[0], outputSchema: schema, annotations: { readOnlyHint: true } }],
  });
  expect(tool).toMatchObject({ output: schema, annotations: { readOnlyHint: true } });
  expect(() => tool.execute({}, undefined)).toThrow("cannot run");
});

test("Gemini's own kind of schema becomes JSON Schema", async () => {
  const properties = {
    type: { type: "INTEGER", format: "enum", enum: ["1", "2"], nullable: true },
    line_ids: { type: "ARRAY", max_items: "3", items: { ref: "#/defs/id" }, description: null },
  };
  const parameters = { type: "OBJECT", properties, propertyOrdering: ["type"], defs: { id: { type: "STRING" } } };
  expect((await read([{ functionDeclarations: [{ name: "a", parameters }] }]))[0].input).toEqual({
    type: "object",
    properties: {
      type: { anyOf: [{ type: "integer", enum: [1, 2] }, { type: "null" }] },
      line_ids: { type: "array", maxItems: 3, items: { $ref: "#/$defs/id" } },
    },
    $defs: { id: { type: "string" } },
  });
});

test("a namespace is part of a name only where two tools would share one", async () => {
  const namespace = (name, ...tools) => ({ type: "namespace", name, tools: tools.map((name) => ({ name })) });
  const tools = await read([namespace("shop", "find", "refund"), namespace("mail", "find")]);
  expect(tools.map(({ name }) => name)).toEqual(["shop__find", "refund", "mail__find"]);
});

test("a list with a nextCursor says that it is incomplete", async () => {
  const warnings = [];
  await read({ result: { ...mcp, nextCursor: "2" } }, "tools.json", (warning) => warnings.push(warning));
  expect(warnings).toEqual([expect.stringContaining("is incomplete")]);
});

test("a function without parameters takes no arguments", async () => {
  const [tool] = await read([{ type: "function", function: { name: "ping" } }]);
  expect(tool.input).toEqual({ type: "object", properties: {} });
});

const tool = (name) => `{ name: "${name}", input: { type: "object" }, execute() {} }`;

test.each([
  ["a list named tools", `export const tools = [${tool("a")}, ${tool("b")}];`],
  ["a default list", `export default [${tool("a")}, ${tool("b")}];`],
  ["an agent", `export default { name: "x", tools: [${tool("a")}, ${tool("b")}] };`],
  ["a function that gives an agent", `export default async () => ({ tools: [${tool("a")}, ${tool("b")}] });`],
  ["each tool", `export const a = ${tool("a")}, b = ${tool("b")}, other = 1; export default a;`],
  ["tools by name", "export const tools = { a: { inputSchema: {} }, b: { inputSchema: {} } };"],
])("a module may export %s", async (_, source) => {
  expect((await read(source, "tools.ts")).map(({ name }) => name)).toEqual(["a", "b"]);
});

test.each([
  ["[{", "is not JSON"],
  [[], "holds no tools"],
  [{ messages: [] }, "holds no tools"],
  [[{ description: "x" }], "tool 1 has no name"],
  [[{ name: "a", parameters: "{}" }], "a schema that is not an object"],
  [[{ name: "a", argSpec: schema }], 'has its schema under "argSpec"'],
  [[{ name: "a" }, { name: "a" }], 'two tools are named "a"'],
])("%j is refused with its cause", async (content, cause) => {
  const error = await read(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message).toContain(cause);
});

test("a missing file is named", async () => {
  await expect(readTools("nowhere.json")).rejects.toThrow("There is no tools file nowhere.json.");
});

test("a tool that the provider defines and the application runs is listed", async () => {
  const tools = await read([{ type: "bash_20250124", name: "bash" }, { type: "apply_patch" }, { type: "mcp" }]);
  expect(tools).toMatchObject(["bash", "apply_patch"].map((name) => ({ name, input: { type: "object" } })));
});

const wrapped = `{ inputSchema: { get jsonSchema() { return ${JSON.stringify(schema)}; } } }`;

test.each([
  ["the AI SDK's tools by name", `export default { get_order: ${wrapped} };`],
  ["one of the AI SDK's tools", `export const get_order = ${wrapped};`],
  ["LangChain's tools", `export default [{ name: "get_order", schema: ${JSON.stringify(schema)} }];`],
])("a module of %s gives the tool's own schema", async (_, source) => {
  expect(await read(source, "tools.mjs")).toMatchObject([{ name: "get_order", input: schema }]);
});

test("a tool of an unknown type is not taken for a provider's if it has a schema", async () => {
  await expect(read([...mcp.tools, { type: "tool", name: "refund", params: schema }])).rejects.toThrow('"params"');
});
