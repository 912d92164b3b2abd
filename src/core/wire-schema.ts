import { canonical, isObject, type JsonSchema, pointedAt } from "./json.js";
import { clip } from "./text.js";

type Node = Record<string, unknown>;

interface WireKeys {
  /** Gives the name that a property is sent under. */
  add(key: string): string;
}

const ONE_SCHEMA = words(
  "items additionalItems additionalProperties unevaluatedItems unevaluatedProperties contains propertyNames not if then else",
);
const SCHEMA_LIST = words("allOf anyOf oneOf prefixItems items");
const SCHEMA_MAP = words("properties patternProperties dependentSchemas $defs definitions");
const NOT_AT_ROOT = words("allOf anyOf oneOf not enum const if then else");
const FORMATS = words("date-time date time duration email hostname ipv4 ipv6 uri uuid");
/** Syntax that the regular expression engines of providers refuse, or read differently. */
const UNPORTABLE = /\\[pPk]|\\u\{|\(\?[=!<P]/;

function words(text: string): Set<string> {
  return new Set(text.split(" "));
}

/**
 * A copy of a tool's schema that providers accept: 2020-12, with a plain object at its root. It may allow more
 * than the original, which is what the guard enforces. Properties that it renames are entered in `keys`.
 */
export function wireSchema(schema: JsonSchema, keys: WireKeys = { add: (key) => key }): JsonSchema {
  const converted = convert(schema, keys);
  const { $ref: _, ...root } = converted;
  const { properties, required } = membersOf(converted, converted, new Set());
  const removed = Object.entries(root).filter(([keyword]) => NOT_AT_ROOT.has(keyword));
  const wire: Node = {
    ...Object.fromEntries(Object.entries(root).filter(([keyword]) => !NOT_AT_ROOT.has(keyword))),
    type: "object",
    properties: Object.fromEntries([...properties].map(([name, options]) => [name, either(options)])),
    ...(required.length > 0 && { required }),
  };
  if (removed.length > 0) note(wire, `Must also match ${clip(JSON.stringify(Object.fromEntries(removed)), 2000)}`);
  // A reference into a keyword that has moved or gone is replaced by "anything".
  return JSON.parse(JSON.stringify(wire), (key, value) =>
    key === "$ref" && typeof value === "string" && value.startsWith("#/") && !resolve(wire, value) ? undefined : value,
  );
}

function convert(schema: Node, keys: WireKeys): Node {
  const node: Node = Object.fromEntries(
    Object.entries(schema)
      .filter(([keyword]) => keyword !== "$schema")
      .map(([keyword, value]) => [keyword, convertKeyword(keyword, value, keys)]),
  );
  if (typeof node.$id === "string" && node.$id.startsWith("#")) {
    node.$anchor = node.$id.slice(1);
    delete node.$id;
  }
  if (node.nullable === true && node.type) node.type = [...new Set([node.type, "null"].flat())];
  delete node.nullable;
  if (
    node.propertyNames !== undefined &&
    !(isObject(node.propertyNames) && (node.propertyNames.type ?? "string") === "string")
  ) {
    delete node.propertyNames;
  }
  convertKeys(node, keys);
  convertArray(node);
  convertString(node);
  return node;
}

function convertKeyword(keyword: string, value: unknown, keys: WireKeys): unknown {
  const one = (item: unknown): unknown => (isObject(item) ? convert(item, keys) : item === true ? {} : item);
  if (Array.isArray(value)) return SCHEMA_LIST.has(keyword) ? value.map(one) : value;
  if (!isObject(value)) return value;
  if (SCHEMA_MAP.has(keyword)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, one(item)]));
  return ONE_SCHEMA.has(keyword) ? convert(value, keys) : value;
}

/** Renames the properties that providers refuse. The guard's messages use the original name, so the model is told it. */
function convertKeys(node: Node, keys: WireKeys): void {
  if (Array.isArray(node.required)) node.required = node.required.map((key) => keys.add(String(key)));
  if (typeof node.$ref === "string") {
    node.$ref = node.$ref.replace(/(?<=\/properties\/)[^/]+/g, (step) => {
      const key = percentDecode(step).replaceAll("~1", "/").replaceAll("~0", "~");
      return keys.add(key);
    });
  }
  if (!isObject(node.properties)) return;
  const renamed = Object.entries(node.properties).map(([key, schema]) => {
    const wire = keys.add(key);
    if (wire !== key && isObject(schema)) note(schema, `Also known as ${JSON.stringify(key)}.`);
    return [wire, schema];
  });
  node.properties = Object.fromEntries(renamed);
}

/** Rewrites draft-07 tuples, and gives every array the `items` object that OpenAI demands. */
function convertArray(node: Node): void {
  if (Array.isArray(node.items)) [node.prefixItems, node.items] = [node.items, node.additionalItems];
  delete node.additionalItems;
  if (node.items === false) node.maxItems ??= Array.isArray(node.prefixItems) ? node.prefixItems.length : 0;
  if (!isObject(node.items) && (node.items !== undefined || [node.type].flat().includes("array"))) node.items = {};
}

function convertString(node: Node): void {
  if (typeof node.format === "string" && !FORMATS.has(node.format)) {
    note(node, `Format: ${node.format}.`);
    delete node.format;
  }
  if (typeof node.pattern === "string" && !isPortable(node.pattern)) {
    if (node.format === undefined) note(node, `Must match the pattern ${node.pattern}`);
    delete node.pattern;
  }
}

function isPortable(pattern: string): boolean {
  try {
    return !UNPORTABLE.test(new RegExp(pattern, "u").source);
  } catch {
    return false;
  }
}

function note(node: Node, sentence: string): void {
  node.description = node.description ? `${node.description} ${sentence}` : sentence;
}

interface Members {
  /** Each key that some branch declares, with what the branches say of it. */
  readonly properties: Map<string, unknown[]>;
  readonly required: string[];
}

/** The keys of an object schema, through its references and branches. */
function membersOf(node: unknown, root: Node, seen: Set<unknown>): Members {
  const properties = new Map<string, unknown[]>();
  if (!isObject(node) || seen.has(node)) return { properties, required: [] };
  seen.add(node);
  const each = (nodes: unknown): Members[] =>
    Array.isArray(nodes) ? nodes.map((one) => membersOf(one, root, seen)) : [];
  const always = [...each(node.allOf), ...each(typeof node.$ref === "string" ? [resolve(root, node.$ref)] : [])];
  const choices = [each(node.anyOf), each(node.oneOf)];
  const own = isObject(node.properties) ? node.properties : {};

  for (const [name, schema] of Object.entries(own)) properties.set(name, [schema]);
  for (const branch of [...always, ...choices.flat(), ...each([node.then, node.else])]) {
    for (const [name, options] of branch.properties) {
      if (!Object.hasOwn(own, name)) properties.set(name, [...(properties.get(name) ?? []), ...options]);
    }
  }
  const required = [
    ...(Array.isArray(node.required) ? node.required : []),
    ...always.flatMap((branch) => branch.required),
    ...choices.flatMap((branches) =>
      (branches[0]?.required ?? []).filter((name) => branches.every((branch) => branch.required.includes(name))),
    ),
  ];
  return { properties, required: [...new Set(required)] };
}

function either(options: readonly unknown[]): unknown {
  const distinct = [...new Map(options.map((option) => [canonical(option), option])).values()];
  return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
}

/** A reference may hold a bare percent sign, which is left as it is. */
function percentDecode(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

function resolve(root: Node, reference: string): unknown {
  return reference.startsWith("#/") ? pointedAt(root, reference.slice(1), percentDecode) : undefined;
}
