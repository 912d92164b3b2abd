import { deny, type HostCallOptions, type HostConversation, NotSentError } from "../../conversation/index.js";
import { type Allowed, ConfigError, canonical, isObject, type Outcome, stringify } from "../../core/index.js";
import { checkCall, denial, HELD, propose, readText, taint } from "../../decide/index.js";
import {
  executeWith,
  mayBeRounded,
  type Reached,
  ROUNDED,
  RunStoppedError,
  recordUserMessages,
  type Session,
  Turn,
  textOfContent,
} from "../adapter/index.js";
import { forgetTold, noteHeld, takeDecided } from "../client/index.js";
import type { QueryParameters, UserMessage } from "./types.js";

interface ToolUse {
  readonly tool_name: string;
  readonly tool_input: unknown;
  readonly tool_use_id: string;
  readonly tool_response?: unknown;
  readonly error?: string;
  readonly is_interrupt?: boolean;
  readonly agent_id?: string;
  readonly mcp_server?: { readonly source: string };
}

type Own = ReadonlyMap<string, unknown>;
type Hook = (input: never, signal: AbortSignal) => Promise<object>;

const UNCHECKED = "The guard could not check or record this step, so it was stopped.";
const TURNED_DOWN = "Claude Code turned the call down before it reached the guard.";
const NOT_SERVED = "The policy means another tool by this name.";
const SAME_ID = denial("not_run", "Another call with this id has not ended yet.");

/** The hooks of one `query()`. They remember only which of its calls are under way. */
export class Hooks {
  readonly conversation: HostConversation;
  /** The calls that `PreToolUse` has seen, until their batch ends. One that was allowed and has no report has a value. */
  readonly #seen = new Map<string, Promise<Allowed | undefined> | undefined>();
  /** The messages that the program has sent, and no hook has recorded yet. */
  readonly #typed: { readonly text: string; readonly id: string }[] = [];
  #reply = crypto.randomUUID();
  #turn: Turn;

  constructor(
    readonly session: Session,
    readonly own: Own,
    readonly server: string,
  ) {
    this.conversation = session.conversation;
    this.#turn = new Turn(session, undefined);
  }

  /** Each hook answers an error with a refusal. `onFailure` covers what a hook cannot catch, such as its own silence. */
  matchers(): Record<string, object> {
    const matcher = (hook: Hook, refuse: (reason: string) => object): object => {
      const callback = (input: never, _: unknown, { signal }: { signal: AbortSignal }): Promise<object> =>
        hook
          .call(this, input, signal)
          .catch((error) => refuse(error instanceof RunStoppedError ? error.message : UNCHECKED));
      return { hooks: [callback], onFailure: "block" };
    };
    const stop = (stopReason: string): object => ({ continue: false, stopReason, systemMessage: stopReason });
    return {
      UserPromptSubmit: matcher(this.#prompted, (reason) => ({ decision: "block", reason })),
      PreToolUse: matcher(this.#beforeTool, denied),
      PostToolUse: matcher(this.#afterTool, stop),
      PostToolUseFailure: matcher(this.#afterTool, stop),
      PostToolBatch: matcher(this.#afterBatch, stop),
      Stop: matcher(this.#stopped, stop),
    };
  }

  /** Claude Code submits prompts of its own, such as a subagent's report, and only the program's are the user's words. */
  watch(prompt: QueryParameters["prompt"], id: string | undefined): QueryParameters["prompt"] {
    if (typeof prompt === "string") {
      this.#typed.push({ text: prompt, id: id ?? crypto.randomUUID() });
      return prompt;
    }
    if (!prompt?.[Symbol.asyncIterator]) throw new ConfigError("wrap() takes what query() does: { prompt, options }.");
    if (id !== undefined) throw new ConfigError("`id` is for a text prompt. Give each streamed message a `uuid`.");
    return this.#watchStream(prompt);
  }

  async *#watchStream(messages: AsyncIterable<UserMessage>): AsyncGenerator<UserMessage> {
    for await (const sent of messages) {
      this.#typed.push({ text: textOfContent(sent.message.content), id: sent.uuid ?? crypto.randomUUID() });
      yield sent;
    }
  }

  async #prompted({ prompt }: { prompt: string }, signal: AbortSignal): Promise<object> {
    const { conversation } = this;
    await resumeOwn(this.session, this.own, signal);
    // Messages that were queued may come as one prompt.
    let rest = prompt;
    for (const sent of [...this.#typed]) {
      if (!rest.trimStart().startsWith(sent.text.trim())) continue;
      rest = rest.trimStart().slice(sent.text.trim().length);
      this.#typed.splice(this.#typed.indexOf(sent), 1);
      await recordUserMessages(conversation, [{ role: "user", ...sent }]);
    }
    if (rest.trim() !== "") await conversation.noteUntrusted("prompt", rest);
    this.#turn = new Turn(this.session, undefined);
    await this.#turn.beforeRequest({ calls: [], content: undefined });
    const news = await conversation.update(({ state }) => {
      const approved = [...state.all(HELD).values()].filter(({ approval }) => approval?.approve);
      const again = approved.filter(({ tool }) => !this.own.has(tool));
      const lines = again.map(
        (held) => `Your held call to ${held.tool} with ${held.arguments} is approved. Make it again.`,
      );
      return [takeDecided(state, conversation) ?? [], ...lines].flat().join("\n");
    });
    return withContext("UserPromptSubmit", news);
  }

  /** It never answers `allow`, which would override the program's own permission settings. */
  async #beforeTool(use: ToolUse, signal: AbortSignal): Promise<object> {
    const { conversation } = this;
    const { tool_name: name, tool_input: input, tool_use_id: id } = use;
    const key = keyOf(use);
    if (this.#seen.get(key)) return denied(conversation.describe({ status: "denied", callId: id, ...SAME_ID }));
    this.#seen.set(key, undefined);
    if (this.#isServed(use)) return {};
    if (this.own.has(name)) return denied(conversation.describe(await conversation.setAside(name, input, NOT_SERVED)));
    if (this.session.isUnguarded(name)) {
      // A hook that fails after the tool has run cannot keep its result from the model.
      await conversation.update(({ state }) => taint(state));
      return {};
    }
    const deciding = this.#decide(name, input, { id, signal });
    this.#seen.set(
      key,
      deciding.then(
        (one) => (one.status === "allowed" ? one : undefined),
        () => undefined,
      ),
    );
    const decided = await deciding;
    if (decided.status !== "allowed") return denied(conversation.describe(decided));
    if (canonical(decided.args) === canonical(input)) return {};
    return { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: decided.args } };
  }

  /** Takes a call to one of the guard's own tools to its end. Claude Code's permissions have already let it through. */
  async call(reached: Reached): Promise<Outcome> {
    const { name, args, signal } = reached;
    return (await this.#decide(name, args, { signal, execute: executeWith(this.session.runTool, reached) })) as Outcome;
  }

  async #decide(name: string, args: unknown, given: HostCallOptions): Promise<Allowed | Outcome> {
    const { conversation } = this;
    const { signal, execute } = given;
    const { repeats } = conversation.setup.policy.budgets;
    const maxRepeats = Number.isFinite(repeats) ? repeats : undefined;
    const options = { ...given, reply: this.#reply, maxRepeats, rejoin: !execute };
    const text = stringify(args ?? null);
    if (mayBeRounded(text)) return conversation.setAside(name, args, ROUNDED, options);
    const first = await (execute
      ? conversation.call(name, args, options)
      : conversation.authorize(name, args, options));
    if (first.status !== "held") return first;
    // The same call may have been made before, and decided since.
    const [resumed = first] = await conversation.resume({ only: first.approvalId, signal, execute });
    return conversation.update(({ state }) => noteHeld(state, resumed, { name, text })).catch(() => resumed);
  }

  async #afterTool(use: ToolUse & { hook_event_name: string }): Promise<object> {
    const { conversation } = this;
    const { tool_name: name, tool_response: response, error } = use;
    const allowed = await this.#take(use);
    if (!allowed) {
      if (this.session.isUnguarded(name)) await conversation.noteUntrusted(name, error ?? response);
      return {};
    }
    const isMcp = name.startsWith("mcp__");
    // An MCP failure may be a timeout or a lost connection, unless it is the tool's own JSON.
    const isUnclear = error !== undefined && (use.is_interrupt || (isMcp && !isObject(readText(error, "json"))));
    const content = error === undefined ? response : [{ type: "text", text: error }];
    const result =
      error !== undefined || (isMcp && Array.isArray(response)) ? { content, isError: error !== undefined } : response;
    const outcome = await conversation.report(allowed.callId, isUnclear ? { error } : { result });
    // The model reads this text, although the outcome does not hold it.
    if (!("result" in outcome)) await conversation.noteUntrusted(name, error ?? response);
    if (outcome.status === "unknown") return withContext(use.hook_event_name, conversation.describe(outcome));
    const changed =
      outcome.changedArgs === undefined ? "" : conversation.describe({ ...allowed, status: "ok", result: "" });
    return withContext(use.hook_event_name, changed);
  }

  /** Comes before each further request to the model, and lists the calls that no other hook has ended. */
  async #afterBatch(
    batch: { tool_calls: readonly ToolUse[]; agent_id?: string },
    signal: AbortSignal,
  ): Promise<object> {
    const { conversation } = this;
    for (const call of batch.tool_calls) {
      const use = { ...call, agent_id: batch.agent_id };
      if (!this.#seen.has(keyOf(use))) await this.#traceUnseen(use);
      const allowed = await this.#take(use);
      // A permission setting or another hook has turned it down, so it gives back what it reserved.
      if (allowed)
        await conversation.report(allowed.callId, { error: new NotSentError("Claude Code did not run it.") });
    }
    for (const call of batch.tool_calls) this.#seen.delete(keyOf({ ...call, agent_id: batch.agent_id }));
    this.#reply = crypto.randomUUID();
    await this.#turn.beforeRequest({ calls: [], content: undefined, signal });
    await conversation.update(({ state }) => forgetTold(state));
    return {};
  }

  async #stopped({ last_assistant_message: text }: { last_assistant_message?: string }): Promise<object> {
    if (text) await this.conversation.assistant(text);
    await this.conversation.update(({ state }) => forgetTold(state));
    return {};
  }

  async #traceUnseen({ tool_name, tool_input, tool_use_id: callId }: ToolUse): Promise<void> {
    const { offered, argumentLimits } = this.conversation.setup;
    const proposal = propose(this.#ownName(tool_name) ?? tool_name, tool_input, argumentLimits);
    const checked = await checkCall(offered, proposal);
    const isUnknown = checked.kind === "deny" && checked.code === "unknown_tool";
    const call = { callId, tool: proposal.name, arguments: proposal.text };
    await this.conversation.update((step) => deny(step, call, isUnknown ? checked : denial("not_run", TURNED_DOWN)));
  }

  #take(use: ToolUse): Promise<Allowed | undefined> | undefined {
    const allowed = this.#seen.get(keyOf(use));
    if (allowed) this.#seen.set(keyOf(use), undefined);
    return allowed;
  }

  /** A server from a settings file may have the same name as the guard's. */
  #isServed({ tool_name, mcp_server }: ToolUse): boolean {
    return mcp_server?.source === "sdk" && this.#ownName(tool_name) !== undefined;
  }

  #ownName(called: string): string | undefined {
    const prefix = `mcp__${this.server}__`;
    const name = called.slice(prefix.length);
    return called.startsWith(prefix) && this.own.has(name) ? name : undefined;
  }
}

/** Carries out the decided calls, but for the approved ones that only Claude Code can run. */
export async function resumeOwn(
  { conversation, runTool }: Session,
  own: Own,
  signal?: AbortSignal,
): Promise<Outcome[]> {
  const due = await conversation.update(({ state, now }) =>
    [...state.all(HELD).values()].filter(({ tool, approval, expiresAt }) =>
      approval ? own.has(tool) || !approval.approve : now >= expiresAt,
    ),
  );
  const outcomes: Outcome[] = [];
  for (const { approvalId: only } of due) {
    outcomes.push(...((await conversation.resume({ only, signal, execute: executeWith(runTool) })) as Outcome[]));
  }
  return outcomes;
}

function keyOf({ agent_id = "", tool_use_id }: ToolUse): string {
  return `${agent_id} ${tool_use_id}`;
}

function denied(permissionDecisionReason: string): object {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason } };
}

function withContext(hookEventName: string, additionalContext: string): object {
  return additionalContext === "" ? {} : { hookSpecificOutput: { hookEventName, additionalContext } };
}
