import type { Conversation, GuardOptions, OpenOptions } from "../../guard/index.js";

export interface AdapterOptions<Tools> extends Omit<GuardOptions, "tools" | "maxResultLength"> {
  /** The tools as the framework takes them. Their names and schemas are read once, here. */
  readonly tools: Tools;
  /** Tools that the model may use with no check at all, such as those that its provider runs. */
  readonly unguarded?: readonly string[] | undefined;
}

/** One for the whole program. It holds no conversation's state, and cannot wrap anything until it is opened. */
export interface AdapterGuard<Opened> {
  open(options?: OpenOptions): Opened;
}

/** One user's conversation: its facts, limits and held calls. */
export interface AdapterConversation
  extends Pick<Conversation, "id" | "pending" | "unknown" | "reconcile" | "snapshot"> {
  /** Records what the user typed. From the first use on, nothing is taken from the model's prompt instead. */
  user(text: string): void;
}

export interface WrapOptions {
  /** Who decides the held calls of this turn, for the trace. The default is `user`. */
  readonly approver?: string | undefined;
}
