import {
  type ConfigProblem,
  compilePattern,
  isObject,
  type Json,
  type JsonSchema,
  messageOf,
  nearest,
  quote,
} from "../../core/index.js";
import { hasParts, type Node, possibleParts } from "../node.js";
import { describe } from "../problems.js";
import { type Draft, draftOf, isNames, KEYWORDS, KINDS, TYPES } from "./keywords.js";
import { References } from "./references.js";

type Raw = Record<string, unknown>;

const MAX_NESTING = 100;

/** Something that loads but may not do what its author expects. */
export interface Remark {
  readonly kind: "keyword" | "format" | "pattern";
  readonly name: string;
  readonly place: string;
}

/**
 * Checks a JSON Schema and rewrites it as nodes, without compiling anything. Each problem starts with its place.
 * The schema must be a tree of plain JSON.
 */
export class SchemaReader {
  readonly problems: ConfigProblem[] = [];
  readonly remarks: Remark[] = [];
  readonly root: Node;

  private readonly draft: Draft;
  private references: References | undefined;
  private readonly targets = new Map<unknown, { node: Node; place: string }>();
  private nesting = 0;

  constructor(private readonly schema: JsonSchema) {
    const draft = draftOf(schema.$schema);
    if (!draft) this.fail("/$schema", "names an unknown dialect.", "Use 2020-12, 2019-09, draft-07, -06 or -04.");
    this.draft = draft ?? 2020;
    this.root = this.read(schema, "");
    // Reading one target may add others, which the loop then reaches.
    for (const [raw, target] of this.targets) target.node = raw === schema ? this.root : this.read(raw, target.place);
    const visited = new Map<Node, boolean>();
    for (const { node, place } of this.targets.values()) {
      if (loops(node, visited))
        this.fail(place, "refers to itself without end.", "Recurse through a property or an item.");
    }
  }

  private fail(place: string, message: string, fix?: string): void {
    this.problems.push({ message: `#${place} ${message}`, ...(fix && { fix }) });
  }

  private read(raw: unknown, place: string): Node {
    if (typeof raw === "boolean") return raw ? {} : { never: true };
    if (!isObject(raw)) {
      this.fail(place, `must be a schema, but is ${describe(raw)}.`, 'Write an object, such as { "type": "string" }.');
      return {};
    }
    if (this.nesting >= MAX_NESTING) {
      this.fail(place, `is nested more than ${MAX_NESTING} schemas deep.`, "Use $ref for a recursive shape.");
      return {};
    }
    this.nesting += 1;
    const node: Node = {};
    for (const name in raw) this.readKeyword(node, raw, name, place);
    this.nesting -= 1;
    return raw.nullable === true ? nullable(node) : node;
  }

  private readKeyword(node: Node, raw: Raw, name: string, parent: string): void {
    const keyword = KEYWORDS.get(name);
    if (keyword?.kind === "note") return;
    if (!keyword || this.draft < keyword.from || this.draft > keyword.to) {
      if (!name.startsWith("x-")) this.remarks.push({ kind: "keyword", name, place: parent });
      return;
    }
    const value = raw[name];
    const place = `${parent}/${name}`;
    if (this.draft === 4 && name.startsWith("exclusive") && typeof value === "boolean") {
      const bound = raw[name === "exclusiveMinimum" ? "minimum" : "maximum"];
      if (value && typeof bound === "number") Object.assign(node, { [name]: bound });
    } else if (!KINDS[keyword.kind].test(value)) {
      this.fail(place, `must be ${KINDS[keyword.kind].is}, but is ${describe(value)}.`, OLD_HABITS[name]);
    } else if (!this.readSpecial(node, raw, name, place)) {
      const target = node as Raw;
      if (keyword.kind === "schema") target[name] = this.read(value, place);
      else if (keyword.kind === "schemas")
        target[name] = [...((target[name] as Node[]) ?? []), ...this.list(value, place)];
      else target[name] = value;
    }
  }

  /** Reads a keyword that does not carry over as it stands. */
  private readSpecial(node: Node, raw: Raw, name: string, place: string): boolean {
    const value = raw[name];
    switch (name) {
      case "type":
        node.type = this.types(value, place);
        return true;
      case "const":
        if (raw.enum === undefined) node.enum = [value as Json];
        else also(node, { enum: [value as Json] });
        return true;
      case "pattern":
        this.pattern(value as string, place);
        return false;
      case "format":
        this.remarks.push({ kind: "format", name: value as string, place });
        return false;
      case "properties":
      case "patternProperties":
        this.members(node, name, value as Raw, place);
        return true;
      case "dependencies":
      case "dependentRequired":
      case "dependentSchemas":
        this.dependents(node, name, value as Raw, place);
        return true;
      case "items":
        if (!Array.isArray(value)) return false;
        if (this.draft === 2020) this.fail(place, "is a list.", 'Use "prefixItems", or declare draft-07 in "$schema".');
        else if (value.length > 0) node.prefixItems = this.list(value, place);
        return true;
      case "additionalItems":
        if (Array.isArray(raw.items)) node.items = this.read(value, place);
        return true;
      case "then":
      case "else":
        return raw.if === undefined;
      case "$ref":
      case "$dynamicRef":
      case "$recursiveRef":
        this.reference(node, raw, name, place);
        return true;
      default:
        return name === "nullable";
    }
  }

  private list(schemas: unknown, place: string): Node[] {
    return (schemas as unknown[]).map((schema, index) => this.read(schema, `${place}/${index}`));
  }

  private types(value: unknown, place: string): string[] {
    const names = Array.isArray(value) && value.length > 0 ? value : [value];
    for (const name of names) {
      if (TYPES.includes(name)) continue;
      const meant = nearest(String(name), TYPES);
      const fix = meant ? `Did you mean "${meant}"?` : `Use one of ${TYPES.join(", ")}.`;
      this.fail(place, `must name a type, but is ${describe(name)}.`, fix);
    }
    return names;
  }

  private pattern(source: string, place: string): void {
    try {
      if (!compilePattern(source).linear) this.remarks.push({ kind: "pattern", name: source, place });
    } catch (thrown) {
      this.fail(
        place,
        `is not a usable pattern: ${messageOf(thrown)}.`,
        "Write it as a JavaScript regular expression.",
      );
    }
  }

  private members(node: Node, name: "properties" | "patternProperties", map: Raw, place: string): void {
    node[name] ??= Object.create(null) as Record<string, Node>;
    for (const key in map) {
      if (name === "patternProperties") this.pattern(key, `${place}/${key}`);
      node[name][key] = this.read(map[key], `${place}/${key}`);
    }
  }

  private dependents(node: Node, name: string, map: Raw, place: string): void {
    for (const key in map) {
      const value = map[key];
      if (name !== "dependentSchemas" && isNames(value)) {
        node.dependentRequired ??= Object.create(null) as Record<string, string[]>;
        node.dependentRequired[key] = [...(node.dependentRequired[key] ?? []), ...value];
      } else if (name === "dependentRequired") {
        this.fail(`${place}/${key}`, `must be a list of names, but is ${describe(value)}.`);
      } else {
        // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword, and never a function.
        also(node, { if: { type: ["object"], required: [key] }, then: this.read(value, `${place}/${key}`) });
      }
    }
  }

  private reference(node: Node, raw: Raw, name: string, place: string): void {
    this.references ??= new References(this.schema, this.draft === 4 ? "id" : "$id");
    const reference = raw[name] as string;
    const found = this.references.resolve(raw, name, reference);
    if (typeof found === "string") {
      this.fail(place, `${quote(reference)} ${found}.`, 'Put the schema under "$defs" and point "$ref" at it.');
      return;
    }
    const target = this.targets.get(found.schema) ?? { node: {}, place: found.place };
    this.targets.set(found.schema, target);
    if (node.ref) also(node, { ref: () => target.node });
    else node.ref = () => target.node;
  }
}

const OLD_HABITS: Record<string, string> = {
  required: 'List the names in the "required" of the object that holds them.',
  exclusiveMinimum: 'Give the bound itself, or declare draft-04 in "$schema".',
  exclusiveMaximum: 'Give the bound itself, or declare draft-04 in "$schema".',
};

function also(node: Node, part: Node): void {
  node.allOf = [...(node.allOf ?? []), part];
}

/** Allows null whatever else the node says, with or without `type` and `enum`. */
function nullable(node: Node): Node {
  if (node.not || hasParts(node)) {
    return { anyOf: [node, { type: ["null"] }] };
  }
  if (node.type) node.type = [...node.type, "null"];
  if (node.enum && !node.enum.includes(null)) node.enum = [...node.enum, null];
  return node;
}

/** Whether a node applies itself to the same value again. `visited` holds true for the nodes being looked at. */
function loops(node: Node, visited: Map<Node, boolean>): boolean {
  const open = visited.get(node);
  if (open !== undefined) return open;
  visited.set(node, true);
  const found = [...possibleParts(node), node.if, node.not].some((part) => part && loops(part, visited));
  visited.set(node, false);
  return found;
}
