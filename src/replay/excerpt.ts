import type { Seen } from "../core/index.js";
import { cut, holdsSecret, REDACTED, redactSecrets } from "../core/index.js";

/** Enough of the text past a cut to recognise any secret that straddles it. */
const LOOK_AHEAD = 2000;

/** The start of a log's text, with secrets hidden before it is cut so that half of one cannot show. */
export function excerpt(text: string, max: number): string {
  const end = cut(text, max).length;
  return `${redactSecrets(text.slice(0, end + LOOK_AHEAD), end)}${end < text.length ? "…" : ""}`;
}

/** A value that is a secret only by the name that it was read under, such as `args.password`. */
export function withoutSecret({ expression, value }: Seen): Seen {
  return { expression, value: holdsSecret(expression, value) ? REDACTED : value };
}
