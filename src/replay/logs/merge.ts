import { canonical } from "../../core/index.js";
import { embedded, isUnique, type Message, type Part } from "../messages/index.js";
import type { Placed } from "./recording.js";

/** A message, and the record that first showed it. */
export interface Merged extends Message {
  readonly from: Placed;
}

type WithMessages = Extract<Placed, { messages: unknown }>;

/** What stays the same each time that a log shows a part again. */
export function fingerprintOf(part: Part): string {
  if (part.kind === "call") return `call ${part.id} ${part.tool} ${sameArguments(part.arguments)}`;
  if (part.kind === "result") return `result ${part.id || part.tool} ${part.ending.kind === "never_ran"}`;
  return "text" in part ? `${part.kind} ${part.text.trim()}` : part.kind;
}

export function sameArguments(text: string): string {
  return canonical(embedded(text || "{}"));
}

/** One conversation's messages, oldest first, with whatever its records repeat given once. */
export function mergeMessages(fragments: readonly Placed[]): Merged[] {
  const all = fragments.filter((fragment) => "messages" in fragment);
  const traced = new Set(all.flatMap(({ kind, trace }) => (kind === "history" ? [trace] : [])));
  const records = inOrder(all.filter(({ kind, trace }) => kind !== "outline" || !traced.has(trace)));
  const merged: Merged[] = [];
  const told = new Tellings();
  const toldUnderId = new Tellings();
  const outlined = new Set<string | undefined>();
  let first: string | undefined;
  for (const from of records) {
    // A chained request holds one turn's result and then the next turn's call, which may have the same id.
    const isReversed = !from.response && isNewestFirst(from.messages);
    const messages = withoutEchoes(isReversed ? from.messages.toReversed() : from.messages);
    if (records.length === 1 && messages.every(({ id }) => id === "")) return messages.map((one) => ({ ...one, from }));
    const parts = messages.flatMap((message) => message.parts).filter(({ kind }) => kind !== "next_turn");
    const isKnownCall = (part: Part): boolean =>
      part.kind === "call" && isUnique(part.id) && told.has(fingerprintOf(part));
    const known = new Set(merged.length > 0 ? parts.filter(isKnownCall) : []);
    const opening = parts.slice(0, merged.length > 1 ? 2 : 1).map(fingerprintOf);
    // A new trace's outline shows the whole history or none of it, so a second "yes" there is no repeat.
    const isNewOutline = from.kind === "outline" && outlined.size < outlined.add(from.trace).size;
    const isRetold = isNewOutline ? opening[0] === first : opening.every((one) => told.has(one));
    first ??= opening[0];
    const repeatsHistory = from.kind !== "addition" && (known.size > 0 || isRetold);
    const isNew = told.begin({ fromStart: repeatsHistory });
    const seenHere = from.kind === "addition" ? toldUnderId : new Tellings();
    for (const message of messages) {
      // A message that is written again keeps its id, or its time, and may have grown.
      const isRow = from.kind === "addition" && messages.length === 1;
      const identity = message.id || (isRow ? (message.at ?? from.at) : undefined);
      const isNewHere = seenHere.begin({ fromStart: true });
      const fresh = message.parts.filter((part) => {
        if (part.kind === "next_turn") return true;
        const fingerprint = fingerprintOf(part);
        if (identity !== undefined && !isNewHere(`${identity} ${fingerprint}`)) return false;
        return (repeatsHistory || !known.has(part)) && isNew(fingerprint);
      });
      if (fresh.some(({ kind }) => kind !== "next_turn")) merged.push({ ...message, parts: fresh, from });
    }
  }
  return merged;
}

/** Counts how often each part has happened, so that a second "yes" is told from the first one shown again. */
class Tellings {
  private readonly counts = new Map<string, number>();

  has(key: string): boolean {
    return this.counts.has(key);
  }

  /** Gives a test of whether each part of one telling is new. A telling from the start counts up from zero again. */
  begin({ fromStart }: { readonly fromStart: boolean }): (key: string) => boolean {
    const here = new Map<string, number>();
    return (key) => {
      const before = this.counts.get(key) ?? 0;
      const count = (fromStart ? (here.get(key) ?? 0) : before) + 1;
      here.set(key, count);
      this.counts.set(key, Math.max(count, before));
      return count > before;
    };
  }
}

/** A call that stands twice in a row under one random id was written twice, and made once. */
function withoutEchoes(messages: readonly Message[]): readonly Message[] {
  return messages.filter(({ parts }, at) => {
    const before = messages[at - 1]?.parts;
    if (before?.length !== parts.length || !parts.some((part) => part.kind === "call" && isUnique(part.id)))
      return true;
    return before.map(fingerprintOf).join() !== parts.map(fingerprintOf).join();
  });
}

/** By time and then by row number, with each response after the one that it goes on from. */
function inOrder(records: readonly WithMessages[]): WithMessages[] {
  const asMessages = records.map(({ kind, at, messages }) => ({
    id: "",
    at,
    parts: kind === "addition" ? messages.flatMap(({ parts }) => parts) : [],
  }));
  let latest = Number.NEGATIVE_INFINITY;
  const sorted = (isNewestFirst(asMessages) ? records.toReversed() : records)
    .map((record) => {
      const { at = latest } = record;
      // A provider's time is cut to the second, and may seem to come before the message that it answers.
      if (at % 1000 !== 0 || at > latest || latest - at >= 1000) latest = at;
      return {
        record,
        at: latest,
        row: record.kind === "addition" ? Number(record.messages[0]?.id || Number.NaN) : Number.NaN,
      };
    })
    .sort((a, b) => a.at - b.at || a.row - b.row || 0)
    .map(({ record }) => record);
  const byResponse = new Map(sorted.flatMap((record) => (record.response ? [[record.response, record] as const] : [])));
  const placed = new Set<WithMessages>();
  for (const record of sorted) {
    const chain = new Set<WithMessages>();
    let link: WithMessages | undefined = record;
    for (; link && !placed.has(link) && !chain.has(link); link = byResponse.get(link.previous ?? "")) chain.add(link);
    for (const one of [...chain].reverse()) placed.add(one);
  }
  return [...placed];
}

/** Whether results stand before their calls or, where that says nothing, the times mostly fall. */
function isNewestFirst(messages: readonly Message[]): boolean {
  const ends = new Map<string, { first: string; last: string }>();
  for (const { parts } of messages) {
    const tooling = parts.filter((part) => part.kind === "call" || part.kind === "result");
    // A message that holds a call and its result reads the same either way.
    if (new Set(tooling.map(({ kind }) => kind)).size > 1) continue;
    for (const { kind, id, tool } of tooling)
      ends.set(id || tool, { first: ends.get(id || tool)?.first ?? kind, last: kind });
  }
  let backwards = 0;
  for (const { first, last } of ends.values()) if (first !== last) backwards += first === "result" ? 1 : -1;
  if (backwards !== 0) return backwards > 0;
  const times = messages.flatMap(({ at }) => at ?? []);
  return times.reduce((sum, at, index) => sum + Math.sign((times[index - 1] ?? at) - at), 0) > 0;
}
