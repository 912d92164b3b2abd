import type {
  LanguageModelV3StreamPart as StreamPart,
  LanguageModelV3StreamResult as StreamResult,
} from "@ai-sdk/provider";
import {
  isNormalEnd,
  isObject,
  type Json,
  ModelError,
  type ModelReply,
  quote,
  type TokenUsage,
  toJson,
} from "../core/index.js";
import { Draft, type DraftPart, type Flaw, isCommentary, type ProviderFields, tooLarge } from "./draft.js";
import { StreamError } from "./failure.js";
import { ChatReader } from "./read-chat.js";
import { MessagesReader } from "./read-messages.js";
import { ResponsesReader } from "./read-responses.js";
import { type Chunk, NOT_TEXT, UNFINISHED_CALL, type WireReader } from "./wire-reader.js";

type BlockPart = Extract<StreamPart, { type: `${"text" | "reasoning"}-${string}` }>;
type ToolCallPart = Extract<StreamPart, { type: "tool-call" }>;
type FinishPart = Extract<StreamPart, { type: "finish" }>;

const MAX_EVENTS = 1_000_000;

/** Reads a stream to its end. One that errors or ends early throws, so that nothing from it can run. */
export async function readStream({ stream, response }: StreamResult, from: string): Promise<ModelReply> {
  const reply = new ReplyReader(from);
  let events = 0;
  try {
    for await (const part of stream) {
      events += 1;
      if (events > MAX_EVENTS) throw tooLarge(`${MAX_EVENTS} events`);
      reply.read(part);
    }
    return reply.close();
  } catch (error) {
    const type = response?.headers?.["content-type"];
    if (reply.began || !type || !/html|application\/json/.test(type)) throw error;
    throw new ModelError(`The server sent ${quote(type)}, not an event stream. Check the base URL.`);
  }
}

/** Builds a reply from a package's stream, taking its calls from the raw chunks where their API is known. */
class ReplyReader {
  began = false;
  private readonly draft = new Draft();
  private readonly blocks = new Map<string, DraftPart>();
  /** Calls as the package reports them. They are used only when the raw chunks show none. */
  private readonly reported: DraftPart[] = [];
  private readonly streaming = new Map<string, DraftPart>();
  private wire: WireReader | undefined;
  private wireHasCalls = false;
  private lastChunk: unknown;
  private finish: FinishPart | undefined;

  constructor(private readonly from: string) {}

  read(part: StreamPart): void {
    switch (part.type) {
      case "raw":
        this.began = true;
        this.lastChunk = part.rawValue;
        if (isObject(part.rawValue)) this.readRaw(part.rawValue);
        break;
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.readBlock(part);
        break;
      case "tool-input-start":
        if (this.wireHasCalls || part.providerExecuted) break;
        if (this.streaming.has(part.id)) this.draft.malformed(UNFINISHED_CALL);
        this.streaming.set(part.id, this.draft.add("call", part.toolName, part.id));
        break;
      case "tool-input-delta": {
        const call = this.streaming.get(part.id);
        if (call) this.draft.append(call, part.delta);
        else if (this.reported.some(({ id }) => id === part.id) && !this.wireHasCalls && part.delta.trim()) {
          this.draft.malformed("Arguments arrived after their tool call had ended.");
        }
        break;
      }
      case "tool-call":
        if (!part.providerExecuted) this.readCall(part);
        break;
      case "finish":
        this.finish = part;
        break;
      case "error":
        throw new StreamError(part.error, { chunk: this.lastChunk, afterOutput: this.draft.parts.length > 0 });
    }
  }

  close(): ModelReply {
    const { draft, finish } = this;
    const { unified = "error", raw } = finish?.finishReason ?? {};
    if (this.wire?.close() === false || !finish || String(unified) === "interrupted" || (unified === "other" && !raw)) {
      throw new ModelError("The stream ended before the reply was complete.", { retryable: true });
    }
    if (unified === "error") throw new ModelError("The stream ended with an error.", { retryable: true });
    const calls = draft.parts.filter((part) => part.type === "call");
    if (this.streaming.size > 0 || this.reported.length < calls.length) draft.malformed(UNFINISHED_CALL);
    if (this.wireHasCalls) this.takeMetadata(calls);
    const parts = this.parts();
    return { parts, ...stopOf(unified, raw, draft.flaw, calls.length), usage: usageOf(finish, parts.length > 0) };
  }

  private readRaw(chunk: Chunk): void {
    this.wire ??= readerFor(chunk, this.draft);
    const before = this.draft.parts.length;
    this.wire?.read(chunk);
    if (this.draft.parts.length > before) this.wireHasCalls = true;
  }

  private readBlock(part: BlockPart): void {
    const { type, id, providerMetadata } = part;
    const kind = type.startsWith("text") ? "text" : "reasoning";
    const key = `${kind} ${id}`;
    // A chat message has one text, which a package reopens after each interleaved piece of reasoning.
    const reopened = this.wire instanceof ChatReader ? this.draft.parts.find((part) => part.type === kind) : undefined;
    const block = this.blocks.get(key) ?? reopened ?? this.draft.add(kind);
    if (type.endsWith("end")) this.blocks.delete(key);
    else this.blocks.set(key, block);
    this.draft.append(block, "delta" in part ? part.delta : "");
    this.draft.annotate(block, providerMetadata);
  }

  private readCall({ toolCallId: id, toolName: name, input, providerMetadata }: ToolCallPart): void {
    const call: DraftPart = this.wireHasCalls
      ? { type: "call", text: "", name, id }
      : (this.streaming.get(id) ?? this.draft.add("call", name, id));
    this.streaming.delete(id);
    this.reported.push(call);
    this.draft.annotate(call, providerMetadata);
    // What was streamed is the model's own text; `input` may be a package's repair of it.
    if (this.wireHasCalls || call.text !== "") return;
    if (typeof input === "string") this.draft.append(call, input);
    else this.draft.malformed(NOT_TEXT);
  }

  /** Gives the calls that were read from the wire what their package noted on them. */
  private takeMetadata(calls: readonly DraftPart[]): void {
    const left = [...this.reported];
    for (const call of calls) {
      const at = left.findIndex(({ id, name }) => id === call.id && name === call.name);
      if (at >= 0) this.draft.annotate(call, left.splice(at, 1)[0]?.options);
    }
  }

  private parts(): ModelReply["parts"] {
    const { from } = this;
    const { message } = this.draft;
    const drafted = this.draft.parts.filter((part) => part.type !== "text" || part.text !== "");
    return drafted.map(({ type, text, name, id, options }, at) => {
      const kept: ProviderFields = { from, options, ...(at === 0 && Object.keys(message).length > 0 && { message }) };
      const provider: Json = toJson(kept);
      if (type !== "call") return { type: isCommentary(options) ? "reasoning" : type, text, provider };
      return { type, name: name ?? "", arguments: text, ...(id && { wireId: id }), provider };
    });
  }
}

function readerFor(chunk: Chunk, draft: Draft): WireReader | undefined {
  if (Array.isArray(chunk.choices)) return new ChatReader(draft);
  if (typeof chunk.type !== "string") return undefined;
  if (chunk.type.startsWith("response.")) return new ResponsesReader(draft);
  return /^(message|content_block)_start$/.test(chunk.type) ? new MessagesReader(draft) : undefined;
}

function stopOf(
  unified: string,
  raw: string | undefined,
  flaw: Flaw | undefined,
  calls: number,
): Pick<ModelReply, "stop" | "problem"> {
  if (unified === "content-filter" || flaw?.stop === "refusal") return { stop: "refusal" };
  if (unified === "length" || /^(max_tokens|model_length)$/i.test(raw ?? "")) return { stop: "length" };
  if (flaw) return flaw;
  if (raw === "pause_turn") return { stop: "pause" };
  const reason = unified === "other" ? (raw ?? unified) : unified.replace("-", "_");
  if (!isNormalEnd(reason))
    return { stop: "malformed", problem: `The reply stopped for the reason ${quote(raw ?? unified)}.` };
  if (calls === 0 && /tool|function/i.test(reason))
    return { stop: "malformed", problem: "The reply announced a tool call but held none." };
  return { stop: "end" };
}

/** Packages fill in zero for a count that never came. No request is empty, so such a zero means missing. */
function usageOf({ usage }: FinishPart, hasOutput: boolean): TokenUsage | undefined {
  const inputTokens = countOf(usage?.inputTokens?.total);
  // Some servers leave reasoning out of the output count, but not out of the total.
  const outputTokens = Math.max(countOf(usage?.outputTokens?.total), countOf(usage?.raw?.total_tokens) - inputTokens);
  if (inputTokens === 0 || (outputTokens === 0 && hasOutput)) return undefined;
  const cacheReadTokens = Math.min(countOf(usage?.inputTokens?.cacheRead), inputTokens);
  const cacheWriteTokens = Math.min(countOf(usage?.inputTokens?.cacheWrite), inputTokens - cacheReadTokens);
  return { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
}

function countOf(value: unknown): number {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : 0;
}
