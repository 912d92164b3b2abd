import type { MaybePromise, Outcome } from "../core/index.js";
import { messageOf, redactSecrets } from "../core/index.js";
import { admit, checkShape } from "./admit.js";
import {
  ABORTED,
  type AllowedCall,
  type Call,
  type Decision,
  type Denial,
  denial,
  type Runtime,
  STORE_ERROR,
} from "./call.js";
import { decide } from "./decide.js";
import { Execution } from "./execute.js";
import { denied, finish, hold } from "./finish.js";
import { giveBack } from "./limits.js";
import { absorb, classify } from "./result.js";
import type { AllowedTool } from "./setup.js";
import type { Reservation } from "./state.js";

// Most calls have nothing to wait for but their tool, and an `await` costs about as much as a rule.
// So each step here gives a plain value when it can, and is awaited only when it gives a promise.

/** The path of every call: wait for its turn, decide, run if allowed, record. Never rejects. */
export async function perform(runtime: Runtime, call: Call, inTurn = false): Promise<Outcome> {
  const { queue, state, setup } = runtime;
  const tool = admit(setup, call);
  if ("kind" in tool) return close(runtime, call, denied(call, tool));
  const write = tool.policy.effect === "write";
  const turn = inTurn || queue.enter(write, call.signal);
  if (turn !== true && !(await turn)) return close(runtime, call, denied(call, ABORTED));

  let shared = false;
  try {
    const deciding = judge(runtime, tool, call, true, turn !== true);
    const decision = deciding instanceof Promise ? await deciding : deciding;
    if (decision.kind !== "allow" || call.signal?.aborted) return await stop(runtime, call, decision);

    begin(runtime, decision);
    shared = !write && !inTurn;
    if (shared) queue.share();
    const execution = new Execution(state, decision);
    // A tool that answers at once needs no timer.
    if (!execution.returned) await undefined;
    const ending = execution.returned ?? (await execution.ending(write ? 0 : tool.policy.retry));
    const classified = classify(decision, ending);
    const outcome = classified instanceof Promise ? await classified : classified;

    if (write) endWrite(runtime, call);
    const refund = absorb(runtime, decision, outcome) ? decision.reservation.sums() : undefined;
    const closed = close(runtime, call, outcome, write, refund);
    return closed instanceof Promise ? await closed : closed;
  } finally {
    if (!inTurn) queue.leave(shared);
  }
}

/** Decides in the call's turn without reserving or running anything, and gives the decision to `use` in that turn. */
export async function preview<T>(
  runtime: Runtime,
  call: Call,
  use: (decision: Decision) => MaybePromise<T>,
): Promise<T> {
  const tool = admit(runtime.setup, call);
  if ("kind" in tool) return use(tool);
  if (!(await runtime.queue.enter(tool.policy.effect === "write", call.signal))) return use(ABORTED);
  try {
    return await use(await judge(runtime, tool, call, false, true));
  } finally {
    runtime.queue.leave(false);
  }
}

/** Ends a call that will not run. One that was allowed has been cancelled since, and keeps no reservation. */
export async function stop(runtime: Runtime, call: Call, decision: Decision): Promise<Outcome> {
  if (decision.kind === "deny") return close(runtime, call, denied(call, decision));
  if (decision.kind === "allow") {
    endWrite(runtime, call);
    return close(runtime, call, denied(call, ABORTED), true, decision.reservation);
  }
  let outcome: Outcome;
  try {
    outcome = hold(runtime, call, decision);
  } catch (error) {
    outcome = denied(call, crashed(call, error));
  }
  outcome = await close(runtime, call, outcome);
  return runtime.recorder.failure === undefined ? outcome : denied(call, STORE_ERROR);
}

/** The shape stage and all after it. Whatever goes wrong inside them denies the call. */
function judge(
  runtime: Runtime,
  tool: AllowedTool,
  call: Call,
  reserve: boolean,
  waited: boolean,
): MaybePromise<Decision> {
  const proceed = (refusal: Denial | undefined, late: boolean): MaybePromise<Decision> => {
    if (refusal) return refusal;
    if (call.signal?.aborted) return ABORTED;
    if (runtime.recorder.failure !== undefined) return STORE_ERROR;
    if (late) call.at = runtime.setup.clock();
    return decide(runtime, tool, call, reserve);
  };
  try {
    const shaped = checkShape(tool, call);
    const decision =
      shaped instanceof Promise ? shaped.then((refusal) => proceed(refusal, true)) : proceed(shaped, waited);
    return decision instanceof Promise ? decision.catch((error) => crashed(call, error)) : decision;
  } catch (error) {
    return crashed(call, error);
  }
}

function crashed(call: Call, error: unknown): Denial {
  call.note(`A check broke: ${redactSecrets(messageOf(error))}`);
  return denial("internal_error", "The call could not be checked, so it did not run.");
}

function begin(runtime: Runtime, allowed: AllowedCall): void {
  const { state, recorder } = runtime;
  const { call, tool, attempts } = allowed;
  for (const fact of attempts) state.facts.set(fact);
  if (call.forLoop) state.repeats.set(call.identity, (state.repeats.get(call.identity) ?? 0) + 1);
  if (tool.policy.effect === "write") runtime.writing = allowed;
  // A journal has had this event since the call was reserved.
  if (recorder.listening && !recorder.journal) {
    recorder.emit({ type: "call_started", callId: call.callId, tool: call.name, args: call.args }, call.at);
  }
}

function endWrite(runtime: Runtime, call: Call): void {
  runtime.writing = undefined;
  runtime.state.changes?.set(`doubt:${call.callId}`, null);
}

/** Traces the outcome and stores it, with any sums that come back. The loop stores the rest with its next step. */
function close(
  runtime: Runtime,
  call: Call,
  bare: Outcome,
  wrote = false,
  refund?: Reservation,
): MaybePromise<Outcome> {
  const { recorder } = runtime;
  const outcome = finish(runtime, call, bare);
  if (refund) return giveBack(runtime, refund).then(() => outcome);
  if (!recorder.journal || (call.maxRepeats !== undefined && !wrote)) return outcome;
  return recorder.commit().then(() => outcome);
}
