import {
  type Conversation,
  type Guard,
  type HostConversation,
  hostConversation,
  hostGuard,
} from "../../conversation/index.js";
import {
  ConfigError,
  checkOptions,
  cut,
  type Outcome,
  type Prices,
  quote,
  sha256,
  stringify,
  type TokenUsage,
  wireSchema,
} from "../../core/index.js";
import { headOf } from "../../decide/index.js";
import { mayBeRounded, ROUNDED } from "../adapter/index.js";
import { judgeReply } from "./budgets.js";
import { carryOutDecided, forgetTold, noteHeld, takeDecided } from "./held.js";

export interface RunOptions {
  /** Cancels the calls. */
  readonly signal?: AbortSignal | undefined;
  /** The model's, for `budgets.cost`. */
  readonly prices?: Prices | undefined;
}

/** A tool's arguments, in the JSON Schema that providers accept. */
export type ObjectSchema = { type: "object"; [keyword: string]: unknown };

export interface ClientCall {
  /** The provider's, which may be empty or used. */
  readonly id: string;
  readonly name: string;
  /** The raw text, or the value that the client has parsed from it. */
  readonly args: unknown;
  /** The text behind a parsed value, where it is known. A stored copy of the reply lacks it, so it names nothing. */
  readonly raw?: string | undefined;
  /** Why it cannot run, whatever the guard would say. */
  readonly obstacle?: string | undefined;
}

/** A provider's reply, as far as it matters here. */
export interface ClientReply<Call extends ClientCall> {
  readonly id: string | undefined;
  /** Whatever else tells it from an equal reply, such as its time and its token counts. */
  readonly marks: unknown;
  readonly usage: TokenUsage | undefined;
  readonly text: string;
  readonly calls: readonly Call[];
  /** How it stopped, unless that was a proper end. */
  readonly badEnd: string | undefined;
  /** What reached the model through tools that are not the guard's. */
  readonly found: readonly { readonly name: string; readonly result: unknown }[];
}

export interface Answers<Call> {
  /** One for each call, in the reply's order. */
  readonly results: { readonly call: Call; readonly text: string; readonly isError: boolean }[];
  /** To follow the results: how earlier held calls have ended, or why the answer may not be shown. */
  readonly news?: string | undefined;
}

/** Takes each call of a reply to its result. Given the same reply again, it runs nothing twice. */
export async function runReply<Call extends ClientCall>(
  given: Conversation,
  reply: ClientReply<Call>,
  options: RunOptions | undefined,
): Promise<Answers<Call>> {
  checkOptions("runToolCalls", options, ["signal", "prices"]);
  const conversation = hostConversation(given);
  const { calls, text, usage, badEnd } = reply;
  const key = await keyOf(conversation, reply);
  for (const { name, result } of reply.found) await conversation.noteUntrusted(name, result);
  const callIds = calls.map(({ id }, at) => `${cut(String(id), 100)}.${key}.${at}`);
  const counted = { key: reply.id ? key : undefined, text, callIds, isComplete: badEnd === undefined, usage };
  const judged = await judgeReply(conversation, counted, options?.prices);
  if (judged.correction) return { results: [], news: judged.correction };
  if (text.trim() !== "") await conversation.assistant(text, { id: key });
  const { repeats } = conversation.setup.policy.written.budgets;
  const maxRepeats = Number.isFinite(repeats) ? repeats : undefined;
  if (calls.length > 0) await carryOutDecided(conversation, options?.signal);

  const outcomes = await Promise.all(
    calls.map((call, at) => {
      const { name, raw: args = call.args } = call;
      // Without the reply's id, an equal reply may be a new one, and a read must not answer it from memory.
      const once = Boolean(reply.id) || conversation.setup.offered.get(name)?.policy.effect !== "read";
      // Node warns of more than ten listeners to one signal.
      const signal = options?.signal && AbortSignal.any([options.signal]);
      const named = { id: callIds[at], once, reply: key, signal, maxRepeats };
      const obstacle = judged.obstacle ?? obstacleOf(call, badEnd);
      return obstacle ? conversation.setAside(name, args, obstacle, named) : conversation.call(name, args, named);
    }),
  );

  const answer = (latest: readonly Outcome[], news?: string): Answers<Call> => ({
    results: latest.map((outcome, at) => ({
      call: calls[at] as Call,
      text: conversation.describe(outcome),
      isError: outcome.status !== "ok",
    })),
    news,
  });
  return conversation
    .update(({ state }) => {
      const latest = calls.map(({ name, args }, at) =>
        noteHeld(state, outcomes[at] as Outcome, { name, text: textOf(args) }),
      );
      forgetTold(state, key);
      return answer(latest, calls.length > 0 ? takeDecided(state, conversation, key) : undefined);
    })
    .catch(() => answer(outcomes));
}

/** Providers reuse the ids of calls, so a call is named by all that is known of its reply. */
async function keyOf(
  conversation: HostConversation,
  { id, marks, text, calls }: ClientReply<ClientCall>,
): Promise<string> {
  const name = id || (await conversation.update(({ state }) => headOf(state).run));
  return sha256(stringify([name, marks, text, calls.map((call) => [call.id, call.name, textOf(call.args)])])).slice(
    0,
    16,
  );
}

function obstacleOf({ args, raw, obstacle }: ClientCall, badEnd: string | undefined): string | undefined {
  if (badEnd !== undefined) return `Your reply did not come to a proper end (${badEnd}), so none of its calls ran.`;
  return obstacle ?? (raw === undefined && mayBeRounded(textOf(args)) ? ROUNDED : undefined);
}

function textOf(args: unknown): string {
  return typeof args === "string" ? args : stringify(args ?? null);
}

/** The tools that a model may be offered. Throws `ConfigError` for a name that providers refuse. */
export function specsOf(guard: Guard): { name: string; description: string; schema: ObjectSchema }[] {
  return hostGuard(guard).tools.map(({ name, description, input }) => {
    if (/^[\w-]{1,64}$/.test(name)) return { name, description, schema: wireSchema(input) as ObjectSchema };
    const fix = "Use at most 64 letters, digits, hyphens and underscores.";
    throw new ConfigError([{ message: `Providers refuse the tool name ${quote(name)}.`, fix }]);
  });
}
