import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { Outcome, PendingCall } from "../../core/index.js";
import { canonical, isObject, stringify } from "../../core/index.js";
import type { Session } from "../adapter/adapter.js";
import type { Attempt, Decision, Entry } from "../adapter/call-book.js";
import { readable } from "../adapter/raw-arguments.js";
import { invokeChecked, type Runnable } from "./tool.js";

export interface Reached {
  readonly call: ToolCall;
  readonly config: RunnableConfig;
  readonly tool: Runnable | undefined;
  readonly approver: string | undefined;
  /** Throws to pause the graph. On a resume the whole step runs again, and each call gives its answer in order. */
  readonly interrupt: ((value: unknown) => unknown) | undefined;
}

/** Takes one call through the guard, pausing the graph for as long as the guard holds it. */
export async function runCall(session: Session, reached: Reached): Promise<unknown> {
  const { calls, conversation } = session;
  const { call, config, tool } = reached;
  const id = call.id ?? "";
  takeEdit(calls.peek(id), call);
  const entry = calls.take(id, call.name, call.args);
  if ("error" in entry) return errorMessage(call, entry.error);

  let latest: { output?: unknown; signal?: unknown } = {};
  const attempt: Attempt = {
    signal: config.signal,
    async execute(args, { signal }) {
      if (!tool) return { error: "not_run", message: "The agent cannot run this tool." };
      // An attempt that timed out may still return, after the retry that replaced it.
      const slot: typeof latest = {};
      latest = slot;
      try {
        const { output, result } = await invokeChecked(tool, call, args, { ...config, signal });
        slot.output = output;
        return result;
      } catch (error) {
        if (!isSignalToGraph(error)) throw error;
        slot.signal = error;
        if (!isPause(error)) return null;
        throw error;
      }
    },
  };

  const waived: string[] = [...(entry.waived ?? [])];
  let outcome: Outcome | undefined;
  try {
    for (let replayed = 0; replayed < (entry.answers ?? 0); replayed += 1) reached.interrupt?.(undefined);
    if (entry.approvalId === undefined) outcome = await calls.advance(entry, attempt);
    while (!outcome || outcome.status === "held") {
      const pending = calls.pendingOf(entry);
      const rules = pending?.problems.map((problem) => problem.rule ?? "") ?? [];
      // Once the tool has paused, the next answer is the tool's, so the guard cannot ask anything new.
      if (outcome && entry.waived && !rules.every((rule) => waived.includes(rule))) {
        outcome = await calls.withdraw(outcome);
      } else {
        const decision = entry.waived ? { approve: true, by: reached.approver } : ask(entry, pending, reached);
        waived.push(...rules);
        outcome = await calls.advance(entry, attempt, decision);
      }
    }
  } catch (pause) {
    calls.putBack(entry);
    throw pause;
  }

  if (latest.signal === undefined) {
    const ending = calls.ending(outcome, latest.output);
    if ("error" in ending) return errorMessage(call, ending.error);
    return ending.value ?? errorMessage(call, "The agent cannot run this tool.");
  }
  if (isPause(latest.signal)) {
    // LangGraph requires a tool to have done nothing before it pauses, since it starts again from the top.
    await conversation.reconcile(outcome.callId, { happened: false, by: "checkrein" });
    calls.putBack({ ...entry, waived });
  }
  throw latest.signal;
}

/** A reviewer or another middleware may change a call. What it has become is then checked in its place. */
function takeEdit(entry: Entry | undefined, { name, args }: ToolCall): void {
  if (!entry || entry.asked || entry.refusal !== undefined) return;
  entry.name = name;
  if (canonical(args) !== canonical(readable(entry.text))) entry.text = stringify(args);
}

/** Asks in both forms of LangChain's own human-in-the-loop middleware, and takes either answer. */
function ask(entry: Entry, pending: PendingCall | undefined, { interrupt, approver }: Reached): Decision {
  const { id, name } = entry;
  const description = pending?.problems.map((problem) => problem.message).join("\n") ?? "";
  const action = { name, args: pending?.args ?? readable(entry.text), description };
  const answer = interrupt?.({
    type: "tool_approval",
    tool_call_id: id,
    ...action,
    actionRequests: [action],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "reject"] }],
  });
  entry.answers = (entry.answers ?? 0) + 1;
  const [decision, ...others] = isObject(answer) && Array.isArray(answer.decisions) ? answer.decisions : [answer];
  if (!isObject(decision) || others.length > 0) return { approve: false, by: approver };
  const reason = typeof decision.message === "string" ? decision.message : undefined;
  return { approve: decision.type === "approve", by: approver, reason };
}

/** LangGraph pauses, and hands over to a parent graph, by throwing. */
export function isSignalToGraph(error: unknown): boolean {
  return isObject(error) && error.is_bubble_up === true;
}

function isPause(error: unknown): boolean {
  return isObject(error) && Array.isArray(error.interrupts);
}

export function errorMessage(call: ToolCall, content: string): ToolMessage {
  return new ToolMessage({ content, name: call.name, tool_call_id: call.id ?? "", status: "error" });
}
