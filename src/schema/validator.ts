import { createRequire } from "node:module";
import type { Ajv2020, ErrorObject, ValidateFunction } from "ajv/dist/2020.js";
import { canonical, compilePattern, Decimal, isObject, type Json } from "../core/index.js";
import { unevaluated } from "./branches.js";
import { knownFormats } from "./formats.js";
import { type Accepts, Memo, memberAt, type Node } from "./node.js";

type Check = (value: unknown) => boolean;

/** The keywords that judge a value without the help of another node. */
const OWN_KEYWORDS = [
  ...["enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
  ...["minLength", "maxLength", "pattern", "format", "minItems", "maxItems", "uniqueItems"],
  ...["required", "dependentRequired", "minProperties", "maxProperties"],
];

/** Checks values against the nodes of one schema. Ajv is loaded, and a node compiled, when first needed. */
export class Validator {
  // Ajv keeps all that it ever compiled, so each schema has instances of its own, which are freed with it.
  private deciding: Ajv2020 | undefined;
  private listing: Ajv2020 | undefined;
  private readonly deciders = new Map<Node, ValidateFunction>();
  private readonly listers = new Map<Node, ValidateFunction>();
  private memo: Memo<boolean> | undefined;

  readonly accepts: Accepts = (node, value) => (this.deciders.get(node) ?? this.compile(node))(value);

  /** Drops what was remembered about the values of one check. */
  forget(): void {
    this.memo = undefined;
  }

  compile(node: Node): ValidateFunction {
    this.deciding ??= this.createAjv(false);
    const decide = this.deciding.compile(node);
    this.deciders.set(node, decide);
    return decide;
  }

  /** The errors of a node's own keywords. Their number depends on the schema alone, however large the value. */
  ownErrors(node: Node, value: unknown): readonly ErrorObject[] {
    let list = this.listers.get(node);
    if (!list) {
      const own = Object.entries(node).filter(([name]) => OWN_KEYWORDS.includes(name));
      if (own.length === 0) return [];
      this.listing ??= this.createAjv(true);
      list = this.listing.compile(Object.fromEntries(own));
      this.listers.set(node, list);
    }
    return list(value) ? [] : (list.errors ?? []);
  }

  private createAjv(allErrors: boolean): Ajv2020 {
    const { Ajv2020 } = createRequire(import.meta.url)("ajv/dist/2020.js") as typeof import("ajv/dist/2020.js");
    const ajv = new Ajv2020({
      allErrors,
      messages: false,
      ownProperties: true,
      strict: false,
      strictNumbers: true,
      logger: false,
      meta: false,
      validateSchema: false,
      formats: knownFormats(),
      code: { regExp, optimize: false },
    });
    ajv.opts.unevaluated = false;
    for (const [keyword, compile] of Object.entries(this.replacements())) {
      ajv.removeKeyword(keyword).addKeyword({ keyword, errors: false, compile: (_, node) => compile(node as Node) });
    }
    return ajv;
  }

  /** The keywords that Ajv gets wrong, or checks in more than linear time. */
  private replacements(): Record<string, (node: Node) => Check> {
    const { accepts } = this;
    const restAccepted = (node: Node, rest: Node | undefined, value: unknown): boolean =>
      unevaluated(node, value, accepts).every((step) => accepts(rest as Node, memberAt(value, step)));
    return {
      never: () => () => false,
      ref: (node) => (value) => {
        const target = node.ref?.() as Node;
        this.memo ??= new Memo();
        return this.memo.get(target, value, () => accepts(target, value));
      },
      enum: (node) => oneOfValues(node.enum ?? []),
      multipleOf: (node) => multipleOf(Decimal.of(node.multipleOf ?? 1)),
      uniqueItems: (node) => (value) => !node.uniqueItems || !Array.isArray(value) || firstRepeat(value) === undefined,
      contains: (node) => (value) => !Array.isArray(value) || containsEnough(node, value, accepts),
      unevaluatedItems: (node) => (value) => !Array.isArray(value) || restAccepted(node, node.unevaluatedItems, value),
      unevaluatedProperties: (node) => (value) =>
        !isObject(value) || restAccepted(node, node.unevaluatedProperties, value),
    };
  }
}

/** Ajv tells patterns apart by their `toString`. */
const regExp = Object.assign(
  (source: string) => {
    const pattern = compilePattern(source);
    return { test: (text: string) => pattern.test(text), toString: () => source };
  },
  { code: "compilePattern" },
);

function oneOfValues(values: readonly Json[]): Check {
  const scalars = new Set<unknown>(values);
  const others = new Set(values.filter((value) => typeof value === "object" && value !== null).map(canonical));
  return (value) =>
    scalars.has(value) || (others.size > 0 && typeof value === "object" && others.has(canonical(value)));
}

function multipleOf(step: Decimal): Check {
  return (value) => typeof value !== "number" || Decimal.of(value).remainder(step).compare(Decimal.zero) === 0;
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
