import type { TraceEvent } from "../events.js";
import type { Json } from "../json.js";
import { setMember } from "../json-text.js";
import type { Pattern } from "../regex/index.js";
import { findCards, findEmails } from "./find-personal.js";
import { findSecrets, holdsSecret, REDACTED, type Span } from "./find-secrets.js";

export const REDACTION_KINDS = ["secrets", "cards", "emails"] as const;
export type RedactionKind = (typeof REDACTION_KINDS)[number];

/** Gives `text` up to `end` with its matches hidden. It searches the whole text, so a cut cannot expose half a key. */
export type Redactor = (text: string, end?: number) => string;

type Finder = (text: string) => Span[];

const FINDERS: Record<RedactionKind, Finder> = { secrets: findSecrets, cards: findCards, emails: findEmails };

/** How many layers of JSON escaping are seen through. */
const MAX_LAYERS = 3;
const MAX_DEPTH = 256;

export function redactor(targets: readonly (RedactionKind | Pattern)[]): Redactor {
  const finders = targets.map((target): Finder => {
    if (typeof target !== "string") return (text) => target.spans(text).filter(([start, end]) => start < end);
    return (text) => findThroughEscapes(FINDERS[target], text, MAX_LAYERS);
  });
  return (text, end = text.length) => {
    try {
      return hide(
        text,
        finders.length === 1 ? (finders[0] as Finder)(text) : finders.flatMap((find) => find(text)),
        end,
      );
    } catch {
      // A text that could not be searched is not shown.
      return REDACTED;
    }
  };
}

export const redactSecrets: Redactor = redactor(["secrets"]);

function hide(text: string, spans: Span[], limit: number): string {
  let shown = "";
  let at = 0;
  for (const [start, end, quotes = ""] of spans.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (start >= limit) break;
    if (start >= at) shown += `${text.slice(at, start)}${quotes}${REDACTED}${quotes}`;
    at = Math.max(at, end);
  }
  return shown + text.slice(at, limit);
}

const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const ESCAPE_OR_QUOTE = new RegExp(`${ESCAPE.source}|"`, "g");
const COMMON: Record<string, string> = { '"': "\0", '\\"': '"', "\\\\": "\\", "\\n": "\n" };

/** Searches a text, and what its JSON strings say once unescaped. The text need not be valid JSON. */
function findThroughEscapes(find: Finder, text: string, layers: number): Span[] {
  const spans = find(text);
  if (layers === 0 || !text.includes("\\")) return spans;
  // A string's own quotes become NUL, which ends every match, so that hiding one leaves the JSON around it whole.
  const unescaped = text.replace(ESCAPE_OR_QUOTE, (token) => COMMON[token] ?? JSON.parse(`"${token}"`));
  const inner = unescaped.length === text.length ? [] : findThroughEscapes(find, unescaped, layers - 1);
  if (inner.length === 0) return spans;

  const origins = new Uint32Array(unescaped.length + 1);
  let filled = 0;
  let at = 0;
  for (const { index, 0: token } of text.matchAll(ESCAPE)) {
    while (at <= index) origins[filled++] = at++;
    at = index + token.length;
  }
  while (filled < origins.length) origins[filled++] = at++;
  for (const [start, end, quotes = ""] of inner) {
    spans.push([origins[start] ?? 0, origins[end] ?? text.length, JSON.stringify(quotes).slice(1, -1)]);
  }
  return spans;
}

/** A JSON copy of an event with secrets hidden, for anything that is written down. Never throws. */
export function redactEvent(event: TraceEvent): TraceEvent {
  return redactJson(event) as unknown as TraceEvent;
}

/** `redactEvent` for any value. */
export function redactJson(value: unknown): Json {
  return redactValue(value, []) ?? null;
}

/** Like a round trip through `JSON.stringify`, with a marker in place of whatever would make that throw. */
function redactValue(value: unknown, outer: unknown[]): Json | undefined {
  if (typeof value === "string") return value.length < 8 ? value : redactSecrets(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value === "bigint") return String(value);
  if (typeof value === "boolean" || value === null) return value;
  if (typeof value !== "object") return undefined;
  if (outer.includes(value)) return "[circular]";
  if (outer.length >= MAX_DEPTH) return "[too deep]";
  outer.push(value);
  try {
    if (Array.isArray(value)) return Array.from(value, (item) => redactValue(item, outer) ?? null);
    const object = value as Record<string, unknown>;
    return typeof object.toJSON === "function" ? redactValue(object.toJSON(), outer) : redactMembers(object, outer);
  } catch {
    return "[unreadable]";
  } finally {
    outer.pop();
  }
}

function redactMembers(object: Record<string, unknown>, outer: unknown[]): Json {
  const copy: Record<string, Json> = {};
  let renamed = 0;
  for (const key of Object.keys(object)) {
    const value = object[key];
    // What a rule read is recorded as `{ expression: "args.password", value }`.
    const name = key === "value" && typeof object.expression === "string" ? object.expression : key;
    const member = holdsSecret(name, value) ? REDACTED : redactValue(value, outer);
    if (member === undefined) continue;
    const shown = key.length < 16 ? key : redactSecrets(key);
    // Two hidden keys must not become one.
    setMember(copy, shown !== key && renamed++ > 0 ? `${shown} ${renamed}` : shown, member);
  }
  return copy;
}
