/** Why a call did not run. Later releases may add codes. */
export type DenialCode =
  | "unknown_tool"
  | "bad_json"
  | "bad_args"
  | "missing_fact"
  | "policy"
  | "in_doubt"
  /** The same write has already succeeded. */
  | "duplicate"
  /** An operator has paused writes. */
  | "paused"
  | "rate_limit"
  | "over_limit"
  | "approval_rejected"
  | "approval_expired"
  | "approval_unknown"
  /** The conversation's own user tried to approve a call that needs someone else. It still waits. */
  | "self_approval"
  /** The loop has already run this call as often as `budgets.repeats` allows. */
  | "repeating"
  /** The host set the call aside: its reply was cut off, held too many calls, or had already answered. */
  | "not_run"
  | "aborted"
  /** The call could not be recorded before it ran. */
  | "store_error"
  /** A check itself broke. */
  | "internal_error";

/** The denials of a call that never reached the policy: its name, its JSON or its shape is wrong. */
export const SHAPE_CODES: ReadonlySet<string | undefined> = new Set(["unknown_tool", "bad_json", "bad_args"]);

export interface Problem {
  /** Written for the model, so that it can correct itself. */
  readonly message: string;
  /** The argument at fault, such as `items[0].amount`. */
  readonly path?: string;
  /** The id of the rule or limit. */
  readonly rule?: string;
}

/** The ids of the rules and limits behind some problems. */
export function rulesOf(problems: readonly Problem[]): string[] {
  return [...new Set(problems.flatMap(({ rule }) => rule ?? []))];
}

/** What a check in shadow mode would have done. */
export interface ShadowProblem extends Problem {
  readonly code: DenialCode | "held";
}

/** The lossless repairs that arguments may get. `coerced` needs `coerce: true` in the policy. */
export type Fix = "empty_arguments" | "code_fence" | "double_encoded" | "null_dropped" | "coerced";

interface OutcomeBase {
  readonly callId: string;
  /** Present when a check in shadow mode objected. */
  readonly wouldDeny?: readonly ShadowProblem[];
  /** The arguments that an approver put in place of the model's. */
  readonly changedArgs?: unknown;
  /** On a stored copy whose `result` was too long to keep: the length of its whole JSON text. */
  readonly cutFrom?: number;
}

export interface Succeeded extends OutcomeBase {
  readonly status: "ok";
  readonly result: unknown;
  /** From the policy's `answer.from` tool: the answer, cut, checked and redacted. */
  readonly answer?: string;
}

/** The tool ran and succeeded, and its result breaks a rule. */
export interface Withheld extends OutcomeBase {
  readonly status: "withheld";
  readonly problems: readonly Problem[];
}

export interface Denied extends OutcomeBase {
  readonly status: "denied";
  readonly code: DenialCode;
  readonly problems: readonly Problem[];
}

export interface Held extends OutcomeBase {
  readonly status: "held";
  readonly approvalId: string;
  readonly problems: readonly Problem[];
}

export interface Failed extends OutcomeBase {
  readonly status: "failed";
  /** The tool's own code, or `tool_error`, `timeout`, `bad_result`, `not_sent` or `aborted`. */
  readonly code: string;
  readonly result?: unknown;
}

/** A write that may or may not have happened. */
export interface Unknown extends OutcomeBase {
  readonly status: "unknown";
  /** `tool_error`, `timeout`, `bad_result`, `aborted`, or `interrupted` when nothing reported it. */
  readonly code: string;
}

export type Outcome = Succeeded | Withheld | Denied | Held | Failed | Unknown;

/** A call that has passed every check and holds its share of each limit. Its host runs it and reports how it ended. */
export interface Allowed extends OutcomeBase {
  readonly status: "allowed";
  readonly callId: string;
  readonly tool: string;
  /** The checked arguments, frozen. Run the tool with these, and not with what the model sent. */
  readonly args: unknown;
  readonly idempotencyKey: string;
  /** A write that is not reported by this time is `unknown`. Milliseconds since 1970. */
  readonly deadline: number;
}

/** Where one value in a call's arguments came from. */
export interface Origin {
  /** The argument, such as `items[0].account`. */
  readonly path: string;
  /** `untrusted`: it was seen only in text that anyone may have written. */
  readonly from: "user" | "trusted" | "untrusted" | "nowhere";
  /** The call whose result held it. */
  readonly call?: { readonly callId: string; readonly tool: string };
  /** A sentence for the approver. */
  readonly says: string;
}

/** A value that a condition read, such as `order.total` and 300. */
export interface Seen {
  readonly expression: string;
  /** JSON text, clipped. */
  readonly value: string;
}

export interface LimitUse {
  readonly id: string;
  readonly says: string;
  readonly used: number;
  /** What this call would add. */
  readonly amount: number;
  readonly max: number;
}

/** A call that waits for a person. */
export interface PendingCall {
  readonly approvalId: string;
  readonly callId: string;
  readonly tool: string;
  /** Exactly what runs on approval. */
  readonly args: unknown;
  /** As they were sent, if the schema changed them. Changed arguments pass the schema again, so they start from these. */
  readonly sentArgs?: unknown;
  readonly problems: readonly Problem[];
  /** What the rules that held it read. */
  readonly seen: readonly Seen[];
  /** `ask` needs someone other than the conversation's user, and `confirm` does not. */
  readonly otherwise: "ask" | "confirm";
  readonly origins: readonly Origin[];
  /** The entries of the tool's `needs` and `fetch` when it was held. */
  readonly facts: readonly Seen[];
  /** How full each of its limits was when it was held. */
  readonly limits: readonly LimitUse[];
  readonly expiresAt: number;
}
