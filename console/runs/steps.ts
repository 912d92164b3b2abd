import type { TraceEvent } from "../lib/types.js";

export interface Step {
  /** The `seq` of its first event. */
  readonly key: number;
  readonly event: TraceEvent;
}

/** A run's events as the rows of a timeline: a call that has ended takes the place where it started. */
export function stepsOf(events: readonly TraceEvent[]): Step[] {
  const steps: Step[] = [];
  const running = new Map<string, number>();
  for (const event of events) {
    if (event.type === "call_started") running.set(event.callId, running.get(event.callId) ?? steps.length);
    const at = ("tool" in event ? running.get(event.callId) : undefined) ?? steps.length;
    steps[at] = { key: steps[at]?.key ?? event.seq, event };
    if (event.type === "call_ended") running.delete(event.callId);
  }
  return steps;
}

/** The held calls that nobody has decided yet. */
export function undecided(events: readonly TraceEvent[]): Set<string> {
  const open = new Set<string>();
  for (const event of events) {
    if (event.type === "call_ended" && event.outcome.status === "held") open.add(event.callId);
    else if ("callId" in event) open.delete(event.callId);
  }
  return open;
}
