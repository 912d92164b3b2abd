import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { api, asApiError, path, withQuery } from "../lib/api.js";
import type { Page } from "../lib/types.js";
import { isHeld, type Review } from "./waiting.js";

export interface Rows {
  /** Newest first. */
  readonly all: readonly Review[];
  /** Present while there are older ones. */
  readonly loadOlder: (() => Promise<void>) | undefined;
  update(review: Review): void;
}

/** Every call that the list has shown. One that is decided keeps its row, which then says who decided it. */
export function useRows(source: string, status: string, newest: Page<Review>): Rows {
  const [rows, setRows] = useState(() => merged(new Map(), newest.data));
  const [older, setOlder] = useState<Page<Review>>();
  const add = (reviews: readonly Review[]): void => setRows((before) => merged(before, reviews));

  useLayoutEffect(() => {
    // A whole page of new calls leaves a gap below it, so paging starts again from there.
    if (!newest.data.some(({ id }) => rows.has(id))) setOlder(undefined);
    add(newest.data);
    const listed = new Set(newest.data.map(({ id }) => id));
    const from = (newest.next_cursor && newest.data.at(-1)?.created_at) || "";
    for (const row of rows.values()) {
      const { id, created_at } = row;
      if (!isOpen(row) || listed.has(id) || created_at <= from) continue;
      api<Review>(source + path`/${id}`).then(
        (review) => add([review]),
        (error) =>
          asApiError(error).status === 404 && setRows((all) => new Map([...all].filter(([key]) => key !== id))),
      );
    }
  }, [newest]);

  const cursor = (older ?? newest).next_cursor;
  async function loadOlder(): Promise<void> {
    const page = await api<Page<Review>>(withQuery(source, { status, cursor }));
    add(page.data);
    setOlder(page);
  }

  const all = useMemo(() => [...rows.values()].sort((a, b) => b.created_at.localeCompare(a.created_at)), [rows]);
  return { all, loadOlder: cursor ? loadOlder : undefined, update: (review) => rows.has(review.id) && add([review]) };
}

/** An approved call is checked again, so its row can still change until it has an outcome. */
function isOpen(review: Review): boolean {
  return review.status === "pending" || (isHeld(review) && review.status === "approved" && review.outcome === null);
}

function merged(rows: ReadonlyMap<string, Review>, reviews: readonly Review[]): Map<string, Review> {
  const next = new Map(rows);
  for (const review of reviews) {
    // A decision is final, so a reply that still says pending is an older one.
    if (review.status !== "pending" || !next.has(review.id)) next.set(review.id, review);
  }
  return next;
}
