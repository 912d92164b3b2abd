import { ConfigError, checkOptions } from "../core/index.js";
import { ASSISTANT_MESSAGES, changeHead, headOf, MESSAGE_IDS, noteUserText, USER_MESSAGES } from "../decide/index.js";
import type { BoundPolicy } from "../policy/index.js";
import type { Step } from "./steps/index.js";
import type { MessageOptions } from "./types.js";

/** Gives the message's id, if it has one. */
export function checkMessage(method: string, text: unknown, options: MessageOptions): string | undefined {
  if (typeof text !== "string")
    throw new ConfigError(`${method}() takes the text that the ${method === "user" ? "user typed" : "model said"}.`);
  checkOptions(method, options, ["id"]);
  return options.id === undefined || options.id === "" ? undefined : String(options.id);
}

/** Begins a run. If a message with this id has begun one already, it changes nothing and gives that run's number. */
export function recordUser(
  { state, events }: Step,
  policy: BoundPolicy,
  text: string,
  id?: string,
): number | undefined {
  const earlier = id === undefined ? undefined : state.get(MESSAGE_IDS, `user ${id}`);
  if (earlier !== undefined) return earlier;
  const { run } = headOf(state);
  state.set(USER_MESSAGES, String(run), text);
  changeHead(state, { run: run + 1 });
  if (id !== undefined) state.set(MESSAGE_IDS, `user ${id}`, run + 1);
  noteUserText(state, policy, text);
  events.push({ type: "run_started", input: text });
  return undefined;
}

/** Adds to `assistant_messages`. False if a message with this id is there already. */
export function recordAssistant({ state }: Step, text: string, id?: string): boolean {
  if (id !== undefined && state.get(MESSAGE_IDS, `assistant ${id}`) !== undefined) return false;
  const { replies, run } = headOf(state);
  state.set(ASSISTANT_MESSAGES, String(replies), text);
  changeHead(state, { replies: replies + 1 });
  if (id !== undefined) state.set(MESSAGE_IDS, `assistant ${id}`, run);
  return true;
}
