import {
  cut,
  EVENT_VERSION,
  type EventBase,
  type EventBody,
  type EventListener,
  type JsonObject,
  type Outcome,
  stringify,
  type TraceEvent,
} from "../../core/index.js";
import { CONTEXT, contextOf, headOf, ONLY, type State } from "../../decide/index.js";
import type { GuardInfo } from "./ledger.js";
import type { Step } from "./step.js";

/** The most characters of one result that are stored. */
export const MAX_STORED_RESULT = 256_000;

type Traced = Pick<Step, "id" | "now" | "revision" | "events"> & { readonly state: State };

/** Numbers the events of one open conversation, and gives them to its listeners. */
export class Trace {
  listeners: readonly EventListener[] = [];
  /** Of the last event. */
  seq = 0;
  /** The policy that the last `opened` event named. */
  opened: GuardInfo["policy"] | undefined;

  constructor(private readonly options: { readonly isStored: boolean; readonly seeded: JsonObject | undefined }) {}

  /** A step's events as they are stored and heard, after an `opened` event if the trace has not named this policy yet. */
  stamp({ id, state, now, revision, events }: Traced, policy: GuardInfo["policy"] | undefined): TraceEvent[] {
    const { isStored, seeded } = this.options;
    if (events.length === 0 || (!isStored && this.listeners.length === 0)) return [];
    let bodies = events;
    if (policy && policy !== this.opened) {
      const { name, hash } = policy;
      const facts = this.opened ? undefined : seeded;
      const since = isStored ? state.get(CONTEXT, ONLY)?.since : undefined;
      bodies = [{ type: "opened", policy: { name, hash }, context: contextOf(state), since, facts }, ...events];
    }
    const { run } = headOf(state);
    return bodies.map((body, at) => {
      // The body was made for this event alone, so it is added to and not copied.
      const event = body as EventBody & { -readonly [Key in keyof EventBase]: EventBase[Key] };
      event.version = EVENT_VERSION;
      event.conversationId = id;
      event.run = run;
      event.seq = revision + at;
      event.at = now;
      return event;
    });
  }

  deliver(events: readonly TraceEvent[], policy: GuardInfo["policy"] | undefined): void {
    for (const event of events) {
      this.seq = event.seq;
      if (event.type === "opened") this.opened = policy;
      for (const listener of this.listeners) tell(listener, event);
    }
  }
}

/** A listener only watches: its failure must not make a call that ran look like one that did not. */
function tell(listener: EventListener, event: TraceEvent): void {
  try {
    (listener(event) as Promise<void> | undefined)?.catch?.(() => {});
  } catch {}
}

/** An outcome as it is stored: a long result is cut, as text, and `cutFrom` says so. */
export function bounded(outcome: Outcome): Outcome {
  if (!("result" in outcome)) return outcome;
  try {
    const text = typeof outcome.result === "string" ? outcome.result : stringify(outcome.result);
    if (text.length <= MAX_STORED_RESULT) return outcome;
    return { ...outcome, result: cut(text, MAX_STORED_RESULT), cutFrom: text.length };
  } catch {
    return { ...outcome, result: "[The tool ran, and its result cannot be written as JSON.]" };
  }
}
