import { compilePattern, isObject, type Json } from "../core/index.js";

/**
 * A schema of any draft, rewritten in the one vocabulary that the checks know: a part of 2020-12, with its references
 * resolved. Every keyword's value has been checked, so the validator trusts it.
 */
export interface Node {
  /** The schema `false`. */
  never?: true;
  /** A function, so that a recursive schema is still a tree to whatever walks it. */
  ref?: () => Node;
  type?: string[];
  enum?: readonly Json[];

  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;

  minLength?: number;
  maxLength?: number;
  pattern?: string;
  format?: string;

  prefixItems?: Node[];
  items?: Node;
  unevaluatedItems?: Node;
  contains?: Node;
  minContains?: number;
  maxContains?: number;
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;

  /** These maps have no prototype, so any key can be looked up. */
  properties?: Record<string, Node>;
  patternProperties?: Record<string, Node>;
  dependentRequired?: Record<string, string[]>;
  additionalProperties?: Node;
  unevaluatedProperties?: Node;
  propertyNames?: Node;
  required?: string[];
  minProperties?: number;
  maxProperties?: number;

  allOf?: Node[];
  anyOf?: Node[];
  oneOf?: Node[];
  not?: Node;
  if?: Node;
  then?: Node;
  else?: Node;
}

/** Whether a node accepts a value. */
export type Accepts = (node: Node, value: unknown) => boolean;

/** Whether other nodes apply to the same value as this one. */
export function hasParts(node: Node): boolean {
  return Boolean(node.ref ?? node.allOf ?? node.anyOf ?? node.oneOf ?? node.if);
}

/** The nodes that apply to the same value as this one, whatever the value. */
export function fixedParts(node: Node): Node[] {
  return [...(node.ref ? [node.ref()] : []), ...(node.allOf ?? [])];
}

/** The nodes that may apply to the same value as this one. `if` and `not` only ask about it. */
export function possibleParts(node: Node): Node[] {
  const outcomes = [node.then, node.else].filter((part) => part !== undefined);
  return [...fixedParts(node), ...(node.anyOf ?? []), ...(node.oneOf ?? []), ...outcomes];
}

/** The given nodes, their parts, the parts of those and so on, each once. */
export function expand(nodes: readonly Node[], partsOf: (node: Node) => Node[]): readonly Node[] {
  if (!nodes.some(hasParts)) return nodes;
  const all = new Set(nodes);
  for (const node of all) for (const part of partsOf(node)) all.add(part);
  return [...all];
}

/** The nodes that a node itself gives for one member of an object or an array. */
export function membersOf(node: Node, step: string | number): Node[] {
  if (typeof step === "number") {
    const item = node.prefixItems?.[step] ?? node.items;
    return item ? [item] : [];
  }
  const declared = node.properties?.[step];
  const found = declared ? [declared] : [];
  for (const source in node.patternProperties) {
    if (compilePattern(source).test(step)) found.push(node.patternProperties[source] as Node);
  }
  return found.length === 0 && node.additionalProperties ? [node.additionalProperties] : found;
}

/** The keys of an object or the indexes of an array. */
export function stepsOf(value: unknown): Iterable<string | number> {
  if (Array.isArray(value)) return value.keys();
  return isObject(value) ? Object.keys(value) : [];
}

export function memberAt(value: unknown, step: string | number): Json {
  return (value as Record<string | number, Json>)[step] as Json;
}

export function typeAllows({ type }: Node, value: unknown): boolean {
  if (!type) return true;
  if (value === null) return type.includes("null");
  if (Array.isArray(value)) return type.includes("array");
  return type.includes(typeof value) || (Number.isInteger(value) && type.includes("integer"));
}

/**
 * Results by node and value, which keep a recursive union from costing twice as much at every level. Only a result that
 * took several others is kept: a long list of small values would fill the memory and gain nothing.
 */
export class Memo<Result> {
  private readonly results = new Map<Node, Map<unknown, Result>>();
  private asked = 0;

  get(node: Node, value: unknown, compute: () => Result): Result {
    const before = this.asked++;
    const known = this.results.get(node)?.get(value);
    if (known !== undefined) return known;
    const result = compute();
    if (this.asked - before > 16) this.results.set(node, (this.results.get(node) ?? new Map()).set(value, result));
    return result;
  }
}
