import { sha256, type TraceEvent } from "../../core/index.js";
import { pagesOf, type Reader } from "../sql/index.js";

// Each event's hash covers its own text and the hash before it, and the conversation's row holds the last one.

export type EventRow = {
  readonly conversation_id: string;
  readonly seq: number;
  readonly run_id: string | null;
  /** The policy's `answer.from` tool, as JSON. It is stored with each event, since a later policy may name another. */
  readonly answer_tool: string | null;
  readonly body: string;
  readonly hash: string;
};

export interface ChainBreak {
  /** The first event that does not follow from the one before. Absent when the last events are missing. */
  readonly seq?: number | undefined;
}

/** The hash before a conversation's first event is the empty text. */
export function nextHash(previous: string, body: string): string {
  return sha256(previous + body);
}

/** A conversation's events in order, up to and including `last`. */
export async function* eventsOf(db: Reader, id: string, last = Number.MAX_SAFE_INTEGER): AsyncGenerator<EventRow> {
  const sql = "SELECT * FROM checkrein.events WHERE conversation_id = ? AND seq <= ? AND seq > ? ORDER BY seq LIMIT ?";
  const pages = pagesOf<EventRow>(db, { sql, parameters: [id, last], column: "seq", after: -1, size: 100 });
  for await (const page of pages) yield* page;
}

/** Where a conversation's events stop leading to `hash`, if they do. It shows `visit` each one that can be read. */
export async function checkChain(
  rows: AsyncIterable<EventRow>,
  hash: string,
  visit: (event: TraceEvent, row: EventRow) => void,
): Promise<ChainBreak | undefined> {
  let previous = "";
  let broken: ChainBreak | undefined;
  for await (const row of rows) {
    const event = parse(row.body);
    const inPlace = event?.conversationId === row.conversation_id && event.seq === row.seq;
    if (!inPlace || nextHash(previous, row.body) !== row.hash) broken ??= { seq: row.seq };
    if (event) visit(event, row);
    previous = row.hash;
  }
  return broken ?? (previous === hash ? undefined : {});
}

function parse(body: string): TraceEvent | undefined {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
