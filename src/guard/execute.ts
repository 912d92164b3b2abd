import type { JsonObject, ToolContext } from "../core/index.js";
import { clip, type Ending, isThenable, messageOf, redactSecrets, waitFor } from "../core/index.js";
import type { AllowedCall, Call } from "./call.js";
import type { ConversationState } from "./state.js";

/** The signal and the key cost as much as all the checks together, so they are made only for a tool that reads them. */
class CallContext implements ToolContext {
  readonly context: JsonObject;
  readonly #call: Call;
  readonly #conversationId: string;
  #controller: AbortController | undefined;

  constructor(state: ConversationState, call: Call) {
    this.context = state.context;
    this.#call = call;
    this.#conversationId = state.id;
  }

  static stop(context: CallContext, reason: unknown): void {
    context.#controller ??= new AbortController();
    context.#controller.abort(reason);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get idempotencyKey(): string {
    return this.#call.idempotencyKey(this.#conversationId);
  }
}

const FIELDS = ["signal", "idempotencyKey", "context"];

/** Makes the fields look like own properties, so that `{ ...context }` in a wrapper keeps the signal and the key. */
const AS_PLAIN: ProxyHandler<CallContext> = {
  get: (target, key) => target[key as keyof CallContext],
  ownKeys: (target) => [...new Set([...FIELDS, ...Reflect.ownKeys(target)])],
  getOwnPropertyDescriptor: (target, key) =>
    FIELDS.includes(key as string)
      ? { value: target[key as keyof CallContext], enumerable: true, configurable: true }
      : Reflect.getOwnPropertyDescriptor(target, key),
};

/** One run of a tool. */
export class Execution {
  /** Set as soon as the tool has returned. */
  returned: Ending<unknown> | undefined;
  readonly #work: Promise<unknown> | undefined;
  readonly #context: CallContext;

  /** Starts the tool. */
  constructor(
    private readonly state: ConversationState,
    private readonly allowed: AllowedCall,
  ) {
    const { call, tool } = allowed;
    this.#context = new CallContext(state, call);
    const context = new Proxy(this.#context, AS_PLAIN);
    try {
      const value = call.execute ? call.execute(call.args, context) : tool.definition.execute(call.args, context);
      if (isThenable(value) || value instanceof Error) this.#work = Promise.resolve(value);
      else this.#return(value);
    } catch (error) {
      this.#work = Promise.reject(error);
    }
    this.#work?.then((value) => this.#return(value), ignore);
  }

  /** Waits within the tool's time, and runs it again if it may retry. Never rejects. */
  async ending(retries: number): Promise<Ending<unknown>> {
    const { call, tool } = this.allowed;
    let ending = this.returned ?? (await waitFor(this.#work, tool.policy.timeoutMs, call.signal));
    // `.catch((error) => error)` is no success, and an HTTP client's error holds the request with its keys.
    if (ending.kind === "returned" && ending.value instanceof Error) ending = { kind: "threw", error: ending.value };
    if (ending.kind === "returned") return ending;
    if (ending.kind === "threw") {
      call.note(`The tool threw: ${clip(redactSecrets(messageOf(ending.error)), 2000)}`);
    } else if (ending.kind === "timeout") {
      call.note(`The tool gave no result in ${tool.policy.timeoutMs} ms.`);
      CallContext.stop(this.#context, new DOMException("The tool timed out.", "TimeoutError"));
    } else {
      CallContext.stop(this.#context, call.signal?.reason);
    }
    if (retries === 0 || call.signal?.aborted) return ending;
    call.note("It was tried again.");
    return new Execution(this.state, this.allowed).ending(retries - 1);
  }

  #return(value: unknown): void {
    if (!(value instanceof Error)) this.returned = { kind: "returned", value };
  }
}

/** `ending` deals with a rejection. */
function ignore(): void {}
