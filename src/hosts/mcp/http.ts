import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  type McpHttpHandler,
  type Notification,
  originValidationResponse,
  readRequestBody,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Gateway } from "./gateway.js";
import { MAX_REQUEST_BYTES, readInbound, refusal, TOO_LARGE } from "./inbound.js";
import { restoreNumbers } from "./long-numbers.js";
import { GatewayServer } from "./server.js";

export const MCP_PATH = "/mcp";
const MAX_SESSIONS = 1_000;

export interface HttpOptions {
  /** Host names, besides this machine's own, that `Host` and `Origin` may carry. */
  readonly hosts: readonly string[];
  /** Gives the name of a bearer token's key, or undefined to turn the request away. */
  readonly authenticate: (token: string | undefined) => Promise<string | undefined>;
}

interface Session {
  readonly key: string;
  readonly transport: WebStandardStreamableHTTPServerTransport;
}

/** Streamable HTTP for both protocol generations. A 2025 client gets a session, which its elicitations need. */
export class HttpEndpoint {
  readonly #gateway: Gateway;
  readonly #options: HttpOptions;
  readonly #modern: McpHttpHandler;
  /** The least recently used comes first. */
  readonly #sessions = new Map<string, Session>();

  constructor(gateway: Gateway, options: HttpOptions) {
    this.#gateway = gateway;
    this.#options = options;
    this.#modern = createMcpHandler(({ authInfo }) => new GatewayServer(gateway, "modern", authInfo?.clientId), {
      legacy: "reject",
    });
    gateway.listeners.add((notification) => this.#announce(notification));
  }

  async fetch(request: Request): Promise<Response> {
    const hosts = [...localhostAllowedHostnames(), ...this.#options.hosts];
    const foreign = hostHeaderValidationResponse(request, hosts) ?? originValidationResponse(request, hosts);
    if (foreign) return foreign;
    if (new URL(request.url).pathname !== MCP_PATH) return refuse(404, `The gateway answers at ${MCP_PATH}.`);

    const token = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    const key = await this.#options.authenticate(token);
    if (!key) {
      return refuse(401, 'Send a valid key as "Authorization: Bearer <key>".', { "WWW-Authenticate": "Bearer" });
    }

    let parsedBody: Record<string, unknown> | undefined;
    if (request.method === "POST") {
      const body = await readRequestBody(request, MAX_REQUEST_BYTES);
      if (body.tooLarge) return refuse(413, TOO_LARGE);
      const inbound = readInbound(body.text);
      if ("refusal" in inbound) return Response.json(inbound.refusal, { status: 400 });
      parsedBody = inbound.message;
    }
    const response = (await isLegacyRequest(request, parsedBody))
      ? await this.#legacy(request, parsedBody, key)
      : await this.#modern.fetch(request, { parsedBody, authInfo: { token: "", clientId: key, scopes: [] } });
    return withNumbersRestored(response);
  }

  async close(): Promise<void> {
    await Promise.all([
      this.#modern.close(),
      ...[...this.#sessions.values()].map(({ transport }) => transport.close()),
    ]);
  }

  async #legacy(request: Request, parsedBody: Record<string, unknown> | undefined, key: string): Promise<Response> {
    if (parsedBody?.method === "initialize") return await this.#open(key, request, parsedBody);
    const id = request.headers.get("mcp-session-id");
    if (id === null && request.method !== "POST") return refuse(405, "Method not allowed.", { Allow: "POST" });
    if (id === null) return refuse(400, "Send initialize first, then the Mcp-Session-Id header that it gives.");
    const session = this.#sessions.get(id);
    if (session?.key !== key) return refuse(404, "Session not found.");
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session.transport.handleRequest(request, { parsedBody });
  }

  async #open(key: string, request: Request, parsedBody: unknown): Promise<Response> {
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    transport.onclose = () => this.#sessions.delete(id);
    await new GatewayServer(this.#gateway, "legacy", key).follow().connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (response.ok) this.#sessions.set(id, { key, transport });
    else await transport.close();
    if (this.#sessions.size > MAX_SESSIONS) await this.#sessions.values().next().value?.transport.close();
    return response;
  }

  #announce({ method }: Notification): void {
    const { notify } = this.#modern;
    if (method === "notifications/tools/list_changed") notify.toolsChanged();
    if (method === "notifications/prompts/list_changed") notify.promptsChanged();
    if (method === "notifications/resources/list_changed") notify.resourcesChanged();
  }
}

function refuse(status: number, message: string, headers: Record<string, string> = {}): Response {
  return Response.json(refusal(null, -32000, message), { status, headers });
}

/** The SDK writes each event of a stream as one chunk, so no marked number is cut in two. */
async function withNumbersRestored(response: Response): Promise<Response> {
  if (!response.body) return response;
  if (!response.headers.get("content-type")?.startsWith("text/event-stream")) {
    return new Response(restoreNumbers(await response.text()), response);
  }
  const restoring = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, output) => output.enqueue(Buffer.from(restoreNumbers(Buffer.from(chunk).toString()))),
  });
  return new Response(response.body.pipeThrough(restoring), response);
}
