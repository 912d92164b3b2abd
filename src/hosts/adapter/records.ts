import { findCall, type HostConversation } from "../../conversation/index.js";
import { ConfigError, isObject, type Outcome, type Usage } from "../../core/index.js";
import { headOf, NO_USAGE, ONLY, type Section, type State, type WritableState } from "../../decide/index.js";

// What an adapter notes in a conversation, since any process may serve its next request.

/** A call as the model made it. A call that has no such record does not run. */
export interface ProposedCall {
  readonly name: string;
  /** The raw argument text. This is what is checked, whatever the framework makes of it. */
  readonly text: string;
  readonly reply?: string | undefined;
  /** The conversation's `retriedRun` when the model made it, for the later request that brings its approval. */
  readonly retriedRun?: number | undefined;
  /** The framework runs it with no check. `untrusted`: its result has yet to taint the conversation. */
  readonly unchecked?: "untrusted" | "noted" | undefined;
  /** What the framework has put to a person: an approval of the guard's, by its id, or the tool's own question. */
  readonly asked?: string | undefined;
  /** The framework was told that the call waits, so its history may not have the outcome. */
  readonly waited?: boolean | undefined;
  /** The id under which the guard takes it, once a tool that paused has to start again. */
  readonly attempt?: string | undefined;
  /** LangGraph only: how many of the guard's questions were answered, and the rules that they were about. */
  readonly answers?: number | undefined;
  readonly waived?: readonly string[] | undefined;
}

export const TOOLS_OWN_QUESTION = "tool";

/** How far a run has come, so that its budgets hold across requests. */
export interface Progress {
  readonly run: number;
  readonly steps: number;
  readonly activeMs: number;
  readonly usage: Usage;
  /** The allowances of requests that have had no reply, by the request's id. */
  readonly reserved: Readonly<Record<string, Usage>>;
  /** Unusable replies in a row, and failed requests in a row. */
  readonly unusable: number;
  readonly failures: number;
  readonly blockedAnswers: number;
  readonly rateLimited: number;
  readonly validationErrors: number;
  /** The calls of the latest reply, until the next request has counted how they ended. */
  readonly latest: readonly string[];
}

/** What lasts from one run to the next. */
export interface Notes {
  /** The host records the user's messages itself. */
  readonly manual?: boolean | undefined;
  /** The latest message that came with neither an id nor a history, and how many such there have been. */
  readonly bare?: { readonly hash: string; readonly count: number } | undefined;
  /** The writes and held calls whose end the model has not been told. */
  readonly untold?: readonly string[] | undefined;
  /** The size of the latest request, and the tokens that its provider counted. */
  readonly measured?: { readonly bytes: number; readonly tokens: number } | undefined;
}

/** By the id that the framework knows the call by. */
export const PROPOSED: Section<ProposedCall> = "adapter-call";
export const PROGRESS: Section<Progress> = "adapter-run";
/** The run that each of the user's messages first began. */
export const FIRST_RUNS: Section<number> = "adapter-message";
const NOTES: Section<Notes> = "adapter-notes";
const VERSION_1: Section<unknown> = "adapter";

export function notesOf(state: State): Notes {
  return state.get(NOTES, ONLY) ?? {};
}

export function changeNotes(state: WritableState, changes: Notes): void {
  state.set(NOTES, ONLY, { ...notesOf(state), ...changes });
}

export function changeCall(conversation: HostConversation, id: string, changes: Partial<ProposedCall>): Promise<void> {
  return conversation.update(({ state }) => {
    const call = state.get(PROPOSED, id);
    if (call) state.set(PROPOSED, id, { ...call, ...changes });
  });
}

export function progressOf(state: State): Progress {
  const { run } = headOf(state);
  const stored = state.get(PROGRESS, ONLY);
  if (stored?.run === run) return stored;
  const counts = { unusable: 0, failures: 0, blockedAnswers: 0, rateLimited: 0, validationErrors: 0 };
  return { run, steps: 0, activeMs: 0, usage: NO_USAGE, reserved: {}, latest: [], ...counts };
}

export type Standing = Outcome | { readonly status: "elsewhere"; readonly callId: string } | undefined;

/** How a call stands. One that was held beside an equal call stands as that call does. */
export function standingOf(state: State, id: string): Standing {
  const callId = state.get(PROPOSED, id)?.attempt ?? id;
  const found = findCall(state, callId);
  return found?.status === "held" && found.callId !== callId ? findCall(state, found.callId) : found;
}

export function hasRun(standing: Standing): boolean {
  return standing !== undefined && standing.status !== "held" && standing.status !== "denied";
}

interface Version1 {
  readonly version: number;
  readonly calls: {
    readonly ids: readonly string[];
    readonly entries: readonly (Pick<ProposedCall, "name" | "text" | "answers" | "waived"> & {
      readonly id: string;
      readonly refusal?: string;
      readonly approvalId?: string;
      readonly asked?: boolean;
    })[];
  };
  readonly turns?: { readonly manual: boolean };
}

/** Spreads the one record that version 1 snapshots had over today's. Throws `ConfigError` if it is damaged. */
export function upgrade(state: WritableState): void {
  const saved = state.get(VERSION_1, ONLY) as Version1 | undefined;
  if (saved === undefined) return;
  const { ids, entries } = saved.calls ?? {};
  if (saved.version !== 1 || !Array.isArray(ids) || !Array.isArray(entries) || !entries.every(isObject)) {
    throw new ConfigError('This snapshot\'s "adapter" record is damaged. Pass what snapshot() returned, unchanged.');
  }
  // No tool has an empty name, so a call that has ended can never run again.
  for (const id of ids) state.set(PROPOSED, id, { name: "", text: "" });
  const open = saved.calls.entries.filter(({ refusal }) => refusal === undefined);
  for (const { id, name, text, approvalId, asked, answers, waived } of open) {
    const question = approvalId ?? (asked && !waived ? TOOLS_OWN_QUESTION : undefined);
    const attempt = waived && `${id}~1`;
    state.set(PROPOSED, id, { name, text, reply: "", asked: question, waited: asked, attempt, answers, waived });
  }
  changeNotes(state, { manual: saved.turns?.manual, untold: open.map(({ id }) => id) });
  state.delete(VERSION_1, ONLY);
}

/** For `open`, which cannot wait. Nothing else has a conversation in memory yet, so it needs no step. */
export function upgradeAtOnce(conversation: HostConversation): void {
  upgrade(conversation.steps.records.values);
}
