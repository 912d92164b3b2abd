import type { JSONObject, JSONValue } from "@ai-sdk/provider";
import { isObject, labelOf, type StreamedCall, StreamedCalls, stringify } from "../core/index.js";
import type { Draft, DraftPart } from "./draft.js";
import { AMBIGUOUS_CALLS, type Chunk, NOT_TEXT, objectOf, type WireReader } from "./wire-reader.js";

/** What servers ask to have back. Other fields of a delta describe the chunk, and a strict server refuses them. */
const MESSAGE_FIELDS = ["reasoning", "reasoning_content", "reasoning_details", "extra_content"];

/** OpenAI's Chat Completions, as its many imitators send it. */
export class ChatReader implements WireReader {
  private readonly streamed = new StreamedCalls();
  private readonly parts = new Map<StreamedCall, DraftPart>();
  private finished = false;

  constructor(private readonly draft: Draft) {}

  read(chunk: Chunk): void {
    const choice = objectOf(Array.isArray(chunk.choices) ? chunk.choices[0] : undefined);
    const delta = objectOf(choice.delta);
    const touched = new Set<StreamedCall>();
    for (const fragment of Array.isArray(delta.tool_calls) ? delta.tool_calls : []) {
      this.readFragment(objectOf(fragment), touched);
    }
    for (const field of MESSAGE_FIELDS) this.keep(field, delta[field] as JSONValue | undefined);
    if (labelOf(delta.refusal)) this.draft.flaw = { stop: "refusal" };
    if (labelOf(delta.content) || touched.size > 0) this.finished = false;

    const finish = labelOf(choice.finish_reason);
    if (finish === undefined) return;
    this.finished = true;
    // Packages keep only the last finish reason, which can hide an earlier one.
    if (finish === "length") this.draft.flaw ??= { stop: "length" };
    if (finish === "content_filter") this.draft.flaw = { stop: "refusal" };
  }

  close(): boolean {
    if (this.streamed.ambiguous) this.draft.malformed(AMBIGUOUS_CALLS);
    if (this.streamed.calls.some((call) => call.name === undefined)) this.draft.malformed("A tool call had no name.");
    return this.finished;
  }

  private readFragment({ index, id, type: _, function: body, ...extra }: Chunk, touched: Set<StreamedCall>): void {
    const { name, arguments: text } = objectOf(body);
    if (!labelOf(id) && !labelOf(name) && !text && Object.values(extra).every((value) => value == null)) return;
    if (text != null && typeof text !== "string") this.draft.malformed(NOT_TEXT);

    const call = this.streamed.add({ index, id, name, text }, touched);
    const part = this.parts.get(call) ?? this.draft.add("call");
    this.parts.set(call, part);
    touched.add(call);
    this.draft.count(sizeOf(call) - sizeOf(part));
    Object.assign(part, call);
    // The compatible package copies what is under this key onto the call when it is sent back.
    this.draft.annotate(part, { openaiCompatible: extra as JSONObject });
  }

  private keep(field: string, value: JSONValue | undefined): void {
    if (value == null) return;
    const { message } = this.draft;
    const before = message[field];
    if (typeof value === "string" && /^reasoning(_content)?$/.test(field)) {
      // A reasoning part already holds this text. Only the fact that the field came, even empty, is kept.
      message[field] = "";
      return;
    }
    this.draft.count(stringify(value).length);
    if (Array.isArray(value)) message[field] = value.reduce(addDetail, Array.isArray(before) ? before : []);
    else message[field] = isObject(before) && isObject(value) ? { ...before, ...value } : value;
  }
}

function sizeOf({ id = "", name = "", text }: Pick<DraftPart, "id" | "name" | "text">): number {
  return id.length + name.length + text.length;
}

/** Adds a fragment of `reasoning_details` to its block, since a signature covers the whole of a block's text. */
function addDetail(blocks: JSONValue[], fragment: JSONValue): JSONValue[] {
  const piece = objectOf(fragment);
  // The search goes back a bounded way, so that a flood of blocks stays linear.
  const block = blocks
    .slice(-64)
    .map(objectOf)
    .findLast(({ index }) => index === piece.index);
  if (!block || !isObject(fragment) || !continues(block, piece)) {
    blocks.push(isObject(fragment) ? { ...fragment } : fragment);
    return blocks;
  }
  for (const [key, value] of Object.entries(piece)) {
    if ((key === "text" || key === "summary") && typeof value === "string") block[key] = `${block[key] ?? ""}${value}`;
    else if (value != null && value !== "" && key !== "__proto__") block[key] = value;
  }
  return blocks;
}

/** OpenRouter gives some models' blocks all one index, so a change of type, id or signature also begins a block. */
function continues(block: Chunk, piece: Chunk): boolean {
  const differs = (key: string): boolean => Boolean(block[key] && piece[key] && block[key] !== piece[key]);
  if (differs("type") || differs("id") || differs("signature")) return false;
  // Encrypted data comes whole, and a signature ends its block's text.
  return !(block.data && piece.data) && !(block.signature && piece.text && !piece.signature);
}
