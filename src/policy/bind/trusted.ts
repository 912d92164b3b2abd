import { listOf, quote } from "../../core/index.js";
import { describeType, fieldType, itemType, LIST, MAP, never, type Type, union, valueType } from "../cel/type.js";
import { didYouMean } from "../hints.js";
import type { Problems } from "../problems.js";
import type { ToolEntry } from "../read/outline.js";
import type { ToolPolicy } from "../types.js";

/** A schema may be a list of itself, so only this many lists in a row are passed through. */
const MAX_LISTS = 8;

/** A tool's `trusted` paths as segments, each checked against the type of its output. */
export function trustedPaths({ name, settings }: ToolEntry, output: Type, problems: Problems): ToolPolicy["trusted"] {
  const { trusted = [] } = settings;
  if (trusted === true) return true;
  return trusted.map(({ value, place }) => {
    const path = value.split(".");
    const fault = value ? faultIn(path, output) : undefined;
    if (fault) problems.add(place, `trusted ${quote(value)}: the output of ${name} ${fault.message}`, fault.fix);
    return path;
  });
}

function faultIn(path: readonly string[], output: Type): { message: string; fix?: string } | undefined {
  let type = output;
  for (const [at, segment] of path.entries()) {
    const holder = throughLists(type, MAX_LISTS);
    const where = at > 0 ? ` at ${quote(path.slice(0, at).join("."))}` : "";
    if (!(holder.kinds & MAP)) return { message: `is ${describeType(type)}${where}, which has no fields.` };
    const next = segment === "*" ? valueType(holder) : fieldType(holder, segment);
    if (!next) {
      const fields = [...(holder.fields?.keys() ?? [])];
      const fix = didYouMean(segment, fields) ?? `It has ${listOf(fields, 20) || "none"}.`;
      return { message: `has no field ${quote(segment)}${where}.`, fix };
    }
    type = next;
  }
  return undefined;
}

function throughLists(type: Type, left: number): Type {
  if (!(type.kinds & LIST) || left === 0) return type;
  // A schema that declares fields and no type is meant as a map, although a list would pass it.
  const items = type.item || !type.fields ? throughLists(itemType(type), left - 1) : never;
  return union([{ ...type, kinds: type.kinds & ~LIST }, items]);
}
