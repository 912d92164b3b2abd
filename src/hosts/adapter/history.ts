import { type HostConversation, recordUser, type Step } from "../../conversation/index.js";
import { clip, type Outcome, sha256, stringify } from "../../core/index.js";
import { HELD, headOf, type State } from "../../decide/index.js";
import { checkInput, faultOf } from "./budgets.js";
import { type Told, toldOf, withWayToAsk } from "./calls.js";
import { changeNotes, FIRST_RUNS, notesOf, PROPOSED, standingOf } from "./records.js";

// A framework's history may have come from a browser. Only the user's latest words are taken from it.

export interface PromptMessage {
  readonly role: "user" | "assistant" | "tool";
  /** Needed of users' and assistants' messages. */
  readonly text: string;
  /** The framework's id of a user's message. */
  readonly id?: string | undefined;
}

export interface PromptCall {
  readonly id: string;
  readonly name: string;
  /** Undefined where the history has none. */
  readonly result: unknown;
}

const MOST_AT_ONCE = 20;
const ENDED_BEFORE = "The run ended before it.";
const STILL_WAITS = "waits for a person's approval. Making it again asks again, and does not run it twice.";
const MADE_AGAIN = "The same call was made again, and that one stands for both.";

/**
 * Records the user's messages that end a prompt, each once however often its request is repeated. None of them has
 * had an answer, so the turn makes again every run since the first of them was sent, even if it was edited since.
 */
export async function recordUserMessages(
  conversation: HostConversation,
  messages: readonly PromptMessage[],
): Promise<void> {
  const end = messages.findLastIndex(({ role }) => role === "user") + 1;
  const answered = messages.slice(0, end).findLastIndex(({ role }) => role !== "user") + 1;
  // Each message begins a run, and a browser could send any number.
  const latest = [...messages.entries()].slice(Math.max(answered, end - MOST_AT_ONCE), end);
  if (end === 0 || (await conversation.update(({ state }) => notesOf(state).manual))) return;
  // A prompt that ends otherwise goes on from an approval, in a run that has begun.
  const areNew = end === messages.length;
  const { policy } = conversation.setup;
  if (areNew) await checkInput(conversation, messages[end - 1]?.text ?? "");

  conversation.retriedRun = await conversation.update((step) => {
    const { state } = step;
    const runs = latest.flatMap(([at, { text, id }]) => {
      if (faultOf(text, 0, policy) !== undefined) return [];
      // A message that is edited keeps its id, and the same words later on have another history.
      const sentAt = firstAttempt(messages, at);
      const before = id ?? messages.slice(0, sentAt).flatMap(({ role, text }) => (role === "tool" ? [] : [role, text]));
      const hash = sha256(stringify([before, text]));
      const isBare = id === undefined && sentAt === 0;
      const version = `${hash} ${isBare && areNew ? countBare(step, hash) : 0}`;
      const message = id === undefined ? version : sha256(id);
      if (areNew && recordUser(step, policy, text, version) === undefined && !state.get(FIRST_RUNS, message))
        state.set(FIRST_RUNS, message, headOf(state).run);
      return state.get(FIRST_RUNS, message) ?? [];
    });
    return runs.length > 0 ? Math.min(...runs) : undefined;
  });
}

/** A framework that stores the history keeps an attempt that got no answer, and appends its retry. */
function firstAttempt(messages: readonly PromptMessage[], at: number): number {
  let first = at;
  for (let earlier = at - 1; earlier >= 0; earlier -= 1) {
    const { role, text } = messages[earlier] as PromptMessage;
    const isAnswer = role === "assistant" && text !== "" && earlier === first - 1;
    if (isAnswer || (role === "user" && text !== messages[at]?.text)) break;
    if (role === "user") first = earlier;
  }
  return first;
}

/** With neither an id nor a history, only the same words twice in a row are taken for a retry. */
function countBare({ state }: Step, hash: string): number {
  const { bare } = notesOf(state);
  if (bare?.hash === hash) return bare.count;
  const count = (bare?.count ?? 0) + 1;
  changeNotes(state, { bare: { hash, count } });
  return count;
}

/** Taints the conversation with each result that the model is about to read and no guarded call gave. */
export async function noteUncheckedResults(
  conversation: HostConversation,
  calls: readonly PromptCall[],
): Promise<void> {
  if (calls.length === 0) return;
  const unchecked = await conversation.update(({ state }) =>
    calls.filter(({ id, result }) => {
      const call = state.get(PROPOSED, id);
      return result !== undefined && (!call || call.unchecked === "untrusted");
    }),
  );
  if (unchecked.length === 0) return;
  for (const { name, result } of unchecked) await conversation.noteUntrusted(name, result);
  await conversation.update(({ state }) => {
    for (const { id, name } of unchecked) state.set(PROPOSED, id, { name, text: "", unchecked: "noted" });
  });
}

/** The true result of each call whose result the history lacks, or has from before a person decided it. */
export function trueResults(
  state: State,
  conversation: HostConversation,
  calls: readonly PromptCall[],
): Map<string, Told> {
  const stale = calls.filter(({ id, result }) => result === undefined || state.get(PROPOSED, id)?.waited);
  return new Map(
    stale.flatMap(({ id, result }): [string, Told][] => {
      const standing = standingOf(state, id);
      // The framework has its own words for a tool's own question.
      if (!standing && result !== undefined) return [];
      const last = standing && calls.findLast((other) => standingOf(state, other.id)?.callId === standing.callId);
      let outcome: Outcome;
      if (!standing || last?.id !== id) outcome = notRun(id, standing ? MADE_AGAIN : ENDED_BEFORE);
      else if (standing.status === "elsewhere") outcome = { status: "unknown", callId: id, code: "interrupted" };
      else outcome = withWayToAsk(standing, id, state.get(PROPOSED, id));
      return [[id, toldOf(conversation, outcome)]];
    }),
  );
}

function notRun(callId: string, message: string): Outcome {
  return { status: "denied", callId, code: "not_run", problems: [{ message }] };
}

/** Tells of the writes and held calls that are not in the history. The response with the `unsent` ones may yet be lost. */
export function takeNews({ state }: Step, calls: readonly PromptCall[], unsent: readonly string[]): string[] {
  const { untold = [] } = notesOf(state);
  const waiting = Array.from(state.all(HELD).values(), ({ callId }) => callId);
  const news: string[] = [];
  const stillUntold = [...new Set([...untold, ...waiting])].filter((id) => {
    const [call, standing] = [state.get(PROPOSED, id), standingOf(state, id)];
    if (!call || !standing) return call?.asked !== undefined;
    if (standing.status === "elsewhere") return true;
    const isShown =
      calls.some((one) => one.id === id) || calls.some((one) => standingOf(state, one.id)?.callId === standing.callId);
    const wasDeniedAtOnce = standing.status === "denied" && !call.waited;
    if (!isShown && !wasDeniedAtOnce) {
      const args = standing.changedArgs === undefined ? call.text : stringify(standing.changedArgs);
      const ending = `has ended as: ${standing.status === "denied" ? standing.code : standing.status}.`;
      news.push(
        `Your earlier call to ${call.name} with ${clip(args, 500)} ${standing.status === "held" ? STILL_WAITS : ending}`,
      );
    }
    return standing.status === "held" || unsent.includes(id);
  });
  if (stillUntold.join() !== untold.join()) changeNotes(state, { untold: stillUntold });
  return news;
}

/** The text parts of a message, in the form that the frameworks share. */
export function textOfContent(content: string | readonly object[]): string {
  if (typeof content === "string") return content;
  const isText = (part: object): part is { text: string } =>
    "text" in part && typeof part.text === "string" && !("type" in part && part.type === "reasoning");
  return content.flatMap((part) => (isText(part) ? [part.text] : [])).join("\n");
}
