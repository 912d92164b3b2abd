import { createInterface, type Interface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { PendingCall } from "../core/index.js";
import { toJson, visible } from "../core/index.js";
import type { Screen } from "./show-run.js";
import { painter } from "./terminal.js";

/** A yes or a no, or why there is neither. */
export type Reply = { readonly approve: boolean } | { readonly unanswered: string };

/** A pipe that stays open and silent must not hang a script. */
const PIPE_WAIT_MS = 5000;

/** Asks about held calls, and reads the answers from a terminal or a pipe, one a line. */
export class Approver {
  readonly #input: NodeJS.ReadableStream & { readonly isTTY?: boolean };
  readonly #screen: Screen;
  readonly #pipeWaitMs: number;
  readonly #lines: string[] = [];
  #reader: Interface | undefined;
  #ended = false;
  #wake = (): void => {};

  constructor(input: NodeJS.ReadableStream, screen: Screen, pipeWaitMs = PIPE_WAIT_MS) {
    this.#input = input;
    this.#screen = screen;
    this.#pipeWaitMs = pipeWaitMs;
  }

  async ask(call: PendingCall, signal: AbortSignal): Promise<Reply> {
    this.#listen();
    if (this.#input.isTTY) {
      // What was typed before the question was shown is no answer to it.
      await sleep(50);
      this.#lines.length = 0;
    }
    this.#show(call);
    for (;;) {
      this.#screen.write(painter(this.#screen)("bold", "    Approve? [y/N] "));
      const line = await this.#nextLine(signal);
      const echoed = line !== undefined && this.#input.isTTY && this.#screen.isTTY;
      if (!echoed) this.#screen.write(line === undefined ? "\n" : `${describe(line)}\n`);
      if (line === undefined) return { unanswered: this.#whySilent(signal) };
      if (describe(line) !== NEITHER) {
        this.#screen.write("\n");
        return { approve: describe(line) === "yes" };
      }
    }
  }

  close(): void {
    this.#reader?.close();
  }

  /** The arguments are neither clipped nor redacted: they are exactly what runs. */
  #show({ tool, args, seen, origins, otherwise }: PendingCall): void {
    const paint = painter(this.#screen);
    const lines = JSON.stringify(toJson(args), null, 2).split("\n").map(visible);
    const facts = visible(seen.map(({ expression, value }) => `${expression} is ${value}`).join("; "));
    const notes = [
      ...origins.map(({ path, says }) => visible(`${path}: ${says}`)),
      ...(facts ? [`The policy saw: ${facts}`] : []),
    ];
    const heading = `${visible(tool)} waits for your ${otherwise === "confirm" ? "confirmation" : "approval"}, with exactly these arguments:`;
    const body = [paint("yellow", heading), ...lines.map((line) => `${paint("yellow", "│")} ${line}`), ...notes];
    this.#screen.write(`\n${body.map((line) => `    ${line}\n`).join("")}`);
  }

  #listen(): void {
    if (this.#reader) return;
    const end = (): void => {
      this.#ended = true;
      this.#wake();
    };
    // The terminal stays in its own line mode, so it does the editing, and Ctrl-C is an ordinary signal.
    this.#reader = createInterface({ input: this.#input, terminal: false, crlfDelay: Number.POSITIVE_INFINITY })
      .on("line", (line) => {
        this.#lines.push(line);
        // `yes | checkrein run` never stops writing.
        if (!this.#input.isTTY) this.#reader?.pause();
        this.#wake();
      })
      .on("close", end)
      .on("error", end);
  }

  async #nextLine(signal: AbortSignal): Promise<string | undefined> {
    if (this.#lines.length === 0 && !this.#ended && !signal.aborted) {
      const woken = new Promise<void>((resolve) => {
        this.#wake = () => resolve();
      });
      const timer = this.#input.isTTY ? undefined : setTimeout(this.#wake, this.#pipeWaitMs);
      signal.addEventListener("abort", this.#wake);
      this.#reader?.resume();
      await woken;
      signal.removeEventListener("abort", this.#wake);
      clearTimeout(timer);
    }
    return signal.aborted ? undefined : this.#lines.shift();
  }

  #whySilent(signal: AbortSignal): string {
    if (signal.aborted) return "the run was interrupted";
    return this.#ended ? "standard input has ended" : `standard input gave no answer in ${this.#pipeWaitMs / 1000} s`;
  }
}

const NEITHER = "(neither y nor n)";

function describe(line: string): string {
  const word = line.trim().toLowerCase();
  return /^(y|yes)$/.test(word) ? "yes" : /^(n|no|)$/.test(word) ? "no" : NEITHER;
}
