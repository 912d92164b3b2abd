import type { CallEnded, Outcome, Problem, RunEnded, TraceEvent, Usage } from "../core/index.js";
import { redactEvent, stringify, wrap } from "../core/index.js";
import { type Paint, painter, safe } from "./terminal.js";

export type Screen = NodeJS.WritableStream & { readonly isTTY?: boolean; readonly columns?: number };

export type RunSummary = Pick<RunEnded, "status" | "answer" | "reason" | "wouldDeny" | "steps" | "usage">;

const COLOURS = {
  ok: "green",
  denied: "red",
  withheld: "red",
  held: "yellow",
  failed: "magenta",
  unknown: "magenta",
} as const;
/** The width of the step and verdict columns. */
const MARGIN = 13;

/** Shows a run as it happens. All text from a model, a tool or a user is redacted and made harmless first. */
export class RunView {
  readonly #screen: Screen;
  readonly #paint: Paint;
  readonly #answerTool: string | undefined;
  #step = 0;
  #shownStep = 0;

  /** The arguments of `answerTool` are the model's unchecked answer, so they are never shown. */
  constructor(screen: Screen, answerTool: string | undefined) {
    this.#screen = screen;
    this.#paint = painter(screen);
    this.#answerTool = answerTool;
  }

  heading(agent: string, model: string, notice: string | undefined): void {
    this.#print(`${this.#paint("bold", safe(agent))} ${this.#paint("dim", `· ${safe(model)}`)}`);
    for (const line of this.#wrap(safe(notice ?? ""), 0)) this.#print(this.#paint("dim", line));
    this.#print("");
  }

  readonly onEvent = (event: TraceEvent): void => {
    switch (event.type) {
      case "model_replied":
        this.#step = event.step;
        if (event.problem !== undefined) this.#row("yellow", "unusable", "reply", [event.problem]);
        break;
      case "model_failed": {
        this.#step = event.step;
        // The last failure is the run's reason, which the ending shows.
        const retry =
          event.retryInMs === undefined ? [] : [event.error, `Trying again in ${seconds(event.retryInMs)}.`];
        this.#row("magenta", event.stopped ? "stopped" : "failed", "model request", retry);
        break;
      }
      case "call_ended":
        this.#call(redactEvent(event) as CallEnded);
        break;
      case "looked_up":
        // The result is for the policy alone.
        this.#row("dim", "fetched", `${safe(event.tool, 60)} (${event.outcome.status})`, []);
        break;
      case "answer_blocked":
        this.#row("red", "denied", "answer", event.problems.map(sentence));
        break;
    }
  };

  ending({ status, answer, reason, wouldDeny = [], steps, usage }: RunSummary): void {
    if (this.#shownStep > 0) this.#print("");
    const lines = (answer ?? reason)?.split(/\r?\n/) ?? [];
    for (const line of lines.flatMap((one) => (one === "" ? [""] : this.#wrap(safe(one.replaceAll("\t", "  ")), 0)))) {
      this.#print(answer === undefined ? line : this.#paint("bold", line));
    }
    for (const problem of wouldDeny) this.#print(this.#paint("yellow", safe(`would deny: ${sentence(problem)}`)));
    const colour = status === "ok" ? "green" : status === "refused" || status === "held" ? "yellow" : "red";
    const figures = [`${steps} ${steps === 1 ? "step" : "steps"}`, ...usageOf(usage)].join(" · ");
    this.#print(`${this.#paint(colour, status)} ${this.#paint("dim", `· ${figures}`)}`);
  }

  #call({ tool, arguments: sent, outcome, pending, fixes = [], notes = [] }: CallEnded): void {
    const isAnswer = tool === this.#answerTool;
    const name = safe(tool, 60);
    const args = isAnswer ? "" : safe(sent.replace(/\s*\n\s*/g, " "), this.#room(MARGIN + name.length + 1));
    const shadow = (outcome.wouldDeny ?? []).map((problem) => `would deny: ${sentence(problem)}`);
    this.#row(COLOURS[outcome.status], outcome.status, `${name} ${args}`.trimEnd(), reasonsOf(outcome));
    for (const { path, from, says } of pending?.origins ?? []) {
      if (from === "untrusted")
        for (const line of this.#wrap(safe(`${path}: ${says}`, 1000), MARGIN)) this.#detail(line);
    }
    const result = "result" in outcome && !isAnswer ? outcome.result : undefined;
    if (outcome.status === "ok" && result !== undefined) {
      this.#detail(this.#paint("dim", `→ ${safe(stringify(result), this.#room(MARGIN + 2))}`));
    }
    for (const line of [...shadow, ...fixes.map((fix) => `fixed: ${fix}`), ...notes.map((note) => `note: ${note}`)]) {
      for (const part of this.#wrap(safe(line, 1000), MARGIN)) this.#detail(this.#paint("yellow", part));
    }
  }

  #row(colour: Parameters<Paint>[0], verdict: string, subject: string, reasons: readonly string[]): void {
    const step = this.#step === this.#shownStep ? "" : String(this.#step);
    this.#shownStep = this.#step;
    this.#print(`${this.#paint("dim", step.padStart(2))}  ${this.#paint(colour, verdict.padEnd(8))} ${subject}`);
    for (const line of reasons.flatMap((reason) => this.#wrap(safe(reason, 1000), MARGIN))) this.#detail(line);
  }

  #detail(text: string): void {
    this.#print(" ".repeat(MARGIN) + text);
  }

  #print(line: string): void {
    this.#screen.write(`${line}\n`);
  }

  #room(used: number): number {
    return Math.max(40, (this.#screen.columns || 200) - used);
  }

  #wrap(text: string, used: number): string[] {
    return wrap(text, this.#screen.columns ? this.#room(used) : Number.POSITIVE_INFINITY);
  }
}

function sentence({ message, rule }: Problem): string {
  return rule === undefined ? message : `${message} [${rule}]`;
}

function reasonsOf(outcome: Outcome): string[] {
  switch (outcome.status) {
    case "ok":
      return [];
    case "held":
    case "withheld":
      return outcome.problems.map(sentence);
    case "denied":
      return outcome.problems.map((problem) => `${outcome.code}: ${sentence(problem)}`);
    case "failed": {
      const { message } = Object(outcome.result);
      return [typeof message === "string" ? `${outcome.code}: ${message}` : outcome.code];
    }
    case "unknown":
      return [`${outcome.code}: The write may or may not have happened. Check before repeating it.`];
  }
}

function usageOf({ totalTokens, inputTokens, outputTokens, cacheReadTokens, cost, estimated }: Usage): string[] {
  const count = (tokens: number): string => tokens.toLocaleString("en-US");
  const cached = cacheReadTokens > 0 ? `, ${count(cacheReadTokens)} of them cached` : "";
  const split = totalTokens > 0 ? ` (${count(inputTokens)} in${cached}; ${count(outputTokens)} out)` : "";
  const about = estimated ? "at most " : "";
  const money = cost?.toLocaleString("en-US", { maximumFractionDigits: 6 });
  return [`${about}${count(totalTokens)} tokens${split}`, ...(money === undefined ? [] : [`cost ${about}${money}`])];
}

function seconds(ms: number): string {
  return `${Math.round(ms / 100) / 10} s`;
}
