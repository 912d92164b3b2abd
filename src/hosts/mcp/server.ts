import {
  type CallToolResult,
  type JSONRPCRequest,
  McpServer,
  type Notification,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { canonical } from "../../core/index.js";
import { legacyCaller } from "./callers.js";
import { IMPLEMENTATION } from "./connect.js";
import type { Gateway } from "./gateway.js";
import { RAW_ARGUMENTS } from "./inbound.js";
import type { Job } from "./rounds.js";
import type { Result } from "./types.js";

const RELAYED = {
  "notifications/tools/list_changed": "tools",
  "notifications/prompts/list_changed": "prompts",
  "notifications/resources/list_changed": "resources",
} as const;

/**
 * What one client talks to: a session of 2025, or a connection or request of 2026. Each method is named here, and
 * each request to a server is built anew from checked parts, so a method or field that is not named reaches nothing.
 * The handlers are middleware because the SDK's own would drop the fields of a result that it does not know.
 */
export class GatewayServer extends McpServer {
  readonly #gateway: Gateway;
  readonly #modern: boolean;
  readonly #key: string;

  /** `key` names the key that the client showed, or is "client". */
  constructor(gateway: Gateway, era: "modern" | "legacy", key = "client") {
    const { upstreams, passage } = gateway;
    super(IMPLEMENTATION, { instructions: upstreams.flatMap((one) => one.instructions ?? []).join("\n\n") });
    this.#gateway = gateway;
    this.#modern = era === "modern";
    this.#key = key;

    const { server } = this;
    const passing = passage.capabilities(this.#modern);
    const logging = upstreams.some(({ capabilities }) => capabilities.logging);
    server.registerCapabilities({ tools: { listChanged: true }, ...passing, ...(logging && { logging: {} }) });
    server.use("tools/list", async () => ({ tools: await gateway.tools() }));
    server.use("tools/call", (request, context) => this.#call(request, context));
    for (const method of passage.methods()) {
      server.use(method, ({ params: { _meta, ...params } = {} }, context) =>
        this.#serve(
          context,
          () => canonical([method, params]),
          false,
          (caller) => passage.forward(method, params, caller),
        ),
      );
    }
    if (!passing.resources?.subscribe) return;
    for (const method of ["resources/subscribe", "resources/unsubscribe"] as const) {
      server.setRequestHandler(method, async ({ params }) => {
        await passage.watch(params.uri, this, method === "resources/subscribe");
        return {};
      });
    }
  }

  /** For a client that stays connected: passes on the servers' notifications until it leaves. */
  follow(): this {
    const listener = (notification: Notification): void => {
      if (this.#wants(notification)) {
        const { method, params } = notification;
        this.server.notification({ method, params: params?.uri ? { uri: params.uri } : undefined }).catch(() => {});
      }
    };
    this.#gateway.listeners.add(listener);
    this.server.onclose = () => {
      this.#gateway.listeners.delete(listener);
      this.#gateway.passage.leave(this);
    };
    return this;
  }

  /** The SDK checks a request's `Mcp-Param-*` headers against this. */
  override toolInputSchemaJson(name: string): Record<string, unknown> | undefined {
    return this.#gateway.catalog.offers.get(name)?.listed.inputSchema as Result | undefined;
  }

  #wants({ method, params }: Notification): boolean {
    if (method === "notifications/resources/updated")
      return this.#gateway.passage.isWatching(String(params?.uri), this);
    return Object.hasOwn(RELAYED, method) && RELAYED[method as keyof typeof RELAYED] in this.server.getCapabilities();
  }

  async #call({ params }: JSONRPCRequest, context: ServerContext): Promise<Result> {
    const name = params?.name;
    const text = context.mcpReq._meta?.[RAW_ARGUMENTS];
    if (typeof name !== "string" || typeof text !== "string") {
      throw new ProtocolError(-32602, "tools/call needs the name of a tool.");
    }
    const { guard, offers } = this.#gateway.catalog;
    const writes = guard.policy.tools.get(name)?.effect === "write";
    const identity = (): string => canonical(["tools/call", name, params?.arguments]);
    const result = await this.#serve(context, identity, writes, (caller) => this.#gateway.call(name, text, caller));
    const offer = offers.get(name);
    if (this.#modern || !offer?.upstream.modern) return result;
    // Before 2026, structured content had to be an object.
    return this.server.projectCallToolResult(result as CallToolResult, offer.listed.outputSchema as Result | undefined);
  }

  #serve(context: ServerContext, identity: () => string, rejoin: boolean, job: Job): Promise<Result> {
    const name = this.#key;
    if (this.#modern) return this.#gateway.rounds.serve(context, { name, party: name }, { identity, rejoin }, job);
    return job(legacyCaller(context, { name, party: this }, this.server.getClientCapabilities() ?? {}));
  }
}
