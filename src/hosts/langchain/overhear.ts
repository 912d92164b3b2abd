import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { LLMResult } from "@langchain/core/outputs";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { isObject } from "../../core/index.js";

export interface RawCall {
  readonly id: unknown;
  readonly name: unknown;
  text: string;
}

/** What LangChain tells callbacks about a streamed reply, and leaves out of the message that it makes of it. */
export interface Overheard {
  /** Holds the stop reason. */
  readonly info: Record<string, unknown>;
  /** The argument text under `streamEvents` version 3. */
  readonly calls: readonly RawCall[];
  readonly sawEvents: boolean;
}

class Listener extends BaseCallbackHandler implements Overheard {
  readonly name = "checkrein";
  override awaitHandlers = true;
  info: Record<string, unknown> = {};
  calls: RawCall[] = [];
  sawEvents = false;
  readonly #texts = new Map<unknown, string>();

  override handleLLMEnd({ generations }: LLMResult): void {
    this.info = generations[0]?.[0]?.generationInfo ?? {};
  }

  override handleChatModelStreamEvent(event: object): void {
    const { index, content, delta } = event as Record<string, unknown>;
    this.sawEvents = true;
    if (isObject(content) && content.type === "tool_call_chunk" && typeof content.args === "string") {
      this.#texts.set(index, content.args);
    } else if (isObject(delta) && delta.type === "tool-call-delta" && typeof delta.args === "string") {
      this.#texts.set(index, (this.#texts.get(index) ?? "") + delta.args);
    } else if (isObject(delta) && isObject(delta.fields) && typeof delta.fields.args === "string") {
      this.#texts.set(index, delta.fields.args);
    } else if (isObject(content) && content.type === "tool_call") {
      const text = this.#texts.get(index);
      if (text) this.calls.push({ id: content.id, name: content.name, text });
    }
  }
}

/** Listens to one model request, through the callbacks of the graph step that makes it. */
export async function overhear<Reply>(request: () => Reply): Promise<[Awaited<Reply>, Overheard]> {
  const listener = new Listener();
  const callbacks = AsyncLocalStorageProviderSingleton.getRunnableConfig()?.callbacks;
  callbacks?.addHandler?.(listener, true);
  try {
    return [await request(), listener];
  } finally {
    callbacks?.removeHandler?.(listener);
  }
}
