import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { isObject, messageOf } from "../../core/index.js";
import { markNumbers } from "./long-numbers.js";
import { MAX_REPLY_BYTES, NotDelivered, REPLY_TOO_LARGE, type UrlServer } from "./types.js";

const NEVER_CONNECTED = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"]);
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

async function fetchMarked(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch((error: Error) => {
    const code = isObject(error.cause) ? String(error.cause.code) : "";
    if (NEVER_CONNECTED.has(code)) throw new NotDelivered(`The server cannot be reached (${code}).`);
    throw error.cause ? new Error(`The connection to the server failed: ${messageOf(error.cause)}.`) : error;
  });
  if (!response.body || !response.ok) return response;
  const streamed = response.headers.get("content-type")?.toLowerCase().includes("text/event-stream") === true;
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(markingStream(streamed));
  return new Response(body.pipeThrough(new TextEncoderStream()), response);
}

/** Marks long numbers a line at a time, which is sound because no JSON token spans two lines. */
function markingStream(streamed: boolean): TransformStream<string, string> {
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
