import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { NotSentError } from "../../../conversation/index.js";
import { messageOf } from "../../../core/index.js";
import { MAX_REPLY_BYTES, markNumbers, REPLY_TOO_LARGE, type UrlServer } from "../protocol/index.js";

const CONNECT_MS = 10_000;
const BODILESS = [204, 205, 304];
const STREAM_LOST = "The server's reply broke off, or is larger than the gateway's limit of 32 MiB.";

/** A server over Streamable HTTP. */
export class RemoteTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers }: UrlServer) {
    super(url, { requestInit: { headers }, fetch: fetchMarked });
  }

  /** Ends a request whose stream closes without an answer, for which the SDK would go on waiting. */
  override send(message: JSONRPCMessage | JSONRPCMessage[], options?: TransportSendOptions): Promise<void> {
    if (options?.onRequestStreamEnd || !isJSONRPCRequest(message)) return super.send(message, options);
    // The SDK ignores this error when the request has had its answer.
    const error = { code: -32603, message: STREAM_LOST };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

async function fetchMarked(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const reply = await send(new URL(url), init);
  const status = Number(reply.statusCode);
  const headers = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
  if (BODILESS.includes(status)) {
    reply.resume();
    return new Response(null, { status, headers });
  }
  const streamed = reply.headers["content-type"]?.toLowerCase().includes("text/event-stream") === true;
  const body = (Readable.toWeb(reply) as ReadableStream<Uint8Array>)
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(markingStream({ streamed }))
    .pipeThrough(new TextEncoderStream());
  return new Response(body, { status, headers });
}

/** Node's `fetch` would give up after 300 s whatever the tool's timeout, and does not say whether it ever connected. */
function send(url: URL, { method, headers, body, signal }: RequestInit): Promise<IncomingMessage> {
  const secure = url.protocol === "https:";
  return new Promise((resolve, reject) => {
    // A kept connection that the server is just closing would leave it unknown whether a write arrived.
    const own = { "user-agent": "checkrein", connection: "close" };
    const options = { method, headers: { ...own, ...Object.fromEntries(new Headers(headers)) } };
    const request = (secure ? https : http).request(url, options, resolve);
    const abort = (): void => void request.destroy(signal?.reason);
    const timer = setTimeout(() => request.destroy(new Error("no connection within 10 s")), CONNECT_MS);
    let connected = false;
    const onConnect = (): void => {
      connected = true;
      clearTimeout(timer);
    };
    signal?.addEventListener("abort", abort);
    request.on("socket", (socket) => {
      // Some servers answer "keep-alive" all the same, and Node would then use the connection again.
      request.once("response", (reply) => reply.once("end", () => socket.destroy()));
      if (request.reusedSocket) onConnect();
      else socket.once(secure ? "secureConnect" : "connect", onConnect);
    });
    request.on("error", (error: NodeJS.ErrnoException) => {
      const cause = error.code ?? messageOf(error);
      if (signal?.aborted) reject(signal.reason);
      else if (connected) reject(new Error(`The connection to the server failed (${cause}).`));
      else reject(new NotSentError(`The server cannot be reached (${cause}).`));
    });
    request.on("close", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    });
    if (signal?.aborted) abort();
    else request.end(body ?? undefined);
  });
}

/** Marks long numbers a line at a time, which is sound because no JSON token spans two lines. */
function markingStream({ streamed }: { streamed: boolean }): TransformStream<string, string> {
  const mark = (line: string): string => (!streamed || line.startsWith("data:") ? markNumbers(line) : line);
  let rest = "";
  let size = 0;
  return new TransformStream({
    transform(chunk, output) {
      const lines = chunk.split("\n");
      size += Buffer.byteLength(chunk);
      if (size > MAX_REPLY_BYTES) throw new Error(REPLY_TOO_LARGE);
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      // A blank line ends an event, and the limit is on each event.
      if (streamed && lines.some((line) => line === "" || line === "\r")) size = rest.length;
      if (lines.length > 0) output.enqueue(`${lines.map(mark).join("\n")}\n`);
    },
    flush: (output) => output.enqueue(mark(rest)),
  });
}
