import { createRequire } from "node:module";
import type { Format } from "ajv";

let formats: Record<string, Format> | undefined;

/** The formats that are enforced: those of ajv-formats, with two replaced. */
export function knownFormats(): Record<string, Format> {
  formats ??= { ...createRequire(import.meta.url)("ajv-formats/dist/formats.js").fullFormats, url, byte };
  return formats as Record<string, Format>;
}

/** The original backtracks for minutes on a few kilobytes. */
function url(text: string): boolean {
  // The URL parser is slow on a very long international host name.
  return /^(?:https?|ftp):\/\/[^\s/?#\\]{1,2048}(?:[/?#]\S*)?$/i.test(text) && URL.canParse(text);
}

/** The original accepts any text in which one line is base64. */
function byte(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);
}
