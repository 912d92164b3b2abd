import { clip, isObject, type Json, lengthOf, quote } from "../core/index.js";
import { aimedAt, outcomeOf, unevaluated } from "./branches.js";
import { expand, fixedParts, Memo, memberAt, membersOf, type Node, stepsOf, typeAllows } from "./node.js";
import { describe, type Problems, pathText, type Step, shortList } from "./problems.js";
import { containsEnough, firstRepeat, type Validator } from "./validator.js";

/** Says why a node refuses a value. It only words a verdict that the validator has already given. */
export function explain(root: Node, value: unknown, validator: Validator, problems: Problems): void {
  new Explainer(validator, problems).explain(root, value, []);
  if (!problems.list) problems.add([], "must match the schema.");
}

class Explainer {
  private readonly explained = new Memo<true>();

  constructor(
    private readonly validator: Validator,
    private readonly problems: Problems,
  ) {}

  explain(node: Node, value: unknown, path: readonly Step[]): void {
    if (this.problems.full || this.validator.accepts(node, value)) return;
    this.explained.get(node, JSON.stringify(path), () => {
      if (node.never) this.problems.add(path, "is not allowed here. Leave it out.");
      else if (!typeAllows(node, value)) this.problems.add(path, mismatch(expected(node), describe(value, path)));
      else if (typeof value === "string" && lengthOf(value) > (node.maxLength ?? Infinity)) {
        // A text that is too long is kept from its pattern, which costs more.
        this.problems.add(path, wording("maxLength", node, value, ""));
      } else {
        for (const keyword of this.validator.failedKeywords(node, value)) this.keyword(keyword, node, value, path);
        this.members(node, value, path);
        this.parts(node, value, path);
      }
      return true;
    });
  }

  private keyword(keyword: keyof Node, node: Node, value: unknown, path: readonly Step[]): void {
    const has = (key: string): boolean => Object.hasOwn(value as object, key);
    const missing = (keys: readonly string[], when: string): void => {
      for (const key of keys.filter((one) => !has(one))) {
        const kind = expected(node.properties?.[key] ?? {});
        this.problems.add([...path, key], `is required${when}.${kind ? ` Send ${kind}.` : ""}`);
      }
    };
    if (keyword === "required") missing(node.required ?? [], "");
    else if (keyword === "dependentRequired") {
      for (const [given, keys] of Object.entries(node.dependentRequired ?? {})) {
        if (has(given)) missing(keys, ` when ${pathText([...path, given])} is given`);
      }
    } else this.problems.add(path, wording(keyword, node, value, describe(value, path)));
  }

  private members(node: Node, value: unknown, path: readonly Step[]): void {
    const { accepts } = this.validator;
    const rest = Array.isArray(value) ? node.unevaluatedItems : node.unevaluatedProperties;
    const left = new Set(rest ? unevaluated(node, value, accepts) : []);
    for (const step of stepsOf(value)) {
      if (this.problems.full) return;
      if (typeof step === "string" && node.propertyNames && !accepts(node.propertyNames, step)) {
        this.problems.add([...path, step], `is not an allowed key. A key must be ${expectedKey(node.propertyNames)}.`);
      }
      for (const member of rest && left.has(step) ? [rest] : membersOf(node, step)) {
        if (member.never && typeof step === "string" && !node.properties?.[step]) {
          this.problems.addUnknownKey(path, step, validKeys(member === rest ? expand([node], fixedParts) : [node]));
        } else if (!accepts(member, memberAt(value, step)))
          this.explain(member, memberAt(value, step), [...path, step]);
      }
    }
    if (node.contains && Array.isArray(value) && !containsEnough(node, value, accepts)) {
      const count = `at least ${node.minContains ?? 1}${node.maxContains === undefined ? "" : ` and at most ${node.maxContains}`}`;
      this.problems.add(path, `must contain ${count} of: ${expected(node.contains) ?? 'what "contains" describes'}.`);
    }
  }

  private parts(node: Node, value: unknown, path: readonly Step[]): void {
    const { accepts } = this.validator;
    const outcome = outcomeOf(node, value, accepts);
    for (const part of [...fixedParts(node), ...(outcome ? [outcome] : [])]) this.explain(part, value, path);
    if (node.not && accepts(node.not, value)) {
      const { required } = node.not;
      const what = required ? `have ${required.join(" together with ")}` : `be ${describe(value, path)}`;
      this.problems.add(path, `must not ${what}: the schema's "not" excludes this value.`);
    }
    for (const union of [node.anyOf, node.oneOf]) {
      const count = union?.filter((branch) => accepts(branch, value)).length;
      if (union && count === 0) this.union(union, value, path);
      else if (union && union === node.oneOf && count !== 1) {
        this.problems.add(path, `must match exactly one of its forms, not ${count}: ${forms(union)}.`);
      }
    }
  }

  private union(branches: readonly Node[], value: unknown, path: readonly Step[]): void {
    const aimed = aimedAt(branches, value, this.validator.accepts);
    if (aimed.length === 1) this.explain(aimed[0] as Node, value, path);
    else if (isObject(value) && aimed.length > 1)
      this.problems.add(path, `must take one of these forms: ${forms(aimed)}.`);
    else this.problems.add(path, mismatch(expected({ anyOf: [...branches] }), describe(value, path)));
  }
}

function validKeys(nodes: readonly Node[]): string[] {
  return nodes.flatMap(({ properties = {}, patternProperties = {} }) => [
    ...Object.keys(properties),
    ...Object.keys(patternProperties).map((source) => `any that matches /${source}/`),
  ]);
}

function mismatch(kind: string | undefined, sent: string): string {
  return `must be ${kind ?? "one of the forms in the schema"}, but got ${sent}.`;
}

/** What a node takes, in a few words, if it says. */
function expected(node: Node, depth = 0): string | undefined {
  if (node.enum) return `${node.enum.length > 1 ? "one of " : ""}${shortList(node.enum.map(literal))}`;
  if (node.type) {
    const kinds = node.type.map((type) => (type === "null" ? type : `${/^[aio]/.test(type) ? "an" : "a"} ${type}`));
    const pattern = node.pattern === undefined ? "" : ` matching /${clip(node.pattern, 200)}/`;
    return `${kinds.join(" or ")}${node.format ? ` (${node.format})` : pattern}`;
  }
  if (depth > 3) return undefined;
  const union = (node.anyOf ?? node.oneOf)?.map((branch) => expected(branch, depth + 1));
  if (union) return union.includes(undefined) ? undefined : [...new Set(union)].join(" or ");
  return fixedParts(node)
    .map((part) => expected(part, depth + 1))
    .find(Boolean);
}

function expectedKey(names: Node): string {
  return expected({ type: ["string"], ...names }) ?? "a string";
}

function literal(value: Json): string {
  return typeof value === "string" ? quote(value) : JSON.stringify(value);
}

/** Each branch by its required keys and its tag: `{ kind: "card", number } or { kind: "bank", iban }`. */
function forms(branches: readonly Node[]): string {
  const form = (branch: Node): string => {
    const keys = expand([branch], fixedParts).flatMap(({ required = [], properties }) =>
      required.map((key) => (properties?.[key]?.enum?.length === 1 ? `${key}: ${expected(properties[key])}` : key)),
    );
    return keys.length > 0 ? `{ ${keys.join(", ")} }` : (expected(branch) ?? "another");
  };
  return branches.map(form).join(" or ");
}

const COMPARISONS: Record<string, string> = {
  minimum: "at least",
  maximum: "at most",
  exclusiveMinimum: "more than",
  exclusiveMaximum: "less than",
  multipleOf: "a multiple of",
};

function wording(keyword: keyof Node, node: Node, value: unknown, sent: string): string {
  const bound = node[keyword];
  if (keyword === "enum") return mismatch(expected(node), sent);
  if (keyword === "pattern") return `must match /${clip(String(bound), 200)}/, but got ${sent}.`;
  if (keyword === "format") return mismatch(`in the format "${bound}"${EXAMPLES[String(bound)] ?? ""}`, sent);
  if (keyword === "uniqueItems") return `must not repeat an item, but item ${firstRepeat(value as Json[])} does.`;
  if (COMPARISONS[keyword]) return mismatch(`${COMPARISONS[keyword]} ${bound}`, sent);
  const size = typeof value === "string" ? lengthOf(value) : [...stepsOf(value)].length;
  const unit = typeof value === "string" ? "character" : Array.isArray(value) ? "item" : "key";
  return `must have at ${keyword.startsWith("min") ? "least" : "most"} ${bound} ${unit}${bound === 1 ? "" : "s"}, not ${size}.`;
}

const EXAMPLES: Record<string, string> = {
  date: ", such as 2030-01-31",
  time: ", such as 09:30:00Z",
  "date-time": ", such as 2030-01-31T09:30:00Z",
  duration: ", such as PT90M",
};
