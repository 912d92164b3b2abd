import { lazyPattern } from "../../core/index.js";

// A link that is missed passes `known(urls(text))`, so whatever a reader's program might make a link of counts as one.

/** A scheme, the start of a Markdown target that is not relative, or two slashes after `[name]:` or `src=`. */
const OPENING =
  /(?<![a-z\d])(?:[a-z][a-z\d]{1,19}:\/\/|https?:|mailto:)(?=[^\s<>"])|(?<=\]\( {0,8}<?)(?=[^\s)]{0,40}[:/\\&])[^\s<>"#)]|\/\/(?<=(?:\]:|=) {0,8}["'<]?..)(?=[\w[])/;
const LETTER = String.raw`[\p{L}\p{M}\p{N}\p{Cf}_-]`;
/** Browsers read the full stops of Chinese and Japanese as dots. Between other than Latin letters they end a sentence. */
const DOT = String.raw`(?:\.(?=${LETTER})|(?<=\w)[。．｡](?=\w))`;
const CANDIDATE = `(${OPENING.source})|${DOT}(?<=${LETTER}.)`;
const NAME_BEFORE = lazyPattern(`(?<=(${LETTER}{1,256}))`, "uy");
const NAME_AFTER = lazyPattern(`((?:${LETTER}|${DOT}){1,256})`, "uy");
const TOP_LEVEL = lazyPattern(
  String.raw`^(?:xn--[a-z\d-]+|[\p{L}\p{M}]\p{Cf}*[\p{L}\p{M}][\p{L}\p{M}\p{Cf}]*(?=[_-]|$))`,
  "iu",
);
/** What follows a host and makes a user's name of it, as in `https://good.example]x@evil.example`. A long run may. */
const USER_INFO = /^(?:[^\s/?#\\@]*@|[^\s/?#\\@]{256})/;
const IPV4 = /^\d{1,3}(?:\.\d{1,3}){3}$/;
/** Endings of file names that are not top-level domains, as `md`, `py`, `sh` and `zip` are. */
const FILE_NAME =
  /\.(?:txt|pdf|csv|tsv|docx?|xlsx?|pptx?|json|ya?ml|xml|html?|css|[jt]sx?|png|jpe?g|gif|svg|log|exe)$/i;
const PUNCTUATION = /[.,;:!?'`*_~。，、\p{Cf}]/u;

/** The links in a text, as written: with a scheme, as bare host names, and in Markdown. Takes linear time. */
export function urlsIn(text: string): string[] {
  const links: string[] = [];
  const search = new RegExp(CANDIDATE, "giu");
  for (let match = search.exec(text); match; match = search.exec(text)) {
    const { index } = match;
    let [start, end, next] = match[1] ? withOpening(text, index, search.lastIndex) : aroundDot(text, index);
    search.lastIndex = next;
    while (end > start && PUNCTUATION.test(text.charAt(end - 1))) end -= 1;
    if (end > start) links.push(text.slice(start, end));
  }
  return links;
}

/** Where a link stands, which is nowhere if `start` is `end`, and where the search goes on. */
type Found = [start: number, end: number, next: number];

function withOpening(text: string, start: number, rest: number): Found {
  let end = endOfLink(text, rest);
  const hasPath = /[/?#\\]/.test(text.slice(start, end).replace("//", ""));
  const userInfo = hasPath ? undefined : USER_INFO.exec(text.slice(end, end + 256))?.[0];
  if (userInfo) end = endOfLink(text, end + userInfo.length);
  return [start, end, end];
}

function aroundDot(text: string, dot: number): Found {
  let [start, end] = [stretch(text, dot, NAME_BEFORE(), -1), stretch(text, dot, NAME_AFTER(), 1)];
  while (start < dot && /[_\p{Cf}-]/u.test(text.charAt(start))) start += 1;
  const host = text.slice(start, start + hostLength(text.slice(start, end)));
  const rest = text.slice(end, end + 256);
  const goesOn = /^(?:\.?[/\\]|\.?[?#][^\s<>"]|\.?:\d)/.test(rest) || (/^www\./i.test(host) && USER_INFO.test(rest));
  if (host && goesOn) return withOpening(text, start, end);
  const isLink = !FILE_NAME.test(host) && !isInAddress(text, start, end);
  return [start, isLink ? start + host.length : start, end];
}

/** A name is read in short pieces, since the engine's stack grows with the length of one match. */
function stretch(text: string, from: number, pieces: RegExp, direction: 1 | -1): number {
  for (let at = from; ; ) {
    pieces.lastIndex = at;
    const piece = pieces.exec(text)?.[1];
    if (!piece) return at;
    at += direction * piece.length;
  }
}

/** How much of a dotted name is a host: up to the last part that can be a top-level domain. Zero if none is. */
function hostLength(name: string): number {
  if (IPV4.test(name)) return name.length;
  let end = name.length;
  for (const label of name
    .split(/[.。．｡]/)
    .slice(1)
    .reverse()) {
    end -= label.length;
    const topLevel = TOP_LEVEL().exec(label)?.[0];
    if (topLevel) return end + topLevel.length;
    end -= 1;
  }
  return 0;
}

/** Whether a dotted name is the first or the second half of an email address. */
function isInAddress(text: string, start: number, end: number): boolean {
  return (
    /^@[\w-]{1,63}\.\w/.test(text.slice(end, end + 66)) ||
    /[\p{L}\p{N}]@$/u.test(text.slice(Math.max(0, start - 3), start))
  );
}

/** A link ends at a space, or at a quote or a bracket that it did not open, unless more of a link follows at once. */
function endOfLink(text: string, from: number): number {
  let [at, open] = [from, 0];
  for (; at < text.length && !/[\s<>]/.test(text.charAt(at)); at += 1) {
    const char = text.charAt(at);
    if ("([{".includes(char)) open += 1;
    else if (")]}".includes(char) && open > 0) open -= 1;
    else if (')]}"'.includes(char) && !/^(?:[a-z\d]|[?#/&=%][\w%])/i.test(text.slice(at + 1, at + 3))) break;
  }
  return at;
}
