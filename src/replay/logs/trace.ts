import { z } from "zod";
import { isObject, type JsonObject, type Outcome, stringify } from "../../core/index.js";
import { Anything, type Ending, type Fields, idOf, shaped, Unreadable } from "../messages/index.js";
import { TRACE_FORMAT } from "../records/index.js";
import type { BrokenRecord, Moment, Note, Placed, ReadSteps, RecordedCall, Step, TracedCall } from "./recording.js";

const Problems = z.array(z.object({ message: z.string(), rule: z.string().exactOptional() })).default([]);
const Result = z.looseObject({ status: z.string(), code: z.string().optional(), problems: Problems });
const Started = z.object({ callId: z.string(), tool: z.string(), at: z.number(), args: Anything });
const Ended = Started.extend({ arguments: z.string(), outcome: Result });
const LookedUp = Started.extend({ outcome: Result });
const Reconciled = z.object({ callId: z.string(), happened: z.boolean() });
const RunStarted = z.object({ input: z.string() });

/** These end a held call, whose arguments an earlier event gave. They are no new call. */
const DECISIONS: readonly unknown[] = ["approval_rejected", "approval_expired", "approval_unknown", "self_approval"];
/** Denials that come from an operator, a host or a fault. */
const NOT_THE_POLICYS = ["paused", "repeating", "not_run", "aborted", "store_error", "internal_error"];

type Event = Extract<Placed, { kind: "event" }>;
type Traced = RecordedCall & { readonly traced: TracedCall };

/** The steps of one conversation of a checkrein trace. Each call is judged once, where it first appears. */
export function readTraceSteps(fragments: readonly Placed[]): ReadSteps {
  const reader = new TraceReader();
  for (const fragment of inOrder(fragments.filter((one) => one.kind === "event"))) {
    try {
      reader.add(fragment);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      reader.others.push({ kind: "broken", file: fragment.file, line: fragment.line, message: error.message });
    }
  }
  return { steps: reader.steps, others: reader.others, format: TRACE_FORMAT };
}

/** Each export of a run holds the earlier runs too. A snapshot that is opened twice reuses `seq`, which then gives no order. */
function inOrder(all: readonly Event[]): Event[] {
  const keyOf = ({ event: { type, seq, at, callId }, position }: Event): string =>
    typeof seq === "number" ? [type, seq, idOf(at), idOf(callId)].join() : String(position);
  const seen = new Set<string>();
  const events = all.filter((one) => seen.size < seen.add(keyOf(one)).size);
  const seqOf = ({ event }: Event): number => Number(idOf(event.seq));
  return new Set(events.map(seqOf)).size === events.length ? events.sort((a, b) => seqOf(a) - seqOf(b)) : events;
}

class TraceReader {
  readonly steps: Step[] = [];
  readonly others: (BrokenRecord | Note)[] = [];
  private readonly calls = new Map<string, Traced>();
  private readonly running = new Set<string>();
  private readonly held = new Set<string>();
  private readonly decided = new Set<string>();
  private readonly withheld = new Set<string>();
  private readonly lookUps = new Map<string, TracedCall["lookUps"]>();

  add(fragment: Event): void {
    const { event, at, position } = fragment;
    const moment = { at, position };
    const read = <Shape extends z.ZodType>(shape: Shape): z.output<Shape> =>
      shaped(shape, event, `this ${event.type} event`);
    if (event.type === "opened") {
      const [context = {}, facts] = [event.context, event.facts].map((one) =>
        isObject(one) ? (one as JsonObject) : undefined,
      );
      this.steps.push({ kind: "opened", context, facts, since: event.since, ...moment });
    } else if (event.type === "run_started") {
      this.steps.push({ kind: "user", text: read(RunStarted).input, ...moment });
    } else if (event.type === "assistant_said" || event.type === "run_ended") {
      const text = idOf(event.text ?? event.answer);
      if (text !== "") this.steps.push({ kind: "assistant", text, ...moment });
    } else if (event.type === "untrusted_read") {
      this.steps.push({ kind: "untrusted", source: idOf(event.source), ...moment });
    } else if (event.type === "looked_up") {
      const { callId, tool, args, outcome } = read(LookedUp);
      this.lookUpsOf(callId).push({ tool, args, outcome: outcome as unknown as Outcome });
    } else if (event.type === "call_started") {
      const started = read(Started);
      // The service keeps the answer tool's arguments from the run's own user.
      if (started.args === undefined) this.withhold(started, fragment);
      else this.start(started, moment);
    } else if (event.type === "call_ended") {
      const ended = read(Ended);
      if (ended.outcome.cutFrom) this.note("cutResult", ended.tool, fragment);
      if (!this.withheld.delete(ended.callId)) this.end(ended, moment);
    } else if (event.type === "approval_decided") {
      this.decided.add(idOf(event.callId));
    } else if (event.type === "deleted") {
      this.erase(fragment);
    } else if (event.type === "reconciled") {
      this.steps.push({ kind: "reconciled", ...read(Reconciled), ...moment });
    }
  }

  private start({ callId, tool, args }: z.output<typeof Started>, moment: Moment): void {
    // A read that a crash interrupted starts again under its id.
    if (this.running.has(callId)) return;
    this.running.add(callId);
    const text = stringify(args ?? {});
    const held = this.held.delete(callId) ? this.calls.get(callId) : undefined;
    if (held) this.steps.push({ kind: "approved", call: held, arguments: text, ...moment });
    const call = held ?? this.addCall({ callId, tool, arguments: text }, moment);
    Object.assign(call, { ending: { kind: "unknown" }, endsLater: true, wasHeld: held !== undefined });
  }

  private end(event: z.output<typeof Ended>, moment: Moment): void {
    const { callId, outcome } = event;
    const ending = endingOf(outcome);
    const isLateReport = !this.running.has(callId) && this.calls.get(callId)?.ending.kind === "unknown";
    // The trace may lack the start of a call that ran, if it was filtered or its head was cut off.
    if (ending.kind !== "never_ran" && !isLateReport) this.start(event, moment);
    let call = this.calls.get(callId);
    if (call && (this.running.delete(callId) || (isLateReport && ending.kind !== "never_ran"))) {
      if (!call.wasHeld) call.arguments = event.arguments;
      call.ending = ending;
      if (ending.kind !== "never_ran") this.steps.push({ kind: "result", call, ending, ...moment });
    } else if (this.held.has(callId) && outcome.status === "held" && !this.decided.has(callId)) {
      // The model asked again for a call that was waiting, and was given the same hold.
      const waiting = call;
      call = this.addCall(event, moment);
      if (waiting) this.calls.set(callId, waiting);
    } else if (this.held.has(callId) || DECISIONS.includes(outcome.code)) {
      this.decided.delete(callId);
      return;
    } else {
      call = this.addCall(event, moment);
      if (outcome.status === "held") this.held.add(callId);
    }
    if (ending.kind !== "never_ran" || call.wasHeld) return;
    const { status, code = status, problems } = outcome;
    // A user's own export hides arguments that were refused for their shape, and those of the answer.
    const isHidden = status === "denied" && event.arguments === "" && event.args === undefined;
    call.traced.stopped = { code, problems, stands: isHidden || NOT_THE_POLICYS.includes(code) };
  }

  /** A deleted conversation keeps its writes and not what allowed them, so they count against limits unjudged. */
  private erase(fragment: Event): void {
    for (const [index, step] of this.steps.entries()) {
      const call = step.kind === "turn" ? step.calls[0] : undefined;
      if (!call) continue;
      this.steps[index] = { kind: "approved", call, arguments: call.arguments, at: step.at, position: step.position };
      this.note("erased", call.tool, fragment);
    }
    for (const byId of [this.calls, this.running, this.held, this.lookUps]) byId.clear();
    this.steps.push({ kind: "deleted", at: fragment.at, position: fragment.position });
  }

  private addCall(
    { callId, tool, arguments: text }: { callId: string; tool: string; arguments: string },
    moment: Moment,
  ): Traced {
    const traced = { callId, lookUps: this.lookUpsOf(callId) };
    const call: Traced = { tool, arguments: text, at: moment.at, ending: { kind: "never_ran" }, traced };
    this.calls.set(callId, call);
    this.steps.push({ kind: "turn", calls: [call], ...moment });
    return call;
  }

  private lookUpsOf(callId: string): TracedCall["lookUps"] {
    const lookUps = this.lookUps.get(callId) ?? [];
    this.lookUps.set(callId, lookUps);
    return lookUps;
  }

  private withhold({ callId, tool }: z.output<typeof Started>, fragment: Event): void {
    this.withheld.add(callId);
    this.note("noArguments", tool, fragment);
  }

  private note(note: Note["note"], detail: string, { file, line }: Event): void {
    this.others.push({ kind: "note", note, detail, file, line });
  }
}

/** A status from a later release counts as that of a call that may have run. */
function endingOf({ status, result }: Fields): Ending {
  if (status === "denied" || status === "held") return { kind: "never_ran" };
  if (status === "ok" || status === "failed") return { kind: status === "ok" ? "returned" : "failed", result };
  return { kind: status === "withheld" ? "withheld" : "unknown" };
}
