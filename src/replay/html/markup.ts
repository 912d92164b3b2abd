import { visible } from "../../core/index.js";
import { excerpt } from "../excerpt.js";

/** HTML that this report wrote. Any other string is text, and is escaped on its way in. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((part, at) => part.replace(/\n\s*/g, "") + render(values[at])).join(""));
}

function render(content: Content): string {
  if (content === false || content === undefined) return "";
  if (content instanceof Markup) return content.source;
  if (typeof content === "object") return content.map(render).join("");
  return String(content).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** A log's text for the page: short, redacted, and with nothing in it that can hide or reorder what follows. */
export function shown(text: string, max: number): string {
  return excerpt(text, max).replaceAll("\t", "  ").split(/\r?\n/).map(visible).join("\n");
}
