import type { Place } from "../../core/index.js";
import { parseExpression } from "../cel/parser.js";
import { commentsIn, type Source } from "../cel/syntax.js";
import { complain, data, type Field, type Reading } from "./fields.js";
import { rawOffset } from "./positions.js";
import type { Item, ScalarItem } from "./yaml-tree.js";

/** An expression written as one scalar. */
export function expression(...others: ("boolean" | "number")[]): Field<Source> {
  return {
    schema: { type: ["string", ...others] },
    read(item, reading) {
      if (item.kind === "scalar") return fromScalar(item, reading);
      complain(
        reading,
        item.at,
        `${reading.key} must be one expression, but YAML reads a ${item.kind}.`,
        "Put it in quotes.",
      );
      return broken(reading.placeOf(item.at));
    },
  };
}

/** An expression that may also be written as a YAML list or map of expressions, such as `[args.lat, args.lon]`. */
export const structured: Field<Source> = {
  schema: { type: ["string", "number", "boolean", "array", "object"] },
  read: (item, reading) => (item.kind === "scalar" ? fromScalar(item, reading) : fromParts(item, reading)),
};

export function broken(place: Place): Source {
  return { text: "", tree: undefined, place, placeAt: () => place };
}

function fromScalar(item: ScalarItem, reading: Reading): Source {
  if (item.value === null) {
    complain(
      reading,
      item.at,
      `${reading.key} is empty.`,
      item.comment && 'YAML reads " #" as the start of a comment.',
    );
    return broken(reading.placeOf(item.at));
  }
  const text = String(data.read(item, reading)).trimEnd();
  const offsetOf = (offset: number): number => item.at + rawOffset(item.raw, item.style, text, offset);
  const placeAt = (offset: number): Place => reading.placeOf(offsetOf(offset));
  const parsed = parseExpression(text);
  const source = { text, tree: undefined, place: placeAt(0), placeAt };
  const { comment } = item;
  if (comment && (!("tree" in parsed) ? /^#\S|["']/ : /&&|\|\|/).test(comment.text)) {
    const fix = "If the rest belongs to the expression, put the whole in quotes. If not, move it to a line of its own.";
    complain(reading, comment.at, 'YAML reads " #" as the start of a comment, so the expression ends here.', fix);
    return source;
  }
  // YAML joins folded lines, so a comment on one would swallow those after it.
  const mayFold = "tree" in parsed && !item.raw.startsWith("|");
  const swallowing = (mayFold ? commentsIn(text) : []).find(
    ([start, end]) => placeAt(start).line !== placeAt(end - 1).line,
  );
  if (swallowing) {
    const message = "YAML joins these lines, so this // comment hides the lines after it.";
    complain(reading, offsetOf(swallowing[0]), message, "Begin the expression with |, which keeps line ends.");
    return source;
  }
  if ("tree" in parsed) return { ...source, tree: parsed.tree };
  complain(reading, offsetOf(parsed.offset), parsed.message, parsed.fix);
  return source;
}

/** Writes a YAML list or map as the CEL literal that it looks like. */
function fromParts(root: Item, reading: Reading): Source {
  const place = reading.placeOf(root.at);
  const parts: { start: number; placeAt: Source["placeAt"] }[] = [];
  let text = "";
  let sound = true;

  function write(item: Item): void {
    if (item.kind === "scalar") {
      const source = fromScalar(item, reading);
      sound &&= source.tree !== undefined;
      parts.push({ start: text.length, placeAt: source.placeAt });
      text += commentsIn(source.text).length > 0 ? `${source.text}\n` : source.text;
      return;
    }
    const members = item.kind === "list" ? item.items.map((value) => ({ key: undefined, value })) : item.entries;
    text += item.kind === "list" ? "[" : "{";
    for (const [at, { key, value }] of members.entries()) {
      text += `${at > 0 ? ", " : ""}${key === undefined ? "" : `${JSON.stringify(key)}: `}`;
      write(value);
    }
    text += item.kind === "list" ? "]" : "}";
  }

  write(root);
  const parsed = sound ? parseExpression(text) : undefined;
  if (!parsed || !("tree" in parsed)) {
    if (parsed) complain(reading, root.at, parsed.message, parsed.fix);
    return broken(place);
  }
  const placeAt = (offset: number): Place => {
    const part = parts.findLast(({ start }) => start <= offset);
    return part ? part.placeAt(offset - part.start) : place;
  };
  return { text, tree: parsed.tree, place, placeAt };
}
