import { isObject, type Json, type JsonObject, stringify } from "../../core/index.js";
import type { Draft, DraftPart } from "../draft.js";
import { AMBIGUOUS_CALLS, type Chunk, labelOf, NOT_TEXT, objectOf, type WireReader } from "./reader.js";

/** What servers ask to have back. Other fields of a delta describe the chunk, and a strict server refuses them. */
const MESSAGE_FIELDS = ["reasoning", "reasoning_content", "reasoning_details", "extra_content"];

/** OpenAI's Chat Completions, as its many imitators send it. */
export class ChatReader implements WireReader {
  private readonly calls: DraftPart[] = [];
  private readonly slots = new Map<number, DraftPart[]>();
  private finished = false;

  constructor(private readonly draft: Draft) {}

  read(chunk: Chunk): void {
    const choice = objectOf(Array.isArray(chunk.choices) ? chunk.choices[0] : undefined);
    const delta = objectOf(choice.delta);
    const touched = new Set<DraftPart>();
    for (const fragment of Array.isArray(delta.tool_calls) ? delta.tool_calls : []) {
      this.readFragment(objectOf(fragment), touched);
    }
    for (const field of MESSAGE_FIELDS) this.keep(field, delta[field] as Json | undefined);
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
    if (this.calls.some((call) => call.name === undefined)) this.draft.malformed("A tool call had no name.");
    return this.finished;
  }

  private readFragment({ index, id: rawId, type: _, function: body, ...extra }: Chunk, touched: Set<DraftPart>): void {
    const { name: rawName, arguments: text } = objectOf(body);
    const [id, name] = [labelOf(rawId), labelOf(rawName)];
    const fields = Object.values(extra).some((value) => value != null);
    if (id === undefined && name === undefined && !text && !fields) return;

    const slot = typeof index === "number" ? (this.slots.get(index) ?? []) : undefined;
    let call = slot ? this.inSlot(slot, id, name) : this.withoutSlot(id, name, touched);
    if (!call) {
      call = this.draft.add("call", name, id);
      this.calls.push(call);
    }
    if (slot && !slot.includes(call)) this.slots.set(index as number, [...slot, call]);
    if (!call.id || !call.name) this.draft.count((id?.length ?? 0) + (name?.length ?? 0));
    call.id ??= id;
    call.name ??= name;
    touched.add(call);
    if (typeof text === "string") this.draft.append(call, text);
    else if (text != null) this.draft.malformed(NOT_TEXT);
    // The compatible package copies what is under this key onto the call when it is sent back.
    this.draft.annotate(call, { openaiCompatible: extra as JsonObject });
  }

  /** The call that a fragment with an index continues, if any. */
  private inSlot(slot: readonly DraftPart[], id?: string, name?: string): DraftPart | undefined {
    if (slot.length === 0) return id !== undefined && name === undefined ? this.only(this.withId(id)) : undefined;
    const same = id === undefined ? undefined : slot.findLast((call) => call.id === id);
    const call = same ?? slot.at(-1);
    if (name === undefined || call?.name === undefined) return call;
    if (id !== undefined && !same && call.id !== undefined) return undefined;
    if (call.name === name && call.id !== undefined) return call;
    return this.ambiguous();
  }

  private withoutSlot(
    id: string | undefined,
    name: string | undefined,
    touched: Set<DraftPart>,
  ): DraftPart | undefined {
    if (name === undefined) return this.only(id === undefined ? this.calls : this.withId(id));
    if (id === undefined) return undefined;
    // One chunk that names an id twice holds two calls; across chunks, it is a server that repeats its labels.
    return this.withId(id).findLast((call) => (call.name ?? name) === name && !touched.has(call));
  }

  private withId(id: string): DraftPart[] {
    return this.calls.filter((call) => call.id === id);
  }

  private only(calls: readonly DraftPart[]): DraftPart | undefined {
    return calls.length > 1 ? this.ambiguous() : calls[0];
  }

  private ambiguous(): undefined {
    this.draft.malformed(AMBIGUOUS_CALLS);
  }

  private keep(field: string, value: Json | undefined): void {
    if (value == null) return;
    const { message } = this.draft;
    const before = message[field];
    if (typeof value === "string" && /^reasoning(_content)?$/.test(field)) {
      // A reasoning part already holds this text. Only the fact that the field came, even empty, is kept.
      message[field] = "";
      return;
    }
    this.draft.count(stringify(value).length);
    if (Array.isArray(before) && Array.isArray(value)) for (const item of value) before.push(item);
    else message[field] = isObject(before) && isObject(value) ? ({ ...before, ...value } as JsonObject) : value;
  }
}
