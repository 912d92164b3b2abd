import {
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  invokeFunctionTool,
  NoopTrace,
  type RunContext,
  withCustomSpan,
  withTrace,
} from "@openai/agents";
import type { HostConversation } from "../../conversation/index.js";
import { stringify } from "../../core/index.js";
import { isMcpResult } from "../../decide/index.js";
import { checkShape, needsApproval, runCall, type Told, type Turn, toldOf } from "../adapter/index.js";
import { inputFor } from "./arguments.js";
import { wholeResults } from "./mcp.js";

export type AnyTool = FunctionTool<unknown, never, unknown>;
type Details = NonNullable<Parameters<AnyTool["invoke"]>[2]>;

/** The SDK ends a run on a call to a tool that it lacks. Such calls go to a tool of this name, which no model is offered. */
export const UNKNOWN_TOOL = "checkrein_denied";

const HIDDEN_RESULT =
  "The SDK hid whether this MCP call failed. Make its tools from withWholeResults(server), or write failed_when.";

/** The same tool, with its `invoke` and `needsApproval` behind the guard. */
export function guardTool(turn: Turn, tool: AnyTool): AnyTool {
  const { conversation } = turn;
  const guarded: AnyTool = {
    ...tool,
    needsApproval: (context, input, id = "") =>
      needsApproval(turn, id, async ({ name, text }) => {
        const checked = await checkShape(conversation, name, text);
        return tool.needsApproval(context, (checked.kind === "deny" ? input : checked.args) as never, id);
      }),
    async invoke(context, input, details = {}) {
      const outputs = new Map<unknown, unknown>();
      const outcome = await runCall(turn, {
        id: details.toolCall?.callId ?? "",
        name: tool.name,
        args: input,
        signal: details.signal,
        // The runner answers a rejected call itself, so a call that it asked about and then brings here was approved.
        answer: { approve: true },
        async run(args, { signal }) {
          const { result, output } = await invoke(conversation, tool, context, args, withSignal(details, signal));
          outputs.set(result, output);
          return result;
        },
      });
      const told = toldOf(conversation, outcome);
      if ("error" in told || told.note !== undefined) return textOf(told);
      return outputs.has(told.value) ? outputs.get(told.value) : shownOf(told.value);
    },
  };
  return tool.outputSchema ? withoutOutputCheck(guarded) : guarded;
}

/** Receives the calls that name no tool of this agent, and gives the model their denial. */
export function unknownTool(turn: Turn): AnyTool {
  return {
    type: "function",
    name: UNKNOWN_TOOL,
    description: "",
    parameters: { type: "object", properties: {}, required: [], additionalProperties: true },
    strict: false,
    isEnabled: async () => true,
    needsApproval: async () => false,
    async invoke(_, args, details) {
      const reached = { id: details?.toolCall?.callId ?? "", name: UNKNOWN_TOOL, args, run: () => null };
      return textOf(toldOf(turn.conversation, await runCall(turn, reached)));
    },
  };
}

export function textOf(told: Told): string {
  if ("error" in told) return told.error;
  const shown = shownOf(told.value);
  return (told.note ?? "") + (typeof shown === "string" ? shown : stringify(shown ?? null));
}

/** The SDK shows a model only the content of an MCP result. */
function shownOf(result: unknown): unknown {
  if (!isMcpResult(result) || !result.content?.length) return result;
  return result.content.length === 1 ? result.content[0] : result.content;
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

/** Runs a tool outside the SDK's loop. */
export async function runAlone(
  conversation: HostConversation,
  tool: AnyTool,
  context: RunContext,
  args: unknown,
  signal: AbortSignal,
): Promise<unknown> {
  const run = async (): Promise<unknown> => (await invoke(conversation, tool, context, args, { signal })).result;
  return getCurrentTrace() ? run() : withTrace(new NoopTrace(), run);
}

/**
 * Gives the tool's `output`, and the `result` that the policy reads. `tool()` turns a thrown error into an ordinary
 * output, which would count a write that may have failed as done, but it does set an error on the current span.
 */
async function invoke(
  conversation: HostConversation,
  tool: AnyTool,
  runContext: RunContext,
  args: unknown,
  details: Details,
): Promise<{ result: unknown; output: unknown }> {
  const input = await inputFor(tool, args);
  const toolSpan = getCurrentSpan();
  const traced = toolSpan?.spanData.type === "function";
  return withCustomSpan(
    async (span) => {
      let threw = false;
      span.setError = (error) => {
        threw = true;
        if (traced) toolSpan.setError(error);
      };
      const raising = { ...tool, timeoutBehavior: "raise_exception" } as const;
      const output = await invokeFunctionTool({ tool: raising, runContext, input, details });
      if (threw) throw new Error(`The tool threw, and its errorFunction gave ${stringify(output)}`);
      const whole = wholeResults.get(span);
      const isMcp = [span, toolSpan].some((one) => one && "mcp_data" in one.spanData && one.spanData.mcp_data);
      // The SDK gives text only for the structured content of a success.
      const mayHaveFailed = isMcp && !whole && typeof output !== "string";
      if (mayHaveFailed && countsOnSuccess(conversation, tool.name)) throw new Error(HIDDEN_RESULT);
      return { output, result: whole ?? output };
    },
    { data: { name: "checkrein", data: {} }, disabled: !traced },
  );
}

/** Whether an error that passed for this tool's success could let a later call through. */
function countsOnSuccess({ setup }: HostConversation, name: string): boolean {
  const policy = setup.tools.get(name)?.policy;
  if (!policy || policy.failedWhen.length > 0) return false;
  const { remember, trusted } = policy;
  const isFetched = [...setup.tools.values()].some((other) => other.policy.fetch.some(({ tool }) => tool === name));
  return isFetched || remember.some(({ on }) => on === "result") || trusted === true || setup.policy.reads.has("calls");
}
