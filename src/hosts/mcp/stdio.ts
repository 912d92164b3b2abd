import type { Readable, Writable } from "node:stream";
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { isObject } from "../../core/index.js";
import type { Gateway } from "./gateway.js";
import { MAX_REQUEST_BYTES, type Refusal, readInbound, refusal, TOO_LARGE } from "./inbound.js";
import { LineReader } from "./lines.js";
import { restoreNumbers } from "./long-numbers.js";
import { GatewayServer } from "./server.js";
import type { Front } from "./types.js";

/** After the end of input, so that a piped request still gets its answer. */
const DRAIN_MS = 5_000;

/** Serves one client over a pair of streams. */
export function serveOverStdio(gateway: Gateway, input: Readable, output: Writable): Front {
  const transport = new ClientPipe(input, output);
  const served = serveStdio(({ era }) => new GatewayServer(gateway, era).follow(), { transport });
  return { ended: transport.ended, close: () => served.close() };
}

class ClientPipe implements Transport {
  onclose?: (() => void) | undefined;
  onmessage?: ((message: JSONRPCMessage) => void) | undefined;
  readonly ended: Promise<void>;

  readonly #input: Readable;
  readonly #output: Writable;
  readonly #unanswered = new Set<unknown>();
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
      tooLong: (id) => this.#write(refusal(id, -32600, TOO_LARGE)),
    });
    this.#input.on("data", (chunk) => lines.push(chunk)).on("error", this.#end);
    this.#input.on("end", () => {
      lines.end();
      this.#inputEnded = true;
      this.#settle(undefined);
      setTimeout(this.#end, DRAIN_MS).unref();
    });
    this.#output.on("error", this.#end);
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
    this.#output.write(`${restoreNumbers(JSON.stringify(message))}\n`);
  }
}
