import type { Json } from "../core/index.js";
import { insideFence, parseStrict } from "../core/index.js";
import { MAX_CHARACTERS } from "./draft.js";

/** Wider than the guard's limits, which are the ones that users set and that decide a call. */
const LIMITS = { maxBytes: 3 * MAX_CHARACTERS, maxDepth: 256 };

export function parseStrictly(text: string): { readonly value?: Json; readonly error?: string | undefined } {
  return parseStrict(text, LIMITS);
}

/** The text without one code fence around the whole of it. */
export function unfenced(text: string): string {
  return insideFence(text.trim()) ?? text;
}
