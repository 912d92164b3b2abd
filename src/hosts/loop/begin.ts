import { ConfigError, lengthOf } from "../../core/index.js";
import type { Budgets, OpenConversation } from "../../guard/index.js";
import { callsOf, closeTurn } from "./calls.js";
import { newProgress, type Progress } from "./progress.js";
import { addUsage } from "./spend.js";

const DEFAULT_MAX_INPUT = 20_000;

/** Begins a run for new input, or takes up the last one. A run that may not begin comes back already ended. */
export function begin(conversation: OpenConversation, input: string | undefined, budgets: Budgets): Progress {
  const { state } = conversation.runtime;
  const last = state.loop.get("progress") as Progress | undefined;
  if (input !== undefined) {
    const reason = inputFault(conversation, input, state.run + 1, budgets);
    // The conversation stays as it was, so a run that is held can still go on.
    if (reason) return { ...newProgress(state.run, undefined), ended: { status: "bad_input", reason } };
    conversation.user(input);
  }
  if (state.run === 0) throw new ConfigError("runAgent needs `input`: this conversation has no run to go on with.");
  if (last?.run === state.run) return resume(last);

  const unanswered = callsOf(state.history.items.at(-1));
  if (unanswered.length > 0) closeTurn(conversation, unanswered);
  reportLateCalls(conversation);
  const progress = newProgress(state.run, last?.known);
  // The host may have recorded messages itself, through `user`, and those have not been measured.
  for (let turn = (last?.run ?? 0) + 1; turn <= state.run; turn += 1) {
    const text = state.userMessages.items[turn - 1] ?? "";
    const reason = inputFault(conversation, text, turn, budgets);
    if (!reason) state.history.push({ role: "user", text });
    progress.ended = reason ? { status: "bad_input", reason } : undefined;
  }
  state.loop.set("progress", progress);
  return progress;
}

function resume(progress: Progress): Progress {
  if (progress.reserved) progress.usage = addUsage(progress.usage, progress.reserved);
  progress.reserved = undefined;
  return progress;
}

function inputFault(
  conversation: OpenConversation,
  text: unknown,
  turn: number,
  { turns }: Budgets,
): string | undefined {
  const { minLength = 1, maxLength = DEFAULT_MAX_INPUT } = conversation.runtime.setup.policy.input;
  if (turn > turns) return `This conversation has had its ${turns} turns (budgets.turns). Start a new one.`;
  if (typeof text !== "string") return "The input must be text.";
  if (text.length > maxLength * 2 || lengthOf(text) > maxLength) {
    return `The input is longer than ${maxLength} characters (input.max_length).`;
  }
  if (lengthOf(text.trim()) >= minLength) return undefined;
  return minLength > 1
    ? `The input is shorter than ${minLength} characters (input.min_length).`
    : "The input is blank.";
}

/** The model was told that these calls were waiting. Left at that, it might make them again. */
function reportLateCalls(conversation: OpenConversation): void {
  const { settled, history } = conversation.runtime.state;
  for (const { tool, status, code } of settled.entries.values()) {
    const text = `The call to ${tool} that was waiting for approval has since ended as: ${status === "denied" ? code : status}.`;
    history.push({ role: "user", text, correction: true });
  }
  settled.clear();
}
