import { isObject, pointedAt } from "../../core/index.js";

type Raw = Record<string, unknown>;

/** A schema as it was written, and its JSON pointer. */
export interface Located {
  readonly schema: unknown;
  readonly place: string;
}

/** Stands in for the address of a schema that has no `$id`. Nothing is ever fetched. */
const NO_ADDRESS = "schema:/root";
const DATA = new Set(["enum", "const", "default", "examples", "example"]);
const MAPS = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"]);

/** Resolves references within one schema, so the `$id`s of different tools never meet. */
export class References {
  private readonly bases = new Map<unknown, string>();
  private readonly named = new Map<string, Located[]>();
  private readonly dynamic = new Map<string, Located[]>();

  constructor(
    private readonly root: Raw,
    private readonly idKeyword: "$id" | "id",
  ) {
    add(this.named, NO_ADDRESS, { schema: root, place: "" });
    this.index(root, NO_ADDRESS, "");
  }

  /** The target of a reference in `from`, or why there is none. */
  resolve(from: Raw, keyword: string, reference: string): Located | string {
    const [address, fragment] = split(reference, this.bases.get(from) ?? NO_ADDRESS);
    if (!this.named.has(address)) return "points outside the schema, and references are never fetched";
    const pointer = fragment === "" || fragment.startsWith("/");
    const [named, rival] = this.named.get(pointer ? address : `${address}#${fragment}`) ?? [];
    if (rival) return "could mean two schemas that have the same name";
    const target = named && pointer ? follow(named, fragment) : named;
    if (!target) return "points at nothing";

    const anchored = keyword === "$ref" ? [] : (this.dynamic.get(fragment) ?? []);
    if (anchored.length < 2 || !anchored.some(({ schema }) => schema === target.schema)) return target;
    // The outermost anchor wins, and every check starts at the root.
    const outermost = anchored.find(({ schema }) => this.bases.get(schema) === this.bases.get(this.root));
    return outermost ?? "has a target that depends on how it is reached, which is not supported";
  }

  private index(schema: unknown, outer: string, place: string): void {
    if (typeof schema !== "object" || schema === null) return;
    const raw = schema as Raw;
    const located = { schema, place };
    const id = raw[this.idKeyword];
    const [base, fragment] = typeof id === "string" ? split(id, outer) : [outer, ""];
    this.bases.set(schema, base);
    if (base !== outer) add(this.named, base, located);
    for (const anchor of new Set([fragment, raw.$anchor, raw.$dynamicAnchor])) {
      if (anchor && typeof anchor === "string") add(this.named, `${base}#${anchor}`, located);
    }
    if (typeof raw.$dynamicAnchor === "string") add(this.dynamic, raw.$dynamicAnchor, located);
    if (raw.$recursiveAnchor === true) add(this.dynamic, "", located);

    for (const [key, value] of Object.entries(raw)) {
      if (MAPS.has(key) && isObject(value)) {
        for (const [name, member] of Object.entries(value)) this.index(member, base, `${place}/${key}/${name}`);
      } else if (!DATA.has(key)) this.index(value, base, `${place}/${key}`);
    }
  }
}

function add(map: Map<string, Located[]>, name: string, located: Located): void {
  const known = map.get(name) ?? [];
  // Generators repeat a schema, with its `$id`, wherever it is used.
  if (known.some(({ schema }) => JSON.stringify(schema) === JSON.stringify(located.schema))) return;
  map.set(name, [...known, located]);
}

function split(reference: string, base: string): [address: string, fragment: string] {
  const hash = reference.includes("#") ? reference.indexOf("#") : reference.length;
  const [address, fragment] = [reference.slice(0, hash), reference.slice(hash + 1)];
  const absolute = address && URL.canParse(address, base) ? new URL(address, base).href : address || base;
  try {
    return [absolute, decodeURIComponent(fragment)];
  } catch {
    return [absolute, fragment];
  }
}

function follow(start: Located, pointer: string): Located | undefined {
  const schema = pointedAt(start.schema, pointer);
  return schema === undefined ? undefined : { schema, place: start.place + pointer };
}
