import type { Section, State, WritableState } from "../state.js";
import { termsOf } from "./words.js";

// Kept text is appended to a page, which is one record. A full page is indexed by the hashes of its words, so a search
// reads the open page, a few index records and the pages that they name, however much text there is.

/** In characters. */
const PAGE_SIZE = 16_000;
/** A text longer than a page is cut with this overlap, so a value up to this length is whole on some page. */
const OVERLAP = 2000;
/** What an entry takes beside its text. */
const ENTRY_SIZE = 100;
/** Pages are indexed and dropped by the volume, so that indexing a page never rewrites more than one volume's records. */
const PAGES_IN_VOLUME = 16;
const RECORDS_IN_INDEX = 16;
/** How many of a value's words choose the pages to read. */
const INDEXED_WORDS = 3;

export type Kind = "user" | "trusted" | "untrusted";

/** Untrusted text is searched only for an approver, so it is not worth indexing, and less of it is kept. */
const VOLUMES: Record<Kind, number> = { user: 8, trusted: 8, untrusted: 2 };

/** The call that gave a text. */
export interface Source {
  readonly callId: string;
  readonly tool: string;
  /** The argument that tells it from other calls of the tool. */
  readonly subject?: string | undefined;
}

export interface Entry {
  readonly text: string;
  readonly source?: Source | undefined;
  /** The words of the text that were also in the call's arguments. */
  readonly echoes?: readonly string[] | undefined;
}

interface OpenPage {
  readonly number: number;
  readonly size: number;
  readonly entries: readonly Entry[];
}

/** By kind. */
const OPEN_PAGES: Section<OpenPage> = "open-page";
/** By page number. */
const fullPages = (kind: Kind): Section<readonly Entry[]> => `page.${kind}`;
/** By volume and record number. For each page of the volume, the hashes of its words. */
const index = (kind: Kind): Section<readonly string[]> => `index.${kind}`;

export function sectionsOf(kind: Kind): string[] {
  return [OPEN_PAGES, fullPages(kind), index(kind)];
}

export function keep(
  state: WritableState,
  kind: Kind,
  { text, source, echoes }: Omit<Entry, "echoes"> & { readonly echoes?: ReadonlySet<string> },
): void {
  let { number, size, entries } = state.get(OPEN_PAGES, kind) ?? { number: 0, size: 0, entries: [] };
  for (let at = 0; at === 0 || at + OVERLAP < text.length; at += PAGE_SIZE - OVERLAP) {
    const part = text.slice(at, at + PAGE_SIZE);
    if (size > 0 && size + part.length > PAGE_SIZE) {
      closePage(state, kind, number, entries);
      [number, size, entries] = [number + 1, 0, []];
    }
    const echoed = echoes?.size ? [...new Set(termsOf(part))].filter((term) => echoes.has(term)) : undefined;
    entries = [...entries, { text: part, source, echoes: echoed }];
    size += part.length + ENTRY_SIZE;
  }
  state.set(OPEN_PAGES, kind, { number, size, entries });
}

function closePage(state: WritableState, kind: Kind, page: number, entries: readonly Entry[]): void {
  const volume = volumeOf(page);
  const place = page % PAGES_IN_VOLUME;
  state.set(fullPages(kind), String(page), entries);
  if (place === 0 && volume >= VOLUMES[kind]) dropVolume(state, kind, volume - VOLUMES[kind]);
  if (kind === "untrusted") return;
  const hashes = new Array<string>(RECORDS_IN_INDEX).fill("");
  for (const term of new Set(entries.flatMap(({ text }) => termsOf(text)))) {
    const { record, hash } = hashOf(term);
    hashes[record] += hash;
  }
  for (const [record, added] of hashes.entries()) {
    const key = `${volume} ${record}`;
    state.set(index(kind), key, [...((place > 0 && state.get(index(kind), key)) || []), added]);
  }
}

function dropVolume(state: WritableState, kind: Kind, volume: number): void {
  for (let at = 0; at < PAGES_IN_VOLUME; at += 1) state.delete(fullPages(kind), String(volume * PAGES_IN_VOLUME + at));
  if (kind === "untrusted") return;
  for (let record = 0; record < RECORDS_IN_INDEX; record += 1) state.delete(index(kind), `${volume} ${record}`);
}

/** The latest entry that holds a marked value and `counts`. */
export function find(
  state: State,
  kind: Kind,
  marked: string,
  counts = (_: Entry): boolean => true,
): Entry | undefined {
  const matches = (entry: Entry): boolean => entry.text.includes(marked) && counts(entry);
  const open = state.get(OPEN_PAGES, kind);
  const recent = open?.entries.findLast(matches);
  if (!open || recent || open.number === 0) return recent;
  for (const page of pagesWith(state, kind, marked, open.number).reverse()) {
    const entries = state.get(fullPages(kind), String(page));
    // A page that is not loaded makes the step run again, and asking for the older ones too would load them all.
    if (!entries) return undefined;
    const found = entries.findLast(matches);
    if (found) return found;
  }
  return undefined;
}

/** The full pages that may hold a value, oldest first. */
function pagesWith(state: State, kind: Kind, marked: string, open: number): number[] {
  const longest = termsOf(marked).sort((a, b) => b.length - a.length);
  const words = longest.slice(0, INDEXED_WORDS).map(hashOf);
  const pages: number[] = [];
  for (let volume = volumeOf(firstKept(kind, open)); volume <= volumeOf(open - 1); volume += 1) {
    const records = words.map(({ record }) => state.get(index(kind), `${volume} ${record}`));
    for (let place = 0; place < PAGES_IN_VOLUME; place += 1) {
      if (words.every(({ hash }, at) => records[at]?.[place]?.includes(hash)))
        pages.push(volume * PAGES_IN_VOLUME + place);
    }
  }
  return pages;
}

/** Every entry that is still kept, oldest first. */
export function entriesOf(state: State, kind: Kind): Entry[] {
  const { number = 0, entries = [] } = state.get(OPEN_PAGES, kind) ?? {};
  const first = firstKept(kind, number);
  const full = Array.from({ length: number - first }, (_, at) => state.get(fullPages(kind), String(first + at)) ?? []);
  return [...full.flat(), ...entries];
}

export function hasDropped(state: State, kind: Kind): boolean {
  return firstKept(kind, state.get(OPEN_PAGES, kind)?.number ?? 0) > 0;
}

const volumeOf = (page: number): number => Math.floor(page / PAGES_IN_VOLUME);

function firstKept(kind: Kind, open: number): number {
  return Math.max(0, volumeOf(open - 1) + 1 - VOLUMES[kind]) * PAGES_IN_VOLUME;
}

/** FNV-1a. A collision costs only the reading of a page, since the page itself is then searched. */
function hashOf(term: string): { record: number; hash: string } {
  let hash = 0x811c9dc5;
  // A word and the whole value of the same spelling get one hash, so that asking for both reads one record.
  for (let at = term.charAt(1) === "=" ? 2 : 1; at < term.length; at += 1)
    hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193);
  return { record: (hash >>> 24) % RECORDS_IN_INDEX, hash: (hash & 0xfffff).toString(32).padStart(4, "0") };
}
