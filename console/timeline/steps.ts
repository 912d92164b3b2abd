import type { CallEnded, TraceEvent } from "../lib/types.js";

export interface Step {
  /** The `seq` of its first event. */
  readonly key: number;
  readonly event: TraceEvent;
  /** Of the policy that was in force, where the events tell. */
  readonly hash: string | undefined;
  /** The policy is another than at the step before. */
  readonly newPolicy: boolean;
}

/**
 * Events as the rows of a timeline: a call that has ended takes the place where it started. `latestHash` is of the
 * policy that judged the last of them, which is also that of the first if none of them names another.
 */
export function stepsOf(events: readonly TraceEvent[], latestHash?: string): Step[] {
  const steps: Step[] = [];
  const running = new Map<string, number>();
  let hash = events.some(({ type }) => type === "opened") ? undefined : latestHash;
  for (const event of events) {
    const newPolicy = event.type === "opened" && (hash ?? event.policy.hash) !== event.policy.hash;
    if (event.type === "opened") hash = event.policy.hash;
    if (event.type === "call_started") running.set(event.callId, running.get(event.callId) ?? steps.length);
    const isCall = event.type === "call_started" || event.type === "call_ended";
    const at = (isCall ? running.get(event.callId) : undefined) ?? steps.length;
    steps[at] = { key: steps[at]?.key ?? event.seq, event, hash, newPolicy };
    if (event.type === "call_ended") running.delete(event.callId);
  }
  return steps;
}

/** The approval ids of the held calls that nobody has decided yet. */
export function undecided(events: readonly TraceEvent[]): Set<string> {
  const open = new Map<string, string>();
  for (const event of events) {
    // A call that is sent again while it waits has no `pending`, and is decided with the first.
    if (event.type === "call_ended" && event.pending) open.set(event.callId, event.pending.approvalId);
    else if (event.type === "approval_decided" || event.type === "call_ended") open.delete(event.callId);
  }
  return new Set(open.values());
}

export interface Write {
  readonly tool: string;
  /** Absent while it is under way. */
  readonly status?: CallEnded["outcome"]["status"];
}

/** The writes that were begun, and how each stands after any reconciling. */
export function writesOf(events: readonly TraceEvent[]): Write[] {
  const writes = new Map<string, Write>();
  for (const event of events) {
    if (event.type === "call_started" && event.effect === "write") writes.set(event.callId, { tool: event.tool });
    if (event.type !== "call_ended" && event.type !== "reconciled") continue;
    const write = writes.get(event.callId);
    const status = event.type === "call_ended" ? event.outcome.status : event.happened ? "ok" : "failed";
    if (write) writes.set(event.callId, { ...write, status });
  }
  return [...writes.values()];
}
