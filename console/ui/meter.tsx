import type { JSX } from "preact";
import { number } from "../lib/format.js";
import { Text } from "./text.js";

interface Props {
  readonly name: string;
  readonly used: number;
  readonly max: number | null;
  /** What a held call would add. */
  readonly adds?: number;
  readonly format?: (amount: number) => string;
}

export function Meter({ name, used, max, adds, format = number }: Props): JSX.Element {
  // Rounding keeps 0.1 + 0.2 from passing a maximum of 0.3.
  const total = Number((used + (adds ?? 0)).toPrecision(15));
  const tone = max === null || total < 0.8 * max ? "busy" : total < max ? "wait" : "bad";
  return (
    <div class={`meter ${tone}`}>
      <span class={adds === undefined ? "clip" : undefined}>
        <Text exact>{name}</Text>
      </span>
      <span class="muted">
        {adds === undefined ? format(used) : `${format(used)} used + ${format(adds)} = ${format(total)}`}
        {max === null ? ", no cap" : ` of ${format(max)}`}
        {max !== null && total >= max && <strong> · {total > max ? "over" : "full"}</strong>}
      </span>
      {max !== null && <meter aria-label={name} value={total} max={max} />}
    </div>
  );
}
