import { rawMembers } from "../../core/index.js";
import { html, type Markup, shown } from "./markup.js";

/** A JSON object as a row for each member, repeated keys and all. Any other text stays as it is. */
export function members(text: string, max: number): Markup {
  const safe = shown(text, max);
  const rows = isJsonObject(safe) ? [...rawMembers(safe)] : [];
  if (rows.length === 0) return html`<pre>${safe || "(nothing)"}</pre>`;
  // A key is written as JSON again, since parsing it turns escapes back into the characters that could hide.
  const name = (key: string | number): string => shown(JSON.stringify(key).slice(1, -1), max);
  return html`<dl class="members">${rows.map(([key, value]) => html`<dt>${name(key)}</dt><dd>${spaced(value)}</dd>`)}</dl>`;
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

/** JSON text with a space after each comma and colon, so that lines break between its values. */
export function spaced(json: string): string {
  return json.replace(/("(?:[^"\\]|\\.)*"?)|([,:])|\s+/g, (_, string = "", mark) => (mark ? `${mark} ` : string));
}
