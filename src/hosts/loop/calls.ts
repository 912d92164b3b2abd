import type { HostConversation } from "../../conversation/index.js";
import { type CallPart, type Message, type Outcome, SHAPE_CODES, type ToolResult } from "../../core/index.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";
import { answered, blockedAnswer, rateLimitedTurn, unstored, unusableTurn } from "./stops.js";

const ANSWER_TOO_EARLY = "Another call in the same reply did not succeed. Read its result, then answer again.";
const AFTER_THE_ANSWER = "It came after the answer, which ends the run.";
const ALREADY_HELD = "The same call was made before and held for approval, so this one was dropped.";

/** The calls of a message. For the last one of a history, these are the calls that have no result yet. */
export function callsOf(message: Message | undefined): CallPart[] {
  return message?.role === "assistant" ? message.parts.filter((part) => part.type === "call") : [];
}

/** Takes the last turn's calls to their results. After a pause or a crash, those that have ended give their outcome again. */
export async function runCalls(run: Run, calls: readonly CallPart[]): Promise<Stop | undefined> {
  const answerTool = run.conversation.setup.policy.answer.from?.tool;
  const answer = calls.find((call) => call.name === answerTool);
  const outcomes = await settle(run, answer ? calls.slice(0, calls.indexOf(answer)) : calls);
  // The model wrote its answer before it knew how the other calls would end, so it stands only if they went well.
  if (answer && outcomes.every(({ status }) => status === "ok")) outcomes.push(...(await settle(run, [answer])));

  const lost = (outcome: Outcome): boolean => "code" in outcome && outcome.code === "store_error";
  if (run.conversation.steps.isStored && outcomes.some(lost)) return unstored("the ledger is out of reach.");
  if (outcomes.some((outcome, at) => isHeld(outcome, calls[at]))) return run.interruption() ?? { status: "held" };
  for (const call of calls.slice(outcomes.length)) {
    outcomes.push(await dropCall(run, call, call === answer ? ANSWER_TOO_EARLY : AFTER_THE_ANSWER));
  }
  addResults(run, calls, outcomes);
  return tally(run, calls, outcomes);
}

/** Makes the calls side by side. A run that has been cut short withdraws those that are held. */
async function settle(run: Run, calls: readonly CallPart[]): Promise<Outcome[]> {
  const { conversation, budgets, progress } = run;
  // This aborts the signal if the time is up, so that no call starts late.
  run.interruption();
  const reply = `${progress.run} ${progress.steps}`;
  const make = (call: CallPart): Promise<Outcome> => {
    // Each call listens to its signal, and Node warns of more than ten listeners to one.
    const signal = calls.length > 4 ? AbortSignal.any([run.signal]) : run.signal;
    return conversation.call(call.name, call.arguments, {
      id: call.callId,
      once: true,
      reply,
      inRun: progress.run,
      maxRepeats: budgets.repeats,
      signal,
    });
  };
  const outcomes = await Promise.all(calls.map(make));
  if (!outcomes.some(({ status }) => status === "held")) return outcomes;

  await conversation.resume({ signal: run.signal });
  for (const [at, call] of calls.entries()) {
    if (!isHeld(outcomes[at], call)) continue;
    // A person may have answered while the other calls ran.
    const latest = await make(call);
    const reason = run.interruption()?.reason;
    const withdrawal = { approve: false, by: "checkrein", reason, withdrawn: true } as const;
    outcomes[at] =
      reason && latest.status === "held"
        ? ((await conversation.resolve(latest.approvalId, withdrawal)) as Outcome)
        : latest;
  }
  return outcomes;
}

function isHeld(outcome: Outcome | undefined, call: CallPart | undefined): boolean {
  return outcome?.status === "held" && outcome.callId === call?.callId;
}

function dropCall({ conversation }: Run, call: CallPart, why: string): Promise<Outcome> {
  return conversation.setAside(call.name, call.arguments, why, { id: call.callId, once: true });
}

export function addResults(
  { conversation, history, progress }: Run,
  calls: readonly CallPart[],
  outcomes: readonly Outcome[],
): void {
  history.push({
    role: "tool",
    results: calls.map((call, at) => resultFor(conversation, call, outcomes[at] as Outcome)),
  });
  if (progress.waiting.length > 0)
    progress.waiting = progress.waiting.filter((id) => !calls.some(({ callId }) => callId === id));
}

export function resultFor(conversation: HostConversation, { callId, name }: CallPart, outcome: Outcome): ToolResult {
  const isTwin = outcome.status === "held" && outcome.callId !== callId;
  const told: Outcome = isTwin
    ? { status: "denied", callId, code: "not_run", problems: [{ message: ALREADY_HELD }] }
    : outcome;
  return { callId, name, text: conversation.describe(told), isError: outcome.status !== "ok" };
}

/** Counts the turn's mishaps against the budgets, and finds its answer. */
function tally(run: Run, calls: readonly CallPart[], outcomes: readonly Outcome[]): Stop | undefined {
  const codes = outcomes.map((outcome) => (outcome.status === "denied" ? outcome.code : undefined));
  run.progress.validationErrors += codes.filter((code) => SHAPE_CODES.has(code)).length;
  if (codes.every((code) => code === "bad_json")) return unusableTurn(run);
  run.progress.unusable = 0;

  const answerTool = run.conversation.setup.policy.answer.from?.tool;
  const given = outcomes.find((_, at) => calls[at]?.name === answerTool);
  if (given?.status === "ok" && given.answer !== undefined) return answered(given.answer, given.wouldDeny);
  const repeated = calls.find((_, at) => codes[at] === "repeating");
  if (repeated) {
    const reason = `The model asked again for a call to ${repeated.name} that had run ${run.budgets.repeats} times, which is budgets.repeats.`;
    return { status: "repeating", reason };
  }
  if (given?.status === "withheld" || (given?.status === "denied" && given.code === "policy"))
    return blockedAnswer(run);
  return codes.includes("rate_limit") ? rateLimitedTurn(run) : undefined;
}
