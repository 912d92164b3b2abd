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
import type { Gateway } from "../gateway.js";
import { MAX_REQUEST_BYTES, REQUEST_TOO_LARGE, restoreNumbers } from "../protocol/index.js";
import { Backlog } from "./backlog.js";
import { readInbound, refusal } from "./inbound.js";
import { Rounds } from "./rounds.js";
import { GatewayServer } from "./server.js";

export const MCP_PATH = "/mcp";
const MAX_SESSIONS = 1_000;

export interface HttpOptions {
  /** Host names, besides this machine's own, that `Host` and `Origin` may carry. */
  readonly hosts: readonly string[];
  /** Gives the user of a bearer token, or undefined to turn the request away. Without it, no key is asked for. */
  readonly authenticate?: ((token: string) => Promise<string | undefined>) | undefined;
}

interface Session {
  readonly user: string | undefined;
  readonly transport: WebStandardStreamableHTTPServerTransport;
}

/** Streamable HTTP for both protocol generations. A 2025 client gets a session, which its elicitations need. */
export class HttpEndpoint {
  readonly #gateway: Gateway;
  readonly #options: HttpOptions;
  readonly #rounds = new Rounds();
  readonly #modern: McpHttpHandler;
  /** The least recently used comes first. */
  readonly #sessions = new Map<string, Session>();

  constructor(gateway: Gateway, options: HttpOptions) {
    this.#gateway = gateway;
    this.#options = options;
    this.#modern = createMcpHandler(
      ({ authInfo }) => new GatewayServer(gateway, { era: "modern", rounds: this.#rounds, user: authInfo?.clientId }),
      {
        legacy: "reject",
      },
    );
    gateway.listeners.add((notification) => this.#announce(notification));
  }

  async fetch(request: Request): Promise<Response> {
    const hosts = [...localhostAllowedHostnames(), ...this.#options.hosts];
    const foreign = hostHeaderValidationResponse(request, hosts) ?? originValidationResponse(request, hosts);
    if (foreign) return foreign;
    if (new URL(request.url).pathname !== MCP_PATH) return refuse(404, `The gateway answers at ${MCP_PATH}.`);

    const token = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    const { authenticate } = this.#options;
    const user = token === undefined ? undefined : await authenticate?.(token);
    if (authenticate && user === undefined) {
      return refuse(401, 'Send a valid key as "Authorization: Bearer <key>".', { "WWW-Authenticate": "Bearer" });
    }

    let parsedBody: Record<string, unknown> | undefined;
    if (request.method === "POST") {
      const body = await readRequestBody(request, MAX_REQUEST_BYTES);
      if (body.tooLarge) return refuse(413, REQUEST_TOO_LARGE);
      const inbound = readInbound(body.text);
      if ("refusal" in inbound) return Response.json(inbound.refusal, { status: 400 });
      parsedBody = inbound.message;
    }
    const authInfo = user === undefined ? undefined : { token: "", clientId: user, scopes: [] };
    const response = (await isLegacyRequest(request, parsedBody))
      ? await this.#legacy(request, parsedBody, user)
      : await this.#modern.fetch(request, { parsedBody, authInfo });
    return withNumbersRestored(response);
  }

  async close(): Promise<void> {
    this.#rounds.close();
    await Promise.all([
      this.#modern.close(),
      ...[...this.#sessions.values()].map(({ transport }) => transport.close()),
    ]);
  }

  async #legacy(
    request: Request,
    parsedBody: Record<string, unknown> | undefined,
    user: string | undefined,
  ): Promise<Response> {
    if (parsedBody?.method === "initialize") return await this.#open(user, request, parsedBody);
    const id = request.headers.get("mcp-session-id");
    if (id === null && request.method !== "POST") return refuse(405, "Method not allowed.", { Allow: "POST" });
    if (id === null) return refuse(400, "Send initialize first, then the Mcp-Session-Id header that it gives.");
    const session = this.#sessions.get(id);
    if (!session || session.user !== user) return refuse(404, "Session not found.");
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    return session.transport.handleRequest(request, { parsedBody });
  }

  async #open(user: string | undefined, request: Request, parsedBody: unknown): Promise<Response> {
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    transport.onclose = () => this.#sessions.delete(id);
    await new GatewayServer(this.#gateway, { era: "legacy", rounds: this.#rounds, user }).follow().connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (response.ok) this.#sessions.set(id, { user, transport });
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

async function withNumbersRestored(response: Response): Promise<Response> {
  if (!response.body) return response;
  const streamed = response.headers.get("content-type")?.startsWith("text/event-stream");
  return new Response(streamed ? boundedEvents(response.body) : restoreNumbers(await response.text()), response);
}

/** The SDK queues events without limit, one to a chunk. They are taken from it at once, and wait here within a limit. */
function boundedEvents(events: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const backlog = new Backlog();
  const reader = events.getReader();
  const copy = async (output: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const event = Buffer.from(read.value).toString();
      const data = /^data: (\{[^\n]*)/m.exec(event)?.[1];
      const method: string | undefined = data && JSON.parse(data).method;
      const unread = -(output.desiredSize ?? 0);
      if (backlog.admits(event, { method, unread })) output.enqueue(Buffer.from(restoreNumbers(event)));
    }
    output.close();
  };
  return new ReadableStream<Uint8Array>(
    {
      start: (output) => void copy(output).catch((error) => output.error(error)),
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0, size: (chunk) => chunk.byteLength },
  );
}
