import { deepFreeze } from "../core/index.js";
import type { AllowedCall, Runtime } from "./call.js";
import { claimOnce } from "./claim.js";
import type { StateRecord } from "./journal.js";
import { giveBack } from "./limits.js";
import { toRecord } from "./records.js";
import type { DoubtfulCall } from "./state.js";

/** Without a code, it is a write that has begun and not ended. */
export function doubtAbout({ state, setup }: Runtime, { call, reservation }: AllowedCall, code?: string): DoubtfulCall {
  return {
    callId: call.callId,
    tool: call.name,
    args: deepFreeze(JSON.parse(call.depiction())),
    code: code ?? "interrupted",
    idempotencyKey: call.idempotencyKey(state.id),
    at: reservation.at,
    arguments: call.text(setup.argumentLimits.maxBytes),
    identities: [...new Set([call.identity, call.sentIdentity])],
    sums: reservation.sums(),
    unfinished: code === undefined,
    forLoop: call.forLoop,
  };
}

/** The record of a write that is about to run or is running. */
export function doubtRecord(runtime: Runtime, allowed: AllowedCall): StateRecord {
  return toRecord(`doubt:${allowed.call.callId}`, doubtAbout(runtime, allowed));
}

export async function reconcile(runtime: Runtime, callId: string, happened: boolean, by?: string): Promise<boolean> {
  const { state, recorder, queue } = runtime;
  await queue.enter(true);
  try {
    const doubt = state.doubts.get(callId);
    const first = doubt && (await claimOnce(runtime, `reconcile ${doubt.idempotencyKey} ${doubt.at}`));
    if (!doubt || first === undefined) return false;
    state.doubts.delete(callId);
    if (!first) return false;
    recorder.emit({ type: "reconciled", callId, happened, by });
    if (happened) await recorder.commit();
    else await giveBack(runtime, doubt.sums);
    return recorder.failure === undefined;
  } finally {
    queue.leave(false);
  }
}
