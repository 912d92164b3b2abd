import {
  ConfigError,
  checkOptions,
  clip,
  deepFreeze,
  isObject,
  type Outcome,
  type PendingCall,
  type Seen,
  stringify,
} from "../core/index.js";
import {
  ABORTED,
  type Approval,
  type CheckedCall,
  contextOf,
  type Decision,
  type Denial,
  DUPLICATE,
  denial,
  distinct,
  HELD,
  type HeldCall,
  isSameCall,
  labelOf,
  originsOf,
  type State,
  storableArgs,
} from "../decide/index.js";
import type { BoundPolicy, ToolPolicy } from "../policy/index.js";
import { type CallSummary, denied, deny, endCall } from "./end-call.js";
import type { HostApprovalDecision, HostCallOptions } from "./host.js";
import { type Step, userOf } from "./steps/index.js";

const MAX_HELD = 1000;
/** A claim outlives its approval by this much, since the clocks of two hosts differ. */
const CLOCK_SKEW_MS = 3_600_000;

export const NOT_PENDING = denial(
  "approval_unknown",
  "No call is waiting for this approval. It may already have been decided.",
);
export const UNRECORDED = denial(
  "store_error",
  "The decision could not be recorded. The call did not run, and still waits.",
);
const EXPIRED = denial("approval_expired", "Nobody approved the call in time.");
const SELF_APPROVAL = denial(
  "self_approval",
  "Someone other than the conversation's user must approve this call. It still waits.",
);

/** Stores a call to wait for a person. An equal call that already waits stands for both, so that it cannot be paid twice. */
export function hold(
  step: Step,
  call: CallSummary,
  checked: CheckedCall,
  { findings, counted }: Decision,
  { policy, options }: { policy: BoundPolicy; options?: HostCallOptions },
): Outcome {
  const { state, now } = step;
  const waiting = [...state.all(HELD).values()];
  const isOpen = ({ approval, expiresAt }: HeldCall): boolean => approval !== undefined || now < expiresAt;
  const joins = options?.rejoin || !checked.tool.policy.repeatable;
  const twin = joins && waiting.find((other) => isOpen(other) && isSameCall(other, checked));
  if (twin)
    return endCall(step, call, {
      status: "held",
      callId: twin.callId,
      approvalId: twin.approvalId,
      problems: twin.problems,
    });
  if (waiting.length >= MAX_HELD) {
    // A program that never calls `resume` would otherwise be left with no room, for good.
    for (const expired of waiting.filter((one) => !isOpen(one))) {
      state.delete(HELD, expired.approvalId);
      deny(step, { ...expired, keep: true }, EXPIRED);
    }
  }
  if (state.all(HELD).size >= MAX_HELD)
    return deny(step, call, denial("not_run", `${MAX_HELD} calls already wait for approval.`));

  const { questions, scope } = findings;
  const { args, plain } = storableArgs(checked);
  const fetched = Array.from(scope.fetched ?? [], ([expression, value]) => ({
    expression,
    value: clip(stringify(value), 2000),
  }));
  const held: HeldCall = {
    approvalId: `approval_${crypto.randomUUID().replaceAll("-", "")}`,
    callId: call.callId,
    tool: call.tool,
    args,
    problems: questions.map(({ problem }) => problem),
    seen: redacted(distinct(questions.flatMap(({ seen }) => seen)), checked.tool.policy, policy),
    otherwise: questions.some(({ check }) => check.otherwise === "ask") ? "ask" : "confirm",
    origins: originsOf(state, args),
    facts: redacted(
      [...fetched, ...checked.tool.policy.needs.flatMap((need) => need.explain(scope))],
      checked.tool.policy,
      policy,
    ),
    limits: counted.map(({ use }) => use),
    expiresAt: now + policy.approvalExpiresMs,
    arguments: call.arguments,
    plain,
    identities: checked.identities,
    shown: questions.map(({ check }) => labelOf(check)),
    reply: call.reply,
    changedArgs: call.changedArgs,
    user: userOf(contextOf(state)),
    revision: step.revision,
  };
  const { approvalId, callId, problems } = held;
  state.set(HELD, approvalId, deepFreeze(held));
  return endCall(step, call, { status: "held", callId, approvalId, problems }, { pending: pendingOf(held) });
}

/** Facts and look-ups hold results as they came. What `result.redact` hides must not reach the trace or a user by way of them. */
function redacted(values: Seen[], { fetch }: ToolPolicy, { tools }: BoundPolicy): Seen[] {
  const redactors = [...tools.values()]
    .filter(({ name, remember }) => remember.length > 0 || fetch.some(({ tool }) => tool === name))
    .flatMap(({ result }) => result.redact ?? []);
  return values.map(({ expression, value }) => ({
    expression,
    value: expression.startsWith("args.") ? value : redactors.reduce((text, redact) => redact(text), value),
  }));
}

/** Oldest first. A ledger gives records in any order, and two calls may be held in one millisecond. */
export function heldIn(state: State): HeldCall[] {
  return [...state.all(HELD).values()].sort(
    (a, b) => (a.revision ?? 0) - (b.revision ?? 0) || a.expiresAt - b.expiresAt,
  );
}

/** The held calls that nobody has answered. */
export function pendingIn(state: State): PendingCall[] {
  return heldIn(state).flatMap((held) => (held.approval ? [] : pendingOf(held)));
}

function pendingOf(held: HeldCall): PendingCall {
  const { approvalId, callId, tool, args, problems, seen, otherwise, origins, facts, limits, expiresAt } = held;
  const pending = { approvalId, callId, tool, args, problems, seen, otherwise, origins, facts, limits, expiresAt };
  const [, asSent] = held.identities;
  return asSent === undefined ? pending : { ...pending, sentArgs: JSON.parse(asSent.slice(tool.length)) };
}

/** A mistake here would approve what the caller did not mean, so it throws. Gives a copy that the caller cannot change. */
export function checkDecision(decision: HostApprovalDecision): HostApprovalDecision {
  checkOptions("resolve", decision, [
    "approve",
    "by",
    "reason",
    "args",
    "signal",
    "execute",
    "byUser",
    "withdrawn",
    "later",
  ]);
  if (typeof decision?.approve !== "boolean") throw new ConfigError("A decision needs `approve`: true or false.");
  if (typeof decision.by !== "string" || decision.by.trim() === "")
    throw new ConfigError("A decision needs `by`: who made it.");
  if (decision.args === undefined) return { ...decision };
  if (!decision.approve) throw new ConfigError("`args` goes with `approve: true`.");
  if (!isObject(decision.args))
    throw new ConfigError("`args` must be an object that holds all of the call's arguments.");
  return { ...decision, args: structuredClone(decision.args) };
}

/** Stores a person's answer with its held call. Gives the reason if it does not count. */
export function recordApproval(step: Step, held: HeldCall, decision: HostApprovalDecision): Denial | undefined {
  const { state, now, shared } = step;
  const { approvalId, callId } = held;
  const { approve, by, reason, args, withdrawn } = decision;
  const users = [held.user, userOf(contextOf(state))];
  const byUser = decision.byUser === true || users.some((user) => user !== undefined && isSameName(by, user));
  if (!held.approval && now >= held.expiresAt) return EXPIRED;
  if (approve && byUser && held.otherwise === "ask") return SELF_APPROVAL;
  if (shared.unreachable) return UNRECORDED;
  // Two copies of a snapshot share nothing but the ledger, so the first to claim the approval has it.
  if (shared.claimed) {
    state.delete(HELD, approvalId);
    return NOT_PENDING;
  }
  if (!held.approval) step.asks.claim = { key: approvalId, until: held.expiresAt + CLOCK_SKEW_MS };
  const text = args === undefined ? undefined : stringify(args);
  const approval: Approval = { approve, by, reason, arguments: text, byUser, withdrawn, at: now };
  state.set(HELD, approvalId, { ...held, approval });
  step.events.push({ type: "approval_decided", approvalId, callId, approve, by, reason, args, withdrawn });
  return undefined;
}

export function isSameName(one: string, other: string): boolean {
  const plain = (name: string): string => name.normalize("NFKC").trim().toLowerCase();
  return plain(one) === plain(other);
}

/** Why a held call may not run. An approval that was given in time lasts as long again, for its host to come back. */
export function refusalOf(
  { tool, approval, isOvertaken }: HeldCall,
  { now }: Step,
  policy: BoundPolicy,
): Denial | undefined {
  if (!approval) return EXPIRED;
  if (approval.withdrawn) return denial("aborted", approval.reason ?? "The run was stopped while the call waited.");
  if (!approval.approve) {
    return denial(
      "approval_rejected",
      `The call was turned down${approval.reason ? `: ${clip(String(approval.reason), 1000)}` : "."}`,
    );
  }
  if (isOvertaken && !policy.tools.get(tool)?.repeatable) return DUPLICATE;
  if (now < approval.at + policy.approvalExpiresMs) return undefined;
  return denial("approval_expired", "The call was approved too long ago to be run now.");
}

/** The call with the arguments that its approver saw. Validating again may have given another default, such as a new id. */
export function asApproved(held: HeldCall, checked: CheckedCall | Denial): CheckedCall | Denial {
  if (checked.kind === "deny" || held.approval?.arguments !== undefined) return checked;
  if (held.plain) return { ...checked, args: held.args, identities: held.identities as CheckedCall["identities"] };
  if (checked.identities[0] === held.identities[0]) return checked;
  return denial("bad_args", "The arguments no longer come out as they did when they were approved.");
}

/** Ends a call's wait, and gives nothing. If the call is only paused, cancelled or unrecorded, it stays, and this gives that denial. */
export function endWait(step: Step, held: HeldCall, decision: Decision | CheckedCall | Denial): Outcome | undefined {
  const { approvalId, callId, approval, expiresAt } = held;
  if (approval?.approve && step.shared.unreachable) return denied(callId, UNRECORDED);
  if (decision.kind === "deny" && decision.code === "paused") {
    return denied(
      callId,
      denial("paused", "An operator has paused this tool. The call stays approved, and can run once that ends."),
    );
  }
  if (decision === ABORTED) return denied(callId, ABORTED);
  step.state.delete(HELD, approvalId);
  if (step.shared.claimed) return denied(callId, NOT_PENDING);
  const until = Math.max(expiresAt, step.now) + CLOCK_SKEW_MS;
  if (approval?.approve) step.asks.claim = { key: `run ${approvalId}`, until };
  return undefined;
}
