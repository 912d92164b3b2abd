import { isObject } from "../core/index.js";
import { type Accepts, expand, fixedParts, membersOf, type Node, stepsOf, typeAllows } from "./node.js";

/** The nodes that apply to this very value: of a union, the branches that accept it, or else the one that it aims at. */
export function applying(nodes: readonly Node[], value: unknown, accepts: Accepts): readonly Node[] {
  return expand(nodes, (node) => {
    const parts = fixedParts(node);
    for (const union of [node.anyOf, node.oneOf]) {
      if (!union) continue;
      const typed = union.filter((branch) => typeAllows(branch, value));
      const accepting = typed.length > 1 ? typed.filter((branch) => accepts(branch, value)) : typed;
      parts.push(...(accepting.length > 0 ? accepting : aimedAt(typed, value, accepts).slice(0, 1)));
    }
    const outcome = outcomeOf(node, value, accepts);
    return outcome ? [...parts, outcome] : parts;
  });
}

/** `then` or `else`, as `if` decides. */
export function outcomeOf(node: Node, value: unknown, accepts: Accepts): Node | undefined {
  return node.if && (accepts(node.if, value) ? node.then : node.else);
}

/** Of branches that all refuse a value, those that it most likely aims at, by its type, its tag and its keys. */
export function aimedAt(branches: readonly Node[], value: unknown, accepts: Accepts): Node[] {
  const scores = branches.map((branch) => likeness(expand([branch], fixedParts), value, accepts));
  const best = scores.reduce((a, b) => Math.max(a, b), -Infinity);
  return best === -Infinity ? [] : branches.filter((_, index) => scores[index] === best);
}

function likeness(nodes: readonly Node[], value: unknown, accepts: Accepts): number {
  if (!nodes.every((node) => typeAllows(node, value) && !node.never)) return -Infinity;
  if (!isObject(value)) return 0;
  let score = 0;
  for (const { properties } of nodes) {
    for (const key in properties) {
      if (!Object.hasOwn(value, key)) continue;
      const member = properties[key] as Node;
      if (member.enum?.length !== 1) score += 1;
      else score += accepts(member, value[key]) ? 1000 : -1000;
    }
  }
  return score;
}

/** The members of a value that are left to the node's `unevaluatedProperties` or `unevaluatedItems`. */
export function unevaluated(node: Node, value: unknown, accepts: Accepts): (string | number)[] {
  const keyword = Array.isArray(value) ? "unevaluatedItems" : "unevaluatedProperties";
  const nodes = new Set(applying([node], value, accepts));
  for (const part of nodes) {
    if (part !== node && part[keyword]) return [];
    if (part.if && accepts(part.if, value)) for (const asked of applying([part.if], value, accepts)) nodes.add(asked);
  }
  const all = [...nodes];
  const covers = (part: Node, step: string | number): boolean =>
    membersOf(part, step).length > 0 ||
    (Array.isArray(value) && part.contains !== undefined && accepts(part.contains, value[step as number]));
  return [...stepsOf(value)].filter((step) => !all.some((part) => covers(part, step)));
}
