const NEWLINE = 0x0a;
const EDGE_BYTES = 200;
const ID_FIRST = /^\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d+|"[\w:.-]*")/;
const ID_LAST = /"id"\s*:\s*(\d+|"[\w:.-]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

export interface LineListener {
  line(text: string): void;
  /** A line was dropped for its size. `id` is its JSON-RPC id, when that stood at either end. */
  tooLong(id: string | number | undefined): void;
}

/** Cuts a byte stream into lines in linear time, holding at most `maxBytes` of one. */
export class LineReader {
  readonly #maxBytes: number;
  readonly #listener: LineListener;
  #parts: Buffer[] = [];
  #bytes = 0;
  #head: string | undefined;

  constructor(maxBytes: number, listener: LineListener) {
    this.#maxBytes = maxBytes;
    this.#listener = listener;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#keep(chunk.subarray(start, end));
      this.#emit();
      start = end + 1;
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start));
  }

  /** Gives the last line, if no newline followed it. */
  end(): void {
    if (this.#bytes > 0) this.#emit();
  }

  #keep(part: Buffer): void {
    this.#parts.push(part);
    this.#bytes += part.length;
    if (this.#bytes <= this.#maxBytes) return;
    this.#head ??= Buffer.concat(this.#parts, Math.min(EDGE_BYTES, this.#bytes)).toString();
    this.#parts = [Buffer.concat(this.#parts.slice(-2)).subarray(-EDGE_BYTES)];
  }

  #emit(): void {
    const [only] = this.#parts;
    const text = (only && this.#parts.length === 1 ? only : Buffer.concat(this.#parts)).toString();
    const head = this.#head;
    this.#parts = [];
    this.#bytes = 0;
    this.#head = undefined;
    if (head === undefined) {
      this.#listener.line(text);
    } else {
      const id = (ID_FIRST.exec(head) ?? ID_LAST.exec(text))?.[1];
      this.#listener.tooLong(id?.startsWith('"') ? id.slice(1, -1) : id === undefined ? undefined : Number(id));
    }
  }
}
