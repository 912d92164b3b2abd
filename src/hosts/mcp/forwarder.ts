import { ProtocolError } from "@modelcontextprotocol/client";
import { type Execute, type HostConversation, NotSentError } from "../../conversation/index.js";
import { type Allowed, clip, isObject, messageOf, type Outcome, redactSecrets, stringify } from "../../core/index.js";
import type { Catalog } from "./catalog.js";
import { type Caller, exact, type Result } from "./protocol/index.js";

/** Protocol errors by which a server turns a request down. After any other, a write may have happened. */
const REFUSALS = new Set([-32700, -32600, -32601, -32602, -32020, -32021, -32022, -32042]);

/** What a server answered. `read` is the form of it that the guard was given. */
type Answer = { readonly guarded: boolean } & (
  | { readonly result: Result; readonly read: Result }
  | { readonly error: unknown }
);

export function errorResult(text: string): Result {
  return { content: [{ type: "text", text }], isError: true };
}

/** What a client is shown of a server's error. */
export function shownOf(error: unknown): unknown[] {
  return [messageOf(error), error instanceof ProtocolError ? error.data : null];
}

/** Runs one request's call and look-ups for the guard, and turns the outcome into the client's reply. */
export class Forwarder {
  readonly #answers = new Map<string, Answer>();

  constructor(
    private readonly request: { readonly name: string; readonly caller: Caller },
    private readonly conversation: HostConversation,
    private readonly catalog: Catalog,
  ) {}

  readonly execute: Execute = async (args, { signal }, { tool, callId }) => {
    const offer = this.catalog.offers.get(tool);
    const checks = this.conversation.setup.policy.tools.get(tool)?.result;
    const guarded = Boolean(checks?.rules.length || checks?.redact);
    this.#answers.delete(callId);
    try {
      if (!offer) throw new NotSentError("Its server no longer offers the tool.");
      const { upstream, listed } = offer;
      const caller = this.#callerFor(tool, { guarded });
      const session = await upstream.sessionFor(caller.capabilities);
      const sent = await session.forward(
        "tools/call",
        { name: listed.name, arguments: args },
        { caller, signal, tool: listed },
      );
      const content = Array.isArray(sent.content)
        ? sent.content.filter((block) => typeof block?.type === "string")
        : [];
      const result = { ...sent, content };
      const read = { ...exact(result), isError: Boolean(sent.isError) };
      this.#answers.set(callId, { guarded, result, read });
      return read;
    } catch (error) {
      if (!signal.aborted) this.#answers.set(callId, { guarded, error });
      if (error instanceof ProtocolError && REFUSALS.has(error.code))
        return { error: "refused", message: error.message };
      throw error;
    }
  };

  async reply(outcome: Allowed | Outcome): Promise<Result> {
    const answer = this.#answers.get(outcome.callId);
    const code = "code" in outcome ? outcome.code : undefined;
    const described = (): string => this.conversation.describe(outcome);
    // What a result teaches may forbid later calls, so none is shown that could not be stored.
    if (!answer || (code === "store_error" && !("result" in outcome))) return errorResult(described());

    if ("error" in answer) {
      const { error, guarded } = answer;
      if (error instanceof NotSentError) return errorResult(`Not run. ${error.message}`);
      if (guarded) return errorResult(described());
      await this.conversation.noteUntrusted(this.request.name, shownOf(error));
      if (error instanceof ProtocolError) throw error;
      return errorResult(`${clip(redactSecrets(messageOf(error)), 300)}\n${described()}`);
    }

    let { result } = answer;
    if ("result" in outcome) {
      if (outcome.result !== answer.read && isObject(outcome.result)) result = outcome.result;
    } else if (answer.guarded || code !== "bad_result") {
      return errorResult(described());
    }
    if (outcome.changedArgs === undefined) return result;
    const text = `[A person changed the arguments to ${clip(stringify(outcome.changedArgs), 2_000)}.]`;
    return { ...result, content: [{ type: "text", text }, ...(result.content as unknown[])] };
  }

  /** A server's text must not go around the guard: not around result rules, and not to a model without tainting. */
  #callerFor(tool: string, { guarded }: { guarded: boolean }): Caller {
    const { name, caller } = this.request;
    if (tool !== name) {
      const ask = (): Promise<never> => Promise.reject(new Error("A look-up cannot ask the client."));
      return { ...caller, answers: undefined, progress: undefined, log() {}, ask };
    }
    const ask: Caller["ask"] = async (questions, signal) => {
      const samples = Object.values(questions).some(({ method }) => method === "sampling/createMessage");
      if (samples) await this.conversation.noteUntrusted(name, questions);
      return caller.ask(questions, signal);
    };
    if (!guarded) return { ...caller, ask };
    const progress: Caller["progress"] =
      caller.progress && (({ progress, total }) => caller.progress?.({ progress, total }));
    return { ...caller, ask, progress, log() {} };
  }
}
