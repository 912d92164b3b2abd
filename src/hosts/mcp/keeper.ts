import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../../core/index.js";
import type { HostConversation, Snapshot } from "../../guard/index.js";
import type { DoubtfulCall } from "../../guard/state.js";
import type { Catalog } from "./catalog.js";
import { LazyJournal } from "./lazy-journal.js";
import type { GatewayStore, StoredConversation } from "./store.js";

/** Beyond a tool's timeout, for its process to store how it ended. */
const COMMIT_GRACE_MS = 1_000;

/** A conversation, and the tools that its guard was made for. */
export interface Desk {
  readonly conversation: HostConversation;
  readonly catalog: Catalog;
}

/**
 * Keeps the gateway's one conversation. It is opened again when the tools change, when another process has written to
 * it, and after a failed commit, but only once the calls in it have ended: a running write would read as unknown.
 */
export class Keeper {
  catalog: Catalog;

  readonly #context: JsonObject;
  readonly #store: GatewayStore | undefined;
  #desk: Desk | undefined;
  #stored: StoredConversation | undefined;
  #journal: LazyJournal | undefined;
  #stale = false;
  #closed = false;
  #users = 0;
  #onIdle: (() => void)[] = [];
  #opening: Promise<void> | undefined;

  constructor(catalog: Catalog, context: JsonObject, store: GatewayStore | undefined) {
    this.catalog = catalog;
    this.#context = context;
    this.#store = store;
  }

  /**
   * Rejects, without calling `work`, when the store is out of reach. Work that will change nothing more calls `release`,
   * so that a reopening does not wait for it.
   */
  async use<T>(work: (desk: Desk, release: () => void) => Promise<T>): Promise<T> {
    const stored = this.#stored;
    if (stored && (await stored.changed()) && stored === this.#stored) this.#stale = true;
    while (this.#opening || this.#stale || this.#desk?.catalog !== this.catalog) {
      this.#opening ??= this.#open().finally(() => {
        this.#opening = undefined;
      });
      await this.#opening;
    }
    this.#users += 1;
    let released = false;
    const release = (): void => {
      if (released) return;
      released = true;
      this.#users -= 1;
      if (this.#users === 0) for (const wake of this.#onIdle.splice(0)) wake();
    };
    try {
      const { conversation } = this.#desk;
      if (this.#stored && conversation.unknown().length > 0) {
        for (const { callId, ...finding } of await this.#stored.findings())
          await conversation.reconcile(callId, finding);
      }
      return await work(this.#desk, release);
    } finally {
      release();
    }
  }

  /** Waits for the calls that are under way, and stores what is left. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#settle();
  }

  async #settle(): Promise<void> {
    if (this.#users > 0) await new Promise<void>((wake) => this.#onIdle.push(wake));
    await this.#journal?.flush();
  }

  async #open(): Promise<void> {
    await this.#settle();
    const stored = this.#store && (await this.#load(this.#store));
    const { catalog } = this;
    const journal = stored && new LazyJournal(stored.journal, stored.snapshot?.records);
    const snapshot = stored ? stored.snapshot : this.#desk?.conversation.snapshot();
    const conversation = catalog.guard.open({ context: this.#context, id: stored?.id, snapshot, journal });
    this.#desk = { conversation, catalog };
    this.#stored = stored;
    this.#journal = journal;
    this.#stale = false;
  }

  /** Waits for a write that another process is running, as a call of that process would. */
  async #load(store: GatewayStore): Promise<StoredConversation> {
    for (let pauseMs = 5; !this.#closed; pauseMs = Math.min(2 * pauseMs, 250)) {
      const stored = await store.load();
      if (!this.#mayBeWriting(stored.snapshot)) return stored;
      await sleep(pauseMs * (0.5 + Math.random()));
    }
    throw new Error("The gateway is shutting down.");
  }

  #mayBeWriting(snapshot: Snapshot | undefined): boolean {
    return (snapshot?.records ?? []).some(([key, value]) => {
      if (!key.startsWith("doubt:")) return false;
      const { unfinished, tool, at } = value as unknown as DoubtfulCall;
      const timeoutMs = this.catalog.guard.policy.tools.get(tool)?.timeoutMs ?? 0;
      return unfinished && Date.now() < at + timeoutMs + COMMIT_GRACE_MS;
    });
  }
}
