import { styleText } from "node:util";
import { clip, redactSecrets, visible } from "../core/index.js";

type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta";

export type Paint = (style: Style, text: string) => string;

/** Colours text for a terminal, and leaves it plain for a pipe or under `NO_COLOR`. */
export function painter(stream: { readonly isTTY?: boolean }): Paint {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const forced = FORCE_COLOR !== undefined && FORCE_COLOR !== "0";
  const coloured = !NO_COLOR && (forced || (stream.isTTY === true && TERM !== "dumb"));
  return coloured ? (style, text) => styleText(style, text, { validateStream: false }) : (_, text) => text;
}

/** Others' text, fit for a terminal or a log. It is redacted first, so that a cut cannot leave half a key. */
export function safe(text: string, max = Number.POSITIVE_INFINITY): string {
  return visible(clip(redactSecrets(text), max));
}

export function logToStderr(line: string): void {
  console.error(`checkrein: ${safe(line)}`);
}
