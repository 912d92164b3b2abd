/** A file's text, whether it was saved as UTF-8 or, with a byte order mark, as UTF-16. The mark is dropped. */
export function decodeFile(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** `decodeFile` for bytes that arrive in chunks. */
export async function* decodeStream(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Uint8Array = new Uint8Array();
  for await (const chunk of chunks) {
    // A pipe may deliver half a byte order mark.
    head = decoder || head.length === 0 ? chunk : Uint8Array.from([...head, ...chunk]);
    if (!decoder && head.length < 2) continue;
    decoder ??= new TextDecoder(encodingOf(head));
    yield decoder.decode(head, { stream: true });
  }
  yield decoder ? decoder.decode() : decodeFile(head);
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}
