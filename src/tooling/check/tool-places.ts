import type { Place } from "../../core/index.js";
import { type Entry, type Item, placesIn, readYaml } from "../../policy/index.js";

/** Where the part of a tool that a message is about stands in its file. */
export type ToolPlaces = (tool: string, message: string) => Place | undefined;

const SIDES = {
  input: ["input", "parameters", "input_schema", "inputSchema"],
  output: ["output", "outputSchema", "output_schema"],
};

const entryOf = (item: Item | undefined, keys: readonly string[]): Entry | undefined =>
  item?.kind === "map" ? item.entries.find(({ key }) => keys.includes(key)) : undefined;

/** For a JSON tools file, which is parsed for its positions only when a place is first asked for. */
export function toolPlaces(file: string, text: string): ToolPlaces {
  const placeOf = placesIn(file, text);
  let tools: Map<string, Item> | undefined;
  return (tool, message) => {
    tools ??= toolsIn(readYaml(text, () => {}));
    const definition = tools.get(tool);
    const [, side, pointer = ""] = /: (input|output)(?: at #(\S*?):? )?/.exec(message) ?? [];
    let entry = entryOf(definition, SIDES[side === "output" ? "output" : "input"]);
    if (!entry) return definition && placeOf(definition.at);
    const keyword = /the keyword "([^"]*)"/.exec(message)?.[1] ?? /: the (format) /.exec(message)?.[1];
    for (const step of [...pointer.split("/").slice(1), ...(keyword ? [keyword] : [])]) {
      const { value }: Entry = entry;
      const item: Item | undefined = value.kind === "list" ? value.items[Number(step)] : undefined;
      const next: Entry | undefined = item ? { key: step, at: item.at, value: item } : entryOf(value, [step]);
      if (!next) break;
      entry = next;
    }
    return placeOf(entry.at);
  };
}

/** Breadth first, so that a tool is met before anything of the same name inside a schema. */
function toolsIn(root: Item | undefined): Map<string, Item> {
  const tools = new Map<string, Item>();
  const queue: { item: Item; key?: string }[] = root ? [{ item: root }] : [];
  for (const { item, key } of queue) {
    if (item.kind === "list") for (const one of item.items) queue.push({ item: one });
    if (item.kind !== "map") continue;
    const named = entryOf(item, ["name"])?.value;
    const name = named?.kind === "scalar" ? String(named.value) : key;
    if (!entryOf(item, [...SIDES.input, ...SIDES.output])) {
      for (const entry of item.entries) queue.push({ item: entry.value, key: entry.key });
    } else if (name !== undefined && !tools.has(name)) tools.set(name, item);
  }
  return tools;
}
