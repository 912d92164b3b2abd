const SURROGATE = /[\ud800-\udfff]/;

/** Length in code points, which is how every bound in checkrein counts characters. */
export function lengthOf(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (const _ of text) count += 1;
  return count;
}

/** The first `max` characters, never ending inside a surrogate pair. */
export function cut(text: string, max: number): string {
  if (text.length <= max) return text;
  let end = 0;
  for (let count = 0; count < max && end < text.length; count += 1) {
    end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  }
  return text.slice(0, end);
}

/** Text for a message: at most `max` characters, with an ellipsis where it was cut. */
export function clip(text: string, max: number): string {
  return cut(text, max).length === text.length ? text : `${cut(text, max - 1)}…`;
}

/** Someone else's text inside a message: quoted, escaped and short. */
export function quote(text: string, max = 80): string {
  return JSON.stringify(clip(text, max));
}

/** Names for a message, with a count in place of those that do not fit. */
export function listOf(names: readonly string[], max = 40): string {
  const shown = names.slice(0, max).map((name) => clip(name, 128));
  return names.length > max ? `${shown.join(", ")} and ${names.length - max} more` : shown.join(", ");
}

export function figure(count: number): string {
  return count.toLocaleString("en");
}

/** "1 call", "1,200 calls". */
export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Breaks at spaces. A word that is too long keeps a line of its own. */
export function wrap(text: string, width: number): string[] {
  if (text.length <= width) return text === "" ? [] : [text];
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const line = lines.pop();
    if (line === undefined) lines.push(word);
    else if (line.length + word.length < width) lines.push(`${line} ${word}`);
    else lines.push(line, word);
  }
  return lines;
}

const HIDDEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out control, invisible and direction-changing characters, so that text cannot steer a terminal or hide. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (char) => (char === "\n" ? "\\n" : `\\u{${char.codePointAt(0)?.toString(16)}}`));
}

/** The candidate that `name` most likely misspells. It is only ever a hint in a message. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > 100) return undefined;
  let best: string | undefined;
  let least = Math.max(1, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - name.length) >= least) continue;
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** Edits between two words, where swapping neighbours is one edit. */
function distance(a: string, b: string): number {
  const width = b.length + 1;
  const table = new Uint16Array((a.length + 1) * width);
  const at = (i: number, j: number): number => table[i * width + j] ?? 0;
  for (let i = 0; i <= a.length; i += 1) {
    for (let j = 0; j <= b.length; j += 1) {
      let edits = i + j;
      if (i > 0 && j > 0) {
        edits = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]));
      }
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) {
        edits = Math.min(edits, at(i - 2, j - 2) + 1);
      }
      table[i * width + j] = edits;
    }
  }
  return at(a.length, b.length);
}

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
