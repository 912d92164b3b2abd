import {
  type CallToolResult,
  type JSONRPCRequest,
  type LoggingLevel,
  McpServer,
  type Notification,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { canonical, waitFor } from "../../../core/index.js";
import type { Gateway } from "../gateway.js";
import { type Caller, IMPLEMENTATION, type Result } from "../protocol/index.js";
import { legacyCaller } from "./callers.js";
import { RAW_ARGUMENTS } from "./inbound.js";
import type { Job, Rounds } from "./rounds.js";

interface ServerOptions {
  readonly era: Caller["era"];
  readonly rounds: Rounds;
  /** The user of the key that the client showed. */
  readonly user?: string | undefined;
}

const RELAYED: Readonly<Record<string, "tools" | "prompts" | "resources">> = {
  "notifications/tools/list_changed": "tools",
  "notifications/prompts/list_changed": "prompts",
  "notifications/resources/list_changed": "resources",
};

/**
 * What one client talks to: a session of 2025, or a connection or request of 2026. Each method is named here, and
 * each request to a server is built anew from checked parts, so a method or field that is not named reaches nothing.
 * The handlers are middleware because the SDK's own would drop the fields of a result that it does not know.
 */
export class GatewayServer extends McpServer {
  readonly #gateway: Gateway;
  readonly #options: ServerOptions;
  /** For each resource that the client watches, how to stop. */
  readonly #watching = new Map<string, Promise<() => Promise<void>>>();
  #logLevel: LoggingLevel | undefined;

  constructor(gateway: Gateway, options: ServerOptions) {
    const { upstreams, resources } = gateway;
    super(IMPLEMENTATION, { instructions: upstreams.flatMap((one) => one.instructions ?? []).join("\n\n") });
    this.#gateway = gateway;
    this.#options = options;

    const { server } = this;
    const passing = resources.capabilities(options.era);
    const logging = upstreams.some(({ capabilities }) => capabilities.logging);
    server.registerCapabilities({ tools: { listChanged: true }, ...passing, ...(logging && { logging: {} }) });
    server.use("tools/list", async () => ({ tools: await gateway.tools(server.getClientCapabilities()) }));
    server.use("tools/call", (request, context) => this.#call(request, context));
    for (const method of resources.methods()) {
      server.use(method, ({ params: { _meta, ...params } = {} }, context) => {
        const request = { identity: () => canonical([method, params]), rejoin: false };
        return this.#serve(context, request, (caller) => gateway.forward(method, params, caller));
      });
    }
    if (logging && options.era === "legacy") {
      // The SDK's own handler checks the level, and from then on drops the messages below it.
      server.use("logging/setLevel", async (request, context, next) => {
        const result = await next(request, context);
        await this.#setLogLevel(request.params?.level as LoggingLevel);
        return result;
      });
    }
    if (passing.resources?.subscribe) {
      server.setRequestHandler("resources/subscribe", ({ params }) => this.#watch(params.uri));
      server.setRequestHandler("resources/unsubscribe", ({ params }) => this.#unwatch(params.uri));
    }
  }

  /** For a client that stays connected: tells it of changed lists until it leaves. */
  follow(): this {
    const listener = ({ method }: Notification): void => {
      const list = Object.hasOwn(RELAYED, method) ? RELAYED[method] : undefined;
      if (list && this.server.getCapabilities()[list]) this.server.notification({ method }).catch(() => {});
    };
    this.#gateway.listeners.add(listener);
    this.server.onclose = () => {
      this.#gateway.listeners.delete(listener);
      for (const uri of this.#watching.keys()) this.#unwatch(uri).catch(() => {});
    };
    return this;
  }

  /** The SDK checks a request's `Mcp-Param-*` headers against this. */
  override toolInputSchemaJson(name: string): Record<string, unknown> | undefined {
    return this.#gateway.catalog.offers.get(name)?.listed.inputSchema as Result | undefined;
  }

  async #call({ params }: JSONRPCRequest, context: ServerContext): Promise<Result> {
    const name = params?.name;
    const text = context.mcpReq._meta?.[RAW_ARGUMENTS];
    if (typeof name !== "string" || typeof text !== "string") {
      throw new ProtocolError(-32602, "tools/call needs the name of a tool.");
    }
    const { policy, catalog } = this.#gateway;
    const { offers } = catalog;
    const request = {
      identity: () => canonical(["tools/call", name, params?.arguments ?? text]),
      rejoin: policy.tools.get(name)?.effect === "write",
    };
    const result = await this.#serve(context, request, (caller) => this.#gateway.call(name, text, caller));
    const offer = offers.get(name);
    if (this.#options.era === "modern" || !offer?.upstream.modern) return result;
    // Before 2026, structured content had to be an object.
    return this.server.projectCallToolResult(result as CallToolResult, offer.listed.outputSchema as Result | undefined);
  }

  #serve(context: ServerContext, request: { identity: () => string; rejoin: boolean }, job: Job): Promise<Result> {
    const { era, rounds, user } = this.#options;
    if (era === "modern") return rounds.serve(context, { user, audience: user }, request, job);
    const capabilities = this.server.getClientCapabilities() ?? {};
    return job(legacyCaller(context, { user, audience: this }, { capabilities, logLevel: this.#logLevel }));
  }

  async #setLogLevel(level: LoggingLevel): Promise<void> {
    this.#logLevel = level;
    const capabilities = this.server.getClientCapabilities() ?? {};
    const setting = this.#gateway.upstreams.map(async (one) => (await one.sessionFor(capabilities)).setLogLevel(level));
    await waitFor(Promise.all(setting), 1_000);
  }

  async #watch(uri: string): Promise<Result> {
    const notify = (): void => void this.server.sendResourceUpdated({ uri }).catch(() => {});
    const capabilities = this.server.getClientCapabilities() ?? {};
    const watching = this.#watching.get(uri) ?? this.#gateway.resources.watch(uri, capabilities, notify);
    this.#watching.set(uri, watching);
    await watching.catch((error) => {
      this.#watching.delete(uri);
      throw error;
    });
    return {};
  }

  async #unwatch(uri: string): Promise<Result> {
    const watching = this.#watching.get(uri);
    this.#watching.delete(uri);
    await (await watching)?.();
    return {};
  }
}
