import { useEffect, useRef } from "preact/hooks";
import { announce } from "../lib/announce.js";
import { count } from "../lib/format.js";
import { type Loaded, useLoad } from "../lib/load.js";
import type { Approval, Page, UnknownWrite } from "../lib/types.js";

export const POLL_MS = 2000;

export type Review = Approval | UnknownWrite;

export const isHeld = (review: Review): review is Approval => "problems" in review;

/** The newest page of each kind of call that waits for a person. */
export interface Waiting {
  readonly held: Loaded<Page<Review>>;
  readonly unknown: Loaded<Page<Review>>;
}

export const SOURCES = { held: "/v1/approvals", unknown: "/v1/unknown-writes" } as const;

export function useWaiting(staff: boolean): Waiting {
  const held = useLoad<Page<Review>>(staff ? SOURCES.held : undefined, { everyMs: POLL_MS });
  const unknown = useLoad<Page<Review>>(staff ? SOURCES.unknown : undefined, { everyMs: POLL_MS });
  const known = useRef<Set<string>>();
  useEffect(() => {
    if (!held.data || !unknown.data) return;
    const ids = [...held.data.data, ...unknown.data.data].map(({ id }) => id);
    const fresh = ids.filter((id) => known.current?.has(id) === false);
    if (fresh.length > 0) announce(`${count(fresh.length, "new call")} in Approvals.`);
    known.current = new Set(ids);
  }, [held.data, unknown.data]);
  return { held, unknown };
}

/** Such as "3" or "50+", and nothing for none. */
export function waitingCount(...lists: Loaded<Page<Review>>[]): string {
  const total = lists.reduce((sum, { data }) => sum + (data?.data.length ?? 0), 0);
  return total === 0 ? "" : `${total}${lists.some(({ data }) => data?.next_cursor) ? "+" : ""}`;
}
