import { isObject } from "../../core/index.js";

/** A draft of JSON Schema, by its number or its year. */
export type Draft = 4 | 6 | 7 | 2019 | 2020;

const DRAFTS: Record<string, Draft> = {
  "draft-04/": 4,
  "draft-06/": 6,
  "draft-07/": 7,
  "draft/2019-09/": 2019,
  "draft/2020-12/": 2020,
  "": 2020,
};

export function draftOf($schema: unknown): Draft | undefined {
  if ($schema === undefined) return 2020;
  const name = /^https?:\/\/json-schema\.org\/(|.*\/)schema#?$/.exec(String($schema))?.[1];
  return name === undefined ? undefined : DRAFTS[name];
}

export const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];

export function isNames(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((name) => typeof name === "string");
}

/** What a keyword's value must be. */
export const KINDS = {
  number: { is: "a number", test: Number.isFinite },
  positive: { is: "a number above 0", test: (value: unknown) => Number.isFinite(value) && Number(value) > 0 },
  count: { is: "a whole number, 0 or more", test: (value: unknown) => Number.isInteger(value) && Number(value) >= 0 },
  flag: { is: "true or false", test: (value: unknown) => typeof value === "boolean" },
  text: { is: "a string", test: (value: unknown) => typeof value === "string" },
  names: { is: "a list of names", test: isNames },
  values: { is: "a list of at least one value", test: (value: unknown) => Array.isArray(value) && value.length > 0 },
  schemas: { is: "a list of at least one schema", test: (value: unknown) => Array.isArray(value) && value.length > 0 },
  map: { is: "an object", test: isObject },
  schema: { is: "a schema", test: () => true },
  any: { is: "a value", test: () => true },
} satisfies Record<string, { is: string; test: (value: unknown) => boolean }>;

export interface Keyword {
  /** A `note` says nothing about values. */
  readonly kind: keyof typeof KINDS | "note";
  /** The first and the last draft that have it. */
  readonly from: Draft;
  readonly to: Draft;
}

function group(kind: Keyword["kind"], names: string, from: Draft = 4, to: Draft = 2020): [string, Keyword][] {
  return names.split(" ").map((name) => [name, { kind, from, to }]);
}

export const KEYWORDS: ReadonlyMap<string, Keyword> = new Map([
  ...group("note", "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $defs definitions $comment $vocabulary"),
  ...group("note", "title description default examples example deprecated readOnly writeOnly discriminator"),
  ...group("note", "contentEncoding contentMediaType contentSchema"),
  ...group("any", "type const"),
  ...group("values", "enum"),
  ...group("number", "minimum maximum exclusiveMinimum exclusiveMaximum"),
  ...group("positive", "multipleOf"),
  ...group("count", "minLength maxLength minItems maxItems minProperties maxProperties"),
  ...group("count", "minContains maxContains", 2019),
  ...group("flag", "uniqueItems nullable"),
  ...group("text", "pattern format $ref"),
  ...group("text", "$recursiveRef $dynamicRef", 2019),
  ...group("names", "required"),
  ...group("schema", "items contains additionalProperties propertyNames not if then else"),
  ...group("schema", "additionalItems", 4, 2019),
  ...group("schema", "unevaluatedItems unevaluatedProperties", 2019),
  ...group("schemas", "allOf anyOf oneOf"),
  ...group("schemas", "prefixItems", 2020),
  ...group("map", "properties patternProperties dependencies"),
  ...group("map", "dependentRequired dependentSchemas", 2019),
]);
