import type { JSX } from "preact";
import { codeOf, escaped, nameOf, pieces } from "../lib/hidden.js";

const MAX_PIECES = 400;

/**
 * Someone else's text. It is isolated, so that its direction cannot reorder what stands around it, and what a reader
 * would not see in it is spelled out.
 */
export function Text({ children: text, exact = false }: { children: string; exact?: boolean }): JSX.Element {
  const parts = pieces(text, exact);
  return (
    <bdi class="text" dir={exact ? "ltr" : "auto"}>
      {parts.length > MAX_PIECES
        ? escaped(text)
        : parts.map((part, index) =>
            typeof part === "string" ? (
              part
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

/** A name or an expression from a tool or a policy. */
export function Code({ children }: { children: string }): JSX.Element {
  return (
    <code>
      <Text exact>{children}</Text>
    </code>
  );
}
