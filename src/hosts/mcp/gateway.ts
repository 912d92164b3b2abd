import type { ClientCapabilities, Notification } from "@modelcontextprotocol/server";
import { type EventListener, type JsonObject, messageOf, waitFor } from "../../core/index.js";
import type { Policy } from "../../guard/index.js";
import { Approvals } from "./approvals.js";
import { Calls } from "./calls.js";
import { buildCatalog, type Catalog, definitionsOf, isListed } from "./catalog.js";
import { errorResult } from "./forwarder.js";
import { Keeper } from "./keeper.js";
import {
  ALL_CAPABILITIES,
  type Caller,
  type ListedTool,
  type Log,
  type Result,
  type ServerSpec,
  TOOLS_CHANGED,
} from "./protocol/index.js";
import { type Feature, Resources } from "./resources.js";
import { ToolList, Upstream } from "./servers/index.js";
import type { GatewayStore } from "./store.js";

/** How long a request waits for servers that it does not depend on, before it goes on with the tools known so far. */
const LIST_WAIT_MS = 5_000;
const NOTICE_GAP_MS = 1_000;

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

/** The servers and the guard that every client of one gateway shares. */
export class Gateway {
  readonly upstreams: readonly Upstream[];
  readonly resources: Resources;
  /** Hear of changed lists. */
  readonly listeners = new Set<(notification: Notification) => void>();
  /** Settles when no server is left. */
  readonly dead: Promise<void>;

  readonly #options: GatewayOptions;
  readonly #lists: readonly ToolList[];
  #keeper!: Keeper;
  #calls!: Calls;
  /** Why the catalog is out of date, in which case nothing runs. */
  #misfit: string | undefined;
  #noticeTimer: NodeJS.Timeout | undefined;
  #noticedAt = 0;

  constructor(options: GatewayOptions) {
    this.#options = options;
    this.upstreams = options.servers.map((server) => new Upstream(server, options.log));
    this.#lists = this.upstreams.map((upstream) => new ToolList(upstream));
    this.resources = new Resources(this.upstreams, options.features);
    this.dead = new Promise((resolve) => {
      for (const upstream of this.upstreams) {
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

  /** Starts the servers for a client like `expected`, and checks the policy against their tools. Call `close` even if it rejects. */
  async start(expected: ClientCapabilities = {}): Promise<void> {
    const { allowed, context, store, elicit, waitMs, log } = this.#options;
    await Promise.all(this.upstreams.map((upstream) => upstream.start(expected)));
    for (const list of this.#lists) {
      list.upstream.onNotification = (notification) =>
        notification.method === TOOLS_CHANGED ? list.expire() : this.#notify(notification);
    }
    await Promise.all(this.#lists.map((list) => list.update()));
    // A server may show a tool only to a client that can answer its questions.
    if (!allowed.every((name) => isListed(name, this.#lists))) await this.#relist(ALL_CAPABILITIES);
    for (const { failure, upstream } of this.#lists) {
      if (failure ?? upstream.death) throw new Error(failure ?? upstream.death);
    }
    this.#keeper = new Keeper(this.#build(undefined), context, store);
    this.#calls = new Calls(this.#keeper, new Approvals({ store, elicit, waitMs, log }), log);
    for (const list of this.#lists) list.onChange = () => this.#rebuild();
  }

  async close(): Promise<void> {
    await Promise.all(this.upstreams.map((upstream) => upstream.close()));
    await this.#keeper?.close();
  }

  /** Asks the servers again, since not all of them say when their tools change. */
  async tools(capabilities: ClientCapabilities | undefined): Promise<ListedTool[]> {
    await waitFor(this.#relist(capabilities), LIST_WAIT_MS);
    return definitionsOf(this.catalog);
  }

  /** `text` is the arguments as the client wrote them. */
  async call(name: string, text: string, caller: Caller): Promise<Result> {
    if (!this.catalog.offers.has(name) && this.#options.allowed.includes(name)) {
      await waitFor(Promise.all(this.#lists.map((list) => list.update())), LIST_WAIT_MS);
    }
    const list = this.#lists.find(({ upstream }) => upstream === this.catalog.offers.get(name)?.upstream);
    if (list) {
      const ready = list.upstream.sessionFor(caller.capabilities).then(() => list.update());
      const { kind } = await waitFor(ready, this.catalog.guard.policy.tools.get(name)?.timeoutMs, caller.signal);
      if (kind !== "returned") {
        return errorResult(
          `Not run: ${list.upstream.label} has not listed its tools within this tool's timeout, and they may have changed.`,
        );
      }
    }
    if (this.#misfit) return errorResult(`Not run. ${this.#misfit}`);
    return this.#calls.call({ name, text, caller });
  }

  async #relist(capabilities: ClientCapabilities | undefined): Promise<void> {
    await Promise.all(
      this.#lists.map(async (list) => {
        if (capabilities) await list.upstream.sessionFor(capabilities);
        list.expire();
        await list.update();
      }),
    );
  }

  #rebuild(): void {
    const previous = this.catalog;
    try {
      this.#keeper.catalog = this.#build(previous);
      this.#misfit = undefined;
    } catch (error) {
      this.#misfit = `The policy no longer fits the tools: ${messageOf(error)}`;
      this.#options.log(this.#misfit);
    }
    if (JSON.stringify(definitionsOf(previous)) === JSON.stringify(definitionsOf(this.catalog))) return;
    // A client lists on each notice, so tools that differ at every list would keep it and the server spinning.
    const notify = (): void => {
      this.#noticeTimer = undefined;
      this.#noticedAt = Date.now();
      this.#notify({ method: TOOLS_CHANGED });
    };
    this.#noticeTimer ??= setTimeout(notify, Math.max(0, this.#noticedAt + NOTICE_GAP_MS - Date.now())).unref();
  }

  #notify(notification: Notification): void {
    for (const listener of this.listeners) listener(notification);
  }

  #build(previous: Catalog | undefined): Catalog {
    const { policy, allowed, store, onEvent, log } = this.#options;
    const catalog = buildCatalog(this.#lists, { policy, allowed, ledger: store?.ledger, onEvent }, previous);
    for (const [name, reason] of catalog.withheld) {
      if (previous?.withheld.get(name) !== reason) log(`The tool ${name} is withheld: ${reason}`);
    }
    return catalog;
  }
}
