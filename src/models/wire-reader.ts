import { isObject } from "../core/index.js";

export type Chunk = Record<string, unknown>;

/**
 * Reads tool calls from the raw chunks of one API. Provider packages split, merge and drop fragments by what
 * the arguments look like, so their calls can differ from the model's. A reader goes by labels alone.
 */
export interface WireReader {
  read(chunk: Chunk): void;
  /** Notes what was left unfinished, and says whether the stream reached its proper end. */
  close(): boolean;
}

export const UNFINISHED_CALL = "A tool call was left unfinished.";
export const NOT_TEXT = "A tool call's arguments did not arrive as text.";
export const STRAY_ARGUMENTS = "Arguments arrived outside any tool call.";
export const AMBIGUOUS_CALLS = "The tool calls could not be told apart. Make one call at a time.";

export function objectOf(value: unknown): Chunk {
  return isObject(value) ? value : {};
}
