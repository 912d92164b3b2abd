import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { StructuredTool } from "@langchain/core/tools";
import { NotSentError } from "../../conversation/index.js";
import { canonical, isObject, mintCallId, type Outcome, rulesOf, stringify } from "../../core/index.js";
import { isMcpResult } from "../../decide/index.js";
import {
  type Answer,
  changeCall,
  findProposed,
  judgesResult,
  type ProposedCall,
  type Reached,
  readable,
  runCall,
  type Told,
  type Turn,
  toldOf,
} from "../adapter/index.js";
import { errorMessage, invokeChecked, isSignalToGraph, messageIn, UNWATCHED } from "./tool.js";

export interface ToolStep {
  readonly call: ToolCall;
  readonly config: RunnableConfig;
  readonly tool: StructuredTool | undefined;
  /** Throws to pause the graph. On a resume the whole step runs again, and each call gives its answer in order. */
  readonly interrupt: ((value: unknown) => unknown) | undefined;
}

/** Takes one call through the guard, pausing the graph for as long as the guard holds it. */
export async function runToolStep(turn: Turn, step: ToolStep): Promise<unknown> {
  const { conversation } = turn;
  const { call, config, tool } = step;
  const { id = "", name, args } = call;
  const outputs = new Map<unknown, unknown>();
  let signalToGraph: unknown;
  const run: Reached["run"] = async (checked, { signal }) => {
    if (!tool) throw new NotSentError("The agent cannot run this tool.");
    try {
      const { output, result } = await invokeChecked(tool, id, checked, {
        ...config,
        signal,
        ...(judgesResult(conversation, name) && UNWATCHED),
      });
      outputs.set(result, output);
      return result;
    } catch (error) {
      if (!isSignalToGraph(error)) throw error;
      signalToGraph = error;
      // LangGraph requires a tool to have done nothing before it pauses, since it starts again from the top.
      if (isPause(error)) throw new NotSentError("The tool paused.");
      return null;
    }
  };

  const outcome = await decide(turn, step, { id, name, args, signal: config.signal, run });
  if (isPause(signalToGraph)) {
    const changed = outcome.changedArgs === undefined ? {} : { text: stringify(outcome.changedArgs) };
    const attempt = mintCallId();
    await changeCall(conversation, id, { attempt, ...changed });
  }
  if (signalToGraph !== undefined) throw signalToGraph;
  const told = toldOf(conversation, outcome);
  if ("value" in told && told.note === undefined && outputs.has(told.value)) return outputs.get(told.value);

  const message = messageOf(call, told);
  const [output] = [...outputs.values()].slice(-1);
  if ("error" in told || !isObject(output) || !isObject(output.update)) return message;
  // A command keeps its other changes, and only its message is replaced.
  const old = messageIn(output, id);
  const messages = [output.update.messages ?? []].flat().map((one) => (one === old ? message : one));
  return Object.assign(output, { update: { ...output.update, messages } });
}

async function decide(turn: Turn, step: ToolStep, reached: Reached): Promise<Outcome> {
  const { conversation } = turn;
  const found = await findProposed(conversation, reached.id);
  // A call that has been decided elsewhere leaves nothing to ask.
  if (!found.call || (found.standing && found.standing.status !== "held")) return runCall(turn, reached);
  let { call } = found;
  const note = (changes: Partial<ProposedCall>): Promise<void> => {
    call = { ...call, ...changes };
    return changeCall(conversation, reached.id, changes);
  };
  // A reviewer or another middleware may change a call. What it has become is then checked in its place.
  const isFresh = !found.standing && !call.attempt && call.name !== "";
  if (isFresh && canonical(reached.args) !== canonical(readable(call.text, { isChecked: true })))
    await note({ text: stringify(reached.args) });
  if (isFresh && reached.name !== call.name) await note({ name: reached.name });

  for (let replayed = 0; replayed < (call.answers ?? 0); replayed += 1) step.interrupt?.(undefined);
  for (;;) {
    if (call.asked) turn.pause();
    const answer = call.asked ? ask(turn, step, call) : undefined;
    const outcome = await runCall(turn, { ...reached, answer });
    const answers = (call.answers ?? 0) + Number(answer !== undefined);
    if (outcome.status !== "held") {
      if (answer) await note({ answers, asked: undefined });
      return outcome;
    }
    const rules = rulesOf(outcome.problems);
    if (!call.attempt) await note({ answers, asked: outcome.approvalId, waived: [...(call.waived ?? []), ...rules] });
    else {
      // The next answer is for the tool, which has paused, so only what a person has approved already can go on.
      if (!rules.every((rule) => call.waived?.includes(rule))) return outcome;
      await changeCall(conversation, reached.id, { asked: outcome.approvalId });
      const again = await runCall({ ...turn, approver: "checkrein" }, { ...reached, answer: { approve: true } });
      await note({ asked: undefined });
      return again;
    }
  }
}

/** Asks in both forms of LangChain's own human-in-the-loop middleware, and takes either answer. */
function ask(
  { conversation }: Turn,
  { call: { id, name, args }, interrupt }: ToolStep,
  { asked }: ProposedCall,
): Answer {
  const pending = conversation.pending().find(({ approvalId }) => approvalId === asked);
  const description = pending?.problems.map((problem) => problem.message).join("\n") ?? "";
  const action = { name, args: pending?.args ?? args, description };
  const answer = interrupt?.({
    type: "tool_approval",
    tool_call_id: id,
    ...action,
    // An edit starts from these arguments, and passes the schema again.
    actionRequests: [{ ...action, args: pending?.sentArgs ?? action.args }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "edit", "reject"] }],
  });
  const [decision, ...others] = isObject(answer) && Array.isArray(answer.decisions) ? answer.decisions : [answer];
  if (!isObject(decision) || others.length > 0) return { approve: false };
  const { type, message, editedAction: edited } = decision;
  if (type === "edit" && isObject(edited) && edited.name === name && isObject(edited.args))
    return { approve: true, args: edited.args };
  return { approve: type === "approve", reason: typeof message === "string" ? message : undefined };
}

function isPause(error: unknown): boolean {
  return isObject(error) && Array.isArray(error.interrupts);
}

export function messageOf(call: Pick<ToolCall, "name" | "id">, told: Told): ToolMessage {
  if ("error" in told) return errorMessage(call, told.error);
  const { value = null, note = "" } = told;
  const mcp = isMcpResult(value) ? value : undefined;
  const shown = mcp?.content?.map(({ text }) => (typeof text === "string" ? text : "")).join("\n") || value;
  const content = note + (typeof shown === "string" ? shown : stringify(shown));
  return new ToolMessage({
    content,
    name: call.name,
    tool_call_id: call.id ?? "",
    status: mcp?.isError ? "error" : "success",
  });
}
