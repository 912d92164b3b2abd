import type { HostConversation, HostGuard } from "../../../conversation/index.js";
import { type JsonObject, stringify } from "../../../core/index.js";

const MAX_OPEN = 200;
/** An open conversation holds what was sent to it, so it is let go after this many characters. */
const MAX_RECEIVED = 262_144;
const MAX_IDLE_MS = 60_000;

interface Entry {
  readonly conversation: HostConversation;
  /** The JSON of the context that it was loaded with, if any. */
  readonly context: string | undefined;
  received: number;
  usedAt: number;
}

export interface Use {
  readonly context: JsonObject | undefined;
  /** The size of the request. */
  readonly size: number;
  /** A report may be judged by the context of the request before it, as its call was. */
  readonly isReport?: boolean | undefined;
}

/** Keeps the latest conversations open, which spares a request their loading. Each step still finds out if its copy is stale. */
export class OpenConversations {
  readonly #entries = new Map<string, Entry>();

  constructor(private readonly guard: HostGuard) {}

  async use<T>(id: string, use: Use, work: (conversation: HostConversation) => Promise<T>): Promise<T> {
    const context = use.context && stringify(use.context);
    const open = this.#entries.get(id);
    const fits = open && (use.isReport || open.context === context) && performance.now() - open.usedAt < MAX_IDLE_MS;
    const entry = fits
      ? open
      : { conversation: await this.guard.load(id, { context: use.context }), context, received: 0, usedAt: 0 };
    entry.received += use.size;
    entry.usedAt = performance.now();
    this.#entries.delete(id);
    if (entry.received < MAX_RECEIVED) this.#entries.set(id, entry);
    if (this.#entries.size > MAX_OPEN) this.#entries.delete(this.#entries.keys().next().value as string);
    try {
      return await work(entry.conversation);
    } catch (error) {
      this.#entries.delete(id);
      if (entry.conversation.steps.isDeleted) return this.use(id, use, work);
      throw error;
    }
  }
}
