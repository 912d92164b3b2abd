import { type Message, Unreadable } from "../messages/index.js";
import { type FileState, NewerTrace, readRecord } from "../records/index.js";
import { Grouping } from "./grouping.js";
import type { BrokenRecord, LogEntry, Note, Placed } from "./recording.js";
import { type Bytes, piecesOf } from "./split.js";
import { readMessageSteps } from "./steps.js";
import { ToolNames } from "./tool-names.js";
import { readTraceSteps } from "./trace.js";

export interface LogSource {
  readonly name: string;
  /** It is called once for each reading, and must give the same bytes each time. */
  bytes(): Bytes;
}

export interface ReadOptions {
  /** With the tools, a client's prefix is taken off their names. */
  readonly tools?: readonly { readonly name: string }[] | undefined;
  readonly maxRecordMb?: number | undefined;
}

/** Finished conversations wait behind an earlier one, to come in the log's order, until this many are open. */
const MOST_WAITING = 200;

/**
 * The conversations of some logs, whatever their format, and everything that could not be read.
 * The logs are read twice: once to learn where each conversation ends, so that only unfinished ones take memory.
 */
export async function* readLogs(sources: readonly LogSource[], options: ReadOptions = {}): AsyncGenerator<LogEntry> {
  const grouping = new Grouping();
  const names = new ToolNames((options.tools ?? []).map(({ name }) => name));
  for await (const found of fragmentsOf(sources, options)) {
    if (!("position" in found)) continue;
    grouping.add(found);
    names.learn(found);
  }
  const groups = grouping.finish();

  const open = new Map<number, Placed[]>();
  const finished = new Set<number>();
  for await (const found of fragmentsOf(sources, options)) {
    if (!("position" in found)) {
      yield found;
      continue;
    }
    const { file, line, position } = found;
    const group = groups[position];
    if (group === undefined || group < 0) {
      yield { kind: "note", note: "repeat", file, line };
      continue;
    }
    if (found.kind === "bookkeeping") yield { kind: "note", note: "bookkeeping", file, line };
    const fragments = open.get(group) ?? [];
    fragments.push(found);
    open.set(group, fragments);
    if (group !== position) continue;
    finished.add(group);
    for (const one of open.size > MOST_WAITING ? finished : open.keys()) {
      if (!finished.delete(one)) break;
      yield* conversationOf(open.get(one) ?? [], names);
      open.delete(one);
    }
  }
  for (const fragments of open.values()) yield* conversationOf(fragments, names);
}

function* conversationOf(fragments: readonly Placed[], names: ToolNames): Generator<LogEntry> {
  const filled = fragments.filter(({ kind }) => kind !== "bookkeeping");
  const [first] = filled;
  if (!first) return;
  const { file, line, nth } = first;
  const { steps, format, others } = first.kind === "event" ? readTraceSteps(filled) : readMessageSteps(filled);
  if (steps.length === 0 && others.some((one) => one.kind === "note" && one.note === "unknownRole")) {
    yield { kind: "broken", file, line, message: "no message of this conversation has a role that replay knows." };
    return;
  }
  yield* others;
  // An operator's pauses and reloads have a trace of their own, which is no conversation.
  if (first.kind === "event" && steps.length === 0) {
    yield { kind: "note", note: "bookkeeping", file, line };
    return;
  }
  if (first.kind !== "event") for (const note of names.removePrefixes(steps)) yield { ...note, file, line };
  const named = fragments.find(({ conversation }) => conversation)?.conversation || first.trace || first.label;
  const id = named || `${file}:${line}${nth > 1 ? `#${nth}` : ""}`;
  yield { kind: "conversation", id, file, line, format: first.format ?? format, steps };
}

async function* fragmentsOf(
  sources: readonly LogSource[],
  { maxRecordMb }: ReadOptions,
): AsyncGenerator<Placed | BrokenRecord | Note> {
  let position = 0;
  for (const { name: file, bytes } of sources) {
    const state: FileState = {};
    // Messages that name no conversation belong together: those of one list, or those on neighbouring lines.
    let list: (Placed & { readonly messages: Message[]; lastPage: Placed["page"] }) | undefined;
    let run = position;
    let [lastLine, nth] = [0, 0];

    function* endList(): Generator<Placed | Note> {
      if (list?.lastPage === "more") yield { kind: "note", note: "morePages", file, line: list.line };
      if (list) yield { ...list, position: position++ };
      list = undefined;
    }

    reading: for await (const piece of piecesOf(bytes(), maxRecordMb)) {
      if (piece.kind === "list_end") yield* endList();
      if (piece.kind === "broken") yield { kind: "broken", file, line: piece.line, message: piece.message };
      if (piece.kind !== "value") continue;
      const { line } = piece;
      for (const fragment of readRecord(piece.value, state)) {
        [lastLine, nth] = [line, line === lastLine ? nth + 1 : 1];
        if (fragment instanceof Unreadable) {
          yield { kind: "broken", file, line, message: fragment.message };
          if (fragment instanceof NewerTrace) break reading;
        } else if (
          fragment.kind !== "addition" ||
          fragment.conversation ||
          fragment.previous ||
          fragment.links?.some(Boolean)
        ) {
          if (fragment.kind === "history") {
            yield* endList();
            run = position;
          }
          yield { ...fragment, file, line, nth, position: position++ };
        } else if (piece.inList || fragment.page) {
          list ??= { ...fragment, kind: "history", messages: [], file, line, nth, position, lastPage: undefined };
          for (const message of fragment.messages) list.messages.push({ ...message, at: message.at ?? fragment.at });
          list.lastPage = fragment.page;
          if (fragment.page === "last") yield* endList();
        } else yield { ...fragment, links: [`lines from ${run} of ${file}`], file, line, nth, position: position++ };
      }
    }
    yield* endList();
  }
}
