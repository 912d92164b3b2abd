import { type FunctionTool, getCurrentSpan, type RunContext, withCustomSpan } from "@openai/agents";
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import type { Schema, StandardResult } from "../../core/index.js";
import { isObject, type JsonSchema, stringify } from "../../core/index.js";
import { issuesOf, withValidator } from "../adapter/schemas.js";
import { type Run, UNKNOWN_TOOL } from "./model.js";

type AnyTool = FunctionTool<unknown, never, unknown>;
type Details = NonNullable<Parameters<AnyTool["invoke"]>[2]>;

const DEFAULT_ERROR = "An error occurred while running the tool. Please try again.";

/** `tool()` keeps its zod schema to itself, and lends out only its parser. */
export function schemaOf(tool: AnyTool): Schema {
  const json = tool.parameters as JsonSchema;
  const validate = (value: unknown): StandardResult<unknown> => {
    const { result } = prepareFunctionToolInput(tool, stringify(value)) ?? {};
    if (!result) return { value };
    if (result.success) return { value: result.value };
    // Anything but a list of issues was thrown by the user's own code, and its text is not for the model.
    if (!hasIssues(result.error)) throw result.error;
    return issuesOf(result.error);
  };
  // The SDK's strict form of a zod schema requires optional keys too, so only zod knows which may be left out.
  return withValidator(json, validate, validatesItself(tool) ? withoutRequired(json) : json);
}

/** A tool made from a JSON Schema has a parser too, which takes any JSON. */
function validatesItself(tool: AnyTool): boolean {
  const { result } = prepareFunctionToolInput(tool, "0") ?? {};
  return result?.success === false && hasIssues(result.error);
}

function hasIssues(error: unknown): boolean {
  return isObject(error) && "issues" in error;
}

function withoutRequired(schema: JsonSchema): JsonSchema {
  return JSON.parse(stringify(schema), (key, value) =>
    key === "required" && Array.isArray(value) ? undefined : value,
  );
}

/** The same tool, with its `invoke` and `needsApproval` behind the guard. */
export function guardTool(run: Run, tool: AnyTool): AnyTool {
  const { calls } = run.session;
  const guarded: AnyTool = {
    ...tool,
    needsApproval: (context, input, id = "") =>
      calls.needsApproval(id, async () => {
        const verdict = await calls.check(tool.name, calls.peek(id)?.text);
        // A call that is denied now may be allowed once the calls before it have run, so the tool is asked even then.
        const parsed =
          verdict.verdict === "deny" ? prepareFunctionToolInput(tool, stringify(input))?.result : undefined;
        const args = verdict.verdict === "deny" ? (parsed?.success ? parsed.value : input) : verdict.args;
        return tool.needsApproval(context, args as never, id);
      }),
    async invoke(context, input, details = {}) {
      const id = details.toolCall?.callId ?? "";
      run.ran = true;
      const ending = await calls.run(
        id,
        tool.name,
        input,
        {
          signal: details.signal,
          execute: (args, { signal }) => invoke(tool, context, input, args, withSignal(details, signal)),
        },
        // The runner answers a rejected call itself, so a held call that gets here was approved.
        { approve: true, by: run.approver },
      );
      return "error" in ending ? ending.error : ending.value;
    },
  };
  return tool.outputSchema ? withoutOutputCheck(guarded) : guarded;
}

/** Receives the calls that name no tool of this agent, and gives the model their denial. */
export function unknownTool({ session }: Run): AnyTool {
  return {
    type: "function",
    name: UNKNOWN_TOOL,
    description: "",
    parameters: { type: "object", properties: {}, required: [], additionalProperties: true },
    strict: false,
    isEnabled: async () => true,
    needsApproval: async () => false,
    async invoke(_, input, details) {
      const taken = session.calls.take(details?.toolCall?.callId ?? "", UNKNOWN_TOOL, input);
      return "error" in taken ? taken.error : "There is no such tool.";
    },
  };
}

/** The SDK keeps its own state on `details`, in properties that a spread would miss. */
function withSignal(details: Details, signal: AbortSignal): Details {
  const descriptors = Object.getOwnPropertyDescriptors(details);
  return Object.create(Object.getPrototypeOf(details), { ...descriptors, signal: { value: signal, enumerable: true } });
}

/** A denial is text, which the runner would refuse as this tool's output. The tool still checks what it returns. */
function withoutOutputCheck({ outputSchema: _, errorFunction: __, ...tool }: AnyTool): AnyTool {
  for (const key of Object.getOwnPropertySymbols(tool)) {
    if (typeof Reflect.get(tool, key) === "function") Reflect.deleteProperty(tool, key);
  }
  return tool;
}

/**
 * Runs the tool on the checked value, without parsing it again. `tool()` turns a thrown error into an ordinary result,
 * which would count a write that may have failed as done. It leaves an error on the current span, though.
 */
function invoke(tool: AnyTool, context: RunContext, input: string, args: unknown, details: Details): Promise<unknown> {
  const prepared = prepareFunctionToolInput(tool, input);
  if (prepared) setFunctionToolPreparedInput(details, { ...prepared, result: { success: true, value: args } });
  const toolSpan = getCurrentSpan();
  const traced = toolSpan?.spanData.type === "function";
  return withCustomSpan(
    async (span) => {
      let threw = false;
      span.setError = (error) => {
        threw ||= error.message.startsWith("Error running tool");
        if (traced) toolSpan.setError(error);
      };
      const result = await tool.invoke(context, prepared ? input : stringify(args), details);
      if (threw || result === DEFAULT_ERROR)
        throw new Error(`The tool threw, and its errorFunction gave ${stringify(result)}`);
      return result;
    },
    { data: { name: "checkrein", data: {} }, disabled: !traced },
  );
}
