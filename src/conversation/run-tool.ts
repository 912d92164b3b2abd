import { clip, type JsonObject, messageOf, redactSecrets, type ToolContext, waitFor } from "../core/index.js";
import { type Broken, type GuardedTool, type Returned, readResult } from "../decide/index.js";
import type { Execute } from "./host.js";
import type { NotRun } from "./report.js";

/** Thrown by a tool that knows that its request never left. The call then fails, and is not `unknown`. */
export class NotSentError extends Error {
  override readonly name = "NotSentError";
}

export interface Run {
  readonly tool: GuardedTool;
  readonly callId: string;
  readonly args: unknown;
  readonly context: JsonObject;
  idempotencyKey(): string;
  readonly execute: Execute | undefined;
  readonly signal: AbortSignal | undefined;
}

export interface Ran {
  readonly ending: Returned | Broken | NotRun;
  /** For the operator, never the model. */
  readonly notes: string[];
}

/** Runs a tool within its timeout, and again if it is a read that may retry. Never rejects. */
export async function runTool(run: Run): Promise<Ran> {
  const { tool, signal } = run;
  const { timeoutMs, retry } = tool.policy;
  const notes: string[] = [];
  if (signal?.aborted) return { ending: { kind: "cancelled" }, notes };
  for (let attempt = 0; ; attempt += 1) {
    const context = new CallContext(run);
    const ending = await waitFor(start(run, context), timeoutMs, signal);
    let ran: Ran;
    if (ending.kind === "returned") ran = await endingOf(tool, { result: ending.value });
    else if (ending.kind === "threw") ran = await endingOf(tool, { error: ending.error });
    else {
      const timedOut = ending.kind === "timeout";
      CallContext.abort(context, timedOut ? new DOMException("The tool timed out.", "TimeoutError") : signal?.reason);
      ran = {
        ending: { kind: "broken", code: ending.kind },
        notes: timedOut ? [`The tool gave no result in ${timeoutMs} ms.`] : [],
      };
    }
    notes.push(...ran.notes);
    if (ran.ending.kind === "returned" || attempt >= retry || signal?.aborted) return { ending: ran.ending, notes };
    notes.push("It was tried again.");
  }
}

function start({ tool: { definition }, callId, args, execute }: Run, context: ToolContext): unknown {
  try {
    return execute ? execute(args, context, { tool: definition.name, callId }) : definition.execute?.(args, context);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Reads what a tool returned or threw. */
export async function endingOf(
  tool: GuardedTool | undefined,
  given: { result?: unknown; error?: unknown },
): Promise<Ran> {
  // `.catch((error) => error)` is no success, and an HTTP client's error holds the request with its keys.
  const threw = "error" in given || given.result instanceof Error;
  if (!threw)
    return { ending: tool ? await readResult(tool, given.result) : { kind: "broken", code: "bad_result" }, notes: [] };
  const error = "error" in given ? given.error : given.result;
  const notes = [`The tool threw: ${clip(redactSecrets(messageOf(error)), 2000)}`];
  return {
    ending: error instanceof NotSentError ? { kind: "not_sent" } : { kind: "broken", code: "tool_error" },
    notes,
  };
}

/** The signal and the key cost as much as all the checks together, so they are made only for a tool that reads them. */
class CallContext implements ToolContext {
  // Own properties, so that `{ ...context }` in a wrapper keeps them.
  static readonly #FIELDS: PropertyDescriptorMap = {
    signal: {
      enumerable: true,
      get(this: CallContext) {
        return this.#controller.signal;
      },
    },
    idempotencyKey: {
      enumerable: true,
      get(this: CallContext) {
        return this.#run.idempotencyKey();
      },
    },
  };

  declare readonly signal: AbortSignal;
  declare readonly idempotencyKey: string;
  readonly context: JsonObject;
  readonly #run: Run;
  readonly #controller = new AbortController();

  constructor(run: Run) {
    this.context = run.context;
    this.#run = run;
    Object.defineProperties(this, CallContext.#FIELDS);
  }

  static abort(context: CallContext, reason: unknown): void {
    context.#controller.abort(reason);
  }
}
