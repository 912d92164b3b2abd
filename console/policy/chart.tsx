import type { JSX } from "preact";
import { number } from "../lib/format.js";
import type { RuleCounts } from "../lib/types.js";

export const SERIES = [
  { name: "denied", label: "denied", tone: "bad" },
  { name: "held", label: "held", tone: "wait" },
  { name: "would_deny", label: "would have denied", tone: "shadow" },
] as const;

export type Counts = Omit<RuleCounts["rules"][number], "id">;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const totalOf = (counts: Counts, name: keyof Counts): number => sum(counts[name]);

export function together({ buckets, rules }: RuleCounts): Counts {
  const added = (name: keyof Counts): number[] => buckets.map((_, at) => sum(rules.map((rule) => rule[name][at] ?? 0)));
  return { denied: added("denied"), held: added("held"), would_deny: added("would_deny") };
}

/** Such as "3 denied, 1 held", in all or for one bucket. */
export function inWords(counts: Counts, at?: number): string {
  const parts = SERIES.flatMap(({ name, label }) => {
    const amount = at === undefined ? totalOf(counts, name) : counts[name][at];
    return amount ? `${number(amount)} ${label}` : [];
  });
  return parts.join(", ");
}

const heightsOf = (counts: Counts): number[] =>
  counts.denied.map((_, at) => sum(SERIES.map(({ name }) => counts[name][at] ?? 0)));

interface Props {
  readonly counts: Counts;
  /** The name of each bucket. */
  readonly labels: readonly string[];
}

/** Stacked bars. Their sizes are attributes, since the Content-Security-Policy allows no inline style. */
export function Bars({
  counts,
  labels,
  top = Math.max(4, ...heightsOf(counts)),
}: Props & { top?: number }): JSX.Element {
  const busy = labels.flatMap((label, at) => (inWords(counts, at) ? `${label}: ${inWords(counts, at)}` : []));
  return (
    <svg
      class="bars"
      viewBox={`0 0 ${labels.length} ${top}`}
      preserveAspectRatio="none"
      role="img"
      aria-label={busy.join("; ") || "Nothing in this time"}
    >
      {labels.map((label, at) => {
        let y = top;
        return (
          <g key={at}>
            <title>{`${label}: ${inWords(counts, at) || "nothing"}`}</title>
            <rect class="slot" x={at} width="1" height={top} />
            {SERIES.map(({ name, tone }) => {
              const height = counts[name][at] ?? 0;
              y -= height;
              return height > 0 && <rect key={name} class={tone} x={at + 0.16} width="0.68" y={y} height={height} />;
            })}
          </g>
        );
      })}
    </svg>
  );
}

export function Chart({ counts, labels }: Props): JSX.Element {
  const highest = Math.max(...heightsOf(counts), 4);
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest / 2)));
  const top = Math.ceil(highest / step) * step;
  return (
    <div class="chart">
      <div class="chart-scale" aria-hidden="true">
        <span>{number(top)}</span>
        <span>{number(top / 2)}</span>
        <span>0</span>
      </div>
      <Bars counts={counts} labels={labels} top={top} />
      {!inWords(counts) && <p class="chart-none">No rule stepped in during this time.</p>}
      <div class="chart-times" aria-hidden="true">
        <span>{labels[0]}</span>
        <span>{labels[Math.floor(labels.length / 2)]}</span>
        <span>{labels.at(-1)}</span>
      </div>
    </div>
  );
}
