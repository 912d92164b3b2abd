import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type Client,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type McpSubscription,
  type Notification,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  SERVER_INFO_META_KEY,
  type ServerCapabilities,
  type Tool,
} from "@modelcontextprotocol/client";
import { isObject, messageOf } from "../../core/index.js";
import { ChildTransport } from "./child.js";
import { type Connection, connect, labelOf, UNCHANGED } from "./connect.js";
import { RemoteTransport } from "./remote.js";
import {
  type Caller,
  type ListedTool,
  type Log,
  NotDelivered,
  type Question,
  type Result,
  type ServerSpec,
  TOOLS_CHANGED,
} from "./types.js";

const MAX_PAGES = 1_000;
const MAX_ROUNDS = 100;
const LIST_MS = 30_000;
const RENEWAL_GAP_MS = 5_000;
/** The policy's timeout and the client's cancellation end a request. This is the longest that a timer can wait. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export interface Forwarding {
  readonly caller: Caller;
  readonly signal: AbortSignal;
  /** For a tool call: its definition, which may ask for arguments in HTTP headers. */
  readonly tool?: ListedTool | undefined;
}

/** One MCP server behind the gateway, in either protocol generation. */
export class Upstream {
  readonly name: string | undefined;
  readonly label: string;
  /** Hears notifications that belong to no request. */
  onNotification: ((notification: Notification) => void) | undefined;
  onDeath: (() => void) | undefined;
  /** Says that the server has gone, and how. */
  death: string | undefined;

  readonly #server: ServerSpec;
  readonly #log: Log;
  readonly #closed = new AbortController();
  readonly #inFlight = new Set<Forwarding>();
  readonly #subscriptions = new Map<string, Promise<McpSubscription>>();
  #connection!: Connection;
  #connecting: Promise<void> | undefined;
  #renewedAt = 0;

  constructor(server: ServerSpec, log: Log) {
    this.name = server.name;
    this.label = labelOf(server);
    this.#server = server;
    this.#log = log;
  }

  get capabilities(): ServerCapabilities {
    return this.#connection.client.getServerCapabilities() ?? {};
  }

  get instructions(): string | undefined {
    return this.#connection.client.getInstructions();
  }

  get modern(): boolean {
    return this.#connection.client.getProtocolEra() === "modern";
  }

  start(): Promise<void> {
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.death ??= "The gateway is shutting down.";
    await this.#connecting?.catch(() => {});
    const transport = this.#connection?.transport;
    if (transport instanceof RemoteTransport) {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(1_000, undefined, { ref: false })]);
    }
    await transport?.close();
  }

  async tools(): Promise<ListedTool[]> {
    const items = this.capabilities.tools ? await this.list("tools/list", "tools") : [];
    return items.filter((item): item is ListedTool => isObject(item) && typeof item.name === "string");
  }

  /** The items of every page. */
  async list(method: string, field: string): Promise<unknown[]> {
    const pages: unknown[][] = [];
    const cursors = new Set<string>();
    for (let params = {}; pages.length < MAX_PAGES; ) {
      const { [field]: items, nextCursor: cursor } = await this.#send(method, params, { timeout: LIST_MS });
      if (!Array.isArray(items)) throw new Error(`The reply of ${this.label} to ${method} holds no list.`);
      pages.push(items);
      if (typeof cursor !== "string" || cursor === "") return pages.flat();
      if (cursors.size === cursors.add(cursor).size) break;
      params = { cursor };
    }
    throw new Error(`The pages that ${this.label} gives for ${method} do not end.`);
  }

  /** Sends a request and sees it through, however often the server comes back with questions for the caller. */
  async forward(method: string, params: Result, forwarding: Forwarding): Promise<Result> {
    const { caller, signal, tool } = forwarding;
    const options = { signal, timeout: NO_TIMEOUT_MS, allowInputRequired: true, onprogress: caller.progress };
    const _meta = this.#metaFor(caller);
    let retry: Result = this.modern && caller.answers ? { inputResponses: caller.answers } : {};
    this.#inFlight.add(forwarding);
    try {
      for (let round = 0; round < MAX_ROUNDS; round += 1) {
        const result = await this.#send(method, { ...params, ...retry, _meta }, options, tool);
        if (result.resultType !== "input_required") return withoutServerInfo(result);
        const questions = result.inputRequests as Record<string, Question>;
        const inputResponses = await (Object.keys(questions).length > 0
          ? caller.ask(questions, signal)
          : sleep(250, undefined, { signal }));
        retry = { inputResponses, requestState: result.requestState };
      }
      throw new Error(`The server still asks for input after ${MAX_ROUNDS} rounds.`);
    } finally {
      this.#inFlight.delete(forwarding);
    }
  }

  /** Starts or stops the notifications of one resource's updates. */
  async watch(uri: string, on: boolean): Promise<void> {
    const open = this.#subscriptions.get(uri);
    if (!this.modern) {
      await this.#send(on ? "resources/subscribe" : "resources/unsubscribe", { uri }, { timeout: LIST_MS });
    } else if (!on) {
      this.#subscriptions.delete(uri);
      await (await open)?.close();
    } else if (!open) {
      const opening = this.#connection.client.listen({ resourceSubscriptions: [uri] });
      this.#subscriptions.set(uri, opening);
      opening
        .then(({ closed }) => closed)
        .catch(() => {})
        .finally(() => {
          if (this.#subscriptions.get(uri) === opening) this.#subscriptions.delete(uri);
        });
      await opening;
    }
  }

  #metaFor({ traceContext, capabilities: { elicitation, sampling, roots }, logLevel }: Caller): Result | undefined {
    if (!this.modern) return Object.keys(traceContext).length > 0 ? traceContext : undefined;
    const capabilities = { elicitation, sampling, roots };
    return { ...traceContext, [CLIENT_CAPABILITIES_META_KEY]: capabilities, [LOG_LEVEL_META_KEY]: logLevel };
  }

  async #send(method: string, params: Result, options: RequestOptions, tool?: ListedTool): Promise<Result> {
    if (this.#connecting) await this.#connecting.catch(() => {});
    if (this.death) throw new NotDelivered(this.death);
    const { client, transport } = this.#connection;
    try {
      if (!tool || !this.modern || transport instanceof ChildTransport) {
        return await client.request({ method, params }, UNCHANGED, options);
      }
      const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
      return await client.callTool({ ...params, name: tool.name }, { ...options, toolDefinition });
    } catch (error) {
      if (this.death && !(error instanceof NotDelivered)) throw new Error(this.death);
      if (!(error instanceof SdkHttpError)) throw error;
      // The SDK's message quotes the reply's body, which may repeat the request's key.
      if (!isRefusal(error.status))
        throw new Error(`The request to ${this.label} failed with HTTP status ${error.status}.`);
      // The specification says 404 for a session that has ended, and many servers say 400.
      const ended = error.status === 404 || (error.status === 400 && /session/i.test(error.message));
      if (ended && client.transport?.sessionId !== undefined) {
        if (transport === this.#connection.transport) this.#renew();
        throw new NotDelivered(`The session with ${this.label} has ended. The gateway opens another: try again.`);
      }
      throw new NotDelivered(`The request was turned down by ${this.label}, with HTTP status ${error.status}.`);
    }
  }

  #renew(): void {
    // Listing the tools of a new session may find that one ended too.
    if (this.#connecting || Date.now() < this.#renewedAt + RENEWAL_GAP_MS) return;
    const { transport } = this.#connection;
    const renewed = (): void => {
      this.#renewedAt = Date.now();
      void transport.close();
      this.onNotification?.({ method: TOOLS_CHANGED });
    };
    this.start().then(renewed, (error) => this.#log(messageOf(error)));
  }

  async #connect(): Promise<void> {
    const prepare = (client: Client): void => {
      client.fallbackRequestHandler = (request, { mcpReq }) => this.#relay(request, mcpReq.signal);
      client.fallbackNotificationHandler = async (notification) => this.#hear(notification);
    };
    this.#connection = await connect(this.#server, { log: this.#log, signal: this.#closed.signal, prepare });
    const { client, transport } = this.#connection;
    if (transport instanceof ChildTransport) {
      client.onclose = () => {
        this.death ??= `${this.label.replace("the", "The")} ${transport.ending ?? "closed its output"}.`;
        if (!this.#closed.signal.aborted) this.onDeath?.();
      };
    }
    if (this.modern) await this.#listen(client);
  }

  /** Keeps a 2026 server's notices of changed lists coming, since it sends none unasked. */
  async #listen(client: Client): Promise<void> {
    const { tools, prompts, resources } = this.capabilities;
    if (!tools?.listChanged && !prompts?.listChanged && !resources?.listChanged) return;
    const filter = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const subscription = await client.listen(filter, { timeout: 5_000 }).catch(() => undefined);
    void (async () => {
      await subscription?.closed;
      await sleep(subscription ? 1_000 : 10_000, undefined, { ref: false });
      if (this.#closed.signal.aborted || this.death) return;
      await this.#listen(client);
      if (subscription) this.onNotification?.({ method: TOOLS_CHANGED });
    })();
  }

  /** A 2025 server does not say which request a message belongs to, so it is relayed only if one party could be meant. */
  #addressee(): Forwarding | undefined {
    const all = [...this.#inFlight];
    return all.every(({ caller }) => caller.party === all[0]?.caller.party) ? all.at(-1) : undefined;
  }

  async #relay({ method, params }: Question, cancelled: AbortSignal): Promise<Result> {
    if (method !== "elicitation/create" && method !== "sampling/createMessage") {
      throw new ProtocolError(-32601, "Method not found");
    }
    const addressee = this.#addressee();
    if (!addressee) throw new ProtocolError(-32603, "The gateway cannot tell which client this request is for.");
    const signal = AbortSignal.any([cancelled, addressee.signal]);
    const { answer } = await addressee.caller.ask({ answer: { method, params } }, signal);
    if (!isObject(answer)) throw new ProtocolError(-32603, "The client gave no answer.");
    return answer;
  }

  #hear(notification: Notification): void {
    if (notification.method === "notifications/message") {
      const { level, data, logger } = notification.params as { level: LoggingLevel; data: unknown; logger?: string };
      this.#addressee()?.caller.log(level, data, logger);
    } else {
      this.onNotification?.(notification);
    }
  }
}

/** The client is talking to the gateway, whose own name the SDK puts there. */
function withoutServerInfo(result: Result): Result {
  if (!isObject(result._meta) || !(SERVER_INFO_META_KEY in result._meta)) return result;
  const { [SERVER_INFO_META_KEY]: _, ...rest } = result._meta;
  return { ...result, _meta: Object.keys(rest).length > 0 ? rest : undefined };
}

/** A proxy gives 408 and 499 for requests that it may have passed on. */
function isRefusal(status: number): boolean {
  return status >= 400 && status < 499 && status !== 408;
}
