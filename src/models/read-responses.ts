import { labelOf, quote } from "../core/index.js";
import type { Draft, DraftPart } from "./draft.js";
import {
  AMBIGUOUS_CALLS,
  type Chunk,
  objectOf,
  STRAY_ARGUMENTS,
  UNFINISHED_CALL,
  type WireReader,
} from "./wire-reader.js";

/** OpenAI's Responses. */
export class ResponsesReader implements WireReader {
  private readonly open = new Map<unknown, DraftPart>();
  private ended = false;

  constructor(private readonly draft: Draft) {}

  read(chunk: Chunk): void {
    const item = objectOf(chunk.item);
    switch (chunk.type) {
      case "response.output_item.added":
        if (item.type !== "function_call") break;
        if (this.open.has(chunk.output_index)) this.draft.malformed(AMBIGUOUS_CALLS);
        this.open.set(chunk.output_index, this.startCall(item));
        break;
      case "response.function_call_arguments.delta": {
        const call = this.open.get(chunk.output_index);
        if (call && typeof chunk.delta === "string") this.draft.append(call, chunk.delta);
        else this.draft.malformed(STRAY_ARGUMENTS);
        break;
      }
      case "response.output_item.done":
        if (item.type === "function_call")
          this.endCall(this.open.get(chunk.output_index) ?? this.startCall(item), item);
        if (item.status === "incomplete") this.draft.flaw ??= { stop: "length" };
        this.open.delete(chunk.output_index);
        break;
      case "response.refusal.delta":
      case "response.refusal.done":
        this.draft.flaw = { stop: "refusal" };
        break;
      case "response.completed":
      case "response.incomplete":
        this.end(objectOf(chunk.response), chunk.type.slice("response.".length));
    }
  }

  close(): boolean {
    if (this.open.size > 0) this.draft.malformed(UNFINISHED_CALL);
    return this.ended;
  }

  private startCall(item: Chunk): DraftPart {
    this.ended = false;
    return this.draft.add("call", labelOf(item.name), labelOf(item.call_id));
  }

  private endCall(call: DraftPart, item: Chunk): void {
    if (call.text === "" && typeof item.arguments === "string") this.draft.append(call, item.arguments);
    if (call.text !== item.arguments || call.name !== item.name) {
      this.draft.malformed("A tool call's final form differed from what was streamed.");
    }
    if (item.status === "in_progress") this.draft.malformed(UNFINISHED_CALL);
  }

  /** Packages report an incomplete response that holds a call as one that ended in order to call tools. */
  private end(response: Chunk, event: string): void {
    this.ended = true;
    const status = event === "completed" ? (labelOf(response.status) ?? event) : event;
    const reason = labelOf(objectOf(response.incomplete_details).reason) ?? status;
    if (status !== "completed" || reason !== status)
      this.draft.malformed(`The reply stopped for the reason ${quote(reason)}.`);
  }
}
