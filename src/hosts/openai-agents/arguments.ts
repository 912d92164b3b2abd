import { Agent, type Model, NoopTrace, Runner, Usage, withTrace } from "@openai/agents";
import { NotSentError } from "../../conversation/index.js";
import {
  canonical,
  type Json,
  type JsonSchema,
  once,
  type Schema,
  type StandardResult,
  stringify,
} from "../../core/index.js";
import { prepareTool } from "../../schema/index.js";
import { withValidator } from "../adapter/index.js";
import type { AnyTool } from "./tool.js";

// `tool()` keeps its zod schema to itself, and a rule must see the value that the tool will be given.

const MOST_SOURCES = 256;
const UNFIT = { issues: [{ message: "The tool's own schema does not accept these arguments." }] };
const UNSEEN = { issues: [{ message: "The tool's schema makes a value that the SDK cannot show for checking." }] };

/** What the latest values that a schema changed were parsed from. */
const sources = new Map<string, string>();

export function schemaOf(tool: AnyTool): Schema {
  const json = tool.parameters as JsonSchema;
  // A tool made from a JSON Schema takes any JSON, and one made from zod does not.
  const validatesItself = once(async () => (await parse(tool, "[]")) === UNFIT);
  const asDeclared = once(() => prepareTool({ name: tool.name, input: json }));
  const validate = async (value: unknown): Promise<StandardResult<unknown>> => {
    const text = stringify(value);
    const parsed = await parse(tool, text);
    if (tool.strict && (parsed.issues || !(await validatesItself()))) {
      const { problems } = await asDeclared().checkArgs(value as Json, { coerce: false, allowExtraKeys: true });
      if (problems) return { issues: problems.map(({ message }) => ({ message })) };
    }
    if (parsed.issues) return parsed;
    const key = canonical([tool.name, parsed.value]);
    sources.delete(key);
    if (canonical(parsed.value) !== canonical(value)) sources.set(key, text);
    if (sources.size > MOST_SOURCES) sources.delete(sources.keys().next().value as string);
    return parsed;
  };
  // The SDK's strict form of a zod schema requires optional keys too, so only zod knows which may be left out.
  return withValidator(json, validate, tool.strict ? withoutRequired(json) : json);
}

/** Text that the tool parses to the checked value: that value itself, unless a transform would then apply twice. */
export async function inputFor(tool: AnyTool, args: unknown): Promise<string> {
  for (const text of [stringify(args), sources.get(canonical([tool.name, args]))]) {
    const parsed = text === undefined ? UNFIT : await parse(tool, text);
    if ("value" in parsed && canonical(parsed.value) === canonical(args)) return text as string;
  }
  throw new NotSentError("The tool's schema no longer gives the arguments that were checked.");
}

/** A runner hands `needsApproval` the parsed arguments, so a run of one call that stops there parses and runs nothing. */
async function parse(tool: AnyTool, text: string): Promise<StandardResult<unknown>> {
  let seen: { value: unknown } | undefined;
  const needsApproval = async (_: unknown, value: unknown): Promise<never> => {
    seen = { value };
    throw new Error("The arguments were parsed.");
  };
  const { name, description, strict, invoke } = tool;
  const isEnabled = async (): Promise<boolean> => true;
  // Without `parameters`, arguments that the schema refuses arrive as their text, and cannot pass for parsed ones.
  const probe = { type: "function", name, description, strict, invoke, needsApproval, isEnabled };
  const output = [{ type: "function_call", callId: "parse", name, arguments: text }];
  const model = { getResponse: async () => ({ usage: new Usage(), output }) } as unknown as Model;
  const agent = new Agent({ name: "checkrein", model, tools: [probe as never] });
  const run = (): Promise<unknown> => new Runner({ tracingDisabled: true }).run(agent, "", { maxTurns: 1 });
  await withTrace(new NoopTrace(), run).catch(() => {});
  if (!seen) return UNSEEN;
  return seen.value === text ? UNFIT : seen;
}

function withoutRequired(schema: JsonSchema): JsonSchema {
  return JSON.parse(stringify(schema), (key, value) =>
    key === "required" && Array.isArray(value) ? undefined : value,
  );
}
