// A link that is missed passes `known(urls(text))`, so whatever a reader's program might make a link of counts as one.

const NAME = String.raw`[\p{L}\p{M}\p{N}_-]`;
const REST = String.raw`[^\s<>"]`;
/**
 * A link with a scheme, or a run that may be a host name, with the path that follows it.
 * Each lookbehind stops a match from beginning inside a run, which keeps the search linear.
 */
const CANDIDATE = new RegExp(
  String.raw`(?<scheme>(?<![a-z])(?:[a-z]{2,20}:\/\/|https?:(?=[^\s<>"])|mailto:(?=[^\s<>"])))|(?<!${NAME})${NAME}+(?:[.。．｡]${NAME}+)+`,
  "giu",
);
const TOP_LEVEL = /^(?:[\p{L}\p{M}]{2,63}|xn--[a-z\d-]+)$/iu;
const IPV4 = /^\d{1,3}(?:\.\d{1,3}){3}$/;
const STOP = new RegExp(REST, "u");

/** The links in a text, as written: with a scheme, as bare host names, and in Markdown. Takes linear time. */
export function urlsIn(written: string): string[] {
  const text = written.replace(/\p{Cf}/gu, "");
  const links: string[] = [];
  const search = new RegExp(CANDIDATE);
  for (let match = search.exec(text); match; match = search.exec(text)) {
    const start = match.index;
    let end = search.lastIndex;
    const hasScheme = match.groups?.scheme !== undefined;
    const hasPath = /^(?:[/?#\\]|:\d)/.test(text.slice(end, end + 2));
    if (!hasScheme) {
      const host = match[0];
      const inAddress = text[end] === "@" || (text[start - 1] === "@" && !hasPath);
      if (inAddress || !(IPV4.test(host) || TOP_LEVEL.test(host.split(/[.。．｡]/).at(-1) ?? ""))) continue;
    }
    if (hasScheme || hasPath) end = endOfLink(text, end);
    search.lastIndex = end;
    while (end > start && ".,;:!?'`*_~".includes(text.charAt(end - 1))) end -= 1;
    links.push(text.slice(start, end));
  }
  return links;
}

/** A link ends at a space, a quote or a bracket that it did not open. */
function endOfLink(text: string, from: number): number {
  let open = 0;
  let at = from;
  for (; at < text.length && STOP.test(text.charAt(at)); at += 1) {
    if ("([{".includes(text.charAt(at))) open += 1;
    else if (")]}".includes(text.charAt(at)) && open-- === 0) break;
  }
  return at;
}
