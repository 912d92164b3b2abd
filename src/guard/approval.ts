import type { Outcome } from "../core/index.js";
import { clip } from "../core/index.js";
import { ABORTED, Call, type Denial, denial, type Runtime } from "./call.js";
import { claimOnce } from "./claim.js";
import { denied } from "./finish.js";
import type { HostDecision } from "./host.js";
import { perform, stop } from "./pipeline.js";
import type { HeldCall } from "./state.js";

/** A claim outlives its approval by this much, since the clocks of two hosts differ. */
const CLOCK_SKEW_MS = 3_600_000;

const NOT_PENDING = denial(
  "approval_unknown",
  "No call is waiting for this approval. It may already have been decided.",
);
const UNRECORDED = denial("store_error", "The decision could not be recorded. The call did not run, and still waits.");

/** Decides a held call, once. An approved call goes through every stage again. */
export async function resolve(runtime: Runtime, approvalId: string, decision: HostDecision): Promise<Outcome> {
  const { state, setup, queue, recorder } = runtime;
  const held = state.held.get(approvalId);
  if (!held) return denied(new Call(String(approvalId), "", undefined, 0), NOT_PENDING);
  const call = new Call(held.callId, held.tool, held.arguments, setup.clock());
  call.approved = held;
  call.forLoop = held.forLoop;
  call.signal = decision.signal;
  call.execute = decision.execute;

  if (!(await queue.enter(true, call.signal))) return denied(call, ABORTED);
  try {
    if (!state.held.get(approvalId)) return denied(call, NOT_PENDING);
    if (call.signal?.aborted) return denied(call, ABORTED);
    const first = await claimOnce(runtime, approvalId, held.expiresAt + CLOCK_SKEW_MS);
    if (first === undefined) return denied(call, UNRECORDED);
    state.held.delete(approvalId);
    call.at = setup.clock();

    const lapse = first ? expiryOf(held, call.at) : NOT_PENDING;
    const approve = decision.approve === true;
    const { by, reason } = decision;
    if (!lapse) recorder.emit({ type: "approval_decided", approvalId, callId: held.callId, approve, by, reason });
    if (approve && !lapse) return await perform(runtime, call, true);
    call.args = held.args;
    return await stop(runtime, call, lapse ?? rejection(reason));
  } finally {
    queue.leave(false);
  }
}

function expiryOf(held: HeldCall, now: number): Denial | undefined {
  return now < held.expiresAt ? undefined : denial("approval_expired", "Nobody approved the call in time.");
}

function rejection(reason: string | undefined): Denial {
  return denial("approval_rejected", `The call was turned down${reason ? `: ${clip(String(reason), 1000)}` : "."}`);
}
