import { parseJsonText, parseStrict, rawMembers, stringify, tooDeep } from "../../core/index.js";

/** Arguments sit a few levels into a record. Each level reads the text again, so the search stops here. */
const DEEPEST = 12;
export const MAX_DEPTH = 500;

const sources = new WeakMap<object, string>();

/** Parses a log's JSON. Where parsing hides a repeated key or a long integer, `textOf` can still give the text. */
export function parseLogged(text: string): unknown {
  const strict = parseStrict(text, { maxBytes: Number.POSITIVE_INFINITY, maxDepth: MAX_DEPTH });
  if (strict.error === undefined) return strict.value;
  if (strict.error === tooDeep(MAX_DEPTH)) throw new Error(strict.error);
  const value = parseJsonText(text);
  keepSources(value, text, 0);
  return value;
}

function keepSources(value: unknown, text: string, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  sources.set(value, text);
  if (depth === DEEPEST) return;
  for (const [key, member] of new Map(rawMembers(text))) {
    keepSources((value as Record<string | number, unknown>)[key], member, depth + 1);
  }
}

/** A call's arguments as the model sent them, as nearly as the log keeps them. */
export function textOf(args: unknown): string {
  return typeof args === "object" && args !== null ? (sources.get(args) ?? stringify(args)) : String(args ?? "");
}

/** Databases and tracing tools store objects and lists as JSON text. Any other value is given back as it is. */
export function embedded(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  try {
    return parseLogged(value);
  } catch {
    return value;
  }
}

/** The JSON text inside a JSON string. Any other value is given back as it is. */
export function unquoted(value: unknown): unknown {
  const list = typeof value === "string" && /^"[[{]/.test(value) ? embedded(`[${value}]`) : undefined;
  return Array.isArray(list) && list.length === 1 && embedded(list[0]) !== list[0] ? list[0] : value;
}

// A closing quote is optional, so that text without one is not scanned again from each later quote.
const PYTHON_TOKEN = /'((?:[^'\\]|\\.)*)'?|"(?:[^"\\]|\\.)*"?|\b(True|False|None)\b/gs;
const PYTHON_WORDS: Readonly<Record<string, string>> = { True: "true", False: "false", None: "null" };

/** JSON text for what Python's `str()` makes of a plain dict or list. Any other value is given back as it is. */
export function fromPython(value: unknown): unknown {
  if (typeof value !== "string" || !/^\[?\{'/.test(value) || value.length > 1_000_000) return value;
  const json = value.replace(PYTHON_TOKEN, (token, quoted?: string, word?: string) => {
    if (word) return PYTHON_WORDS[word] as string;
    const escapes: Record<string, string> = { '"': '\\"', "\\'": "'", "\\x": "\\u00" };
    return quoted === undefined ? token : `"${quoted.replace(/\\.|"/gs, (one) => escapes[one] ?? one)}"`;
  });
  return embedded(json) === json ? value : json;
}
