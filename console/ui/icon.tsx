import type { JSX } from "preact";
import type { Tone } from "../lib/words.js";

const PATHS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7m0-7l-7 7",
  pause: "M6 4.5v7m4-7v7",
  dash: "M4.5 8h7",
  spin: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 7.6v.8",
  alert: "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM8 5v3.5M8 11v.01",
  person: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM3 13.5c.6-2.2 2.6-3.2 5-3.2s4.4 1 5 3.2",
  inbox: "M2 9l1.8-5.5h8.4L14 9v3.5H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  list: "M3 4.5h10M3 8h10M3 11.5h6",
  back: "M9.5 3.5L5 8l4.5 4.5",
  plus: "M8 3.5v9M3.5 8h9",
  download: "M8 2.5v8M4.75 7.5L8 10.75l3.25-3.25M3 13.5h10",
};

export type IconName = keyof typeof PATHS;

export const TONE_ICONS: Readonly<Record<Tone, IconName>> = {
  good: "check",
  bad: "cross",
  wait: "pause",
  shadow: "eye",
  busy: "spin",
  plain: "dash",
};

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
