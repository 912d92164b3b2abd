import { findCall, type HostConversation, recordUser, type Step, setAside } from "../../conversation/index.js";
import { ConfigError, type Message, mintCallId, type Outcome } from "../../core/index.js";
import { addUsage, ENDED, headOf, inputFault, listIn, USER_MESSAGES } from "../../decide/index.js";
import type { Budgets } from "../../policy/index.js";
import { callsOf, resultFor } from "./calls.js";
import { HISTORY, LOOP, newProgress, PROGRESS, type Progress } from "./progress.js";

export type Beginning =
  | { readonly kind: "started" | "resumed"; readonly progress: Progress; readonly history: Message[] }
  /** Nothing was changed: the run had ended already, or its input was refused. */
  | { readonly kind: "ended" | "refused"; readonly progress: Progress };

/** Begins a run for new input, or takes up the last one. */
export function begin(
  step: Step,
  conversation: HostConversation,
  input: string | undefined,
  budgets: Budgets,
): Beginning {
  const { state } = step;
  const { policy } = conversation.setup;
  const last = state.get(LOOP, PROGRESS);
  if (input !== undefined) {
    const reason = inputFault(input, headOf(state).run + 1, policy.input, budgets);
    // The conversation stays as it was, so a run that is held can still go on.
    if (reason)
      return { kind: "refused", progress: { ...newProgress(0, last), ended: { status: "bad_input", reason } } };
    recordUser(step, policy, input);
  }
  const { run } = headOf(state);
  if (run === 0) throw new ConfigError("runAgent needs `input`: this conversation has no run to go on with.");
  if (last?.run === run && last.ended) return { kind: "ended", progress: last };

  const history = listIn(state, HISTORY);
  const stored = history.length;
  const progress = last?.run === run ? resumed(last) : newProgress(run, last);
  progress.owner = mintCallId();
  if (last?.run !== run) {
    progress.waiting = closeLastRun(step, conversation, history, progress.waiting);
    // The host may have recorded messages itself, through `user`, and those have not been measured.
    for (let turn = (last?.run ?? 0) + 1; turn <= run; turn += 1) {
      const text = state.get(USER_MESSAGES, String(turn - 1)) ?? "";
      const reason = inputFault(text, turn, policy.input, budgets);
      if (!reason) history.push({ role: "user", text });
      progress.ended = reason ? { status: "bad_input", reason } : undefined;
    }
  }
  for (let at = stored; at < history.length; at += 1) state.set(HISTORY, String(at), history[at] as Message);
  state.set(LOOP, PROGRESS, { ...progress });
  return { kind: last?.run === run ? "resumed" : "started", progress, history };
}

function resumed(last: Progress): Progress {
  return { ...last, usage: last.reserved ? addUsage(last.usage, last.reserved) : last.usage, reserved: undefined };
}

/** Gives each call of an unfinished turn a result, and tells the model of those that have ended since it was told that they wait. */
function closeLastRun(
  step: Step,
  conversation: HostConversation,
  history: Message[],
  waiting: readonly string[],
): string[] {
  const stillWaiting: string[] = [];
  const calls = callsOf(history.at(-1));
  const results = calls.map((call) => {
    const { callId } = call;
    const found =
      findCall(step.state, callId) ?? setAside(step, { ...call, tool: call.name }, "The run ended before it.");
    const isRunning = found.status === "elsewhere";
    if (isRunning || (found.status === "held" && found.callId === callId)) stillWaiting.push(callId);
    return resultFor(conversation, call, isRunning ? { status: "unknown", callId, code: "interrupted" } : found);
  });
  if (results.length > 0) history.push({ role: "tool", results });

  for (const callId of waiting.filter((id) => !calls.some((call) => call.callId === id))) {
    const ended = step.state.get(ENDED, callId);
    if (ended) history.push({ role: "user", text: lateNews(ended.tool, ended.outcome), correction: true });
    else stillWaiting.push(callId);
  }
  return stillWaiting;
}

function lateNews(tool: string, outcome: Outcome): string {
  const changed =
    outcome.changedArgs === undefined
      ? ""
      : ` A person changed its arguments to ${JSON.stringify(outcome.changedArgs)}.`;
  return `The call to ${tool} that was waiting for approval has since ended as: ${outcome.status === "denied" ? outcome.code : outcome.status}.${changed}`;
}
