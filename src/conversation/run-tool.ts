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
    const controller = new AbortController();
    const ending = await waitFor(start(run, contextFor(run, controller)), timeoutMs, signal);
    if (ending.kind === "returned" && !(ending.value instanceof Error))
      return { ending: await readResult(tool, ending.value), notes };
    let failure: Ran;
    if (ending.kind === "timeout") {
      controller.abort(new DOMException("The tool timed out.", "TimeoutError"));
      failure = { ending: { kind: "broken", code: "timeout" }, notes: [`The tool gave no result in ${timeoutMs} ms.`] };
    } else if (ending.kind === "aborted") {
      controller.abort(signal?.reason);
      failure = { ending: { kind: "broken", code: "aborted" }, notes: [] };
    } else {
      // `.catch((error) => error)` is no success, and an HTTP client's error holds the request with its keys.
      failure = thrown(ending.kind === "threw" ? ending.error : ending.value, tool);
    }
    notes.push(...failure.notes);
    if (attempt >= retry || signal?.aborted) return { ending: failure.ending, notes };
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

export function thrown(error: unknown, tool: GuardedTool | undefined): Ran {
  const message = redactSecrets(messageOf(error));
  const notes = [`The tool threw: ${clip(tool?.policy.result.redact?.(message) ?? message, 2000)}`];
  return {
    ending: error instanceof NotSentError ? { kind: "not_sent" } : { kind: "broken", code: "tool_error" },
    notes,
  };
}

/** The signal and the key cost as much as all the checks together, so they are made only for a tool that reads them. */
function contextFor(run: Run, controller: AbortController): ToolContext {
  const fields = { signal: undefined, idempotencyKey: undefined, context: run.context } as unknown as ToolContext;
  return new Proxy(fields, {
    get(_, name) {
      if (name === "signal") return controller.signal;
      return name === "idempotencyKey" ? run.idempotencyKey() : Reflect.get(fields, name);
    },
  });
}
