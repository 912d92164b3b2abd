import { labelOf } from "../core/index.js";
import type { Draft, DraftPart } from "./draft.js";
import {
  AMBIGUOUS_CALLS,
  type Chunk,
  NOT_TEXT,
  objectOf,
  STRAY_ARGUMENTS,
  UNFINISHED_CALL,
  type WireReader,
} from "./wire-reader.js";

/** Anthropic's Messages. */
export class MessagesReader implements WireReader {
  /** Open blocks by index. Those that are not calls of ours are null. */
  private readonly open = new Map<unknown, DraftPart | null>();
  private stopped = false;

  constructor(private readonly draft: Draft) {}

  read(chunk: Chunk): void {
    switch (chunk.type) {
      case "message_start": {
        const { content } = objectOf(chunk.message);
        if (this.stopped || this.draft.parts.length > 0) this.draft.malformed("The reply began twice.");
        for (const block of Array.isArray(content) ? content : []) {
          if (objectOf(block).type === "tool_use") this.startCall(objectOf(block));
        }
        break;
      }
      case "content_block_start": {
        const block = objectOf(chunk.content_block);
        if (this.open.get(chunk.index)) this.draft.malformed(AMBIGUOUS_CALLS);
        this.open.set(chunk.index, block.type === "tool_use" ? this.startCall(block) : null);
        this.stopped = false;
        break;
      }
      case "content_block_delta": {
        const { partial_json: text } = objectOf(chunk.delta);
        if (typeof text !== "string" || text === "") break;
        const call = this.open.get(chunk.index);
        if (call) this.draft.append(call, text);
        else if (call === undefined) this.draft.malformed(STRAY_ARGUMENTS);
        break;
      }
      case "content_block_stop":
        this.open.delete(chunk.index);
        break;
      case "message_stop":
        this.stopped = true;
    }
  }

  close(): boolean {
    if ([...this.open.values()].some(Boolean)) this.draft.malformed(UNFINISHED_CALL);
    return this.stopped;
  }

  private startCall(block: Chunk): DraftPart {
    // Parsing has already dropped duplicate keys and rounded large integers, so these can no longer be checked.
    if (Object.keys(block.input ?? {}).length > 0) this.draft.malformed(NOT_TEXT);
    return this.draft.add("call", labelOf(block.name), labelOf(block.id));
  }
}
