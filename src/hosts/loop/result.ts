import type { TraceEvent } from "../../core/index.js";
import { redactEvent } from "../../core/index.js";
import type { Conversation, OpenConversation } from "../../guard/index.js";
import { callsOf, pendingAmong } from "./calls.js";
import type { Progress, Stop } from "./progress.js";
import type { RunResult } from "./types.js";

/** A result prints as JSON with its events and without its conversation. */
class Result {
  // Results get logged whole. Redacting costs more than the run did, so it waits for a reader.
  static readonly #EVENTS: PropertyDescriptor = {
    enumerable: true,
    configurable: true,
    get(this: Result): readonly TraceEvent[] {
      this.#redacted ??= this.#raw.map(redactEvent);
      return this.#redacted;
    },
  };

  readonly #conversation: Conversation;
  readonly #raw: readonly TraceEvent[];
  #redacted: readonly TraceEvent[] | undefined;

  constructor(conversation: OpenConversation, progress: Progress, stop: Stop, events: readonly TraceEvent[]) {
    this.#conversation = conversation;
    this.#raw = [...events];
    const { steps, validationErrors, usage } = progress;
    const calls = callsOf(conversation.runtime.state.history.items.at(-1));
    const pending = stop.status === "held" && { pending: pendingAmong(conversation, calls) };
    Object.assign(this, stop, pending, { steps, validationErrors, usage });
    Object.defineProperty(this, "events", Result.#EVENTS);
  }

  get conversation(): Conversation {
    return this.#conversation;
  }
}

export function resultOf(
  conversation: OpenConversation,
  progress: Progress,
  stop: Stop,
  events: readonly TraceEvent[],
): RunResult {
  return new Result(conversation, progress, stop, events) as RunResult & Result;
}
