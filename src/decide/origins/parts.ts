import { isObject, REDACTED, toJson } from "../../core/index.js";
import type { ToolPolicy } from "../../policy/index.js";
import { isMcpResult } from "../read-result.js";

type Scalar = string | number | boolean;
type Paths = Exclude<ToolPolicy["trusted"], true>;

/** A result's values and keys, sorted by whether the policy trusts them. */
export interface Parts {
  readonly trusted: Scalar[];
  /** The result is one text, and all of it is trusted. */
  readonly isText: boolean;
  readonly untrusted: Scalar[];
  /** Whether any of the untrusted part is text, or something else that can carry an instruction. */
  taints: boolean;
}

/** A few keys of this form are the tool's own field names, as in `{ ok: true, item_count: 3 }`. Any other key is text. */
const FIELD_NAME = /^_?[A-Za-z][a-z]{0,15}(?:[_A-Z][a-z]{1,15}|ID)?$/;
const MAX_FIELD_NAMES = 8;
/** A log or an MCP server gives as text a result that is one number or boolean. */
const PRINTED = /^(?:-?\d{1,15}(?:\.\d{1,17})?|true|false)$/;
const ESCAPE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|[&*]id\d+/g;
/** The words with which JSON, YAML and Python write what is not text. */
const SYNTAX = `null none true false e ${REDACTED}`;

/** Throws for a result that cannot be written as JSON. */
export function partsOf(result: unknown, value: unknown, trusted: ToolPolicy["trusted"]): Parts {
  const json = toJson(value);
  if (trusted === true) {
    // An MCP server must wrap a text in an object to send it as structured content.
    const [only, ...others] = isMcpResult(result) && isObject(json) ? Object.values(json) : [json];
    const isText = typeof only === "string" && others.length === 0;
    return { trusted: isText ? [only] : scalarsIn(json), isText, untrusted: [], taints: false };
  }
  const parts: Parts = { trusted: [], isText: false, untrusted: [], taints: false };
  const fieldNames = new Set<string>();
  const distrust = (scalar: Scalar): void => {
    parts.untrusted.push(scalar);
    parts.taints ||= typeof scalar === "string" && scalar.trim() !== "" && !(scalar === json && PRINTED.test(scalar));
  };
  const sort = (item: unknown, paths: Paths): void => {
    if (paths.some((path) => path.length === 0)) scalarsIn(item, parts.trusted);
    else if (Array.isArray(item)) for (const member of item) sort(member, paths);
    else if (isObject(item)) {
      const hasFreeKeys = paths.some(([first]) => first === "*");
      for (const [key, member] of Object.entries(item)) {
        if (!paths.some(([first]) => first === key && key !== "*")) {
          if (hasFreeKeys || !FIELD_NAME.test(key) || fieldNames.add(key).size > MAX_FIELD_NAMES) distrust(key);
        }
        sort(
          member,
          paths.flatMap(([first, ...rest]) => (first === key || first === "*" ? [rest] : [])),
        );
      }
    } else if (typeof item === "string" || typeof item === "number") distrust(item);
  };
  sort(json, trusted);
  if (result !== value) for (const unread of unreadIn(result, json)) sort(toJson(unread), []);
  return parts;
}

/** What the model is given beside the value that the policy read: what parsing drops, and an MCP result's other blocks. */
function unreadIn(result: unknown, value: unknown): unknown[] {
  if (!isMcpResult(result)) return typeof result === "string" && saysMore(result, value) ? [result] : [];
  const { content = [], structuredContent, isError, _meta, resultType, ...others } = result as typeof result & Rest;
  const texts = content.flatMap(({ type, text }) => (type === "text" ? [String(text)] : []));
  const blocks = content.filter(({ type }) => type !== "text").map(withoutBytes);
  // A server usually repeats its structured content as text, which then adds nothing.
  return [saysMore(texts.join("\n"), [value, toJson(structuredContent ?? null)]) ? texts : [], blocks, others];
}

/** Whether a text has words that the value read from it lacks, as in a comment, an anchor or a key that is given twice. */
function saysMore(text: string, value: unknown): boolean {
  const read = scalarsIn(value).join("\n");
  if (text === read) return false;
  if (text.split("#").length > read.split("#").length) return true;
  // Other scripts are compared by the letter, since some letters of a word may be written as escapes.
  const wordsIn = (some: string): string[] => some.toLowerCase().match(/[a-z]+|\p{L}/gu) ?? [];
  const words = new Set(wordsIn(`${SYNTAX} ${read} ${read.includes("\\") ? read.replace(ESCAPE, " ") : ""}`));
  return wordsIn(text.replace(ESCAPE, " ")).some((word) => !words.has(word));
}

type Rest = Record<string, unknown>;

/** An image may hold an instruction, so its block counts by its `type`. Its bytes are not worth keeping. */
function withoutBytes({ data, resource, ...block }: Rest): unknown {
  return [block, isObject(resource) ? { ...resource, blob: null } : null];
}

/** Every value and key in a JSON value. */
export function scalarsIn(value: unknown, found: Scalar[] = []): Scalar[] {
  if (Array.isArray(value)) for (const item of value) scalarsIn(item, found);
  else if (isObject(value)) {
    for (const [key, member] of Object.entries(value)) {
      found.push(key);
      scalarsIn(member, found);
    }
  } else if (value !== null && value !== undefined) found.push(value as Scalar);
  return found;
}
