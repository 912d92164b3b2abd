import type { Allowed, ConfigProblem, EventListener, JsonObject, Outcome, Tool, ToolContext } from "../core/index.js";
import type { BindOptions, BoundPolicy, Policy } from "../policy/index.js";
import type { Setup } from "./setup.js";
import type { Ledger, Step, Steps } from "./steps/index.js";
import type { ApprovalDecision, CallOptions, Conversation, Ending, Guard, OpenOptions, Verdict } from "./types.js";

// The guard as checkrein's own hosts see it. None of this is public.

export interface HostSettings {
  /** Names the host in the ledger, such as `ai-sdk` or `mcp`. */
  readonly name: string;
  readonly bind?: BindOptions | undefined;
  /** It gives `execute` with each call, so a fetched tool needs none of its own. */
  readonly runsTools?: boolean | undefined;
  /** What this host cannot enforce of a policy. Any problem keeps the policy from loading. */
  refuses?(policy: BoundPolicy): ConfigProblem[];
  /** Tools and a policy that are compiled already, in place of those of the options. */
  readonly setup?: Setup | undefined;
}

export interface HostGuard extends Guard {
  readonly policy: BoundPolicy;
  open(options?: OpenOptions): HostConversation;
  /** `ledger` stands in for the guard's, for a host that adds to what each commit stores. */
  load(id: string, options?: OpenOptions & { readonly ledger?: Ledger | undefined }): Promise<HostConversation>;
  /** As `reload`, for a host whose tools change. */
  replaceTools(tools: readonly Tool[], bind?: BindOptions, policy?: Policy): void;
}

/** Runs in place of a tool's own `execute`: for the call itself, for a resumed one and for the look-ups of a `fetch`. */
export type Execute = (
  args: unknown,
  context: ToolContext,
  call: { readonly tool: string; readonly callId: string },
) => unknown;

export interface HostCallOptions extends CallOptions {
  readonly execute?: Execute | undefined;
  /** As `execute`, for the look-ups alone. */
  readonly lookUp?: Execute | undefined;
  /**
   * `id` is unique and names this one call. Asked again, from any process, it is not run again: the answer is its
   * hold or its outcome, and `call` waits for one that is running. A read that never ended does run again.
   */
  readonly once?: boolean | undefined;
  /** With `once`: also claims the id in the ledger, so that two copies of a snapshot cannot both run it. */
  readonly claim?: boolean | undefined;
  /** Its client sends a held call again to ask after it, so an equal call that waits stands for it even if `repeatable`. */
  readonly rejoin?: boolean | undefined;
  /** The run whose message the call answers, for `duplicate`. */
  readonly inRun?: number | undefined;
  /** Enforces `budgets.repeats`. */
  readonly maxRepeats?: number | undefined;
}

export interface HostApprovalDecision extends ApprovalDecision {
  readonly execute?: Execute | undefined;
  /** The answer came through the user's own browser or client, whatever `by` says. */
  readonly byUser?: boolean | undefined;
  /** Only stores the answer, and gives `held`. A later `resume` carries it out. */
  readonly later?: boolean | undefined;
  /** With `approve: false`: nobody judged the call, and its run was stopped. It ends as `aborted`. */
  readonly withdrawn?: true | undefined;
}

export interface ResumeOptions {
  readonly signal?: AbortSignal | undefined;
  readonly execute?: Execute | undefined;
  readonly lookUp?: Execute | undefined;
  /** The one approval to carry out. */
  readonly only?: string | undefined;
}

/** `interrupted`: the process that ran it is known to be gone. The write is `unknown` now, as it would be at its deadline. */
export type HostEnding = Ending | { readonly interrupted: true };

/** A held outcome whose `callId` is another call's means that an equal call was already waiting. */
export interface HostConversation extends Conversation {
  readonly setup: Setup;
  readonly steps: Steps;
  readonly context: JsonObject;
  /** Set while an earlier run is being made again: a write that has succeeded since it began is a duplicate. */
  retriedRun: number | undefined;
  call(name: string, args?: unknown, options?: HostCallOptions): Promise<Outcome>;
  authorize(name: string, args?: unknown, options?: HostCallOptions): Promise<Allowed | Outcome>;
  report(callId: string, ending: HostEnding): Promise<Outcome>;
  check(name: string, args?: unknown, options?: HostCallOptions): Promise<Verdict>;
  resolve(approvalId: string, decision: HostApprovalDecision): Promise<Allowed | Outcome>;
  resume(options?: ResumeOptions): Promise<(Allowed | Outcome)[]>;
  /** Holds the call if it needs a person, and otherwise gives undefined and changes nothing. Rejects if it cannot tell. */
  holdIfAsked(name: string, args: unknown, options?: HostCallOptions): Promise<Outcome | undefined>;
  /** Denies and traces a call that the host itself turns down, such as one from a reply that was cut off. */
  setAside(name: string, args: unknown, message: string, options?: HostCallOptions): Promise<Outcome>;
  /** Taints the conversation with something that reached the model without a guarded call. */
  noteUntrusted(source: string, result: unknown): Promise<void>;
  /**
   * Takes one step of the host's own: to keep its records, in sections that it names, to trace its events, or to read
   * the latest state. `work` may be tried several times. Rejects with `LedgerError` or `DeletedError`.
   */
  update<T>(work: (step: Step) => T): Promise<T>;
  /** Gives the function that stops it. */
  listen(listener: EventListener): () => void;
}
