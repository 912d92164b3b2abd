import { messageOf } from "../core/errors.js";
import type { JsonObject, MaybePromise } from "../core/json.js";
import { redactSecrets } from "../core/redact.js";
import { clip } from "../core/text.js";
import type { ToolContext } from "../core/tool.js";
import { type Ending, isThenable, waitFor } from "../core/wait.js";
import type { AllowedCall, Call } from "./call.js";
import type { ConversationState } from "./state.js";

/** The signal and the key cost as much as all the checks together, so they are made only for a tool that reads them. */
class Attempt implements ToolContext {
  readonly context: JsonObject;
  readonly #call: Call;
  readonly #conversationId: string;
  #controller: AbortController | undefined;

  constructor(state: ConversationState, call: Call) {
    this.context = state.context;
    this.#call = call;
    this.#conversationId = state.id;
  }

  static stop(attempt: Attempt, reason: unknown): void {
    attempt.#controller ??= new AbortController();
    attempt.#controller.abort(reason);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get idempotencyKey(): string {
    return this.#call.idempotencyKey(this.#conversationId);
  }
}

/** Runs the tool within its time, again for a read that may retry. Never rejects. */
export function execute(
  state: ConversationState,
  allowed: AllowedCall,
  retries: number,
): MaybePromise<Ending<unknown>> {
  const { call, tool } = allowed;
  const attempt = new Attempt(state, call);
  const recover = (ending: Ending<unknown>): MaybePromise<Ending<unknown>> => {
    if (ending.kind === "returned") return ending;
    if (ending.kind === "threw") {
      call.note(`The tool threw: ${clip(redactSecrets(messageOf(ending.error)), 2000)}`);
    } else if (ending.kind === "timeout") {
      call.note(`The tool gave no result in ${tool.policy.timeoutMs} ms.`);
      Attempt.stop(attempt, new DOMException("The tool timed out.", "TimeoutError"));
    } else {
      Attempt.stop(attempt, call.signal?.reason);
    }
    if (retries === 0 || call.signal?.aborted) return ending;
    call.note("It was tried again.");
    return execute(state, allowed, retries - 1);
  };
  try {
    const value = call.execute ? call.execute(call.args, attempt) : tool.definition.execute(call.args, attempt);
    return isThenable(value)
      ? waitFor(value, tool.policy.timeoutMs, call.signal).then(recover)
      : { kind: "returned", value };
  } catch (error) {
    return recover({ kind: "threw", error });
  }
}
