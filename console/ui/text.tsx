import type { ComponentChildren, JSX } from "preact";
import { byDirection, codeOf, escaped, nameOf, pieces } from "../lib/hidden.js";

const MAX_PIECES = 400;
const MAX_PHRASES = 2000;

/**
 * Someone else's text. It is isolated, so that its direction cannot reorder what stands around it, and what a reader
 * would not see in it is spelled out.
 */
export function Text({ children: text, exact = false }: { children: string; exact?: boolean }): JSX.Element {
  const parts = pieces(text, exact);
  const draw = (part: string): ComponentChildren => (exact ? <InOrder>{part}</InOrder> : part);
  return (
    <bdi class="text" dir={exact ? "ltr" : "auto"}>
      {parts.length > MAX_PIECES
        ? draw(escaped(text))
        : parts.map((part, index) =>
            typeof part === "string" ? (
              draw(part)
            ) : (
              <mark key={index} class="unseen" dir="ltr">
                {nameOf(part.char)} {codeOf(part.char)}
                {part.times > 1 && ` ×${part.times}`}
              </mark>
            ),
          )}
    </bdi>
  );
}

/**
 * Text drawn left to right in the order in which it is stored, except within a phrase of right-to-left words. Left to
 * the browser, one Hebrew letter before "1111 2222" draws it as "2222 1111".
 */
export function InOrder({ children: text }: { children: string }): JSX.Element {
  const parts = byDirection(text);
  return (
    <bdo dir="ltr">
      {parts.length > 2 * MAX_PHRASES + 1
        ? text
        : parts.map((part, index) => (index % 2 === 1 ? <bdi key={index}>{part}</bdi> : part))}
    </bdo>
  );
}

/** A name or an expression from a tool or a policy. */
export function Code({ children }: { children: string }): JSX.Element {
  return (
    <code>
      <Text exact>{children}</Text>
    </code>
  );
}

export function Line({ children }: { children: string }): JSX.Element {
  return (
    <p class="small">
      <Text>{children}</Text>
    </p>
  );
}
