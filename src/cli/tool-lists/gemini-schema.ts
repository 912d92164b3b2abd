import { isObject } from "../../core/index.js";

const COUNTS = /^(min|max)(Items|Length|Properties)$/;

/** JSON Schema for Gemini's own kind: types in capitals, `nullable`, counts as text, and keys in snake case from Python. */
export function fromGeminiSchema(schema: unknown): unknown {
  if (!isObject(schema)) return schema;
  const type = typeof schema.type === "string" ? schema.type.toLowerCase() : undefined;
  const converted: Record<string, unknown> = Object.fromEntries(
    Object.entries(schema).flatMap(([written, value]): [string, unknown][] => {
      const key = written.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      if (value === null || /^(nullable|propertyOrdering|example)$/.test(key)) return [];
      if (key === "type" && type) return type === "type_unspecified" ? [] : [[key, type]];
      if (key === "format" && value === "enum") return [];
      if (key === "ref") return [["$ref", String(value).replace("#/defs/", "#/$defs/")]];
      if (key === "items" || key === "additionalProperties") return [[key, fromGeminiSchema(value)]];
      if (key === "anyOf" && Array.isArray(value)) return [[key, value.map(fromGeminiSchema)]];
      if (key === "enum" && Array.isArray(value) && (type === "integer" || type === "number"))
        return [[key, value.map(Number)]];
      if (/^(properties|\$?defs)$/.test(key) && isObject(value)) {
        const members = Object.entries(value).map(([name, member]) => [name, fromGeminiSchema(member)]);
        return [[key === "defs" ? "$defs" : key, Object.fromEntries(members)]];
      }
      return [[key, COUNTS.test(key) ? Number(value) : value]];
    }),
  );
  return schema.nullable === true ? { anyOf: [converted, { type: "null" }] } : converted;
}
