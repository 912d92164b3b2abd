import { decodeStream, messageOf } from "../core/index.js";
import { type Piece, Splitter } from "./split.js";

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** The JSON values in a stream of UTF-8 or, with a byte order mark, UTF-16. A failure to read is one more piece. */
export async function* piecesOf(bytes: Bytes, maxRecordMb?: number): AsyncGenerator<Piece> {
  const splitter = new Splitter(maxRecordMb);
  try {
    for await (const text of decodeStream(bytes)) yield* splitter.push(text);
  } catch (error) {
    yield { kind: "broken", line: splitter.line, message: `the rest cannot be read: ${messageOf(error)}.` };
    return;
  }
  yield* splitter.end();
}
