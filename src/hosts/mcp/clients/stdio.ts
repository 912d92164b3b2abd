import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { isObject } from "../../../core/index.js";
import type { Gateway } from "../gateway.js";
import {
  type Endpoint,
  LineReader,
  MAX_REPLY_BYTES,
  MAX_REQUEST_BYTES,
  REQUEST_TOO_LARGE,
  restoreNumbers,
} from "../protocol/index.js";
import { Backlog } from "./backlog.js";
import { type Refusal, readInbound, refusal } from "./inbound.js";
import { Rounds } from "./rounds.js";
import { GatewayServer } from "./server.js";

const FIRST_MESSAGE_MS = 1_000;
/** After the end of input, so that a piped request still gets its answer. */
const DRAIN_MS = 5_000;

/** The capabilities in a client's first message, which stays unread. Knowing them spares a 2025 server a second start. */
export async function peekCapabilities(input: Readable): Promise<ClientCapabilities> {
  try {
    await once(input, "readable", { signal: AbortSignal.timeout(FIRST_MESSAGE_MS) });
    const chunk: Buffer | null = input.read();
    if (chunk) input.unshift(chunk);
    const { params } = JSON.parse(String(chunk).split("\n")[0] ?? "");
    return params.capabilities ?? params._meta[CLIENT_CAPABILITIES_META_KEY] ?? {};
  } catch {
    return {};
  }
}

/** Serves one client over a pair of streams. */
export function serveOverStdio(gateway: Gateway, input: Readable, output: Writable): Endpoint {
  const transport = new ClientPipe(input, output);
  const rounds = new Rounds();
  const served = serveStdio(({ era }) => new GatewayServer(gateway, { era, rounds }).follow(), { transport });
  return {
    ended: transport.ended,
    async close() {
      rounds.close();
      await served.close();
    },
  };
}

class ClientPipe implements Transport {
  onclose?: (() => void) | undefined;
  onmessage?: ((message: JSONRPCMessage) => void) | undefined;
  readonly ended: Promise<void>;

  readonly #input: Readable;
  readonly #output: Writable;
  readonly #unanswered = new Set<unknown>();
  readonly #backlog = new Backlog();
  #inputEnded = false;
  #end!: () => void;

  constructor(input: Readable, output: Writable) {
    this.#input = input;
    this.#output = output;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  async start(): Promise<void> {
    const lines = new LineReader(MAX_REQUEST_BYTES, {
      line: (text) => this.#receive(text.trim()),
      tooLong: (id) => this.#write(refusal(id, -32600, REQUEST_TOO_LARGE)),
    });
    this.#input.on("data", (chunk) => lines.push(chunk)).on("error", this.#end);
    const onEnd = (): void => {
      lines.end();
      this.#inputEnded = true;
      this.#settle(undefined);
      setTimeout(this.#end, DRAIN_MS).unref();
    };
    if (this.#input.readableEnded) onEnd();
    else this.#input.on("end", onEnd);
    this.#output.on("error", this.#end).on("drain", () => this.#input.resume());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#write(message);
    if (!("method" in message)) this.#settle(message.id);
  }

  async close(): Promise<void> {
    this.#input.destroy();
    this.onclose?.();
  }

  #receive(text: string): void {
    if (text === "") return;
    const inbound = readInbound(text);
    if ("refusal" in inbound) {
      this.#write(inbound.refusal);
      return;
    }
    const { message } = inbound;
    if (isJSONRPCRequest(message)) {
      if (message.method !== "subscriptions/listen") this.#unanswered.add(message.id);
    } else if (isJSONRPCNotification(message)) {
      if (message.method === "notifications/cancelled") this.#settle(message.params?.requestId);
    } else if (!isObject(message.result) && !isObject(message.error)) {
      this.#write(refusal(message.id, -32600, "The message is not a JSON-RPC 2.0 request."));
      return;
    }
    this.onmessage?.(message as JSONRPCMessage);
  }

  #settle(id: unknown): void {
    this.#unanswered.delete(id);
    if (this.#inputEnded && this.#unanswered.size === 0) this.#end();
  }

  #write(message: JSONRPCMessage | Refusal): void {
    const text = restoreNumbers(JSON.stringify(message));
    const method = "method" in message ? message.method : undefined;
    if (!this.#backlog.admits(text, { method, unread: this.#output.writableLength })) return;
    this.#output.write(`${text}\n`);
    // Replies are never dropped, so a client that does not read them must not be able to ask for more.
    if (this.#output.writableLength > MAX_REPLY_BYTES) this.#input.pause();
  }
}
