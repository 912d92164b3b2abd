import { Cell, useCell } from "./cell.js";

export interface Place {
  readonly parts: readonly string[];
  readonly query: URLSearchParams;
  /** False on the page that the browser loaded, where focus is left at the top. */
  readonly moved: boolean;
}

/** The filters that each page had when it was last shown. */
const queries = new Map<string, string>();
const place = new Cell<Place>(read(false));

function read(moved: boolean): Place {
  queries.set(location.pathname, location.search);
  const parts = location.pathname.split("/").filter(Boolean).map(decode);
  return { parts, query: new URLSearchParams(location.search), moved };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function usePlace(): Place {
  return useCell(place);
}

/** The address of a page as the reader left it, for a link that leads back to it. */
export function asLeft(page: string): string {
  return page + (queries.get(page) ?? "");
}

export function navigate(to: string, { replace = false } = {}): void {
  const { pathname, search } = location;
  history[replace || to === pathname + search ? "replaceState" : "pushState"](null, "", to);
  place.set(read(true));
}

/** Follows the console's own links without a reload. They stay real links, so they also open in a new tab. */
export function startRouter(): void {
  addEventListener("popstate", () => place.set(read(true)));
  document.addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a[href^='/']");
    const modified = event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || modified || event.defaultPrevented) return;
    event.preventDefault();
    navigate(link.getAttribute("href") ?? "/");
  });
}
