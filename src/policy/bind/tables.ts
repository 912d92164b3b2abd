import { listOf } from "../../core/index.js";
import { ANY, dyn, storedType, type Type, union } from "../cel/type.js";
import { Problems } from "../problems.js";
import type { RememberEntry } from "../read/grammar.js";
import type { Outline, ToolEntry } from "../read/outline.js";
import type { FactTable } from "../types.js";
import type { Binding } from "./names.js";
import { ToolBinder } from "./tool.js";
import { tableVariable } from "./variables.js";

interface TableType {
  readonly key: Type;
  readonly value: Type;
  readonly untypedFrom: string[];
}

const UNTYPED: TableType = { key: dyn, value: dyn, untypedFrom: [] };
/** Tables whose types wait on each other. Past this many, the next is dynamic. */
const MAX_WAITING = 3;

/** Adds each fact table to the shared names, typed by what its suppliers remember. */
export function declareTables(
  { document, tools, tables }: Outline,
  binding: Binding,
  withheld: ReadonlySet<string>,
): FactTable[] {
  const suppliers = new Map(
    [...tables.keys()].map((table) => [table, [] as { tool: ToolEntry; entry: RememberEntry }[]]),
  );
  for (const tool of tools.values()) {
    for (const entry of tool.parts.flatMap(({ section }) => section.remember ?? [])) {
      suppliers.get(entry.as ?? "")?.push({ tool, entry });
    }
  }
  const seeded = new Set(document.facts?.map(({ value }) => value));
  const known = new Map<string, TableType>();
  const waiting = new Set<string>();

  // A `remember` may read any table, its own too. So it is compiled here once for its types alone, with a table
  // that is still waiting taken as dynamic, and its mistakes are reported when its tool is compiled.
  function typeOf(table: string): TableType {
    const earlier = known.get(table);
    if (earlier || waiting.has(table) || waiting.size >= MAX_WAITING) return earlier ?? UNTYPED;
    waiting.add(table);
    const quiet = { ...binding, problems: new Problems(), warnings: new Problems() };
    const entries = (suppliers.get(table) ?? []).map(({ tool, entry }) => ({
      ...new ToolBinder(quiet, tool).remember(entry),
      tool: tool.name,
    }));
    waiting.delete(table);
    const over = (part: "keyType" | "valueType"): Type =>
      seeded.has(table) ? dyn : storedType(union(entries.map((entry) => entry[part])));
    const untyped = entries.filter(({ valueType }) => valueType.kinds === ANY && !valueType.fields);
    const type = {
      key: over("keyType"),
      value: over("valueType"),
      untypedFrom: [...new Set(untyped.map(({ tool }) => tool))],
    };
    known.set(table, type);
    return type;
  }

  const declared = [...tables].map(([name, place]) => {
    const offered = [...new Set(suppliers.get(name)?.map(({ tool }) => tool.name))].filter(
      (tool) => !withheld.has(tool),
    );
    const supply = offered.length > 0 ? `Call ${listOf(offered, 8).replace(/, ([^,]+)$/, " or $1")} first.` : undefined;
    binding.shared.set(
      name,
      tableVariable(
        name,
        () => typeOf(name).key,
        () => typeOf(name).value,
        supply,
      ),
    );
    return { name, place, suppliers: offered, seeded: seeded.has(name) };
  });
  return declared.map((table) => ({ ...table, untypedFrom: typeOf(table.name).untypedFrom }));
}
