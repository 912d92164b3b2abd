/** Why a call did not run. Later releases may add codes. */
export type DenialCode =
  | "unknown_tool"
  | "bad_json"
  | "bad_args"
  | "missing_fact"
  | "policy"
  | "in_doubt"
  | "rate_limit"
  | "over_limit"
  | "approval_rejected"
  | "approval_expired"
  | "approval_unknown"
  /** The loop has already run this call as often as `budgets.repeats` allows. */
  | "repeating"
  /** The loop set the call aside: its reply was cut off, held too many calls, or had already answered. */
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
}

export interface Succeeded extends OutcomeBase {
  readonly status: "ok";
  readonly result: unknown;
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
  /** The tool's own code, or `tool_error`, `timeout`, `bad_result` or `aborted`. */
  readonly code: string;
  readonly result?: unknown;
}

/** A write that may or may not have happened. */
export interface Unknown extends OutcomeBase {
  readonly status: "unknown";
  /** `tool_error`, `timeout`, `bad_result`, `aborted`, or `interrupted` when its process ended. */
  readonly code: string;
}

export type Outcome = Succeeded | Denied | Held | Failed | Unknown;

/** A value that a condition read, such as `order.total` and 300. */
export interface Seen {
  readonly expression: string;
  /** JSON text, clipped. */
  readonly value: string;
}

/** A call that waits for a person. */
export interface PendingCall {
  readonly approvalId: string;
  readonly callId: string;
  readonly tool: string;
  /** Exactly what runs on approval. */
  readonly args: unknown;
  readonly problems: readonly Problem[];
  /** What the rules that held it read. */
  readonly seen: readonly Seen[];
  readonly expiresAt: number;
}
