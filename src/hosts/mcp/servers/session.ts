import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type Client,
  type ClientCapabilities,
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
import { NotSentError } from "../../../conversation/index.js";
import { isObject, messageOf, waitFor } from "../../../core/index.js";
import {
  type Caller,
  isTooDeep,
  type ListedTool,
  type Log,
  MAX_REPLY_BYTES,
  type Question,
  REPLY_TOO_LARGE,
  type Result,
  type ServerSpec,
  TOO_DEEP,
  TOOLS_CHANGED,
  UNCHANGED,
} from "../protocol/index.js";
import { ChildTransport } from "./child.js";
import { type Connection, connect, labelOf } from "./connect.js";
import { RemoteTransport } from "./remote.js";

const MAX_PAGES = 1_000;
const MAX_ROUNDS = 100;
const MAX_QUESTIONS = 100;
/** For the gateway's own requests, which no policy gives a timeout. */
const OWN_REQUEST = { timeout: 30_000 };
const RENEWAL_GAP_MS = 5_000;
/** The policy's timeout and the client's cancellation end a request. This is the longest that a timer can wait. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"] as const;

export interface Forwarding {
  readonly caller: Caller;
  readonly signal: AbortSignal;
  /** For a tool call: its definition, which may ask for arguments in HTTP headers. */
  readonly tool?: ListedTool | undefined;
}

interface Watch {
  readonly listeners: Set<() => void>;
  /** A 2026 server sends updates on a stream that stays open. */
  subscribed: Promise<McpSubscription | undefined>;
}

/** A connection to a server, in either protocol generation, which is opened again when the server ends it. */
export class Session {
  /** Hears notifications that belong to no request. */
  onNotification: ((notification: Notification) => void) | undefined;
  onDeath: (() => void) | undefined;
  /** Says that the server has gone, and how. */
  death: string | undefined;

  readonly #server: ServerSpec;
  readonly #label: string;
  readonly #clientCapabilities: ClientCapabilities;
  readonly #log: Log;
  readonly #closed = new AbortController();
  readonly #inFlight = new Set<Forwarding>();
  readonly #watches = new Map<string, Watch>();
  #connection!: Connection;
  #connecting: Promise<void> | undefined;
  #renewedAt = 0;
  #logLevel: LoggingLevel | undefined;
  #questions = 0;

  constructor(server: ServerSpec, clientCapabilities: ClientCapabilities, log: Log) {
    this.#server = server;
    this.#label = labelOf(server);
    this.#clientCapabilities = clientCapabilities;
    this.#log = log;
  }

  /** Empty until it has connected. */
  get capabilities(): ServerCapabilities {
    return this.#connection?.client.getServerCapabilities() ?? {};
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

  /** The items of every page. */
  async list(method: string, field: string): Promise<unknown[]> {
    const deadline = Date.now() + OWN_REQUEST.timeout;
    const pages: { items: unknown[]; text: string }[] = [];
    let bytes = 0;
    for (let cursor: string | undefined; pages.length < MAX_PAGES; ) {
      const params = cursor === undefined ? {} : { cursor };
      // An empty cursor is a cursor. Some servers mean the end by it, and then refuse it or give the first page again.
      const reply = await this.#send(method, params, { timeout: Math.max(1, deadline - Date.now()) }).catch((error) => {
        if (cursor === "" && error instanceof ProtocolError && error.code === -32602) return { [field]: [] };
        throw error;
      });
      const { [field]: listed, nextCursor } = reply;
      if (!Array.isArray(listed)) throw new Error(`The reply of ${this.#label} to ${method} holds no list.`);
      const items = listed.map((item) => (isTooDeep(item) ? unreadable(item) : item));
      const text = JSON.stringify(items);
      bytes += text.length;
      if (bytes > MAX_REPLY_BYTES) throw new Error(REPLY_TOO_LARGE);
      const startsOver = cursor === "" && text === pages[0]?.text && (items.length > 0 || nextCursor === "");
      if (!startsOver) pages.push({ items, text });
      if (startsOver || typeof nextCursor !== "string") return pages.flatMap((page) => page.items);
      cursor = nextCursor;
    }
    throw new Error(`The pages that ${this.#label} gives for ${method} do not end.`);
  }

  /** Sends a request and sees it through, however often the server comes back with questions for the caller. */
  async forward(method: string, params: Result, forwarding: Forwarding): Promise<Result> {
    const { caller, signal, tool } = forwarding;
    const options = { signal, timeout: NO_TIMEOUT_MS, allowInputRequired: true, onprogress: caller.progress };
    const _meta = this.#metaFor(caller);
    let retry: Result = this.modern && caller.answers ? { inputResponses: caller.answers } : {};
    this.#inFlight.add(forwarding);
    try {
      if (caller.logLevel) await waitFor(this.setLogLevel(caller.logLevel), 1_000);
      for (let round = 0; round < MAX_ROUNDS; round += 1) {
        const result = await this.#send(method, { ...params, ...retry, _meta }, options, tool);
        if (isTooDeep(result)) throw new Error(`The server's reply is ${TOO_DEEP}.`);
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

  /** Tells a 2025 server what to log. Its clients share the level, so it stays low enough for every open request. */
  async setLogLevel(wanted: LoggingLevel): Promise<void> {
    const levels = [wanted, ...[...this.#inFlight].map(({ caller }) => caller.logLevel)];
    const level = LOG_LEVELS.find((one) => levels.includes(one));
    if (this.modern || !this.capabilities.logging || level === this.#logLevel) return;
    this.#logLevel = level;
    await this.#send("logging/setLevel", { level }, OWN_REQUEST).catch((error) => this.#log(messageOf(error)));
  }

  /** Calls `listener` on each update of a resource, until the function that this gives is called. */
  async watch(uri: string, listener: () => void): Promise<() => Promise<void>> {
    const watch = this.#watches.get(uri) ?? { listeners: new Set(), subscribed: this.#subscribe(uri) };
    this.#watches.set(uri, watch);
    watch.listeners.add(listener);
    await watch.subscribed.catch((error) => {
      this.#watches.delete(uri);
      throw error;
    });
    return async () => {
      if (!watch.listeners.delete(listener) || watch.listeners.size > 0) return;
      this.#watches.delete(uri);
      const ending = this.modern
        ? watch.subscribed.then((stream) => stream?.close())
        : this.#send("resources/unsubscribe", { uri }, OWN_REQUEST);
      await ending.catch(() => {});
    };
  }

  async #subscribe(uri: string): Promise<McpSubscription | undefined> {
    if (!this.modern) return void (await this.#send("resources/subscribe", { uri }, OWN_REQUEST));
    const stream = await this.#connection.client.listen({ resourceSubscriptions: [uri] });
    void stream.closed.then((how) => (how === "local" ? undefined : this.#resubscribe(uri, 1_000)));
    return stream;
  }

  /** An update may have been missed while there was no subscription, so the listeners hear of one. */
  async #resubscribe(uri: string, waitMs: number): Promise<void> {
    const watch = this.#watches.get(uri);
    await sleep(waitMs, undefined, { ref: false });
    if (!watch || watch !== this.#watches.get(uri) || this.death) return;
    try {
      watch.subscribed = this.#subscribe(uri);
      await watch.subscribed;
      for (const listener of watch.listeners) listener();
    } catch {
      void this.#resubscribe(uri, 10_000);
    }
  }

  #metaFor({
    era,
    traceContext,
    capabilities: { elicitation, sampling, roots },
    logLevel,
  }: Caller): Result | undefined {
    if (!this.modern) return Object.keys(traceContext).length > 0 ? traceContext : undefined;
    return {
      ...traceContext,
      [CLIENT_CAPABILITIES_META_KEY]: { elicitation, sampling, roots },
      // A 2025 client gets every log message until it sets a level, and a 2026 server sends none without one.
      [LOG_LEVEL_META_KEY]: logLevel ?? (era === "legacy" ? "debug" : undefined),
    };
  }

  async #send(method: string, params: Result, options: RequestOptions, tool?: ListedTool): Promise<Result> {
    if (this.#connecting) await this.#connecting.catch(() => {});
    if (this.death) throw new NotSentError(this.death);
    const { client, transport } = this.#connection;
    try {
      if (!tool || !this.modern || transport instanceof ChildTransport) {
        return await client.request({ method, params }, UNCHANGED, options);
      }
      const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
      return await client.callTool({ ...params, name: tool.name }, { ...options, toolDefinition });
    } catch (error) {
      if (this.death && !(error instanceof NotSentError)) throw new Error(this.death);
      if (error instanceof ProtocolError && isTooDeep(error.data)) throw new ProtocolError(error.code, error.message);
      if (!(error instanceof SdkHttpError)) throw error;
      // The SDK's message quotes the reply's body, which may repeat the request's key.
      if (!isRefusal(error.status))
        throw new Error(`The request to ${this.#label} failed with HTTP status ${error.status}.`);
      if (hasEnded(client, error)) {
        if (transport === this.#connection.transport) this.#renew();
        throw new NotSentError(`The session with ${this.#label} has ended. The gateway opens another: try again.`);
      }
      throw new NotSentError(`The request was turned down by ${this.#label}, with HTTP status ${error.status}.`);
    }
  }

  #renew(): void {
    // Listing the tools of a new session may find that one ended too.
    if (this.#connecting || Date.now() < this.#renewedAt + RENEWAL_GAP_MS) return;
    const { transport } = this.#connection;
    const renewed = (): void => {
      this.#renewedAt = Date.now();
      void transport.close();
      const level = this.#logLevel;
      this.#logLevel = undefined;
      if (level) void this.setLogLevel(level);
      for (const uri of this.#watches.keys()) void this.#resubscribe(uri, 0);
      this.onNotification?.({ method: TOOLS_CHANGED });
    };
    this.start().then(renewed, (error) => this.#log(messageOf(error)));
  }

  async #connect(): Promise<void> {
    const prepare = (client: Client): void => {
      client.fallbackRequestHandler = (request, { mcpReq }) => this.#relay(request, mcpReq.signal);
      client.fallbackNotificationHandler = async (notification) => this.#hear(notification);
      // A client that only waits for updates sends no request that would find the session ended.
      client.onerror = (error) => {
        if (this.#watches.size > 0 && client === this.#connection.client && hasEnded(client, error)) this.#renew();
      };
    };
    const capabilities = this.#clientCapabilities;
    this.#connection = await connect(this.#server, {
      capabilities,
      log: this.#log,
      signal: this.#closed.signal,
      prepare,
    });
    const { client, transport } = this.#connection;
    if (transport instanceof ChildTransport) {
      client.onclose = () => {
        this.death ??= `${this.#label.replace("the", "The")} ${transport.ending ?? "closed its output"}.`;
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

  /** A 2025 server does not say which request a message belongs to, so it is relayed only if one client could be meant. */
  #addressee(): Forwarding | undefined {
    const all = [...this.#inFlight];
    return all.every(({ caller }) => caller.audience === all[0]?.caller.audience) ? all.at(-1) : undefined;
  }

  async #relay({ method, params }: Question, cancelled: AbortSignal): Promise<Result> {
    if (method !== "elicitation/create" && method !== "sampling/createMessage") {
      throw new ProtocolError(-32601, "Method not found");
    }
    const addressee = this.#addressee();
    if (!addressee) throw new ProtocolError(-32603, "The gateway cannot tell which client this request is for.");
    if (isTooDeep(params)) throw new ProtocolError(-32602, `The request is ${TOO_DEEP}.`);
    if (this.#questions >= MAX_QUESTIONS)
      throw new ProtocolError(-32603, `${MAX_QUESTIONS} questions are open already.`);
    const signal = AbortSignal.any([cancelled, addressee.signal]);
    this.#questions += 1;
    const { answer } = await addressee.caller.ask({ answer: { method, params } }, signal).finally(() => {
      this.#questions -= 1;
    });
    if (!isObject(answer)) throw new ProtocolError(-32603, "The client gave no answer.");
    return answer;
  }

  #hear(notification: Notification): void {
    if (isTooDeep(notification)) return;
    if (notification.method === "notifications/resources/updated") {
      for (const listener of this.#watches.get(String(notification.params?.uri))?.listeners ?? []) listener();
    } else if (notification.method === "notifications/message") {
      const { level, data, logger } = notification.params as { level: LoggingLevel; data: unknown; logger?: string };
      this.#addressee()?.caller.log(level, data, logger);
    } else {
      this.onNotification?.(notification);
    }
  }
}

function unreadable({ name }: Result): Result {
  return { name: typeof name === "string" ? name : undefined, unreadable: `its definition is ${TOO_DEEP}.` };
}

/** The client is talking to the gateway, whose own name the SDK puts there. */
function withoutServerInfo(result: Result): Result {
  if (!isObject(result._meta) || !(SERVER_INFO_META_KEY in result._meta)) return result;
  const { [SERVER_INFO_META_KEY]: _, ...rest } = result._meta;
  return { ...result, _meta: Object.keys(rest).length > 0 ? rest : undefined };
}

/** The specification says 404 for a session that has ended, and many servers say 400. */
function hasEnded(client: Client, error: unknown): boolean {
  if (!(error instanceof SdkHttpError) || client.transport?.sessionId === undefined) return false;
  return error.status === 404 || (error.status === 400 && /session/i.test(error.message));
}

/** A proxy gives 408 and 499 for requests that it may have passed on. */
function isRefusal(status: number): boolean {
  return status >= 400 && status < 499 && status !== 408;
}
