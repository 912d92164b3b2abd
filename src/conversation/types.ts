import type {
  Allowed,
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
import type { AnswerVerdict } from "../decide/index.js";
import type { Policy } from "../policy/index.js";
import type { Snapshot } from "./snapshot/index.js";
import type { Ledger } from "./steps/index.js";

export interface GuardOptions {
  readonly tools: readonly Tool[];
  /** Without one, every tool is allowed, with shape checks and default budgets. */
  readonly policy?: Policy | undefined;
  /** Required by `load`, and when a limit is `across: all`. */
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
  /** Starts a conversation in memory, or resumes one from its snapshot. */
  open(options?: OpenOptions): Conversation;
  /** The conversation that the ledger stores under this id, which is created if it is new. Rejects another `context.user`. */
  load(id: string, options?: OpenOptions): Promise<Conversation>;
  /** Erases a stored conversation. A database keeps its writes and who decided them. False if there is none. */
  delete(id: string): Promise<boolean>;
  /**
   * Swaps the policy, in open conversations too. It throws `ConfigError`, and keeps the old one, if the new one does not load.
   * The promise tells whether the ledger has recorded the change.
   */
  reload(policy: Policy, options?: { readonly by?: string | undefined }): Promise<boolean>;
}

export interface OpenOptions {
  /** What the host knows, such as who the user is. It replaces the stored context. */
  readonly context?: JsonObject | undefined;
  /** Entries for fact tables: an object for text keys, or a Map for any key. */
  readonly facts?: { readonly [table: string]: JsonObject | ReadonlyMap<Json, Json> } | undefined;
  /** For `load`, what a new conversation starts from. One that is already stored stays as it is. */
  readonly snapshot?: Snapshot | undefined;
  readonly onEvent?: EventListener | undefined;
}

export interface CallOptions {
  /** Becomes the `callId`, with a suffix if this conversation has used it before. */
  readonly id?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Names the model's reply that the call is in. Equal writes in one reply run once. */
  readonly reply?: string | undefined;
}

export interface MessageOptions {
  readonly id?: string | undefined;
}

/** How a tool that its host ran ended: with a result, or by throwing. */
export type Ending = { readonly result: unknown } | { readonly error: unknown };

/** What a person found out about an unknown write. */
export interface Finding {
  readonly happened: boolean;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

export interface ApprovalDecision {
  readonly approve: boolean;
  readonly by: string;
  /** Goes to the trace and, for a rejection, to the model. */
  readonly reason?: string | undefined;
  /** Approves these in place of all of the model's arguments. They pass every stage. */
  readonly args?: unknown;
  readonly signal?: AbortSignal | undefined;
}

/** What the guard would do with a call. */
export type Verdict = { readonly wouldDeny?: readonly ShadowProblem[] } & (
  | { readonly verdict: "allow"; readonly args: unknown }
  | { readonly verdict: "hold"; readonly args: unknown; readonly problems: readonly Problem[] }
  | { readonly verdict: "deny"; readonly code: DenialCode; readonly problems: readonly Problem[] }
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

/** Its methods reject for a wrong option. `user`, `assistant` and `resume` also reject when the ledger is out of reach. */
export interface Conversation {
  readonly id: string;
  /** Checks a call and runs it if it may. `args` is the model's raw text, or a parsed value. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<Outcome>;
  /** The first half of `call`, for a host that runs the tool itself. It gives `allowed`, `denied` or `held`. */
  authorize(name: string, args?: unknown, options?: CallOptions): Promise<Allowed | Outcome>;
  /** The second half. A second report changes nothing and gives the first outcome. */
  report(callId: string, ending: Ending): Promise<Outcome>;
  /** Carries out the held calls that were decided elsewhere or have expired, and gives their outcomes. */
  resume(options?: { readonly signal?: AbortSignal | undefined }): Promise<(Allowed | Outcome)[]>;
  /** Decides without counting or tracing anything. It runs no tool but those of a `fetch`. */
  check(name: string, args?: unknown): Promise<Verdict>;
  /** Records what the user typed, and begins a new run. One `id` is recorded once, so a retry is the same run. */
  user(text: string, options?: MessageOptions): Promise<void>;
  /** Records what the model said to the user, for `assistant_messages`. */
  assistant(text: string, options?: MessageOptions): Promise<void>;
  /** Cuts, checks and redacts an answer. */
  checkAnswer(text: string): AnswerVerdict;
  /** Decides a held call and gives its outcome, which is `held` again if another rule now asks. */
  resolve(approvalId: string, decision: ApprovalDecision): Promise<Allowed | Outcome>;
  /** Settles an `unknown` write. False if there is no such write, or if the finding could not be recorded. */
  reconcile(callId: string, finding: Finding): Promise<boolean>;
  pending(): PendingCall[];
  unknown(): UnknownCall[];
  /** An outcome as the model should read it: bounded, and without the text of a thrown error. */
  describe(outcome: Allowed | Outcome): string;
  /** Of a conversation in memory. */
  snapshot(): Snapshot;
}
