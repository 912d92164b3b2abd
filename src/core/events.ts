import type { JsonObject } from "./json.js";
import type { StopReason, Usage } from "./model.js";
import type { Fix, Outcome, PendingCall, Problem, ShadowProblem } from "./outcome.js";

export const EVENT_VERSION = 1;

/** How a run ended, or `held` for a pause. Later releases may add statuses. */
export type RunStatus =
  | "ok"
  | "refused"
  | "held"
  | "bad_input"
  | "parse_budget"
  | "repeating"
  | "answer_blocked"
  | "max_steps"
  | "token_budget"
  | "cost_budget"
  | "timeout"
  | "model_error"
  | "aborted"
  /** The host's store refused a step. The run goes on when the host reopens it. */
  | "store_error";

export interface EventBase {
  readonly version: typeof EVENT_VERSION;
  readonly conversationId: string;
  /** Which user message this follows, counted from 1; 0 before the first. */
  readonly run: number;
  /** Rises through the conversation, across snapshots too. It may skip numbers. */
  readonly seq: number;
  /** Milliseconds since 1970, by the guard's clock. */
  readonly at: number;
}

/** The first event of each `open` or `load`, and after a change of policy. It is sent just before the next one. */
export interface Opened {
  readonly type: "opened";
  readonly policy: { readonly name: string; readonly hash: string };
  readonly context: JsonObject;
  /** Of a stored conversation. It changes when the conversation is deleted and its id is used again. */
  readonly since?: number | undefined;
  /** The facts that `open` was seeded with. */
  readonly facts?: JsonObject | undefined;
}

export interface RunStarted {
  readonly type: "run_started";
  readonly input: string;
}

/** Its text is the model's own, unchecked and unredacted: never show it to an end user. */
export interface ModelReplied {
  readonly type: "model_replied";
  readonly step: number;
  readonly model: string;
  readonly provider?: string | undefined;
  readonly text: string;
  readonly calls: readonly { readonly callId: string; readonly name: string; readonly arguments: string }[];
  readonly stop: StopReason;
  /** Why the turn was set aside: it was blank, cut off or malformed. */
  readonly problem?: string | undefined;
  /** Of this request alone. */
  readonly usage: Usage;
  readonly ms: number;
}

export interface ModelFailed {
  readonly type: "model_failed";
  readonly step: number;
  readonly model: string;
  readonly provider?: string | undefined;
  /** Redacted. */
  readonly error: string;
  /** The run was cancelled or ran out of time, so the provider is not at fault. */
  readonly stopped?: true | undefined;
  /** Present when the request is tried again. */
  readonly retryInMs?: number | undefined;
  readonly usage: Usage;
  readonly ms: number;
}

/** The guard allowed a call, and the tool is about to run. */
export interface CallStarted {
  readonly type: "call_started";
  readonly callId: string;
  readonly tool: string;
  readonly args: unknown;
  readonly effect?: "read" | "write" | undefined;
}

/** A `fetch` of the policy, made to decide the call `callId`. The model never sees its result. */
export interface LookedUp {
  readonly type: "looked_up";
  readonly callId: string;
  readonly name: string;
  readonly tool: string;
  readonly args: unknown;
  readonly outcome: Outcome;
  readonly notes?: readonly string[] | undefined;
}

/** Text that the model said to the user, in a host other than the loop, whose answers are in `run_ended`. */
export interface AssistantSaid {
  readonly type: "assistant_said";
  readonly text: string;
}

/** Text that reached the model without a guarded call, such as an MCP resource. */
export interface UntrustedRead {
  readonly type: "untrusted_read";
  readonly source: string;
}

/** What an operator did to a whole guard or database. */
export interface Operated {
  readonly type: "reloaded" | "paused" | "unpaused" | "pruned";
  readonly by?: string | undefined;
  /** With `reloaded`. */
  readonly policy?: { readonly name: string; readonly hash: string } | undefined;
  /** The one tool that was paused or unpaused. */
  readonly tool?: string | undefined;
  /** With `pruned`: how many conversations went, each idle since before this time. */
  readonly conversations?: number | undefined;
  readonly before?: number | undefined;
}

/** Every call has one. A held call has another once it is decided, and an unknown write if it is reported late. */
export interface CallEnded {
  readonly type: "call_ended";
  readonly callId: string;
  readonly tool: string;
  /** As sent. Arguments that came as a value are written as JSON. */
  readonly arguments: string;
  /** As checked; absent when the call did not get past the shape stage. */
  readonly args?: unknown;
  readonly outcome: Outcome;
  /** With a held outcome: what the approver is shown. Absent when an equal call was already waiting. */
  readonly pending?: PendingCall | undefined;
  /** With an unknown outcome: the key that the tool was given, to look the write up with. */
  readonly idempotencyKey?: string | undefined;
  readonly fixes?: readonly Fix[] | undefined;
  /** For the operator, never the model: a thrown error's redacted text, a retry, a fact that could not be read. */
  readonly notes?: readonly string[] | undefined;
  readonly ms: number;
}

export interface ApprovalDecided {
  readonly type: "approval_decided";
  readonly approvalId: string;
  readonly callId: string;
  readonly approve: boolean;
  readonly by: string;
  readonly reason?: string | undefined;
  /** The arguments that the approver put in place of the model's. */
  readonly args?: unknown;
  /** Nobody judged the call: its run was stopped. */
  readonly withdrawn?: true | undefined;
}

export interface Reconciled {
  readonly type: "reconciled";
  readonly callId: string;
  readonly happened: boolean;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

/** A stored conversation's text was erased. Of its earlier events, only the writes and the decisions are left. */
export interface Deleted {
  readonly type: "deleted";
  /** The hash of its last event until then. */
  readonly formerHash: string;
  /** Its events did not lead to that hash. */
  readonly broken?: true | undefined;
}

/** An answer given as text broke a rule. One given through `answer.from` is a denied call instead. */
export interface AnswerBlocked {
  readonly type: "answer_blocked";
  readonly problems: readonly Problem[];
}

/** With the status `held`, the run may go on and end again. */
export interface RunEnded {
  readonly type: "run_ended";
  readonly status: RunStatus;
  /** Cut, checked and redacted. */
  readonly answer?: string | undefined;
  /** Why there is no answer, naming the setting behind it. */
  readonly reason?: string | undefined;
  readonly wouldDeny?: readonly ShadowProblem[] | undefined;
  readonly steps: number;
  readonly validationErrors: number;
  readonly usage: Usage;
}

export type EventBody =
  | Opened
  | RunStarted
  | ModelReplied
  | ModelFailed
  | CallStarted
  | LookedUp
  | CallEnded
  | AssistantSaid
  | UntrustedRead
  | Operated
  | ApprovalDecided
  | Reconciled
  | Deleted
  | AnswerBlocked
  | RunEnded;

/** The one stream that terminals, traces, stores and spans read. Later releases may add types and fields. */
export type TraceEvent = EventBase & EventBody;

export type EventListener = (event: TraceEvent) => void;
