import { type Conversation, findCall, type HostConversation, hostConversation } from "../../conversation/index.js";
import { type Allowed, checkOptions, clip, type Outcome, quote, stringify } from "../../core/index.js";
import type { Section, State, WritableState } from "../../decide/index.js";
import type { RunOptions } from "./run-reply.js";

/** A call that the model was told is held. Its result cannot be changed afterwards, so its end is told in a message. */
interface ToldHeld {
  readonly name: string;
  readonly text: string;
  /** The reply after which its end was told. That message may be lost, so the record stays until another reply comes. */
  readonly toldAfter?: string | undefined;
}

/** By the guard's id of the call. */
const TOLD_HELD: Section<ToldHeld> = "client-held";
const BETWEEN_REPLIES = "";

/** Gives an outcome as it stands now, and notes a call that still waits. */
export function noteHeld<Given extends Allowed | Outcome>(
  state: WritableState,
  outcome: Given,
  call: { name: string; text: string },
): Given | Outcome {
  const found = outcome.status === "held" ? findCall(state, outcome.callId) : undefined;
  const latest = found && found.status !== "elsewhere" ? found : outcome;
  if (latest.status === "held") state.set(TOLD_HELD, latest.callId, { name: call.name, text: clip(call.text, 2000) });
  else if (state.get(TOLD_HELD, latest.callId)) state.delete(TOLD_HELD, latest.callId);
  return latest;
}

/** Carries out those of the noted calls that have been decided. Other held calls are their own host's to run. */
export async function carryOutDecided(conversation: HostConversation, signal: AbortSignal | undefined): Promise<void> {
  const waiting = await conversation.update(({ state }) =>
    [...state.all(TOLD_HELD).keys()].flatMap((callId) => {
      const found = findCall(state, callId);
      return found?.status === "held" ? [found.approvalId] : [];
    }),
  );
  for (const only of waiting) await conversation.resume({ only, signal });
}

/** What the model has yet to hear of its held calls, if anything. `reply` names the one that it has just given. */
export function takeDecided(
  state: WritableState,
  conversation: HostConversation,
  reply = BETWEEN_REPLIES,
): string | undefined {
  const news: string[] = [];
  for (const [callId, call] of [...state.all(TOLD_HELD)]) {
    const outcome = endOf(state, callId);
    if (!outcome) continue;
    state.set(TOLD_HELD, callId, { ...call, toldAfter: reply });
    const result = stringify(conversation.describe(outcome));
    news.push(
      `Your held call to ${quote(call.name)} with ${call.text} has ended as: ${outcome.status}. Its result: ${result}`,
    );
  }
  return news.length > 0 ? ["This is from your tools, and not from the user.", ...news].join("\n") : undefined;
}

/** A new reply shows that the model has read what it was told before. */
export function forgetTold(state: WritableState, reply?: string): void {
  for (const [callId, { toldAfter }] of [...state.all(TOLD_HELD)]) {
    if (toldAfter !== undefined && toldAfter !== reply) state.delete(TOLD_HELD, callId);
  }
}

function endOf(state: State, callId: string): Outcome | undefined {
  const found = findCall(state, callId);
  return found?.status === "held" || found?.status === "elsewhere" ? undefined : found;
}

/** At the start of a turn: carries out what people have decided, and gives the message that tells the model so. */
export async function resumeCalls(
  given: Conversation,
  options: Pick<RunOptions, "signal"> | undefined,
): Promise<{ role: "user"; content: string }[]> {
  checkOptions("resumeToolCalls", options, ["signal"]);
  const conversation = hostConversation(given);
  await carryOutDecided(conversation, options?.signal);
  const content = await conversation.update(({ state }) => takeDecided(state, conversation));
  return content === undefined ? [] : [{ role: "user", content }];
}
