import {
  BaseCallbackHandler,
  callbackHandlerPrefersChatModelStreamEvents,
  callbackHandlerPrefersStreaming,
} from "@langchain/core/callbacks/base";
import type { CallbackManager, CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult, type LLMResult } from "@langchain/core/outputs";
import { ensureConfig } from "@langchain/core/runnables";
import { isObject, type StreamedCall } from "../../core/index.js";

/** What LangChain tells callbacks about a streamed reply, and leaves out of the message that it makes of it. */
export interface StreamDetails {
  /** Holds the stop reason. */
  readonly info: Record<string, unknown>;
  /** The argument text under `streamEvents` version 3. */
  readonly calls: readonly StreamedCall[];
  readonly sawEvents: boolean;
}

class Listener extends BaseCallbackHandler implements StreamDetails {
  readonly name = "checkrein";
  override awaitHandlers = true;
  info: Record<string, unknown> = {};
  calls: StreamedCall[] = [];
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
      if (text) this.calls.push({ id: content.id, name: content.name, text } as StreamedCall);
    }
  }
}

/** Listens to one model request, through the callbacks of the graph step that makes it. `holdBack` keeps it from every stream. */
export async function listenTo<Reply>(
  request: () => Reply,
  { holdBack }: { holdBack: boolean },
): Promise<[Awaited<Reply>, StreamDetails]> {
  const listener = new Listener();
  const callbacks = ensureConfig().callbacks as Partial<CallbackManager> | undefined;
  const streams = (callbacks?.handlers ?? []).filter(
    (handler) =>
      holdBack && (callbackHandlerPrefersStreaming(handler) || callbackHandlerPrefersChatModelStreamEvents(handler)),
  );
  for (const handler of streams) callbacks?.removeHandler?.(handler);
  callbacks?.addHandler?.(listener, true);
  try {
    return [await request(), listener];
  } finally {
    callbacks?.removeHandler?.(listener);
    for (const handler of streams) callbacks?.addHandler?.(handler, true);
  }
}

/** Says an answer that was held back and has passed. LangChain's streams show only what a chat model says. */
export class PassedAnswer extends BaseChatModel {
  constructor(private readonly answer: AIMessage) {
    super({});
  }

  _llmType(): string {
    return "checkrein";
  }

  async _generate(): Promise<ChatResult> {
    const { text, id } = this.answer;
    return { generations: [{ text, message: new AIMessage({ id, content: text }) }] };
  }

  override async *_streamResponseChunks(
    _: unknown,
    __: unknown,
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const { text, id } = this.answer;
    const chunk = new ChatGenerationChunk({ text, message: new AIMessageChunk({ id, content: text }) });
    yield chunk;
    await run?.handleLLMNewToken(text, undefined, undefined, undefined, undefined, { chunk });
  }
}
