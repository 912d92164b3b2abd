import { messageOf } from "../core/errors.js";
import { encodingOf } from "../core/text.js";
import { MessageReader } from "./message-reader.js";
import { rawTexts } from "./raw-text.js";
import {
  type BrokenRecord,
  type Recording,
  type Step,
  type StepReader,
  type Stretch,
  Unreadable,
} from "./recording.js";
import { type Found, recognise } from "./records.js";
import { type Piece, Splitter } from "./split.js";
import { NewerTrace, TraceReader } from "./trace-reader.js";

export interface LogSource {
  readonly name: string;
  /** Whether `bytes` may be called more than once. A pipe cannot be read again. */
  readonly repeatable: boolean;
  bytes(purpose: "replay" | "count"): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface ReadOptions {
  readonly maxRecordMb?: number | undefined;
}

/** With more conversations than this open at once, it pays to find out where each one ends. */
const OPEN_BEFORE_COUNTING = 200;

/** A conversation that comes a message or an event at a time. */
interface Unfinished {
  readonly recording: Recording;
  readonly reader: StepReader;
  records: number;
}

/** The conversations of some logs, in order, and each record that cannot be read. */
export async function* readLogs(
  sources: readonly LogSource[],
  options: ReadOptions = {},
): AsyncGenerator<Stretch | BrokenRecord> {
  const open = new Map<string, Unfinished>();
  const countable = sources.every((source) => source.repeatable);
  let totals: Map<string, number> | undefined;

  function* close(keys: Iterable<string>): Generator<Stretch> {
    for (const key of keys) {
      const one = open.get(key);
      open.delete(key);
      if (one) yield { recording: one.recording, steps: one.reader.close(), last: true };
    }
  }

  function* take(found: Found, recording: Recording, textOf: (value: object) => string): Generator<Stretch> {
    const key = keyOf(found, recording.file);
    const reader = open.get(key)?.reader ?? (found.kind === "event" ? new TraceReader() : new MessageReader());
    const first: Step[] = found.context && !open.has(key) ? [{ kind: "opened", context: found.context }] : [];
    const one = open.get(key) ?? { recording, reader, records: 0 };
    one.records += 1;
    for (const item of found.items) reader.add(item, { at: found.at, textOf });
    const last = found.kind === "conversation" || one.records === totals?.get(key);
    if (last) open.delete(key);
    else open.set(key, one);
    yield { recording: one.recording, steps: [...first, ...(last ? reader.close() : reader.take())], last };
  }

  for (const source of sources) {
    const file = source.name;
    const nameless = keyOf({ kind: "message", id: "" }, file);
    let [lastLine, onLine] = [0, 0];
    for await (const piece of piecesOf(source, "replay", options)) {
      if (piece.kind === "list_end") yield* close([nameless]);
      if (piece.kind === "broken") yield { file, line: piece.line, message: piece.message };
      if (piece.kind !== "value") continue;
      const { line } = piece;
      const textOf = rawTexts(piece.value, piece.text);
      let refused = false;
      for (const found of attempt(() => recognise(piece.value))) {
        [lastLine, onLine] = [line, line === lastLine ? onLine + 1 : 1];
        if (!(found instanceof Unreadable) && found.kind === "conversation") yield* close([nameless]);
        const recording = (id: string): Recording => ({
          id: id || `${file}:${line}${onLine > 1 ? `#${onLine}` : ""}`,
          file,
          line,
        });
        const taken =
          found instanceof Unreadable ? [found] : attempt(() => [...take(found, recording(found.id), textOf)]);
        for (const entry of taken) {
          refused ||= entry instanceof NewerTrace;
          yield entry instanceof Unreadable ? { file, line, message: entry.message } : entry;
        }
        if (refused) break;
      }
      if (refused) break;
      if (countable && !totals && open.size > OPEN_BEFORE_COUNTING) {
        const counted = await countRecords(sources, options);
        totals = counted;
        yield* close([...open].filter(([key, one]) => one.records === counted.get(key)).map(([key]) => key));
      }
    }
    yield* close([nameless]);
  }
  yield* close([...open.keys()]);
}

function attempt<T>(read: () => T[]): (T | Unreadable)[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return [error];
    throw error;
  }
}

/** A trace's ids are unique, so its conversations may go on in the next file. Other ids hold within one file. */
function keyOf({ kind, id }: Pick<Found, "kind" | "id">, file: string): string {
  return kind === "event" ? id : `${kind}\n${file}\n${id}`;
}

/** How many records each conversation has. Nothing in a trace says that one is over, and its facts take memory. */
async function countRecords(sources: readonly LogSource[], options: ReadOptions): Promise<Map<string, number>> {
  const totals = new Map<string, number>();
  for (const source of sources) {
    for await (const piece of piecesOf(source, "count", options)) {
      for (const found of piece.kind === "value" ? attempt(() => recognise(piece.value)) : []) {
        if (found instanceof Unreadable || found.kind === "conversation" || found.id === "") continue;
        const key = keyOf(found, source.name);
        totals.set(key, (totals.get(key) ?? 0) + 1);
      }
    }
  }
  return totals;
}

async function* piecesOf(source: LogSource, purpose: "replay" | "count", options: ReadOptions): AsyncGenerator<Piece> {
  const splitter = new Splitter(options.maxRecordMb);
  try {
    for await (const text of decoded(source.bytes(purpose))) yield* splitter.push(text);
  } catch (error) {
    yield { kind: "broken", line: splitter.line, message: `the rest cannot be read: ${messageOf(error)}.` };
    return;
  }
  yield* splitter.end();
}

async function* decoded(chunks: ReturnType<LogSource["bytes"]>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Uint8Array = new Uint8Array();
  for await (const chunk of chunks) {
    // A pipe may deliver half a byte order mark.
    head = decoder ? chunk : Buffer.concat([head, chunk]);
    if (!decoder && head.length < 2) continue;
    decoder ??= new TextDecoder(encodingOf(head));
    yield decoder.decode(head, { stream: true });
  }
  yield decoder ? decoder.decode() : new TextDecoder().decode(head);
}
