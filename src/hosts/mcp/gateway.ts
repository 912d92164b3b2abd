import { type ClientCapabilities, type Notification, ProtocolError } from "@modelcontextprotocol/server";
import { createHostGuard, type HostGuard, type Ledger } from "../../conversation/index.js";
import {
  type Allowed,
  ConfigError,
  type EventListener,
  type JsonObject,
  messageOf,
  type Outcome,
  quote,
  waitFor,
} from "../../core/index.js";
import { type BoundPolicy, outlineOf, type Policy } from "../../policy/index.js";
import { type ApprovalOptions, Approvals } from "./approvals.js";
import { type Bind, Catalog, isListed } from "./catalog.js";
import { Conversations } from "./conversations.js";
import { errorResult, Forwarder, shownOf } from "./forwarder.js";
import {
  ALL_CAPABILITIES,
  type Caller,
  GATEWAY_HOST,
  type ListedTool,
  type Result,
  type ServerSpec,
  TOOLS_CHANGED,
} from "./protocol/index.js";
import { type Feature, Resources, taints } from "./resources.js";
import { ToolList, Upstream } from "./servers/index.js";

/** How long a request waits for servers that it does not depend on, before it goes on with the tools known so far. */
const LIST_WAIT_MS = 5_000;
const NOTICE_GAP_MS = 1_000;

const MODEL_PARTS: readonly string[] = ["answer", "input", "budgets"];

export interface GatewayOptions extends ApprovalOptions {
  readonly servers: readonly ServerSpec[];
  readonly policy: Policy;
  readonly ledger: Ledger;
  /** Whose conversation the clients without a key share. */
  readonly identity: string;
  readonly context: JsonObject;
  /** What passes besides tools. */
  readonly features: readonly Feature[];
  /** Accepts a policy with `answer`, `input` or `budgets`, which are left to the client. */
  readonly toolsOnly?: boolean | undefined;
  readonly onEvent?: EventListener | undefined;
}

/** The servers and the guard that every client of one gateway shares. */
export class Gateway {
  readonly upstreams: readonly Upstream[];
  readonly resources: Resources;
  readonly catalog: Catalog;
  /** Hear of changed lists. */
  readonly listeners = new Set<(notification: Notification) => void>();
  /** Settles when no server is left. */
  readonly dead: Promise<void>;

  readonly #options: GatewayOptions;
  readonly #lists: readonly ToolList[];
  readonly #guard: HostGuard;
  readonly #conversations: Conversations;
  readonly #approvals: Approvals;
  readonly #calls = new Set<Promise<Result>>();
  #policy: Policy;
  /** Why the catalog is out of date, in which case nothing runs. */
  #misfit: string | undefined;
  #noticeTimer: NodeJS.Timeout | undefined;
  #noticedAt = 0;

  constructor(options: GatewayOptions) {
    const { servers, ledger, onEvent, log } = options;
    this.#options = options;
    this.#policy = options.policy;
    this.upstreams = servers.map((server) => new Upstream(server, log));
    this.#lists = this.upstreams.map((upstream) => new ToolList(upstream));
    this.catalog = new Catalog(this.#lists);
    this.resources = new Resources(this.upstreams, options.features);
    this.#guard = createHostGuard({ tools: [], ledger, onEvent }, { name: "mcp", runsTools: true });
    this.#conversations = new Conversations(this.#guard, options);
    this.#approvals = new Approvals(options);
    this.dead = new Promise((resolve) => {
      for (const upstream of this.upstreams) {
        upstream.onDeath = () => {
          log(String(upstream.death));
          if (this.upstreams.every(({ death }) => death)) resolve();
        };
      }
    });
  }

  get policy(): BoundPolicy {
    return this.#guard.policy;
  }

  /** Starts the servers for a client like `expected`, and checks the policy against their tools. Call `close` even if it rejects. */
  async start(expected: ClientCapabilities = {}): Promise<void> {
    await Promise.all(this.upstreams.map((upstream) => upstream.start(expected)));
    for (const list of this.#lists) {
      list.upstream.onNotification = (notification) =>
        notification.method === TOOLS_CHANGED ? list.expire() : this.#notify(notification);
    }
    await Promise.all(this.#lists.map((list) => list.update()));
    await this.#adopt(this.#policy);
    for (const list of this.#lists) list.onChange = () => this.#fitTools();
  }

  /** Rejects, and keeps the old policy, if the new one does not fit the tools. Gives whether the change was recorded. */
  async reload(policy: Policy, by: string): Promise<boolean> {
    const { name } = this.#policy;
    if (policy.name !== name)
      throw new ConfigError(
        `Its facts and limits are stored under the name ${quote(name)}, so a new name needs a restart.`,
      );
    await this.#adopt(policy);
    return this.#guard.reload(policy, { by });
  }

  /** Ends the servers, and waits until the calls that this cuts short have been stored. */
  async close(): Promise<void> {
    this.#approvals.close();
    await Promise.all(this.upstreams.map((upstream) => upstream.close()));
    await waitFor(Promise.allSettled(this.#calls), LIST_WAIT_MS);
  }

  /** Asks the servers again, since not all of them say when their tools change. */
  async tools(capabilities: ClientCapabilities | undefined): Promise<ListedTool[]> {
    await waitFor(this.#relist(capabilities), LIST_WAIT_MS);
    return this.definitions();
  }

  /** The tools as clients are told of them. */
  definitions(): ListedTool[] {
    return [...this.catalog.offers].flatMap(([name, { listed }]) => {
      const tool = this.policy.tools.get(name);
      // A redacted result may break its schema, for which a client would throw it away. The gateway runs no tasks.
      const outputSchema = tool?.result.redact ? undefined : listed.outputSchema;
      return tool?.hidden ? [] : { ...listed, name, outputSchema, execution: undefined };
    });
  }

  /** `text` is the arguments as the client wrote them. */
  async call(name: string, text: string, caller: Caller): Promise<Result> {
    const calling = this.#call(name, text, caller);
    this.#calls.add(calling);
    try {
      return await calling;
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      this.#options.log(`A call of ${quote(name)} could not be checked: ${messageOf(error)}`);
      return errorResult("The gateway could not check or record this call, so it stopped it. Its log has the cause.");
    } finally {
      this.#calls.delete(calling);
    }
  }

  /** Passes a request for resources or prompts. Its reply, or its error, may reach the model, and so taints first. */
  async forward(method: string, params: Result, caller: Caller): Promise<Result> {
    const taint = async (seen: unknown): Promise<void> => {
      const source = [method, params.uri ?? params.name].filter(Boolean).join(" ").slice(0, 200);
      await (await this.#conversations.of(caller.user)).noteUntrusted(source, seen);
    };
    const result = await this.resources.forward(method, params, caller).catch(async (error) => {
      // Clients probe for methods, which must not taint.
      if (error?.code === -32601) throw new ProtocolError(-32601, "Method not found");
      await taint(shownOf(error));
      throw error;
    });
    if (taints(method, result)) await taint(result);
    return result;
  }

  /** The one path from a client's `tools/call` to a server. */
  async #call(name: string, text: string, caller: Caller): Promise<Result> {
    const obstacle = await this.#obstacle(name, caller);
    const conversation = await this.#conversations.of(caller.user);
    if (obstacle) return errorResult(conversation.describe(await conversation.setAside(name, text, obstacle)));

    const forwarder = new Forwarder({ name, caller }, conversation, this.catalog);
    const running = { execute: forwarder.execute, signal: caller.signal };
    let outcome: Allowed | Outcome | undefined = await conversation.call(name, text, { ...running, rejoin: true });
    if (outcome.status === "denied" && outcome.code === "unknown_tool") {
      const reason = this.catalog.withheld.get(name);
      throw new ProtocolError(
        -32602,
        reason ? `The tool ${quote(name)} is withheld: ${reason}` : String(outcome.problems[0]?.message),
      );
    }
    while (outcome?.status === "held") {
      const { approvalId, problems }: Outcome & { status: "held" } = outcome;
      const waited = await this.#approvals.wait(conversation, outcome, caller);
      if (waited.kind === "replaced")
        return errorResult("Not run: the same call was sent again, and that request now waits for the approval.");
      if (waited.kind === "undecided") {
        const reasons = problems.map(({ message }) => message).join(" ");
        return errorResult(
          `Not run: a person must approve this call. ${reasons} Nobody has decided yet (approval ${approvalId}). Tell the user, then send the same call again: it runs once it is approved.`,
        );
      }
      const late = await this.#obstacle(name, caller);
      if (late) return errorResult(`Not run. ${late}`);
      const by = `mcp:${caller.user ?? this.#options.identity}`;
      outcome =
        waited.kind === "answered"
          ? await conversation.resolve(approvalId, { ...running, approve: waited.approve, by, byUser: true })
          : (await conversation.resume({ ...running, only: approvalId }))[0];
    }
    if (outcome) return forwarder.reply(outcome);
    return errorResult("This request did not run the call. Another request has ended it, or the tool has been paused.");
  }

  /** Waits until the definitions of a tool and of its look-ups are current. Gives the reason if it cannot be called. */
  async #obstacle(name: string, { capabilities, signal }: Caller): Promise<string | undefined> {
    if (this.catalog.withheld.has(name))
      await waitFor(Promise.all(this.#lists.map((list) => list.update())), LIST_WAIT_MS);
    const policy = this.policy.tools.get(name);
    if (!policy || policy.hidden) return undefined;
    const needed = [name, ...policy.fetch.map(({ tool }) => tool)].map(
      (tool) => this.catalog.offers.get(tool)?.upstream,
    );
    for (const list of this.#lists.filter(({ upstream }) => needed.includes(upstream))) {
      const { upstream } = list;
      const current = upstream.sessionFor(capabilities).then(() => list.update());
      const { kind } = await waitFor(current, policy.timeoutMs, signal);
      if (upstream.death) return upstream.death;
      if (kind === "timeout")
        return `The tools of ${upstream.label} may have changed, and it has not listed them within this tool's timeout.`;
    }
    return this.#misfit;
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

  async #adopt(policy: Policy): Promise<void> {
    const { tools, document } = outlineOf(policy).outline;
    const allowed = [...tools.keys()];
    // A server may show a tool only to a client that can answer its questions.
    const isMissing = (name: string): boolean => name !== document.answer?.from?.tool && !isListed(name, this.#lists);
    if (allowed.some(isMissing)) await this.#relist(ALL_CAPABILITIES);
    for (const { failure, upstream } of this.#lists) {
      if (failure || (upstream.death && allowed.some(isMissing))) throw new Error(failure ?? upstream.death);
    }
    this.#change(() => this.catalog.adopt(allowed, this.#binder(policy)));
    this.#policy = policy;
  }

  #fitTools(): void {
    try {
      this.#change(() => this.catalog.update(this.#binder(this.#policy)));
    } catch (error) {
      this.#misfit = `The policy no longer fits the tools: ${messageOf(error)}`;
      this.#options.log(this.#misfit);
    }
  }

  #binder(policy: Policy): Bind {
    const lacks = GATEWAY_HOST.lacks.filter((part) => !(this.#options.toolsOnly && MODEL_PARTS.includes(part)));
    const from = outlineOf(policy).outline.document.answer?.from;
    return (tools, withheld) => {
      // The tool that gives the answer is usually the client's own. It is bound without being offered.
      const absent = from?.tool && !isListed(from.tool, this.#lists) ? from.tool : undefined;
      const input = {
        type: "object",
        properties: from?.arg ? { [from.arg]: { type: "string" } } : {},
        additionalProperties: true,
      };
      const bind = { host: { ...GATEWAY_HOST, lacks }, withheld: withheld.filter((name) => name !== absent) };
      this.#guard.replaceTools(absent ? [...tools, { name: absent, input }] : tools, bind, policy);
    };
  }

  /** Tells the operator and the clients what a change of the catalog has done. */
  #change(work: () => void): void {
    const { withheld } = this.catalog;
    const before = JSON.stringify(this.definitions());
    work();
    this.#misfit = undefined;
    for (const [name, reason] of this.catalog.withheld) {
      if (withheld.get(name) !== reason) this.#options.log(`The tool ${name} is withheld: ${reason}`);
    }
    if (this.listeners.size === 0 || JSON.stringify(this.definitions()) === before) return;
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
}
