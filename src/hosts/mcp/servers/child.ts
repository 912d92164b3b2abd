import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { NotSentError } from "../../../conversation/index.js";
import { ConfigError, isObject, messageOf, quote } from "../../../core/index.js";
import {
  type CommandServer,
  LineReader,
  type Log,
  MAX_REPLY_BYTES,
  markNumbers,
  REPLY_TOO_LARGE,
} from "../protocol/index.js";

/** Both waits of a shutdown must fit into the two seconds that clients leave between their own TERM and KILL. */
const GRACE_MS = 800;
const MAX_NOISE_LINES = 20;
const WINDOWS = process.platform === "win32";

/** A server over stdio, in a process group of its own, so that a launcher's children end with it. */
export class ChildTransport implements Transport {
  onclose?: (() => void) | undefined;
  onerror?: ((error: Error) => void) | undefined;
  onmessage?: ((message: JSONRPCMessage) => void) | undefined;
  /** How the process ended, such as "exited with code 3". */
  ending: string | undefined;
  /** The SDK knows a stdio transport by `stderr` and `pid`. */
  readonly stderr = null;

  readonly #server: CommandServer;
  readonly #log: Log;
  #child: ChildProcess | undefined;
  #closing: Promise<void> | undefined;
  #noise = 0;

  constructor(server: CommandServer, log: Log) {
    this.#server = server;
    this.#log = log;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#server;
    const child = spawn(command, args, {
      env,
      cwd,
      stdio: ["pipe", "pipe", "inherit"],
      detached: !WINDOWS,
      windowsHide: true,
    });
    this.#child = child;
    try {
      await once(child, "spawn");
    } catch (error) {
      const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
      const cause = missing ? `no such command${cwd ? `, or no folder ${cwd}` : ""}` : messageOf(error);
      throw new ConfigError(`Cannot start ${quote(command)}: ${cause}.`);
    }
    process.on("exit", this.#killNow);

    const lines = new LineReader(MAX_REPLY_BYTES, {
      line: (text) => this.#receive(text),
      tooLong: (id) => {
        this.#log(REPLY_TOO_LARGE);
        if (id !== undefined)
          this.onmessage?.({ jsonrpc: "2.0", id, error: { code: -32603, message: REPLY_TOO_LARGE } });
      },
    });
    child.stdout?.on("data", (chunk) => lines.push(chunk)).on("end", () => lines.end());
    // A broken pipe is reported as the exit that causes it.
    child.stdin?.on("error", () => {});
    child.on("error", (error) => this.onerror?.(error));
    child.on("exit", (code, signal) => {
      this.ending = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      // Its last lines may still be on their way, and a child that it leaves behind may keep the pipe open.
      setTimeout(() => void this.close(), 200).unref();
    });
    child.stdout?.on("close", () => void this.close());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closing || !this.#child?.stdin?.writable) throw new NotSentError("The server is not running.");
    if (this.#child.stdin.writableLength > MAX_REPLY_BYTES)
      throw new NotSentError("The server does not read its input.");
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  async #shutDown(): Promise<void> {
    this.#child?.stdin?.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      const deadline = Date.now() + GRACE_MS;
      while (this.#isAlive() && Date.now() < deadline) await sleep(10);
      if (this.#isAlive()) this.#kill(signal);
    }
    process.off("exit", this.#killNow);
    this.#child?.stdout?.destroy();
    this.onclose?.();
  }

  #receive(line: string): void {
    const text = line.trim();
    if (text === "") return;
    const message = parseMessage(text);
    if (message) {
      this.onmessage?.(message);
      return;
    }
    this.#noise += 1;
    if (this.#noise > MAX_NOISE_LINES) return;
    const last = this.#noise === MAX_NOISE_LINES ? " More are skipped silently." : "";
    this.#log(`Skipped a line of the server's output that is not protocol: ${quote(text, 200)}.${last}`);
  }

  #isAlive(): boolean {
    if (this.pid === undefined) return false;
    if (this.ending === undefined) return true;
    return !WINDOWS && this.#kill(0);
  }

  readonly #killNow = (): void => void this.#kill("SIGKILL");

  /** Signals the whole tree. False when none of it is left. */
  #kill(signal: NodeJS.Signals | 0): boolean {
    if (this.pid === undefined) return false;
    if (WINDOWS) return spawn.sync("taskkill", ["/pid", String(this.pid), "/t", "/f"]).status === 0;
    try {
      return process.kill(-this.pid, signal);
    } catch {
      return false;
    }
  }
}

function parseMessage(text: string): JSONRPCMessage | undefined {
  if (text[0] !== "{") return undefined;
  try {
    const message: unknown = JSON.parse(markNumbers(text));
    return isObject(message) && message.jsonrpc === "2.0" ? (message as JSONRPCMessage) : undefined;
  } catch {
    return undefined;
  }
}
