import { setAside } from "../../conversation/index.js";
import { type AssistantMessage, type CallPart, clip, isObject, type Outcome } from "../../core/index.js";
import { contextOf, decideAnswer } from "../../decide/index.js";
import type { Turn } from "./ask.js";
import { addResults, callsOf } from "./calls.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";
import { answered, blockedAnswer, unusableTurn } from "./stops.js";

/** Adds a turn to the history. Calls that may run are left for `runCalls`; everything else is dealt with here. */
export async function takeReply(run: Run, turn: Turn): Promise<Stop | undefined> {
  const { progress } = run;
  const { name: model, provider } = run.options.model;
  const { message, stop, usage, ms } = turn;
  const calls = callsOf(message);
  const text = textOf(message);
  const problem = problemOf(run, turn, calls, text);
  progress.steps += 1;
  run.history.push(message);
  const made = calls.map((call) => ({ callId: call.callId, name: call.name, arguments: call.arguments }));
  const step = progress.steps;
  run.later(({ events }) =>
    events.push({ type: "model_replied", step, model, provider, text, calls: made, stop, problem, usage, ms }),
  );

  if (problem !== undefined) return dropTurn(run, turn, calls, problem);
  if (calls.length === 0 && stop !== "pause") return takeAnswer(run, text);
  await run.save();
  return undefined;
}

async function takeAnswer(run: Run, text: string): Promise<Stop | undefined> {
  const { conversation, progress } = run;
  progress.unusable = 0;
  const { verdict } = await conversation.update(({ state, now }) =>
    decideAnswer(conversation.setup.policy.answer, text, { state, now, context: contextOf(state) }),
  );
  if (verdict.verdict === "allow") return answered(verdict.answer, verdict.wouldDeny);
  run.later(({ events }) => events.push({ type: "answer_blocked", problems: verdict.problems }));
  const reasons = verdict.problems.map(({ message }) => message).join(" ");
  correct(run, `Your answer was not shown to the user. ${reasons} Correct it and answer again.`);
  return blockedAnswer(run);
}

function textOf({ parts }: AssistantMessage): string {
  let text = "";
  for (const part of parts) if (part.type === "text" && part.text !== "") text += text ? ` ${part.text}` : part.text;
  return text;
}

/** Why nothing in the turn may run or be the answer, in words for the model. */
function problemOf(run: Run, { stop, problem }: Turn, calls: readonly CallPart[], text: string): string | undefined {
  if (stop === "length")
    return "Your reply was cut off at the output limit, so nothing in it was used. Send a shorter one.";
  if (stop === "refusal") return "The provider declined or filtered the reply, so nothing in it was used.";
  if (stop === "pause") return calls.length > 0 ? "Your reply was not finished, so no call in it ran." : undefined;
  if (stop !== "end") return clip(problem ?? "Your reply could not be read, so nothing in it was used.", 2000);
  if (calls.length > run.budgets.calls) {
    return `Your reply has ${calls.length} calls, so none ran. Send at most ${run.budgets.calls} at a time.`;
  }
  if (calls.length > 0) return undefined;
  if (text.trim() === "") return "Your reply was blank. Call a tool, or give your answer.";
  if (isCallInText(run, text)) return "You wrote a tool call as text, so it did not run. Make it as a real tool call.";
  return undefined;
}

/** Whether the whole text is a call to one of the tools, as small models sometimes print one. */
function isCallInText({ conversation }: Run, text: string): boolean {
  const bare = text.trim().replace(/^(?:```\w*|<tool_call>)|(?:```|<\/tool_call>)$/g, "");
  if (!/^\s*[[{]/.test(bare)) return false;
  try {
    const [first] = [JSON.parse(bare)].flat();
    const call = isObject(first?.function) ? first.function : first;
    const hasArguments = ["arguments", "args", "parameters", "input"].some((key) => key in call);
    return hasArguments && conversation.setup.offered.has(call.name ?? call.tool);
  } catch {
    return false;
  }
}

function dropTurn(run: Run, { stop }: Turn, calls: readonly CallPart[], problem: string): Stop | undefined {
  const outcomes = calls.map(
    ({ callId }): Outcome => ({ status: "denied", callId, code: "not_run", problems: [{ message: problem }] }),
  );
  for (const call of calls) run.later((step) => setAside(step, { ...call, tool: call.name }, problem));
  if (calls.length > 0) addResults(run, calls, outcomes);
  if (stop === "refusal") return { status: "model_error", reason: problem };
  if (calls.length === 0) correct(run, problem);
  if (stop === "malformed") run.progress.validationErrors += 1;
  return unusableTurn(run);
}

function correct({ history }: Run, text: string): void {
  history.push({ role: "user", text, correction: true });
}
