import type { ApprovalDecision, Conversation, Guard, GuardOptions, OpenOptions } from "../../conversation/index.js";
import type { Outcome, Prices } from "../../core/index.js";

export interface AdapterOptions<Tools> extends Omit<GuardOptions, "tools" | "maxResultLength"> {
  /** The tools as the framework takes them. Their names and schemas are read once, here. */
  readonly tools: Tools;
  /** Tools that the model may use with no check at all, such as those that its provider runs. Their results taint. */
  readonly unguarded?: readonly string[] | undefined;
}

/** One for the whole program. It holds no conversation's state. */
export interface AdapterGuard<Opened> extends Pick<Guard, "delete" | "reload"> {
  /** Starts a conversation in memory, or resumes one from its snapshot. */
  open(options?: OpenOptions): Opened;
  /** The conversation that the ledger stores under this id, which is created if it is new. Rejects another `context.user`. */
  load(id: string, options?: OpenOptions): Promise<Opened>;
}

/** One user's conversation: its facts, limits and held calls. */
export interface AdapterConversation
  extends Pick<Conversation, "id" | "pending" | "unknown" | "reconcile" | "snapshot"> {
  /** Records what the user typed. From the first use on, nothing is taken from the model's prompt instead. */
  user(text: string, options?: { readonly id?: string | undefined }): Promise<void>;
  /** Decides a held call, and runs it if it is approved: with the tools of the latest `wrap`, or else those of the guard. */
  resolve(approvalId: string, decision: ApprovalDecision): Promise<Outcome>;
  /** Carries out the held calls that were decided elsewhere or have expired. Each turn begins with this. */
  resume(options?: { readonly signal?: AbortSignal | undefined }): Promise<Outcome[]>;
}

export interface WrapOptions {
  /** Who gives this turn's answers to held calls. Without it they are the user's own, and waive no `ask`. */
  readonly approver?: string | undefined;
  /** What the model costs. `budgets.cost` needs it. */
  readonly prices?: Prices | undefined;
}
