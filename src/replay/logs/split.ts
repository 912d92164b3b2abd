import { decodeStream, figure, messageOf } from "../../core/index.js";
import { MAX_DEPTH, parseLogged } from "../messages/index.js";

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** What a log's text falls into. A list at the top is taken apart, so that it streams as JSON Lines do. */
export type Piece =
  | { readonly kind: "value"; readonly line: number; readonly value: unknown; readonly inList: boolean }
  | { readonly kind: "broken"; readonly line: number; readonly message: string }
  | { readonly kind: "list_end" };

export const MAX_RECORD_MB = 16;
/** Short values cost the most memory for their text, so they have a bound of their own. */
const VALUES_PER_MB = 65_536;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const NEWLINE = 0x0a;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;

const opens = (char: number): boolean => char === OPEN_LIST || char === 0x7b;
const closes = (char: number): boolean => char === CLOSE_LIST || char === 0x7d;
// Joined files carry a byte order mark at each seam.
const isSpace = (char: number): boolean => char === 0x20 || char === 0x09 || char === 0x0d || char === 0xfeff;

const CUT_SHORT = "this record is cut short.";

/** The JSON values in a stream of text. A failure to read is one more piece. */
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

/** A value whose end has not come yet. */
interface Unfinished {
  readonly line: number;
  readonly indent: number;
  text: string;
  values: number;
  /** Some line of it is indented further than its first. */
  indented: boolean;
  /** The first line inside it that might have been a new record, had this one been cut short. */
  doubt?: { readonly offset: number; readonly line: number };
  refusal?: string;
}

/**
 * Cuts text into JSON values, whether they stand one to a line, are pretty-printed or sit in a list.
 * After a broken value it resumes at the next line that is indented no further.
 */
class Splitter {
  line = 1;
  private pieces: Piece[] = [];
  private open: Unfinished | undefined;
  private list: { readonly line: number; damaged: boolean } | undefined;
  /** While set, lines indented further than this belong to a broken value. */
  private skipping: number | undefined;
  private indent = 0;
  private atLineStart = true;
  private depth = 0;
  private inString = false;
  private escaped = false;
  private previous = 0;
  /** Records have stood one to a line, so a line that looks like a new record is one. */
  private byLine = false;
  private readonly maxMb: number;

  constructor(maxMb = MAX_RECORD_MB) {
    this.maxMb = maxMb;
  }

  push(text: string): Piece[] {
    this.scan(text);
    return this.pieces.splice(0);
  }

  end(): Piece[] {
    while (this.open) this.abandon(this.open, CUT_SHORT);
    if (this.list && !this.list.damaged)
      this.report(this.list.line, "this list is never closed, so the log is cut short.");
    return this.pieces.splice(0);
  }

  private scan(text: string): void {
    let at = 0;
    while (at < text.length) at = this.open ? this.scanValue(this.open, text, at) : this.scanBetween(text, at);
  }

  private scanBetween(text: string, from: number): number {
    for (let at = from; at < text.length; at += 1) {
      const char = text.charCodeAt(at);
      if (this.isLayout(char)) continue;
      const first = this.atLineStart;
      this.atLineStart = false;
      if (this.skipping !== undefined) {
        if (!first || this.indent > this.skipping || closes(char)) continue;
        this.skipping = undefined;
      }
      if (char === OPEN_LIST && !this.list) {
        this.list = { line: this.line, damaged: false };
      } else if (char === CLOSE_LIST && this.list) {
        this.list = undefined;
        this.pieces.push({ kind: "list_end" });
      } else if (opens(char)) {
        this.open = { line: this.line, indent: this.indent, text: "", values: 0, indented: false };
        [this.depth, this.inString, this.escaped] = [0, false, false];
        return at;
      } else if (char !== COMMA) {
        this.report(this.line, "this is not a JSON object or list.");
        this.skipping = this.indent;
      }
    }
    return text.length;
  }

  private scanValue(open: Unfinished, text: string, from: number): number {
    let at = from;
    let fault: string | undefined;
    for (; at < text.length; at += 1) {
      if (this.inString) {
        at = this.scanString(text, at);
        if (at === text.length) break;
        if (!this.inString) continue;
        fault = "this record is cut short, or has a line break inside a string.";
        break;
      }
      const char = text.charCodeAt(at);
      if (this.isLayout(char)) continue;
      if (this.atLineStart && this.beginsAnother(open, char, open.text.length + at - from)) {
        fault = CUT_SHORT;
        break;
      }
      this.atLineStart = false;
      this.previous = char;
      if (char === QUOTE) this.inString = true;
      else if (char === COMMA) open.values += 1;
      else if (opens(char)) {
        open.values += 1;
        if (++this.depth > MAX_DEPTH) open.refusal ??= `this record is nested more than ${MAX_DEPTH} levels deep.`;
      } else if (closes(char) && --this.depth === 0) {
        at += 1;
        break;
      }
    }
    this.keep(open, text.slice(from, at));
    if (fault || (open.refusal && open.doubt)) this.abandon(open, fault ?? CUT_SHORT);
    else if (this.depth === 0) this.finish(open);
    return at;
  }

  /** Gives the place of the closing quote, of a line break, or the end of the text. */
  private scanString(text: string, from: number): number {
    let escaped = this.escaped;
    let at = from;
    for (; at < text.length; at += 1) {
      const char = text.charCodeAt(at);
      if (char === NEWLINE) break;
      if (char === QUOTE && !escaped) {
        this.inString = false;
        break;
      }
      escaped = char === BACKSLASH && !escaped;
    }
    this.escaped = escaped;
    return at;
  }

  private isLayout(char: number): boolean {
    if (char === NEWLINE) {
      this.line += 1;
      this.indent = 0;
      this.atLineStart = true;
      return true;
    }
    if (!isSpace(char)) return false;
    if (this.atLineStart && (char === 0x20 || char === 0x09)) this.indent += 1;
    return true;
  }

  private beginsAnother(open: Unfinished, char: number, offset: number): boolean {
    const deeper = this.indent > open.indent;
    open.indented ||= deeper;
    if (deeper || !opens(char)) return false;
    const valueIsDue = this.previous === OPEN_LIST || this.previous === COMMA || this.previous === COLON;
    if (this.byLine || open.indented || open.refusal || !valueIsDue) return true;
    open.doubt ??= { offset, line: this.line };
    return false;
  }

  private keep(open: Unfinished, text: string): void {
    const maxValues = this.maxMb * VALUES_PER_MB;
    if (open.text.length + text.length > this.maxMb * 2 ** 20 || open.values > maxValues) {
      const limit = `${this.maxMb} MB, or ${figure(maxValues)} values`;
      open.refusal ??= `this record is over the limit of ${limit}. Put one conversation on each line, or raise --max-record.`;
    }
    open.text = open.refusal && !open.doubt ? "" : open.text + text;
  }

  private finish(open: Unfinished): void {
    this.open = undefined;
    if (open.refusal) {
      this.report(open.line, open.refusal);
      return;
    }
    try {
      this.pieces.push({
        kind: "value",
        line: open.line,
        value: parseLogged(open.text),
        inList: this.list !== undefined,
      });
      this.byLine ||= !this.list && open.line === this.line;
    } catch (error) {
      // The engine quotes the text around the fault, which may be private.
      const cause = messageOf(error).replace(/, (\.\.\.)?".*$| in JSON at .*$| at position .*$/s, "");
      this.abandon(open, `this record is not JSON: ${cause}.`);
    }
  }

  private abandon(open: Unfinished, message: string): void {
    this.open = undefined;
    this.report(open.line, open.doubt ? message : (open.refusal ?? message));
    this.skipping = open.indent;
    if (!open.doubt) return;
    // With `byLine` set no doubt arises again, so no text is scanned more than twice.
    [this.byLine, this.line, this.indent, this.atLineStart] = [true, open.doubt.line, open.indent, true];
    this.scan(open.text.slice(open.doubt.offset));
  }

  private report(line: number, message: string): void {
    this.pieces.push({ kind: "broken", line, message });
    if (this.list) this.list.damaged = true;
  }
}
