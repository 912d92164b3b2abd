import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ApiError } from "../lib/api.js";
import type { Loaded } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import { explain } from "../lib/words.js";
import { Icon, type IconName } from "./icon.js";
import type { Parent } from "./parts.js";

/** A ref for a heading that takes the focus when it appears, as a new page would for a screen reader. */
export function useArrival<T extends HTMLElement>(when: boolean, key?: unknown): RefObject<T> {
  const ref = useRef<T>(null);
  useLayoutEffect(() => {
    if (when) ref.current?.focus();
  }, [key]);
  return ref;
}

export function PageHead({
  title,
  aside,
  children,
}: Parent & { title: string; aside?: ComponentChildren }): JSX.Element {
  const { moved } = usePlace();
  const heading = useArrival<HTMLHeadingElement>(moved, title);
  useLayoutEffect(() => {
    document.title = `${title} · checkrein`;
    if (moved) scrollTo(0, 0);
  }, [title]);
  return (
    <div class="page-head">
      <div>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {children && <p class="muted">{children}</p>}
      </div>
      {aside}
    </div>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="empty-title">{title}</p>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <div class="loading" role="status">
      <span class="sr-only">Loading…</span>
      <i />
      <i />
      <i />
    </div>
  );
}

export function Failure({ error, retry }: { error: ApiError; retry: () => void }): JSX.Element {
  const missing = error.status === 404;
  return (
    <div role="alert">
      <Empty icon="alert" title={missing ? "There is nothing here" : "This could not be loaded"}>
        {missing ? "It may have been deleted, or it may be someone else's." : explain(error)}
        {error.passing && (
          <button type="button" class="button" onClick={retry}>
            Try again
          </button>
        )}
      </Empty>
    </div>
  );
}

/** Draws the data once it is there, and until then that it is loading, or why it is not. */
export function Await<T>({
  for: loaded,
  children,
}: {
  for: Loaded<T>;
  children: (data: T) => JSX.Element;
}): JSX.Element {
  if (loaded.data !== undefined) return children(loaded.data);
  return loaded.error ? <Failure error={loaded.error} retry={() => loaded.reload()} /> : <Loading />;
}
