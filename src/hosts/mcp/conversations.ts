import { DeletedError, type HostConversation, type HostGuard } from "../../conversation/index.js";
import type { JsonObject } from "../../core/index.js";
import { endOverdue } from "./approvals.js";

/** Users beyond this many are read from the ledger again when they come back. */
const MAX_OPEN = 256;

export function conversationIdOf(policyName: string, identity: string): string {
  return ["mcp", policyName, identity].map(encodeURIComponent).join(":");
}

/** One stored conversation for each user of a key, and one for the clients that show none. */
export class Conversations {
  /** One object for each, since the object keeps its calls in order. The least recently used comes first. */
  readonly #open = new Map<string, Promise<HostConversation>>();

  constructor(
    private readonly guard: HostGuard,
    private readonly keyless: { readonly identity: string; readonly context: JsonObject },
  ) {}

  /** The conversation as the ledger has it now, which is a new one after a reset. */
  async of(user: string | undefined): Promise<HostConversation> {
    const identity = user ?? this.keyless.identity;
    const opening = this.#open.get(identity) ?? this.#load(identity, user);
    this.#open.delete(identity);
    this.#open.set(identity, opening);
    if (this.#open.size > MAX_OPEN) this.#open.delete(String(this.#open.keys().next().value));
    let conversation: HostConversation | undefined;
    try {
      conversation = await opening;
      await endOverdue(conversation);
      return conversation;
    } catch (error) {
      const deleted = error instanceof DeletedError;
      if ((deleted || !conversation) && this.#open.get(identity) === opening) this.#open.delete(identity);
      if (deleted) return this.of(user);
      throw error;
    }
  }

  #load(identity: string, user: string | undefined): Promise<HostConversation> {
    const context = { user: identity, ...this.keyless.context, ...(user !== undefined && { user }) };
    return this.guard.load(conversationIdOf(this.guard.policy.name, identity), { context });
  }
}
