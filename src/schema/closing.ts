import { isObject } from "../core/index.js";
import { applying } from "./branches.js";
import { type Accepts, expand, hasParts, memberAt, membersOf, type Node, possibleParts, stepsOf } from "./node.js";
import type { Problems, Step } from "./problems.js";

/**
 * Finds the keys that a closed object does not declare. It walks the value apart from validation and leaves the schema
 * as it is, so it can only add refusals: closing a schema under `not`, `if` or `oneOf` could turn a refusal around.
 */
export function findUndeclared(root: Node, value: unknown, accepts: Accepts, problems: Problems): void {
  if (isPlainlyDeclared(root, value)) return;
  const roots = [root];
  walk(roots, roots, value, [], accepts, problems);
}

/** The usual case, settled without allocating: no node has branches, and every key is among its `properties`. */
function isPlainlyDeclared(node: Node | undefined, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (!node || hasParts(node) || node.patternProperties || node.prefixItems) return false;
  if (Array.isArray(value)) return value.every((item) => isPlainlyDeclared(node.items, item));
  for (const key in value) {
    const member = node.properties?.[key];
    if (!member || !isPlainlyDeclared(member, memberAt(value, key))) return false;
  }
  return true;
}

/** `possible` nodes, from every branch, declare keys. `actual` ones, from the branches taken, open or close the object. */
function walk(
  possible: readonly Node[],
  actual: readonly Node[],
  value: unknown,
  path: Step[],
  accepts: Accepts,
  problems: Problems,
): void {
  const declaring = expand(possible, possibleParts);
  const deciding = applying(actual, value, accepts);
  const closed = isObject(value) && deciding.some(closes) && !deciding.some(opens);
  for (const step of stepsOf(value)) {
    if (problems.full) return;
    if (closed && !declares(declaring, step as string)) {
      problems.addUnknownKey(path, step as string, declaredKeys(declaring));
      continue;
    }
    const member = memberAt(value, step);
    if (typeof member !== "object" || member === null) continue;
    const inner = membersIn(deciding, step);
    if (inner.length === 0 && !closed) continue;
    const wider = declaring === deciding ? inner : membersIn(declaring, step);
    path.push(step);
    // A key that only another branch declares is closed as that branch has it.
    walk(wider, inner.length > 0 ? inner : wider, member, path, accepts, problems);
    path.pop();
  }
}

function closes(node: Node): boolean {
  return node.properties !== undefined;
}

function opens({ additionalProperties, patternProperties, unevaluatedProperties }: Node): boolean {
  const rest = additionalProperties ?? unevaluatedProperties;
  return patternProperties !== undefined || (rest !== undefined && !rest.never);
}

/** A required key counts as declared, or no call could pass. */
function declares(nodes: readonly Node[], key: string): boolean {
  for (const node of nodes) if (node.properties?.[key] || node.required?.includes(key)) return true;
  return false;
}

function declaredKeys(nodes: readonly Node[]): string[] {
  return [...new Set(nodes.flatMap(({ properties = {}, required = [] }) => [...Object.keys(properties), ...required]))];
}

function membersIn(nodes: readonly Node[], step: Step): Node[] {
  const found = nodes.length === 1 ? membersOf(nodes[0] as Node, step) : nodes.flatMap((node) => membersOf(node, step));
  if (found.length > 0) return found;
  return nodes.flatMap((node) => (typeof step === "number" ? node.unevaluatedItems : node.unevaluatedProperties) ?? []);
}
