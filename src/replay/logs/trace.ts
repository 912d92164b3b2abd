import { EVENT_VERSION, isObject, type JsonObject, stringify } from "../core/index.js";
import type { RecordedEnding } from "../guard/host.js";
import { idOf } from "./message-parts.js";
import { type RecordedCall, type Step, type StepReader, Unreadable } from "./recording.js";

type Fields = Record<string, unknown>;

/** These end a held call, whose arguments an earlier event gave. They are no new call. */
const DECISIONS: readonly unknown[] = ["approval_rejected", "approval_expired", "approval_unknown"];

export function isTraceEvent(record: Fields): boolean {
  return typeof record.conversationId === "string" && typeof record.type === "string" && "version" in record;
}

/** Ends the reading of its file, since every later line would say the same. */
export class NewerTrace extends Unreadable {
  constructor(version: number) {
    super(`this trace is version ${version}, and this checkrein reads up to ${EVENT_VERSION}. Upgrade checkrein.`);
  }
}

/** A call that has started. Its argument text comes only with its end. */
interface Started {
  readonly call: { -readonly [Key in keyof RecordedCall]: RecordedCall[Key] };
  readonly wasHeld: boolean;
}

/** Reads one conversation of a checkrein trace. Each call is judged once, where it first appears. */
export class TraceReader implements StepReader {
  private steps: Step[] = [];
  private readonly running = new Map<string, Started>();
  private readonly held = new Map<string, RecordedCall>();
  private readonly withheld = new Set<string>();
  private readonly seen = new Set<string>();

  add(event: Fields): void {
    if (typeof event.version === "number" && event.version > EVENT_VERSION) throw new NewerTrace(event.version);
    if (event.version !== EVENT_VERSION) throw new Unreadable("this trace event has no known version.");
    if (this.isRepeat(event)) return;
    if (event.type === "opened") {
      const [context, facts] = [event.context, event.facts].map((one) => (isObject(one) ? one : undefined));
      this.steps.push({ kind: "opened", context: (context ?? {}) as JsonObject, facts: facts as JsonObject });
    } else if (event.type === "run_started") {
      this.steps.push({ kind: "user", text: text(event, "input") });
    } else if (event.type === "model_replied") {
      if (typeof event.text === "string" && event.text !== "") this.steps.push({ kind: "assistant", text: event.text });
    } else if (event.type === "call_started") {
      if ("args" in event) this.start(event);
      else this.withhold(text(event, "callId"));
    } else if (event.type === "call_ended") {
      if (!this.withheld.delete(text(event, "callId"))) this.end(event);
    } else if (event.type === "reconciled") {
      this.steps.push({ kind: "reconciled", callId: text(event, "callId"), happened: event.happened !== false });
    }
  }

  take(): Step[] {
    return this.running.size > 0 ? [] : this.steps.splice(0);
  }

  close(): Step[] {
    for (const [callId, { call }] of this.running) {
      this.steps.push({ kind: "result", call, ending: { kind: "unknown", callId } });
    }
    this.running.clear();
    return this.take();
  }

  /** Each export of a run holds the thread's earlier runs too. A snapshot that is opened twice reuses `seq` alone. */
  private isRepeat({ type, seq, at, callId }: Fields): boolean {
    if (typeof seq !== "number" || typeof at !== "number") return false;
    const key = [type, seq, at, idOf(callId)].join();
    return this.seen.size === this.seen.add(key).size;
  }

  /** The service keeps the answer tool's arguments from the run's own user. */
  private withhold(callId: string): void {
    this.withheld.add(callId);
    this.steps.push({ kind: "gap", gap: "withheldCalls" });
  }

  private start(event: Fields): void {
    const [callId, tool, at] = [text(event, "callId"), text(event, "tool"), time(event)];
    // A read that a crash interrupted starts again under its id.
    if (this.running.has(callId)) return;
    const held = this.held.get(callId);
    const call = held ?? { tool, arguments: stringify(event.args ?? {}), at, ending: { kind: "running" } };
    this.steps.push(held ? { kind: "approved", call, at } : { kind: "turn", calls: [call] });
    this.running.set(callId, { call, wasHeld: held !== undefined });
    this.held.delete(callId);
  }

  private end(event: Fields): void {
    const [callId, tool, sent, at] = [
      text(event, "callId"),
      text(event, "tool"),
      text(event, "arguments"),
      time(event),
    ];
    const { outcome } = event;
    if (!isObject(outcome)) throw new Unreadable("this call_ended event has no `outcome`.");
    const ending = endingOf(outcome, callId);
    // The trace may lack the start of a call that ran, if it was filtered or its head was cut off.
    if (ending) this.start(event);
    const started = this.running.get(callId);
    if (started) {
      this.running.delete(callId);
      if (!started.wasHeld) started.call.arguments = sent;
      if (ending) this.steps.push({ kind: "result", call: started.call, ending });
      else if (!started.wasHeld) started.call.ending = { kind: "never_ran" };
    } else if (this.held.has(callId)) {
      if (outcome.status !== "held") this.held.delete(callId);
    } else if (!DECISIONS.includes(outcome.code)) {
      const call: RecordedCall = { tool, arguments: sent, at, ending: { kind: "never_ran" } };
      this.steps.push({ kind: "turn", calls: [call] });
      if (outcome.status === "held") this.held.set(callId, call);
    }
  }
}

/** Undefined for a call that did not run. A status from a later release counts as one that may have. */
function endingOf({ status, result }: Fields, callId: string): RecordedEnding | undefined {
  if (status === "denied" || status === "held") return undefined;
  if (status === "ok") return { kind: "returned", result };
  return status === "failed" ? { kind: "failed", result } : { kind: "unknown", callId };
}

function text(event: Fields, key: string): string {
  const value = event[key];
  if (typeof value === "string") return value;
  throw new Unreadable(`this ${event.type} event has no \`${key}\`.`);
}

function time(event: Fields): number {
  if (typeof event.at === "number" && Number.isFinite(event.at)) return event.at;
  throw new Unreadable(`this ${event.type} event has no \`at\`.`);
}
