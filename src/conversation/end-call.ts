import { clip, type Fix, type Outcome, type PendingCall, type ShadowProblem } from "../core/index.js";
import { type Denial, denial, ENDED } from "../decide/index.js";
import { bounded, type Step } from "./steps/index.js";

/** What the trace says of a call. */
export interface CallSummary {
  readonly callId: string;
  readonly tool: string;
  readonly arguments: string;
  /** As checked, if it came that far. */
  readonly args?: unknown;
  readonly at?: number | undefined;
  readonly reply?: string | undefined;
  readonly fixes?: readonly Fix[] | undefined;
  readonly wouldDeny?: readonly ShadowProblem[] | undefined;
  readonly changedArgs?: unknown;
  /** Whether its outcome may be asked for again. */
  readonly keep?: boolean | undefined;
}

interface Extras {
  readonly keep?: boolean;
  readonly pending?: PendingCall;
  readonly idempotencyKey?: string | undefined;
  readonly notes?: readonly string[] | undefined;
}

/** The last thing that happens to every call: its outcome is traced, and kept if it may be asked for again. */
export function endCall<O extends Outcome>(step: Step, call: CallSummary, bare: O, extras: Extras = {}): O {
  const { callId, wouldDeny, changedArgs } = call;
  let outcome = bare;
  if (wouldDeny) outcome = { ...outcome, wouldDeny };
  if (changedArgs !== undefined) outcome = { ...outcome, changedArgs };
  const tool = clip(call.tool, 200);
  if ((extras.keep ?? call.keep) && !extras.pending) step.state.set(ENDED, callId, { tool, outcome: bounded(outcome) });
  step.events.push({
    type: "call_ended",
    callId,
    tool,
    arguments: call.arguments,
    args: call.args,
    outcome,
    pending: extras.pending,
    idempotencyKey: extras.idempotencyKey,
    fixes: call.fixes,
    notes: extras.notes?.length ? extras.notes : undefined,
    ms: step.now - (call.at ?? step.now),
  });
  return outcome;
}

export function denied(callId: string, { code, problems }: Denial): Outcome & { status: "denied" } {
  return { status: "denied", callId, code, problems };
}

export function deny(step: Step, call: CallSummary, why: Denial): Outcome {
  return endCall(step, call, denied(call.callId, why));
}

/** Denies a call that its host turns down, so that it cannot be run under that id afterwards. */
export function setAside(
  step: Step,
  call: Pick<CallSummary, "callId" | "tool" | "arguments">,
  message: string,
): Outcome {
  return deny(step, { ...call, keep: true }, denial("not_run", message));
}
