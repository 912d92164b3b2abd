import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { ApiError } from "../lib/api.js";
import { Cell, useCell } from "../lib/cell.js";
import { moment, relative } from "../lib/format.js";
import { explain, type Tone, type Verdict } from "../lib/words.js";
import { Icon, type IconName, TONE_ICONS } from "./icon.js";
import { Text } from "./text.js";

export interface Parent {
  readonly children?: ComponentChildren;
}

export function Badge({ label, tone }: Verdict): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={TONE_ICONS[tone]} />
      {label}
    </span>
  );
}

export function Callout({ tone, icon = "alert", children }: Parent & { tone: Tone; icon?: IconName }): JSX.Element {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

export function ErrorLine({ error, children }: Parent & { error: ApiError | undefined }): JSX.Element | null {
  if (!error) return null;
  return (
    <div role="alert">
      <Callout tone="bad">
        <Text>{explain(error)}</Text> {children}
      </Callout>
    </div>
  );
}

export function Tab({ href, current, children }: Parent & { href: string; current: boolean }): JSX.Element {
  return (
    <a href={href} aria-current={current ? "page" : undefined}>
      {children}
    </a>
  );
}

export function Count({ of }: { of: string }): JSX.Element | null {
  if (!of) return null;
  return (
    <span class="count">
      {of}
      <span class="sr-only"> waiting</span>
    </span>
  );
}

/** Its content is drawn only once it is opened, as it may be large. */
export function Fold({ summary, children }: Parent & { summary: ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

export function Fact({ name, children }: Parent & { name: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

const tick = new Cell(0);
setInterval(() => tick.set(tick.value + 1), 30_000);

export function When({ time }: { time: string }): JSX.Element {
  useCell(tick);
  return (
    <time dateTime={time} title={moment(time)}>
      {relative(time, Date.now())}
    </time>
  );
}
