import type { Conversation } from "../../conversation/index.js";
import { redactEvent, type TraceEvent } from "../../core/index.js";
import type { Progress, Stop } from "./progress.js";
import type { RunResult } from "./types.js";

type Ending = Stop & Pick<RunResult, "pending">;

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

  constructor(conversation: Conversation, progress: Progress, stop: Ending, events: readonly TraceEvent[]) {
    this.#conversation = conversation;
    this.#raw = [...events];
    const { steps, validationErrors, usage } = progress;
    Object.assign(this, stop, { steps, validationErrors, usage });
    Object.defineProperty(this, "events", Result.#EVENTS);
  }

  get conversation(): Conversation {
    return this.#conversation;
  }
}

export function resultOf(
  conversation: Conversation,
  progress: Progress,
  stop: Ending,
  events: readonly TraceEvent[],
): RunResult {
  return new Result(conversation, progress, stop, events) as RunResult & Result;
}
