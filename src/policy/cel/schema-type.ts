import { isObject, type JsonSchema, once, pointedAt } from "../../core/index.js";
import { ANY, BOOL, dyn, type Lazy, LIST, MAP, NULL, NUMBER, never, STRING, type Type, union } from "./type.js";
import { kindOf } from "./values.js";

const KINDS = new Map<unknown, number>([
  ["null", NULL],
  ["boolean", BOOL],
  ["integer", NUMBER],
  ["number", NUMBER],
  ["string", STRING],
  ["array", LIST],
  ["object", MAP],
]);
const MAX_DEPTH = 64;

/** The type of a constant. */
export function typeOfValue(value: unknown): Type {
  if (typeof value === "string") return { kinds: STRING, strings: new Set([value]) };
  if (Array.isArray(value)) return { kinds: LIST, item: once(() => union(value.map(typeOfValue))) };
  if (kindOf(value) !== MAP) return { kinds: kindOf(value) };
  const fields = Object.entries(value as object).map(
    ([name, field]) => [name, once(() => typeOfValue(field))] as const,
  );
  return fields.length > 0 ? { kinds: MAP, fields: new Map(fields) } : { kinds: MAP };
}

/** The type of what a JSON Schema accepts. What it cannot follow is dynamic. `open` allows undeclared keys. */
export function typeOfSchema(root: JsonSchema, open = false): Type {
  const known = new Map<object, Type>();

  function convert(schema: unknown, depth = 0): Type {
    if (schema === false) return never;
    if (!isObject(schema) || depth > MAX_DEPTH) return dyn;
    const earlier = known.get(schema);
    if (earlier) return earlier;
    // A schema that includes itself, with no object or array in between, adds nothing the second time.
    known.set(schema, dyn);
    const part = (one: unknown): Type => convert(one, depth + 1);
    const parts = listed(schema.allOf).map(part);
    if (typeof schema.$ref === "string") parts.push(part(resolve(root, schema.$ref)));
    for (const choices of [schema.anyOf, schema.oneOf])
      if (Array.isArray(choices)) parts.push(either(choices.map(part)));
    const dependents = [schema.dependentSchemas, schema.dependencies].filter(isObject).flatMap(Object.values);
    for (const branch of [schema.then, schema.else, ...dependents].filter(isObject))
      parts.push(namesOnly(part(branch)));
    let type = parts.reduce(intersect, own(schema));
    if (schema.nullable === true) type = { ...type, kinds: type.kinds | NULL };
    known.set(schema, type);
    return type;
  }

  function own(schema: Record<string, unknown>): Type {
    const later = (...schemas: unknown[]): Lazy => once(() => union(schemas.map((one) => convert(one))));
    const values = "const" in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
    const named = [schema.type].flat().reduce<number>((sum, name) => sum | (KINDS.get(name) ?? ANY), 0);
    const tuple = listed(schema.prefixItems ?? schema.items);
    const tail = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
    const extra = schema.additionalProperties ?? schema.unevaluatedProperties;
    const patterned = isObject(schema.patternProperties) ? Object.values(schema.patternProperties) : [];
    const others =
      patterned.length > 0 ? [...patterned, extra] : extra ? [extra] : open && extra !== false ? [true] : [];
    const properties = isObject(schema.properties) ? Object.entries(schema.properties) : undefined;
    return {
      kinds: named & (values?.reduce<number>((sum, value) => sum | kindOf(value), 0) ?? ANY),
      strings: values && new Set(values.filter((value) => typeof value === "string")),
      enumerated: values !== undefined,
      item: tuple.length > 0 || tail !== undefined ? later(...tuple, tail) : undefined,
      fields: properties && new Map(properties.map(([name, property]) => [name, later(property)])),
      rest: others.length > 0 ? later(...others) : undefined,
    };
  }

  return convert(root);
}

/** A choice that says nothing of keys, such as `{ required: ["a"] }`, must not hide the keys that others declare. */
function either(choices: Type[]): Type {
  const type = union(choices);
  const silent = choices.some((choice) => choice.kinds === ANY && !choice.fields);
  if (type !== dyn && !silent) return type;
  const declaring = choices.filter((choice) => choice.fields).map((choice) => ({ ...choice, kinds: MAP }));
  const declared = union(declaring);
  if (declaring.length === 0) return dyn;
  return silent ? { ...namesOnly(declared), rest: undefined } : { ...declared, kinds: ANY, item: undefined };
}

/** A branch that may not apply declares its keys, and promises nothing of their values. */
function namesOnly({ fields }: Type): Type {
  return { kinds: ANY, fields: fields && new Map([...fields.keys()].map((name) => [name, () => dyn])) };
}

function intersect(a: Type, b: Type): Type {
  if (a === dyn || a === b) return b;
  if (b === dyn) return a;
  const both = (x: Lazy | undefined, y: Lazy | undefined): Lazy | undefined =>
    x && y ? once(() => intersect(x(), y())) : (x ?? y);
  const fields = a.fields || b.fields ? new Map(a.fields) : undefined;
  for (const [name, field] of b.fields ?? []) fields?.set(name, both(fields.get(name), field) ?? field);
  return {
    kinds: a.kinds & b.kinds,
    strings:
      a.strings && b.strings ? new Set([...a.strings].filter((one) => b.strings?.has(one))) : (a.strings ?? b.strings),
    enumerated: a.enumerated || b.enumerated,
    item: both(a.item, b.item),
    fields,
    rest: both(a.rest, b.rest),
  };
}

function listed(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function resolve(root: JsonSchema, reference: string): unknown {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  return pointedAt(root, reference.slice(1), unescaped);
}

function unescaped(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}
