import { createTool, isValidationError, isVercelTool } from "@mastra/core/tools";
import { isObject, type JsonSchema, type Outcome, type StandardSchema, stringify } from "../../core/index.js";
import {
  type Answer,
  changeCall,
  findProposed,
  readable,
  runCall,
  type ToolReading,
  type Turn,
  toldOf,
  withValidator,
} from "../adapter/index.js";

/** The parts of what `createTool` gives that are read here. */
export interface MastraTool {
  readonly inputSchema?: StandardSchema;
  readonly outputSchema?: StandardSchema;
  readonly suspendSchema?: unknown;
  readonly resumeSchema?: unknown;
  readonly providerOptions?: object;
  readonly requireApproval?: unknown;
  readonly needsApprovalFn?: unknown;
  readonly beforeApproval?: unknown;
  execute?(input: unknown, context: object): Promise<unknown>;
  toModelOutput?(output: unknown): unknown;
}

interface Context {
  readonly abortSignal?: AbortSignal;
  readonly agent?: {
    readonly toolCallId: string;
    readonly resumeData?: unknown;
    suspend(payload: unknown): Promise<void>;
  };
}

const NO_ARGUMENTS = { type: "object", properties: {} };
const TARGET = { target: "draft-2020-12" } as const;

export function obstacleOf(tool: MastraTool): string | undefined {
  if (!tool.execute) return "it has no `execute`, so its provider or a client runs it";
  if (isVercelTool(tool)) return "it was not made with Mastra's createTool";
  if (tool.suspendSchema || tool.resumeSchema) return "it suspends itself, and would be run a second time";
  return undefined;
}

export function readTool(name: string, tool: MastraTool): ToolReading {
  return { name, input: tool.inputSchema ?? NO_ARGUMENTS, output: outputOf(tool) };
}

/** Mastra has checked and transformed a result already, so its schema only types the policy's facts. */
function outputOf({ outputSchema }: MastraTool): StandardSchema | undefined {
  try {
    const json = outputSchema?.["~standard"].jsonSchema?.output(TARGET);
    return json && acceptingAll(json);
  } catch {
    return undefined;
  }
}

function acceptingAll(json: JsonSchema): StandardSchema {
  return withValidator(json, (value) => ({ value })) as StandardSchema;
}

/** The same tool behind the guard. Mastra checks neither its arguments, which the guard does, nor its redacted result. */
export function guardTool(turn: Turn, name: string, tool: MastraTool, mark: string): object {
  const json = tool.inputSchema?.["~standard"].jsonSchema?.input(TARGET) ?? NO_ARGUMENTS;
  return createTool({
    ...tool,
    inputSchema: acceptingAll(json),
    outputSchema: undefined,
    requestContextSchema: undefined,
    renderOnly: undefined,
    // With this, Mastra runs a reply's calls one by one, as it must where any of them may suspend.
    suspendSchema: turn.conversation.setup.policy.holds ? acceptingAll({ type: "object" }) : undefined,
    requireApproval: tool.needsApprovalFn ?? tool.requireApproval,
    providerOptions: { ...tool.providerOptions, checkrein: { mark } },
    execute: (input: unknown, context: Context) => execute(turn, name, tool, input, context),
  });
}

async function execute(turn: Turn, name: string, tool: MastraTool, input: unknown, context: Context): Promise<unknown> {
  const { conversation } = turn;
  const { agent, abortSignal: signal } = context;
  const id = agent?.toolCallId ?? "";
  const outcome = await runCall(turn, {
    id,
    name,
    args: input,
    signal,
    answer: await answerOf(turn, id, agent?.resumeData),
    run: (args, { signal: abortSignal }) => run(tool, args, { ...context, abortSignal }),
  });
  const question = await ask(turn, id, outcome);
  if (question) return agent?.suspend(question);
  const told = toldOf(conversation, outcome);
  // Mastra gives a thrown message to the model as an error result, which leaves the tool's output type true.
  if ("error" in told) throw new Error(told.error);
  return told.value;
}

/** What `approveToolCall` or `declineToolCall` said. */
async function answerOf({ conversation }: Turn, id: string, data: unknown): Promise<Answer | undefined> {
  if (!isObject(data) || typeof data.approved !== "boolean") return undefined;
  // Mastra lets an argument of this name stand in for the person's answer.
  const { call } = await findProposed(conversation, id);
  if (!call || "resumeData" in readable(call.text, { isChecked: true })) return undefined;
  const reason = typeof data.reason === "string" ? data.reason : undefined;
  return { approve: data.approved, reason, args: data.approved ? data.args : undefined };
}

/** Notes that a held call is put to a person, and gives what they are shown. Only then does an answer count. */
async function ask({ conversation }: Turn, id: string, outcome: Outcome): Promise<unknown> {
  if (outcome.status !== "held") return undefined;
  const { approvalId } = outcome;
  await changeCall(conversation, id, { asked: approvalId, waited: true });
  const pending = conversation.pending().find((one) => one.approvalId === approvalId);
  return pending && JSON.parse(stringify(pending));
}

/** Runs a tool outside an agent's loop, where there is no history to give it. */
export function runAlone(
  tool: MastraTool,
  args: unknown,
  { callId, signal, ...known }: { callId: string; signal: AbortSignal },
): Promise<unknown> {
  return run(tool, args, { ...known, abortSignal: signal, agent: { toolCallId: callId, suspend } });
}

async function run(tool: MastraTool, args: unknown, context: Context): Promise<unknown> {
  const agent = { messages: [], ...context.agent, suspend, resumeData: undefined, suspendPayload: undefined };
  // Mastra does not validate a resumed call again, which would transform the checked arguments a second time.
  const result = await tool.execute?.(args, { ...context, agent, resumeData: {} });
  // Mastra puts this in place of a result that breaks its schema, although the write may have happened.
  if (isValidationError(result)) throw new Error(result.message);
  return result;
}

function suspend(): never {
  throw new Error("A guarded tool cannot suspend. Use a rule with `otherwise: confirm`, or `requireApproval`.");
}
