import type { Fix, Json } from "../core/index.js";
import { Decimal, parseStrict, setMember } from "../core/index.js";
import { aimedAt, outcomeOf } from "./branches.js";
import { type Accepts, fixedParts, Memo, memberAt, membersOf, type Node, stepsOf, typeAllows } from "./node.js";
import { MAX_PROBLEMS } from "./problems.js";

export interface Repaired {
  readonly value: Json;
  readonly fixes: readonly Fix[];
}

/** The parse stage has bounded the text's size, but could not see into it. */
const QUOTED_ARRAY = { maxBytes: Infinity, maxDepth: 16 };

/**
 * Drops the nulls of optional fields that do not allow null and, with `coerce`, unquotes what converts exactly.
 * It copies what it changes, touches nothing that is accepted as it stands, and leaves the verdict to the validator.
 */
export function repair(root: Node, value: Json, accepts: Accepts, coerce: boolean): Repaired {
  return new Repairer(accepts, coerce).repair(root, value);
}

class Repairer {
  private readonly memo = new Memo<Repaired>();

  constructor(
    private readonly accepts: Accepts,
    private readonly coerce: boolean,
  ) {}

  repair(node: Node, value: Json): Repaired {
    if (value === null || !this.holdsCandidate(value) || this.accepts(node, value)) return { value, fixes: [] };
    return this.memo.get(node, value, () => {
      let result = typeof value === "string" ? this.unquote(node, value) : this.members(node, value);
      const apply = (next: Repaired): void => {
        result = { value: next.value, fixes: merge(result.fixes, next.fixes) };
      };
      for (const part of fixedParts(node)) apply(this.repair(part, result.value));
      for (const union of [node.anyOf, node.oneOf]) if (union) apply(this.union(union, result.value));
      const outcome = outcomeOf(node, result.value, this.accepts);
      if (outcome) apply(this.repair(outcome, result.value));
      return result;
    });
  }

  private holdsCandidate(value: Json): boolean {
    if (typeof value !== "object") return this.coerce && typeof value === "string";
    return (
      value === null || (Array.isArray(value) ? value : Object.values(value)).some((one) => this.holdsCandidate(one))
    );
  }

  private union(branches: readonly Node[], value: Json): Repaired {
    const unchanged = { value, fixes: [] };
    if (branches.some((branch) => this.accepts(branch, value))) return unchanged;
    const aimed = aimedAt(branches, value, this.accepts);
    const fitting = [...aimed, ...branches].find((branch) => this.accepts(branch, this.repair(branch, value).value));
    // Repairing even a value that stays refused keeps harmless nulls out of its problems.
    const branch = fitting ?? aimed[0];
    return branch ? this.repair(branch, value) : unchanged;
  }

  private members(node: Node, value: Json): Repaired {
    const changed = new Map<string | number, Json | undefined>();
    let fixes: readonly Fix[] = [];
    let refused = 0;
    for (const step of stepsOf(value)) {
      // The value will be refused anyway, and the problems of later members would not be listed.
      if (refused > MAX_PROBLEMS) break;
      let member = memberAt(value, step);
      if (member === null && typeof step === "string" && this.dropsNull(node, step)) {
        changed.set(step, undefined);
        fixes = merge(fixes, ["null_dropped"]);
        continue;
      }
      for (const inner of membersOf(node, step)) {
        if (this.accepts(inner, member)) continue;
        const repaired = this.repair(inner, member);
        if (repaired.fixes.length === 0 || !this.accepts(inner, repaired.value)) refused += 1;
        if (repaired.fixes.length === 0) continue;
        member = repaired.value;
        changed.set(step, member);
        fixes = merge(fixes, repaired.fixes);
      }
    }
    return { value: changed.size > 0 ? withChanges(value, changed) : value, fixes };
  }

  private dropsNull(node: Node, key: string): boolean {
    const declared = node.properties?.[key];
    return declared !== undefined && !declared.never && !node.required?.includes(key) && !this.accepts(declared, null);
  }

  private unquote(node: Node, text: string): Repaired {
    const value = exactValue(text);
    const asked = node.type ? !typeAllows(node, text) && typeAllows(node, value) : node.enum?.includes(value as Json);
    if (value === undefined || !asked) return { value: text, fixes: [] };
    const inner = this.repair(node, value);
    return { value: inner.value, fixes: merge(["coerced"], inner.fixes) };
  }
}

/** The boolean, array or number that a text spells, when nothing is lost. */
function exactValue(text: string): Json | undefined {
  if (text === "true" || text === "false") return text === "true";
  if (!text.startsWith("[") && !/^-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?$/.test(text)) return undefined;
  const parsed = parseStrict(text, QUOTED_ARRAY);
  if (parsed.error !== undefined) return undefined;
  const { value } = parsed;
  return typeof value !== "number" || Decimal.of(value).compare(Decimal.of(text)) === 0 ? value : undefined;
}

/** A copy with members replaced, or dropped where the change is `undefined`. */
function withChanges(value: Json, changes: ReadonlyMap<string | number, Json | undefined>): Json {
  if (Array.isArray(value)) return value.map((item, index) => changes.get(index) ?? item);
  const copy: Record<string, Json> = {};
  for (const key of stepsOf(value)) {
    const member = changes.has(key) ? changes.get(key) : memberAt(value, key);
    if (member !== undefined) setMember(copy, key as string, member);
  }
  return copy;
}

function merge(fixes: readonly Fix[], more: readonly Fix[]): readonly Fix[] {
  return more.every((fix) => fixes.includes(fix)) ? fixes : [...new Set([...fixes, ...more])];
}
