import { canonical, compilePattern, Decimal, isObject, type Json, lengthOf } from "../core/index.js";
import { unevaluated } from "./branches.js";
import { FORMATS } from "./formats.js";
import { type Accepts, Memo, memberAt, membersOf, type Node } from "./node.js";

type Check = (value: unknown) => boolean;

// A keyword about one type accepts the values of every other.
const ofNumbers =
  (check: (number: number) => boolean): Check =>
  (value) =>
    typeof value !== "number" || check(value);
const ofStrings =
  (check: (text: string) => boolean): Check =>
  (value) =>
    typeof value !== "string" || check(value);
const ofArrays =
  (check: (items: unknown[]) => boolean): Check =>
  (value) =>
    !Array.isArray(value) || check(value);
const ofObjects =
  (check: (object: Record<string, unknown>) => boolean): Check =>
  (value) =>
    !isObject(value) || check(value);

const TYPES: Record<string, Check> = {
  string: (value) => typeof value === "string",
  number: (value) => typeof value === "number",
  integer: Number.isInteger,
  boolean: (value) => typeof value === "boolean",
  object: isObject,
  array: Array.isArray,
  null: (value) => value === null,
};

/** The keywords that judge a value without the help of another node, in the order in which they are checked. */
const OWN_KEYWORDS: { readonly [Keyword in keyof Node]: (argument: NonNullable<Node[Keyword]>) => Check } = {
  never: () => () => false,
  type: (names) => anyOf(names.map((name) => TYPES[name] as Check)),
  enum: oneOfValues,
  maximum: (bound) => ofNumbers((number) => number <= bound),
  minimum: (bound) => ofNumbers((number) => number >= bound),
  exclusiveMaximum: (bound) => ofNumbers((number) => number < bound),
  exclusiveMinimum: (bound) => ofNumbers((number) => number > bound),
  multipleOf: (step) =>
    ofNumbers((number) => Decimal.of(number).remainder(Decimal.of(step)).compare(Decimal.zero) === 0),
  maxLength: (bound) => ofStrings((text) => text.length <= bound || lengthOf(text) <= bound),
  minLength: (bound) => ofStrings((text) => lengthOf(text) >= bound),
  pattern: (source) => ofStrings(compilePattern(source).test),
  format: (name) => FORMATS.get(name) ?? (() => true),
  maxItems: (bound) => ofArrays((items) => items.length <= bound),
  minItems: (bound) => ofArrays((items) => items.length >= bound),
  uniqueItems: (unique) => ofArrays((items) => !unique || firstRepeat(items) === undefined),
  maxProperties: (bound) => ofObjects((object) => Object.keys(object).length <= bound),
  minProperties: (bound) => ofObjects((object) => Object.keys(object).length >= bound),
  required: (keys) => ofObjects((object) => keys.every((key) => Object.hasOwn(object, key))),
  dependentRequired: (needs) =>
    ofObjects((object) =>
      Object.entries(needs).every(
        ([given, keys]) => !Object.hasOwn(object, given) || keys.every((key) => Object.hasOwn(object, key)),
      ),
    ),
};

/** Checks JSON values against the nodes of one schema. A node becomes a closure when it is first needed. */
export class Validator {
  readonly #checks = new Map<Node, Check>();
  readonly #ownChecks = new Map<Node, [keyword: keyof Node, check: Check][]>();
  #memo: Memo<boolean> | undefined;

  readonly accepts: Accepts = (node, value) => this.#checkOf(node)(value);

  /** The node's own keywords that refuse a value. */
  failedKeywords(node: Node, value: unknown): (keyof Node)[] {
    return (this.#ownChecks.get(node) ?? ownChecks(node)).filter(([, check]) => !check(value)).map(([name]) => name);
  }

  /** Drops what was remembered about the values of one check. */
  forget(): void {
    this.#memo = undefined;
  }

  #checkOf(node: Node): Check {
    let check = this.#checks.get(node);
    if (!check) {
      const own = ownChecks(node);
      check = allOf([...own.map(([, one]) => one), ...this.#memberChecks(node), ...this.#partChecks(node)]);
      this.#ownChecks.set(node, own);
      this.#checks.set(node, check);
    }
    return check;
  }

  /** The checks of an array's items and an object's members. */
  #memberChecks(node: Node): Check[] {
    const { accepts } = this;
    const { prefixItems, items, contains, properties, patternProperties, additionalProperties, propertyNames } = node;
    const checks: Check[] = [];
    if (prefixItems || items) {
      const first = this.#each(prefixItems ?? []);
      const rest = this.#checkOf(items ?? {});
      checks.push(ofArrays((list) => list.every((item, index) => (first[index] ?? rest)(item))));
    }
    if (contains) checks.push(ofArrays((list) => containsEnough(node, list, accepts)));
    if (propertyNames) checks.push(ofObjects((object) => Object.keys(object).every(this.#checkOf(propertyNames))));
    if (patternProperties) {
      const acceptsMember = (key: string, member: unknown): boolean =>
        membersOf(node, key).every((one) => accepts(one, member));
      checks.push(ofObjects((object) => Object.keys(object).every((key) => acceptsMember(key, object[key]))));
    } else if (properties || additionalProperties) {
      const declared = new Map(Object.entries(properties ?? {}).map(([key, member]) => [key, this.#checkOf(member)]));
      const rest = this.#checkOf(additionalProperties ?? {});
      checks.push(ofObjects((object) => Object.keys(object).every((key) => (declared.get(key) ?? rest)(object[key]))));
    }
    return checks;
  }

  /** The checks of the other nodes that apply to the same value, and of the members that none of those has checked. */
  #partChecks(node: Node): Check[] {
    const { accepts } = this;
    const { ref, not, unevaluatedItems, unevaluatedProperties } = node;
    const checks = this.#each(node.allOf ?? []);
    if (ref) {
      checks.push((value) => {
        this.#memo ??= new Memo();
        return this.#memo.get(ref(), value, () => accepts(ref(), value));
      });
    }
    if (node.anyOf) checks.push(anyOf(this.#each(node.anyOf)));
    if (node.oneOf) {
      const branches = this.#each(node.oneOf);
      checks.push((value) => branches.filter((branch) => branch(value)).length === 1);
    }
    if (not) checks.push((value) => !accepts(not, value));
    if (node.if) {
      const [holds, then, otherwise] = this.#each([node.if, node.then ?? {}, node.else ?? {}]) as [Check, Check, Check];
      checks.push((value) => (holds(value) ? then(value) : otherwise(value)));
    }
    const acceptsRest =
      (rest: Node): Check =>
      (value) =>
        unevaluated(node, value, accepts).every((step) => accepts(rest, memberAt(value, step)));
    if (unevaluatedItems) checks.push(ofArrays(acceptsRest(unevaluatedItems)));
    if (unevaluatedProperties) checks.push(ofObjects(acceptsRest(unevaluatedProperties)));
    return checks;
  }

  #each(nodes: readonly Node[]): Check[] {
    return nodes.map((node) => this.#checkOf(node));
  }
}

function ownChecks(node: Node): [keyword: keyof Node, check: Check][] {
  return (Object.keys(OWN_KEYWORDS) as (keyof Node)[])
    .filter((name) => node[name] !== undefined)
    .map((name) => [name, (OWN_KEYWORDS[name] as (argument: unknown) => Check)(node[name])]);
}

function allOf(checks: readonly Check[]): Check {
  return checks.length === 1 ? (checks[0] as Check) : (value) => checks.every((check) => check(value));
}

function anyOf(checks: readonly Check[]): Check {
  return checks.length === 1 ? (checks[0] as Check) : (value) => checks.some((check) => check(value));
}

function oneOfValues(values: readonly Json[]): Check {
  const scalars = new Set<unknown>(values);
  const others = new Set(values.filter((value) => typeof value === "object" && value !== null).map(canonical));
  return (value) =>
    scalars.has(value) || (others.size > 0 && typeof value === "object" && others.has(canonical(value)));
}

/** The index of the first item that equals an earlier one. */
export function firstRepeat(items: readonly unknown[]): number | undefined {
  const seen = new Set<string>();
  const index = items.findIndex((item, before) => seen.add(canonical(item)).size === before);
  return index < 0 ? undefined : index;
}

export function containsEnough(node: Node, items: readonly unknown[], accepts: Accepts): boolean {
  const { contains = {}, minContains = 1, maxContains = Infinity } = node;
  const count = items.filter((item) => accepts(contains, item)).length;
  return count >= minContains && count <= maxContains;
}
