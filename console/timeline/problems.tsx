import type { JSX } from "preact";
import type { Problem } from "../lib/types.js";
import type { Tone } from "../lib/words.js";
import { policyLink, type Version } from "../policy/links.js";
import { current } from "../shell/session.js";
import { Text } from "../ui/text.js";

interface Props {
  readonly of: readonly Problem[];
  readonly policy: Version;
  readonly tone?: Tone;
}

/** The sentences of the rules that objected, each linked to the rule as it was then. */
export function Problems({ of, policy, tone = "bad" }: Props): JSX.Element | null {
  if (of.length === 0) return null;
  const linked = current().staff && policy.hash;
  return (
    <ul class={`problems ${tone}`}>
      {of.map(({ message, rule }, index) => (
        <li key={index}>
          <span>
            {tone === "shadow" && <strong>On trial, would have stopped this: </strong>}
            <Text>{message}</Text>
          </span>
          {rule && linked && (
            <a class="action" href={policyLink(policy, { rule })}>
              <Text>{`Rule: ${rule}`}</Text>
            </a>
          )}
        </li>
      ))}
    </ul>
  );
}
