import type {
  DenialCode,
  EventListener,
  Json,
  JsonObject,
  Outcome,
  PendingCall,
  Problem,
  ShadowProblem,
  Tool,
  ToolSpec,
} from "../core/index.js";
import type { Policy } from "../policy/index.js";
import type { Snapshot } from "./journal.js";
import type { Ledger } from "./ledger.js";

export interface GuardOptions {
  readonly tools: readonly Tool[];
  /** Without one, every tool is allowed, with shape checks and default budgets. */
  readonly policy?: Policy | undefined;
  /** Required when a limit is `across: all`. */
  readonly ledger?: Ledger | undefined;
  /** Milliseconds since 1970. The default is `Date.now`. */
  readonly clock?: (() => number) | undefined;
  /** Hears every conversation. An error that it throws is ignored. */
  readonly onEvent?: EventListener | undefined;
  /** The default is 1,048,576. */
  readonly maxArgumentBytes?: number | undefined;
  /** The default is 64. */
  readonly maxArgumentDepth?: number | undefined;
  /** Characters of a result that a model is shown. The default is 30,000. */
  readonly maxResultLength?: number | undefined;
}

export interface Guard {
  /** The allowed tools, as a model should be told of them. */
  readonly tools: readonly ToolSpec[];
  open(options?: OpenOptions): Conversation;
}

export interface OpenOptions {
  /** What the host knows, such as who the user is. With a snapshot, it replaces the stored context. */
  readonly context?: JsonObject | undefined;
  /** Entries for fact tables: an object for text keys, or a Map for any key. */
  readonly facts?: { readonly [table: string]: JsonObject | ReadonlyMap<Json, Json> } | undefined;
  readonly snapshot?: Snapshot | undefined;
  readonly onEvent?: EventListener | undefined;
}

export interface CallOptions {
  /** Becomes the `callId`, with a suffix if this conversation has used it before. */
  readonly id?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface ApprovalDecision {
  readonly approve: boolean;
  readonly by: string;
  /** Goes to the trace and, for a rejection, to the model. */
  readonly reason?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What the guard would do with a call. */
export type Verdict = { readonly wouldDeny?: readonly ShadowProblem[] } & (
  | { readonly verdict: "allow"; readonly args: unknown }
  | { readonly verdict: "hold"; readonly args: unknown; readonly problems: readonly Problem[] }
  | { readonly verdict: "deny"; readonly code: DenialCode; readonly problems: readonly Problem[] }
);

export type AnswerVerdict = { readonly wouldDeny?: readonly ShadowProblem[] } & (
  | { readonly verdict: "allow"; readonly answer: string }
  | { readonly verdict: "deny"; readonly problems: readonly Problem[] }
);

/** A write that may or may not have happened. */
export interface UnknownCall {
  readonly callId: string;
  readonly tool: string;
  readonly args: unknown;
  readonly code: string;
  /** The key that the tool was given, to look the write up with. */
  readonly idempotencyKey: string;
  readonly at: number;
}

export interface Conversation {
  readonly id: string;
  /** Checks a call and runs it if it may. `args` is the model's raw text, or a parsed value. Never rejects. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<Outcome>;
  /** Decides without running or counting anything. Never rejects. */
  check(name: string, args?: unknown): Promise<Verdict>;
  /** Records what the user typed, and begins a new run. */
  user(text: string): void;
  /** Cuts, checks and redacts an answer. */
  checkAnswer(text: string): AnswerVerdict;
  /** Decides a held call and gives its outcome, which is `held` again if another rule now asks. Never rejects. */
  resolve(approvalId: string, decision: ApprovalDecision): Promise<Outcome>;
  /**
   * Settles an `unknown` write. False if there is no such write, or if the finding could not be recorded.
   * Should the ledger fail after that, the write is settled and its shared sums stay counted.
   */
  reconcile(
    callId: string,
    finding: { readonly happened: boolean; readonly by?: string | undefined },
  ): Promise<boolean>;
  pending(): PendingCall[];
  unknown(): UnknownCall[];
  /** An outcome as the model should read it: bounded, and without the text of a thrown error. */
  describe(outcome: Outcome): string;
  snapshot(): Snapshot;
}
