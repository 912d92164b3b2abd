import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Denied, Held, Outcome, PendingCall } from "../core/index.js";
import { canonical, clip, deepFreeze, toJson } from "../core/index.js";
import { answerIn, publishAnswer } from "./answer.js";
import type { Call, Denial, Hold, Runtime } from "./call.js";
import { describe } from "./describe.js";
import { distinct, labelOf } from "./review.js";
import type { HeldCall, Settled } from "./state.js";

export function denied({ callId }: Call, { code, problems }: Denial): Denied {
  return { status: "denied", callId, code, problems };
}

/** Stores the call with its checked arguments, to wait for a person. */
export function hold({ state, setup }: Runtime, call: Call, { review: { asks } }: Hold): Held {
  const { callId, forLoop } = call;
  const approvalId = `approval_${randomUUID().replaceAll("-", "")}`;
  const problems = asks.map(({ problem }) => problem);
  const copy = toJson(call.args);
  const plain = isDeepStrictEqual(copy, call.args);
  const held: HeldCall = {
    approvalId,
    callId,
    tool: call.name,
    args: plain ? copy : JSON.parse(canonical(call.args)),
    problems,
    seen: distinct(asks.flatMap(({ seen }) => seen)),
    expiresAt: call.at + setup.policy.approvalExpiresMs,
    arguments: call.text(setup.argumentLimits.maxBytes),
    plain,
    shown: asks.map(({ check }) => labelOf(check)),
    forLoop,
  };
  state.held.set(approvalId, deepFreeze(held));
  return { status: "held", callId, approvalId, problems };
}

export function pendingOf({ approvalId, callId, tool, args, problems, seen, expiresAt }: HeldCall): PendingCall {
  return { approvalId, callId, tool, args, problems, seen, expiresAt };
}

/** The last step of every call: traces its outcome, and keeps it for the loop. */
export function finish(runtime: Runtime, call: Call, bare: Outcome): Outcome {
  const { state, setup, recorder } = runtime;
  const wouldDeny = call.review?.wouldDeny;
  const outcome = wouldDeny ? { ...bare, wouldDeny } : bare;
  if (call.forLoop && outcome.status !== "held") state.settled.set(call.callId, settledOf(runtime, call, outcome));
  if (!recorder.listening) return outcome;
  const held = outcome.status === "held" ? state.held.get(outcome.approvalId) : undefined;
  const now = setup.clock();
  const event = {
    type: "call_ended",
    callId: call.callId,
    tool: clip(call.name, 200),
    arguments: call.text(setup.argumentLimits.maxBytes),
    args: call.args,
    outcome,
    pending: held && pendingOf(held),
    idempotencyKey: outcome.status === "unknown" ? state.doubts.get(call.callId)?.idempotencyKey : undefined,
    fixes: call.fixes,
    notes: call.notes,
    ms: now - call.at,
  } as const;
  recorder.emit(event, now);
  return outcome;
}

function settledOf({ setup }: Runtime, call: Call, outcome: Outcome): Settled {
  const { status, wouldDeny } = outcome;
  const code = "code" in outcome ? outcome.code : undefined;
  const settled = { tool: call.name, status, code, text: describe(outcome, setup.maxResultLength) };
  const given = answerIn(setup.policy.answer, call.name, call.args);
  if (!given) return settled;
  if (status === "ok") return { ...settled, answer: publishAnswer(setup.policy.answer, String(given.text)), wouldDeny };
  return status === "denied" && code === "policy" ? { ...settled, answer: false } : settled;
}
