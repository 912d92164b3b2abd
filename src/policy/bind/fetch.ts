import { isObject, listOf, quote, type ToolSignature } from "../../core/index.js";
import { parseExpression } from "../cel/parser.js";
import { typeOfSchema } from "../cel/schema-type.js";
import type { Source } from "../cel/syntax.js";
import { describeType, fieldType, mayEqual, storedType, type Type } from "../cel/type.js";
import { didYouMean } from "../hints.js";
import type { Placed } from "../read/fields.js";
import type { FetchEntry } from "../read/grammar.js";
import type { ToolEntry } from "../read/outline.js";
import type { Fetch } from "../types.js";
import { ARGUMENTS, toExpression } from "./expression.js";
import type { Binding, Names } from "./names.js";

/** Compiles the arguments of a `fetch`, and checks them against the schema of the tool that it reads. */
export function compileFetch(
  name: string,
  { value, place }: Placed<FetchEntry>,
  { fetches }: ToolEntry,
  names: Names,
  binding: Binding,
): Fetch {
  const { tool = "" } = value;
  const label = `fetch ${quote(name)}`;
  const source = value.args ?? ({ text: "{}", ...parseExpression("{}"), place, placeAt: () => place } as Source);
  const compiled = names.compile(source, ARGUMENTS.kinds, label);
  const other = compiled.reads.names.find((one) => fetches.has(one));
  if (other !== undefined)
    binding.problems.add(
      source.place,
      `${label}: its arguments cannot read ${quote(other)}, as all fetches are made at once.`,
    );
  const signature = binding.signatures.get(tool);
  // Only a map that is written out shows all of its keys at load.
  const written = source.tree?.op === "map" ? source.tree.args : undefined;
  const given = written?.length === 0 ? new Map() : compiled.term.type.fields;
  if (signature && written && given) {
    for (const [message, fix] of mismatches(signature, given))
      binding.problems.add(value.places.args ?? place, `${label}: ${message}`, fix);
  }
  return { name, tool, place, args: toExpression(source, compiled, ARGUMENTS) };
}

function* mismatches(
  { name, args }: ToolSignature,
  given: ReadonlyMap<string, () => Type>,
): Iterable<[message: string, fix?: string]> {
  const wanted = typeOfSchema(args);
  const declared = [...(wanted.fields?.keys() ?? [])];
  for (const [key, field] of given) {
    const [type, value] = [fieldType(wanted, key), storedType(field())];
    if (!type)
      yield [
        `${name} has no argument ${quote(key)}.`,
        didYouMean(key, declared) ?? `It has ${listOf(declared, 20) || "none"}.`,
      ];
    else if (!mayEqual(storedType(type), value))
      yield [`${name} takes ${describeType(type)} for ${quote(key)}, not ${describeType(value)}.`];
  }
  for (const key of Array.isArray(args.required) ? args.required : []) {
    const property = isObject(args.properties) ? args.properties[key] : undefined;
    const hasDefault = isObject(property) && "default" in property;
    const misspelt = didYouMean(
      key,
      [...given.keys()].filter((one) => !declared.includes(one)),
    );
    if (!given.has(key) && !hasDefault && !misspelt)
      yield [`${name} needs the argument ${quote(key)}.`, "Add it under `args`."];
  }
}
