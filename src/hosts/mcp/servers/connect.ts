import {
  Client,
  type ClientCapabilities,
  type ClientOptions,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { ConfigError, clip, messageOf } from "../../../core/index.js";
import { IMPLEMENTATION, type Log, type ServerSpec, UNCHANGED } from "../protocol/index.js";
import { ChildTransport } from "./child.js";
import { RemoteTransport } from "./remote.js";

const START_MS = 60_000;
/** Some 2025 servers never answer a method that they do not know. */
const STDIO_PROBE_MS = 5_000;
const UNSUPPORTED_VERSION = -32022;

type Mode = "auto" | "legacy" | { readonly pin: string };

export interface Connection {
  readonly client: Client;
  readonly transport: ChildTransport | RemoteTransport;
}

interface ConnectOptions {
  readonly capabilities: ClientCapabilities;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Sets the client's handlers. */
  readonly prepare: (client: Client) => void;
}

/** Its `callTool`, which mirrors arguments into HTTP headers, leaves results unchanged too. */
class RelayClient extends Client {
  override request(request: { method: string }, ...rest: unknown[]): Promise<never> {
    const options = rest.at(-1) as RequestOptions;
    const given = request.method === "tools/call" ? [UNCHANGED, options] : rest;
    return Reflect.apply(super.request, this, [request, ...given]);
  }
}

/** Connects in the newest protocol generation that the server speaks. */
export async function connect(
  server: ServerSpec,
  { capabilities, log, signal, prepare }: ConnectOptions,
): Promise<Connection> {
  let mode: Mode = "auto";
  for (;;) {
    const transport = "url" in server ? new RemoteTransport(server) : new ChildTransport(server, log);
    const client = new RelayClient(IMPLEMENTATION, { capabilities, ...optionsFor(server, mode) });
    const stop = (): void => void transport.close();
    prepare(client);
    signal.addEventListener("abort", stop);
    try {
      await client.connect(transport, { timeout: START_MS });
      return { client, transport };
    } catch (error) {
      const ending = transport instanceof ChildTransport ? transport.ending : undefined;
      await transport.close();
      if (error instanceof ConfigError) throw error;
      if (mode !== "auto" || signal.aborted) {
        throw new Error(`Cannot connect to ${labelOf(server)}: ${ending ? `it ${ending}` : causeOf(error)}.`);
      }
      // Some 2025 servers die of the probe, and a 2026 server may have started too slowly to answer it.
      mode = error instanceof ProtocolError && error.code === UNSUPPORTED_VERSION ? { pin: "2026-07-28" } : "legacy";
    } finally {
      signal.removeEventListener("abort", stop);
    }
  }
}

/** The SDK's message quotes the body of an HTTP error, which may repeat the request's key or its URL. */
function causeOf(error: unknown): string {
  if (!(error instanceof SdkHttpError)) return clip(messageOf(error).replace(/\.$/, ""), 300);
  const { status } = error;
  const fix = status === 401 || status === 403 ? "Check the key in its headers" : "Check its URL";
  return `it answered with HTTP status ${status}${status < 500 ? `. ${fix}` : ""}`;
}

function optionsFor(server: ServerSpec, mode: Mode): ClientOptions {
  const timeoutMs = mode === "auto" && "command" in server ? STDIO_PROBE_MS : START_MS;
  return {
    versionNegotiation: { mode, probe: { timeoutMs } },
    inputRequired: { autoFulfill: false },
  };
}

/** Names a server in a message, without the arguments, path or query, where keys are often put. */
export function labelOf(server: ServerSpec): string {
  if (server.name !== undefined) return `the MCP server "${server.name}"`;
  return "url" in server ? `the MCP server at ${server.url.origin}` : `the MCP server (${server.command})`;
}
