import type { Conversation, Guard } from "../../conversation/index.js";
import type {
  EventListener,
  JsonObject,
  Model,
  PendingCall,
  RunStatus,
  ShadowProblem,
  Tool,
  TraceEvent,
  Usage,
} from "../../core/index.js";
import type { Budgets, Policy } from "../../policy/index.js";
import type { Stop } from "./progress.js";

export type RunOptions = {
  readonly model: Model;
  /** The system prompt. Keep it the same through a conversation: some providers sign it. */
  readonly instructions?: string | undefined;
  /** Replaces the policy's budgets, one by one. */
  readonly budgets?: Partial<Budgets> | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onEvent?: EventListener | undefined;
} & (
  | { readonly guard: Guard; readonly input: string; readonly context?: JsonObject | undefined }
  /** Without `input`, the conversation's last run goes on; if it has ended, its result is given again. */
  | { readonly conversation: Conversation; readonly input?: string | undefined }
);

export type HostRunOptions = RunOptions & {
  /** Asked before each model request, with what that may use. It can end the run. */
  readonly beforeRequest?: ((allowance: Usage) => Promise<Stop | undefined>) | undefined;
};

export interface RunResult {
  readonly status: RunStatus;
  /** With `ok` and `refused`. Cut, checked and redacted. */
  readonly answer?: string;
  /** Why there is no answer, naming the setting behind it. */
  readonly reason?: string;
  /** With `held`. */
  readonly pending?: readonly PendingCall[];
  /** What answer rules in shadow mode objected to. */
  readonly wouldDeny?: readonly ShadowProblem[];
  /** Model turns, the answer's too. */
  readonly steps: number;
  /** Calls denied as `unknown_tool`, `bad_json` or `bad_args`, and replies that broke the protocol. */
  readonly validationErrors: number;
  readonly usage: Usage;
  /** The run's events since it began, or since its conversation was last opened, with secrets redacted. */
  readonly events: readonly TraceEvent[];
  /** To resolve held calls and go on. It is not enumerable, so the result prints as JSON without it. */
  readonly conversation: Conversation;
}

/** What `checkrein run` and `checkrein serve` take from a module's default export. */
export interface Agent {
  readonly name: string;
  readonly description?: string | undefined;
  readonly instructions?: string | undefined;
  readonly tools: readonly Tool[];
  readonly policy?: Policy | undefined;
  /** Used when the command names no other. */
  readonly model?: Model | undefined;
  /** Shown beside its answers, such as an attribution or that its data is simulated. */
  readonly notice?: string | undefined;
  /** Questions that a console may offer. */
  readonly examples?: readonly string[] | undefined;
}
