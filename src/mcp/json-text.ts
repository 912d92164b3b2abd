/** One member of a JSON object, with the place of its value in the text. */
export interface Member {
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

/** The index just past the string that opens at `start`, or the text's length if it never closes. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === "\\") slashes += 1;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}

/** The members, repeated ones too, of the first object at or after `from`. The text must be valid JSON. */
export function membersOf(text: string, from = 0): Member[] {
  const members: Member[] = [];
  let key: string | undefined;
  let start = 0;
  let depth = 0;
  for (let at = text.indexOf("{", from) + 1; at < text.length && depth >= 0; at += 1) {
    const char = text[at];
    if (char === '"') {
      const end = endOfString(text, at);
      key ??= JSON.parse(text.slice(at, end));
      at = end - 1;
    } else if (char === "{" || char === "[") {
      depth += 1;
    } else if (char === "}" || char === "]") {
      depth -= 1;
    } else if (char === ":" && depth === 0) {
      start = at + 1;
    }
    if (key !== undefined && (depth < 0 || (char === "," && depth === 0))) {
      members.push({ key, start, end: at });
      key = undefined;
    }
  }
  return members;
}
