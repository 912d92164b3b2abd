import { setMaxListeners } from "node:events";
import type { CallPart, Message, ToolResult } from "../../core/index.js";
import { type PendingCall, SHAPE_CODES } from "../../core/index.js";
import type { OpenConversation, Settled } from "../../guard/index.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";
import { answered, blockedAnswer, rateLimitedTurn, unusableTurn } from "./stops.js";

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
  const { settled, held } = runtime.state;
  const answerTool = runtime.setup.policy.answer.from?.tool;
  const answer = calls.find((call) => call.name === answerTool);
  const others = answer ? calls.slice(0, calls.indexOf(answer)) : calls;
  // The model wrote its answer before it knew how the other calls would end, so it stands only if they went well.
  const mayAnswer = (): boolean => others.every((call) => settled.get(call.callId)?.status === "ok");
  const hasEnded = (call: CallPart): boolean => settled.get(call.callId) !== undefined;

  for (;;) {
    const due = answer && mayAnswer() ? [answer] : others;
    const work = runtime.resolving.size > 0 ? [...runtime.resolving] : dispatch(run, due);
    if (work.length === 0 && held.entries.size > 0) work.push(...withdraw(run, calls));
    if (work.length === 0) break;
    await (work.length === 1 ? work[0] : Promise.all(work));
    if (runtime.recorder.failure !== undefined) return run.interruption();
    if (!answer && held.entries.size + runtime.resolving.size === 0 && calls.every(hasEnded)) break;
  }
  if (held.entries.size > 0 && pendingAmong(conversation, calls).length > 0)
    return run.interruption() ?? { status: "held" };

  for (const call of answer ? calls.slice(others.length) : []) {
    if (hasEnded(call)) continue;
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
    if (!settled.get(callId)) {
      const [held] = pendingAmong(conversation, [call]);
      if (held) return { callId, name, text: conversation.describe({ status: "held", ...held }), isError: true };
      conversation.setAsideForLoop(call, "The run ended before it.");
    }
    const ending = settled.get(callId) as Settled;
    settled.delete(callId);
    endings.push(ending);
    return { callId, name, text: ending.text, isError: ending.status !== "ok" };
  });
  history.push({ role: "tool", results });
  return endings;
}

/** Starts the calls that have neither ended nor been held. */
function dispatch(run: Run, calls: readonly CallPart[]): Promise<unknown>[] {
  const { conversation, runtime, budgets, signal } = run;
  const held = pendingAmong(conversation, calls);
  const fresh = calls.filter(
    ({ callId }) => !runtime.state.settled.get(callId) && !held.some((one) => one.callId === callId),
  );
  // This aborts the signal if the time is up, so that no call starts late.
  if (fresh.length > 0) run.interruption();
  // Each call listens to the signal, and Node warns of more than ten listeners.
  if (fresh.length > 4) setMaxListeners(0, signal);
  return fresh.map((call) => conversation.callForLoop(call, budgets.repeats, signal));
}

/** Turns down the held calls that have expired or whose run has been cut short. Each is tried once. */
function withdraw(run: Run, calls: readonly CallPart[]): Promise<unknown>[] {
  const { conversation, withdrawn } = run;
  return pendingAmong(conversation, calls).flatMap(({ approvalId, expiresAt }) => {
    const reason = run.interruption()?.reason;
    if (withdrawn.has(approvalId) || (!reason && run.at < expiresAt)) return [];
    withdrawn.add(approvalId);
    return [conversation.resolve(approvalId, { approve: false, by: "checkrein", reason })];
  });
}

const isPlainSuccess = ({ status, answer }: Settled): boolean => status === "ok" && answer === undefined;

function tally(run: Run, endings: readonly Settled[]): Stop | undefined {
  if (endings.every(isPlainSuccess)) {
    run.progress.unusable = 0;
    return undefined;
  }
  const refused = (code: string) => (ending: Settled) => ending.status === "denied" && ending.code === code;
  run.progress.validationErrors += endings.filter(
    ({ status, code }) => status === "denied" && SHAPE_CODES.has(code),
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
