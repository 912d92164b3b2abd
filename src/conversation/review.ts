import type { EventListener, JsonObject, Operated, PendingCall } from "../core/index.js";
import { CONTEXT, contextOf, type Denial, HELD, IN_DOUBT, ONLY } from "../decide/index.js";
import { checkDecision, NOT_PENDING, pendingIn, recordApproval } from "./approvals.js";
import type { HostApprovalDecision } from "./host.js";
import { checkFinding, expireWrites, reconcile, unknownCallOf } from "./report.js";
import type { Ledger } from "./steps/index.js";
import { Steps } from "./steps/index.js";
import type { Finding, UnknownCall } from "./types.js";

// What the command line and the console do to a stored conversation, with neither its policy nor its tools.

export const RESERVED_IDS = "checkrein:";
/** The conversation whose events say who reloaded, paused and unpaused. */
export const OPERATIONS = `${RESERVED_IDS}operations`;

export interface ReviewedConversation {
  readonly context: JsonObject;
  pending(): PendingCall[];
  unknown(): UnknownCall[];
  /** Stores an answer for the conversation's host to carry out. The first one wins. Gives the reason if it does not count. */
  decide(approvalId: string, decision: HostApprovalDecision): Promise<Denial | undefined>;
  /** Takes effect at once, and gives back the sums of a write that did not happen. */
  reconcile(callId: string, finding: Finding): Promise<boolean>;
}

/** Also ends as `unknown` the writes that are past their deadline. Undefined if no such conversation is stored. */
export async function loadForReview(
  ledger: Ledger,
  id: string,
  clock: () => number = Date.now,
): Promise<ReviewedConversation | undefined> {
  const steps = new Steps({ id, ledger, clock });
  await steps.run((step) => expireWrites(step));
  if (!steps.records.values.get(CONTEXT, ONLY)) return undefined;
  return {
    context: contextOf(steps.records.values),
    pending: () => pendingIn(steps.records.values),
    unknown: () =>
      [...steps.records.values.all(IN_DOUBT).values()]
        .filter((call) => call.unknown)
        .map((call) => unknownCallOf(id, call)),
    async decide(approvalId, decision) {
      checkDecision(decision);
      return steps.run((step) => {
        const held = step.state.get(HELD, approvalId);
        return !held || held.approval ? NOT_PENDING : recordApproval(step, held, decision);
      });
    },
    async reconcile(callId, finding) {
      checkFinding(finding);
      return steps.run((step) => reconcile(step, callId, finding));
    },
  };
}

export async function recordOperation(
  ledger: Ledger,
  event: Operated,
  { clock = Date.now, onEvent }: { clock?: () => number; onEvent?: EventListener | undefined } = {},
): Promise<void> {
  const steps = new Steps({ id: OPERATIONS, ledger, clock });
  if (onEvent) steps.trace.listeners = [onEvent];
  await steps.run(({ events }) => events.push(event));
}
