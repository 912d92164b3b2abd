import type { Notification } from "@modelcontextprotocol/server";
import type { EventListener, JsonObject } from "../../core/index.js";
import { messageOf } from "../../core/index.js";
import type { Policy } from "../../guard/index.js";
import { Approvals } from "./approvals.js";
import { Calls } from "./calls.js";
import { buildCatalog, type Catalog, definitionsOf } from "./catalog.js";
import { Keeper } from "./keeper.js";
import { type Feature, Passage } from "./passage.js";
import { Rounds } from "./rounds.js";
import type { GatewayStore } from "./store.js";
import { type Caller, type ListedTool, type Log, type Result, type ServerSpec, TOOLS_CHANGED } from "./types.js";
import { Upstream } from "./upstream.js";

const RELIST_MS = 10_000;

export interface GatewayOptions {
  readonly servers: readonly ServerSpec[];
  readonly policy: Policy;
  /** The tools that the policy names. */
  readonly allowed: readonly string[];
  /** Without one, facts and limits last as long as the process. */
  readonly store?: GatewayStore | undefined;
  readonly context: JsonObject;
  /** What passes besides tools. */
  readonly features: readonly Feature[];
  /** Whether the person at the client may decide held calls. */
  readonly elicit: boolean;
  /** How long one request waits for a decision through the store. */
  readonly waitMs: number;
  readonly onEvent?: EventListener | undefined;
  readonly log: Log;
}

/** The servers, the guard and the conversation that every client of one gateway shares. */
export class Gateway {
  readonly upstreams: readonly Upstream[];
  readonly passage: Passage;
  readonly rounds = new Rounds();
  /** Hear of changed lists and updated resources. */
  readonly listeners = new Set<(notification: Notification) => void>();
  /** Settles when no server is left. */
  readonly dead: Promise<void>;

  readonly #options: GatewayOptions;
  readonly #listings = new Map<Upstream, readonly ListedTool[]>();
  readonly #outdated = new Set<Upstream>();
  #keeper!: Keeper;
  #calls!: Calls;
  #refreshing: Promise<void> | undefined;
  #relisting: Upstream[] = [];
  #builtFrom = "";
  #retry: NodeJS.Timeout | undefined;

  constructor(options: GatewayOptions) {
    this.#options = options;
    this.upstreams = options.servers.map((server) => new Upstream(server, options.log));
    this.passage = new Passage(this.upstreams, options.features);
    this.dead = new Promise((resolve) => {
      for (const upstream of this.upstreams) {
        upstream.onNotification = (notification) => this.#hear(upstream, notification);
        upstream.onDeath = () => {
          options.log(String(upstream.death));
          if (this.upstreams.every(({ death }) => death)) resolve();
        };
      }
    });
  }

  get catalog(): Catalog {
    return this.#keeper.catalog;
  }

  /** Starts the servers and checks the policy against their tools. Call `close` even if it rejects. */
  async start(): Promise<void> {
    const { context, store, elicit, waitMs, log } = this.#options;
    await Promise.all(this.upstreams.map((upstream) => upstream.start()));
    this.#outdated.clear();
    const lists = await Promise.all(
      this.upstreams.map(async (upstream) => [upstream, await upstream.tools()] as const),
    );
    for (const [upstream, tools] of lists) this.#listings.set(upstream, tools);
    this.#keeper = new Keeper(this.#build(undefined), context, store);
    this.#calls = new Calls(this.#keeper, new Approvals({ store, elicit, waitMs, log }), log);
    await this.#refresh();
  }

  async close(): Promise<void> {
    clearTimeout(this.#retry);
    this.rounds.close();
    await Promise.all(this.upstreams.map((upstream) => upstream.close()));
    await this.#keeper?.close();
  }

  /** Asks the servers again, since not all of them say when their tools change. */
  async tools(): Promise<ListedTool[]> {
    for (const upstream of this.upstreams) this.#outdated.add(upstream);
    await this.#refresh();
    return definitionsOf(this.catalog);
  }

  /** `text` is the arguments as the client wrote them. */
  async call(name: string, text: string, caller: Caller): Promise<Result> {
    const upstream = this.catalog.offers.get(name)?.upstream;
    if (!upstream || this.#outdated.has(upstream) || this.#relisting.includes(upstream)) await this.#refresh();
    return this.#calls.call({ name, text, caller });
  }

  #hear(upstream: Upstream, notification: Notification): void {
    if (notification.method !== TOOLS_CHANGED) {
      for (const listener of this.listeners) listener(notification);
      return;
    }
    this.#outdated.add(upstream);
    if (this.#keeper) this.#refresh().catch(() => {});
  }

  /** Rejects if the guard cannot be made to fit, and tries again before the next call. */
  async #refresh(): Promise<void> {
    // A listing that is under way may have been asked for before the change that this caller knows of.
    await this.#refreshing;
    if (this.#outdated.size > 0) {
      this.#refreshing ??= this.#relist().finally(() => {
        this.#refreshing = undefined;
      });
    }
    await this.#refreshing;
  }

  async #relist(): Promise<void> {
    this.#relisting = [...this.#outdated].filter(({ death }) => !death);
    this.#outdated.clear();
    await Promise.all(this.#relisting.map((upstream) => this.#list(upstream)));
    const asked = this.#relisting.splice(0);
    if (JSON.stringify([...this.#listings.values()]) === this.#builtFrom) return;

    const previous = this.catalog;
    try {
      this.#keeper.catalog = this.#build(previous);
    } catch (error) {
      this.#options.log(`The policy no longer fits the tools: ${messageOf(error)}`);
      for (const upstream of asked) this.#outdated.add(upstream);
      throw error;
    }
    if (JSON.stringify(definitionsOf(previous)) === JSON.stringify(definitionsOf(this.catalog))) return;
    for (const listener of this.listeners) listener({ method: TOOLS_CHANGED });
  }

  async #list(upstream: Upstream): Promise<void> {
    try {
      this.#listings.set(upstream, await upstream.tools());
    } catch (error) {
      if (upstream.death) return;
      // Its definitions may have changed, so none of them can be trusted until it answers.
      this.#options.log(`Cannot list the tools of ${upstream.label}: ${messageOf(error)}`);
      this.#listings.set(upstream, []);
      this.#outdated.add(upstream);
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.#refresh().catch(() => {}), RELIST_MS).unref();
    }
  }

  #build(previous: Catalog | undefined): Catalog {
    const { policy, allowed, store, onEvent, log } = this.#options;
    const catalog = buildCatalog(this.#listings, { policy, allowed, ledger: store?.ledger, onEvent }, previous);
    for (const [name, reason] of catalog.withheld) {
      if (previous?.withheld.get(name) !== reason) log(`The tool ${name} is withheld: ${reason}`);
    }
    this.#builtFrom = JSON.stringify([...this.#listings.values()]);
    return catalog;
  }
}
