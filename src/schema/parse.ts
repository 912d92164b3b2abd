import type { Fix, Problem } from "../core/index.js";
import { exceeds, insideFence, isObject, type Json, type JsonLimits, parseStrict, tooLarge } from "../core/index.js";
import { copyJson } from "./copy.js";

export type ParsedArguments = { value: Json; fixes?: Fix[]; problem?: undefined } | { problem: Problem };

/** The parse stage. A string is a model's raw text; anything else is a parsed value, which is copied. Never throws. */
export function parseArguments(input: unknown, limits: JsonLimits): ParsedArguments {
  if (input === undefined) return { value: {}, fixes: ["empty_arguments"] };
  if (typeof input !== "string") {
    const copied = copyJson(input, limits);
    return copied.error === undefined ? copied : refuse(copied.error, copied.path);
  }
  if (input.charCodeAt(0) !== 0x7b) return parseWrapped(input, limits);
  const parsed = parseStrict(input, limits);
  return parsed.error === undefined ? parsed : refuse(parsed.error);
}

function parseWrapped(text: string, limits: JsonLimits): ParsedArguments {
  if (exceeds(text, limits.maxBytes)) return refuse(tooLarge(limits.maxBytes));
  const trimmed = text.trim();
  if (trimmed === "") return { value: {}, fixes: ["empty_arguments"] };

  const fenced = insideFence(trimmed);
  const fixes: Fix[] = fenced === undefined ? [] : ["code_fence"];
  const parsed = parseStrict(fenced ?? text, limits);
  if (parsed.error !== undefined) return refuse(parsed.error);

  // A string that holds anything but a strict object stays a string, which the shape stage refuses.
  const inner = typeof parsed.value === "string" ? parseStrict(parsed.value, limits) : undefined;
  if (inner && inner.error === undefined && isObject(inner.value)) {
    return { value: inner.value, fixes: [...fixes, "double_encoded"] };
  }
  return fixes.length > 0 ? { value: parsed.value, fixes } : parsed;
}

function refuse(reason: string, path?: string): { problem: Problem } {
  const message = `The arguments are not acceptable JSON. ${reason}`;
  return { problem: path ? { message, path } : { message } };
}
