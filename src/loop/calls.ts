import type { CallPart, Message, ToolResult } from "../core/messages.js";
import type { PendingCall } from "../core/outcome.js";
import type { OpenConversation, Settled } from "../guard/index.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";
import { answered, blockedAnswer, rateLimitedTurn, unusableTurn } from "./stops.js";

const INVALID = new Set<string | undefined>(["unknown_tool", "bad_json", "bad_args"]);
const ANSWER_TOO_EARLY = "Another call in the same reply did not succeed. Read its result, then answer again.";
const AFTER_THE_ANSWER = "It came after the answer, which ends the run.";

/** The calls of a message. For the last one of a history, these are the calls that have no result yet. */
export function callsOf(message: Message | undefined): CallPart[] {
  return message?.role === "assistant" ? message.parts.filter((part) => part.type === "call") : [];
}

export function pendingAmong(conversation: OpenConversation, calls: readonly CallPart[]): PendingCall[] {
  if (conversation.runtime.state.held.entries.size === 0) return [];
  return conversation.pending().filter((held) => calls.some((call) => call.callId === held.callId));
}

/** Takes the last turn's calls to their results. After a pause or a crash it picks up those that have none. */
export async function runCalls(run: Run, calls: readonly CallPart[]): Promise<Stop | undefined> {
  const { conversation, runtime } = run;
  const { settled } = runtime.state;
  const answerTool = runtime.setup.policy.answer.from?.tool;
  const answerAt = answerTool === undefined ? -1 : calls.findIndex((call) => call.name === answerTool);

  await dispatch(run, answerAt < 0 ? calls : calls.slice(0, answerAt));
  const answer = calls[answerAt];
  if (answer && pendingAmong(conversation, calls.slice(0, answerAt)).length === 0) {
    // The model wrote its answer before it knew how the other calls would end, so it stands only if they went well.
    if (calls.slice(0, answerAt).every((call) => settled.get(call.callId)?.status === "ok"))
      await dispatch(run, [answer]);
    else if (!settled.get(answer.callId)) conversation.setAsideForLoop(answer, ANSWER_TOO_EARLY);
  }
  if (runtime.state.held.entries.size > 0 && (await stillHeld(run, calls))) return { status: "held" };

  for (const call of calls) {
    if (settled.get(call.callId)) continue;
    conversation.setAsideForLoop(call, call === answer ? ANSWER_TOO_EARLY : AFTER_THE_ANSWER);
  }
  run.touch();
  return tally(run, closeTurn(conversation, calls));
}

/** Gives every call its one result in the history. Those that have not ended are told the truth: they have not run. */
export function closeTurn(conversation: OpenConversation, calls: readonly CallPart[]): Settled[] {
  const { settled, history } = conversation.runtime.state;
  const endings: Settled[] = [];
  const results = calls.map((call): ToolResult => {
    const { callId, name } = call;
    const [held] = settled.get(callId) ? [] : pendingAmong(conversation, [call]);
    if (held) return { callId, name, text: conversation.describe({ status: "held", ...held }), isError: true };
    if (!settled.get(callId)) conversation.setAsideForLoop(call, "The run ended before it.");
    const ending = settled.get(callId) as Settled;
    settled.delete(callId);
    endings.push(ending);
    return { callId, name, text: ending.text, isError: ending.status !== "ok" };
  });
  history.push({ role: "tool", results });
  return endings;
}

function dispatch(run: Run, calls: readonly CallPart[]): Promise<unknown> | undefined {
  const { conversation, runtime, budgets, signal } = run;
  const held = pendingAmong(conversation, calls);
  const fresh = calls.filter(
    ({ callId }) => !runtime.state.settled.get(callId) && !held.some((one) => one.callId === callId),
  );
  // This aborts the signal if the time is up, so that no call starts late.
  run.interruption();
  const running = fresh.map((call) => conversation.callForLoop(call, budgets.repeats, signal));
  return running.length > 1 ? Promise.all(running) : running[0];
}

/** Turns down the held calls that have expired or whose run was cancelled, and says whether any are left. */
async function stillHeld(run: Run, calls: readonly CallPart[]): Promise<boolean> {
  const { conversation } = run;
  const reason = run.interruption()?.reason;
  for (const { approvalId, expiresAt } of pendingAmong(conversation, calls)) {
    if (reason || expiresAt <= run.now())
      await conversation.resolve(approvalId, { approve: false, by: "checkrein", reason });
  }
  return !reason && pendingAmong(conversation, calls).length > 0;
}

function tally(run: Run, endings: readonly Settled[]): Stop | undefined {
  const refused = (code: string) => (ending: Settled) => ending.status === "denied" && ending.code === code;
  run.progress.validationErrors += endings.filter(
    ({ status, code }) => status === "denied" && INVALID.has(code),
  ).length;
  if (endings.every(refused("bad_json"))) return unusableTurn(run);
  run.progress.unusable = 0;

  const given = endings.find(({ answer }) => answer !== undefined);
  if (typeof given?.answer === "string") return answered(given.answer, given.wouldDeny);
  const repeated = endings.find(refused("repeating"));
  if (repeated) {
    const reason = `The model asked again for a call to ${repeated.tool} that had run ${run.budgets.repeats} times, which is budgets.repeats.`;
    return { status: "repeating", reason };
  }
  if (given) return blockedAnswer(run);
  return endings.some(({ code }) => code === "rate_limit") ? rateLimitedTurn(run) : undefined;
}
