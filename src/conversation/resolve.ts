import { type Allowed, type Outcome, stringify } from "../core/index.js";
import { ABORTED, checkCall, type Denial, HELD, type HeldCall, propose } from "../decide/index.js";
import { checkDecision, heldIn, NOT_PENDING, recordApproval, UNRECORDED } from "./approvals.js";
import { allowed, authorizeCall, canRun, denialFor, finish, type Session, update, waitForOutcome } from "./call.js";
import { denied } from "./end-call.js";
import type { HostApprovalDecision, ResumeOptions } from "./host.js";
import { LedgerError, type Step } from "./steps/index.js";

// A held call goes on in two steps, which may be taken by different processes: its answer is stored, then carried out.

/** Stores a person's answer, then carries it out. */
export async function resolve(
  session: Session,
  approvalId: string,
  given: HostApprovalDecision,
): Promise<Allowed | Outcome> {
  const decision = checkDecision(given);
  const { signal, args } = decision;
  const turn = await session.queue.enter({ alone: true, signal });
  let callId = String(approvalId);
  try {
    const held = await update(session, ({ state }) => state.get(HELD, approvalId));
    if (!held) return denied(callId, NOT_PENDING);
    callId = held.callId;
    if (!turn || signal?.aborted) return denied(callId, ABORTED);
    // A slip in an approver's arguments must not cost the held call.
    const { offered, argumentLimits } = session.setup;
    const checked = args === undefined ? undefined : await checkCall(offered, propose(held.tool, args, argumentLimits));
    if (checked?.kind === "deny") return denied(callId, checked);

    const answered = await update(session, (step) => answer(step, approvalId, decision));
    if ("kind" in answered) return denied(callId, answered);
    if (decision.later) return { status: "held", callId, approvalId, problems: answered.problems };
    return (await carryOut(session, answered, decision)) ?? (await waitForOutcome(session, callId, signal));
  } catch (error) {
    return denied(callId, error instanceof LedgerError ? UNRECORDED : denialFor(error));
  } finally {
    turn?.leave();
  }
}

/** An earlier answer stands, except that a call which has not run yet can always be turned down. */
function answer(step: Step, approvalId: string, decision: HostApprovalDecision): HeldCall | Denial {
  const held = step.state.get(HELD, approvalId);
  if (!held) return NOT_PENDING;
  if (held.approval && (decision.approve || !held.approval.approve)) {
    const asksForOtherArgs = decision.args !== undefined && stringify(decision.args) !== held.approval.arguments;
    return asksForOtherArgs ? NOT_PENDING : held;
  }
  const refusal = recordApproval(step, held, decision);
  if (refusal?.code === "approval_expired") return held;
  return refusal ?? (step.state.get(HELD, approvalId) as HeldCall);
}

/** Carries out every held call that has been answered or has expired. */
export async function resume(session: Session, options: ResumeOptions): Promise<(Allowed | Outcome)[]> {
  const { only, signal } = options;
  const due = await update(session, ({ state, now }) =>
    heldIn(state).filter(
      ({ approvalId, approval, expiresAt }) => (only ?? approvalId) === approvalId && (approval || now >= expiresAt),
    ),
  );
  const outcomes: (Allowed | Outcome)[] = [];
  for (const held of due) {
    const turn = await session.queue.enter({ alone: true, signal });
    const outcome = signal?.aborted ? undefined : await carryOut(session, held, options);
    turn?.leave();
    const stillWaits = session.steps.records.values.get(HELD, held.approvalId) !== undefined;
    if (outcome && !stillWaits) outcomes.push(outcome);
  }
  return outcomes;
}

/** Takes an answered call through every stage again. Undefined if another request came first. Never rejects. */
async function carryOut(
  session: Session,
  held: HeldCall,
  { signal, execute, lookUp }: ResumeOptions,
): Promise<Allowed | Outcome | undefined> {
  const { approvalId, approval, callId } = held;
  const proposal = propose(held.tool, approval?.arguments ?? held.arguments, session.setup.argumentLimits);
  const options = { id: callId, once: true, signal, execute, lookUp };
  // A call that was not approved needs no checks or look-ups, and `authorize` puts the true reason in place of this one.
  const refusal = approval?.approve ? undefined : NOT_PENDING;
  const authorized = await authorizeCall(session, { proposal, options, refusal, approvalId });
  if (authorized.status === "elsewhere") return undefined;
  if (authorized.status === "begun" && !canRun(authorized.checked.tool, options)) return allowed(session, authorized);
  return finish(session, authorized, options);
}
