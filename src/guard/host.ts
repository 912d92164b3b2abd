import type { Outcome, Seen, Tool } from "../core/index.js";
import type { BoundPolicy } from "../policy/index.js";
import type { Journal } from "./journal.js";
import type { ApprovalDecision, CallOptions, Conversation, Guard, OpenOptions, Verdict } from "./types.js";

/** The guard as checkrein's own hosts see it: adapters, gateway, service and replay. None of this is public. */
export interface HostGuard extends Guard {
  readonly policy: BoundPolicy;
  open(options?: HostOpenOptions): HostConversation;
}

export interface HostOpenOptions extends OpenOptions {
  /** The id of a new conversation. */
  readonly id?: string | undefined;
  readonly journal?: Journal | undefined;
}

export interface HostCallOptions extends CallOptions {
  /** Runs in place of the tool's own `execute`, for a host that has more to pass along. */
  readonly execute?: Tool["execute"] | undefined;
}

export type HostDecision = ApprovalDecision & Pick<HostCallOptions, "execute">;

export interface HostConversation extends Conversation {
  call(name: string, args?: unknown, options?: HostCallOptions): Promise<Outcome>;
  resolve(approvalId: string, decision: HostDecision): Promise<Outcome>;
  /** Holds the call if it needs a person. Otherwise it gives undefined, having run, counted and traced nothing. */
  holdIfAsked(name: string, args: unknown, options?: CallOptions): Promise<Outcome | undefined>;
  /** Denies and traces a call that the host itself turns down, such as one from a reply that was cut off. */
  setAside(name: string, args: unknown, message: string, options?: CallOptions): Outcome;
  /** Commits what the journal has not seen yet. False if it is out of reach. */
  save(): Promise<boolean>;
  /** Judges a recorded call without running it. */
  rehearse(name: string, args: unknown, setting: RehearsalSetting): Promise<Rehearsal>;
}

export interface RehearsalSetting {
  /** When the call was made, if the log says. */
  readonly now: number | undefined;
  /** Whether the conversation was opened with its real context. */
  readonly hasContext: boolean;
}

/** How one `needs` entry, rule or limit met one call. */
export interface CheckResult {
  readonly kind: "need" | "rule" | "limit";
  /** For a need, its name. */
  readonly id: string;
  /** `skipped`: its `when` was false. `undetermined`: it reads a time or a context that the log lacks. */
  readonly result: "pass" | "fail" | "error" | "skipped" | "undetermined";
  readonly otherwise: "deny" | "ask";
  readonly shadow: boolean;
  readonly message?: string | undefined;
  /** Filled unless it passed or was skipped. */
  readonly seen: readonly Seen[];
}

export interface Rehearsal {
  readonly verdict: Verdict;
  /** The verdict is a denial only because the log lacks a time or a context. */
  readonly undetermined: boolean;
  /** The checks of the stages that the call reached, in order. */
  readonly checks: readonly CheckResult[];
  /** Counts the call against its limits and notes its `on: attempt` facts, whatever the verdict. */
  begin(): Promise<void>;
  /** After `begin`: learns facts, forgets and gives sums back as a real call with this ending would. */
  end(ending: RecordedEnding): Promise<void>;
}

/** `returned` is sorted into success and failure by the policy; `failed` is a result that the log flags as an error. */
export type RecordedEnding =
  | { readonly kind: "returned" | "failed"; readonly result: unknown }
  /** Threw or timed out. With `callId`, a write stays in doubt until it is reconciled under that id. */
  | { readonly kind: "unknown"; readonly callId?: string | undefined };
