import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, download } from "../lib/api.js";
import { moment, relative } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import { explain, type Tone, type Verdict } from "../lib/words.js";
import { Icon, type IconName, TONE_ICONS } from "./icon.js";
import { Text } from "./text.js";

export interface Parent {
  readonly children?: ComponentChildren;
}

export function Badge({ label, tone, icon = TONE_ICONS[tone] }: Verdict & { icon?: IconName }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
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

/** Why an action failed. It scrolls into view, since a form at the foot of the window would draw it out of sight. */
export function ErrorLine({ error, children }: Parent & { error: ApiError | undefined }): JSX.Element | null {
  const line = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void line.current?.scrollIntoView({ block: "nearest" }), [error]);
  useTick(error?.retryAfter === undefined ? undefined : 1000);
  if (!error) return null;
  return (
    <div role="alert" ref={line}>
      <Callout tone="bad">
        {/* A screen reader would otherwise read out each second of a countdown. */}
        <span aria-live={error.retryAfter === undefined ? undefined : "off"}>
          <Text>{explain(error)}</Text>
        </span>{" "}
        {children}
      </Callout>
    </div>
  );
}

export function Back({ href, children }: Parent & { href: string }): JSX.Element {
  return (
    <a class="back" href={href}>
      <Icon name="back" /> {children}
    </a>
  );
}

export function Export({ from, name }: { from: string; name: string }): JSX.Element {
  const { busy, error, run } = useAction();
  return (
    <>
      <button
        type="button"
        class="button"
        aria-disabled={busy}
        onClick={() => run(() => download(from, `${name}.jsonl`))}
      >
        <Icon name="download" /> Export for replay
      </button>
      <ErrorLine error={error} />
    </>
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

export function LinkFact({ name, href, text }: { name: string; href: string; text: string }): JSX.Element {
  return (
    <Fact name={name}>
      <a class="action" href={href}>
        <Text>{text}</Text>
      </a>
    </Fact>
  );
}

/** Draws the component again at this interval, for text that depends on the time. */
function useTick(everyMs: number | undefined): void {
  const [, setNow] = useState(0);
  useEffect(() => {
    if (everyMs === undefined) return;
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
}

/** A `deadline` that is close must not read as if it had passed. */
export function When({ time, deadline = false }: { time: string; deadline?: boolean }): JSX.Element {
  useTick(15_000);
  const left = Date.parse(time) - Date.now();
  return (
    <time dateTime={time} title={moment(time)}>
      {deadline && left > 0 && left < 60_000 ? "within a minute" : relative(time, Date.now())}
    </time>
  );
}
