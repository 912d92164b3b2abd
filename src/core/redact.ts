import type { TraceEvent } from "./events.js";
import { stringify } from "./json.js";
import type { Pattern } from "./regex.js";

export const REDACTION_KINDS = ["secrets", "cards", "emails"] as const;
export type RedactionKind = (typeof REDACTION_KINDS)[number];

/** Gives `text` up to `end` with its matches hidden. It searches the whole text, so a cut cannot expose half a key. */
export type Redactor = (text: string, end?: number) => string;

const FINDERS: Record<RedactionKind, RegExp> = {
  secrets: /\bsk-[\w-]{16,}/g,
  cards: /\b\d{16}\b/g,
  emails: /\b[\w.+-]{1,64}@[\w.-]{1,255}/g,
};

export function redactor(targets: readonly (RedactionKind | Pattern)[]): Redactor {
  return (text, end) =>
    targets.reduce<string>(
      (rest, one) => (typeof one === "string" ? rest.replace(FINDERS[one], "[redacted]") : rest),
      text.slice(0, end),
    );
}

export const redactSecrets: Redactor = redactor(["secrets"]);

/** A JSON copy of an event with secrets hidden, for anything that is written down. Never throws. */
export function redactEvent(event: TraceEvent): TraceEvent {
  return JSON.parse(redactSecrets(stringify(event)));
}
