import { MessageReader } from "./message-reader.js";
import { type Bytes, piecesOf } from "./pieces.js";
import { rawTexts } from "./raw-text.js";
import { type BrokenRecord, type Recording, type StepReader, type Stretch, Unreadable } from "./recording.js";
import { type Found, recognise } from "./records.js";
import { NewerTrace, TraceReader } from "./trace-reader.js";

export interface LogSource {
  readonly name: string;
  /** Whether `bytes` may be called more than once. A pipe cannot be read again. */
  readonly repeatable: boolean;
  bytes(purpose: "replay" | "count"): Bytes;
}

/** With more conversations than this open at once, it pays to find out where each one ends. */
const OPEN_BEFORE_COUNTING = 200;

/** The conversations of some logs, in order, and each record that cannot be read. */
export async function* readLogs(
  sources: readonly LogSource[],
  maxRecordMb?: number,
): AsyncGenerator<Stretch | BrokenRecord> {
  const open = new OpenConversations();
  let mayCount = sources.every((source) => source.repeatable);
  for (const source of sources) {
    for await (const entry of readLog(source, open, maxRecordMb)) {
      yield entry;
      if (!mayCount || open.size <= OPEN_BEFORE_COUNTING) continue;
      mayCount = false;
      yield* open.expect(await countRecords(sources, maxRecordMb));
    }
  }
  yield* open.closeAll();
}

async function* readLog(
  { name: file, bytes }: LogSource,
  open: OpenConversations,
  maxRecordMb: number | undefined,
): AsyncGenerator<Stretch | BrokenRecord> {
  // Messages that name no conversation belong together until their list or their file ends.
  const nameless = keyOf({ kind: "message", id: "" }, file);
  let [lastLine, onLine] = [0, 0];
  reading: for await (const piece of piecesOf(bytes("replay"), maxRecordMb)) {
    if (piece.kind === "list_end") yield* open.close(nameless);
    if (piece.kind === "broken") yield { file, line: piece.line, message: piece.message };
    if (piece.kind !== "value") continue;
    const { line, value, text } = piece;
    const textOf = rawTexts(value, text);
    for (const found of recognise(value)) {
      [lastLine, onLine] = [line, line === lastLine ? onLine + 1 : 1];
      try {
        if (found instanceof Unreadable) throw found;
        if (found.kind === "conversation") yield* open.close(nameless);
        const id = found.id || `${file}:${line}${onLine > 1 ? `#${onLine}` : ""}`;
        yield open.add(found, { id, file, line }, textOf);
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        yield { file, line, message: error.message };
        if (error instanceof NewerTrace) break reading;
      }
    }
  }
  yield* open.close(nameless);
}

interface Unfinished {
  readonly recording: Recording;
  readonly reader: StepReader;
  records: number;
}

/** The conversations that come a message or an event at a time, and may have more to come. */
class OpenConversations {
  private readonly byKey = new Map<string, Unfinished>();
  private totals: ReadonlyMap<string, number> | undefined;

  get size(): number {
    return this.byKey.size;
  }

  add(found: Found, recording: Recording, textOf: (value: object) => string): Stretch {
    const { kind, items, at, context } = found;
    const key = keyOf(found, recording.file);
    const known = this.byKey.get(key);
    const one = known ?? { recording, reader: kind === "event" ? new TraceReader() : new MessageReader(), records: 0 };
    one.records += 1;
    for (const item of items) one.reader.add(item, { at, context, textOf });
    const last = kind === "conversation" || one.records === this.totals?.get(key);
    if (last) this.byKey.delete(key);
    else this.byKey.set(key, one);
    return { recording: one.recording, steps: last ? one.reader.close() : one.reader.take(), last };
  }

  /** Learns how many records each conversation has, and closes those that have had them all. */
  *expect(totals: ReadonlyMap<string, number>): Generator<Stretch> {
    this.totals = totals;
    for (const [key, { records }] of this.byKey) if (records === totals.get(key)) yield* this.close(key);
  }

  *close(key: string): Generator<Stretch> {
    const one = this.byKey.get(key);
    this.byKey.delete(key);
    if (one) yield { recording: one.recording, steps: one.reader.close(), last: true };
  }

  *closeAll(): Generator<Stretch> {
    for (const key of this.byKey.keys()) yield* this.close(key);
  }
}

/** A trace's ids are unique, so its conversations may go on in the next file. Other ids hold within one file. */
function keyOf({ kind, id }: Pick<Found, "kind" | "id">, file: string): string {
  return kind === "event" ? id : `${kind}\n${file}\n${id}`;
}

/** Nothing in a trace says that a conversation is over, and its facts take memory until that is known. */
async function countRecords(sources: readonly LogSource[], maxRecordMb?: number): Promise<Map<string, number>> {
  const totals = new Map<string, number>();
  for (const { name, bytes } of sources) {
    for await (const piece of piecesOf(bytes("count"), maxRecordMb)) {
      for (const found of piece.kind === "value" ? recognise(piece.value) : []) {
        if (found instanceof Unreadable || found.kind === "conversation" || found.id === "") continue;
        const key = keyOf(found, name);
        totals.set(key, (totals.get(key) ?? 0) + 1);
      }
    }
  }
  return totals;
}
