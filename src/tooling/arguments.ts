import type { Tool, ToolSpec } from "../core/index.js";
import { isObject } from "../core/index.js";
import { expand, fixedParts, loadSchema, type Node, possibleParts } from "../schema/index.js";
import { wordsOf } from "./words.js";

/** A tool with what its MCP server says of it. Those are the server's own claims, and decide nothing. */
export interface DescribedTool extends Tool {
  readonly annotations?: Readonly<Record<string, unknown>> | undefined;
}

/** What a free-form argument lets a model write. */
export type Power = "SQL" | "shell command" | "code" | "path" | "URL";

/** A value in a tool's arguments, at any depth. */
export interface Argument {
  /** Such as `amount` or `items[].price`. */
  readonly path: string;
  /** The same as steps, with `undefined` for the items of a list. */
  readonly keys: readonly (string | undefined)[];
  readonly topLevel: boolean;
  /** Known only at the top level. */
  readonly required: boolean;
  /** Its JSON types. None when the schema leaves that open. */
  readonly types: readonly string[];
  readonly format: string | undefined;
  /** Whether it can be a string or a number that no enum lists. */
  readonly isFree: boolean;
  /** What the schema lets be of any size. */
  readonly unbounded: "string" | "number" | undefined;
  readonly power: Power | undefined;
}

const MAX_ARGUMENTS = 1000;
const MAX_DEPTH = 8;
const SHORT_FORMATS = /^(date|time|date-time|iso-time|iso-date-time|duration|uuid|ipv4|ipv6|hostname)$/;

/** The arguments of a tool whose schema compiles, the outer ones first. */
export function argumentsOf(spec: ToolSpec): Argument[] {
  const root = loadSchema(spec.input, "", [])?.root;
  const found: Argument[] = [];
  const queue = [
    { nodes: root ? [root] : [], path: "", keys: [] as Argument["keys"], name: "", above: new Set<Node>() },
  ];
  const required = new Set(expand(root ? [root] : [], fixedParts).flatMap((node) => node.required ?? []));
  for (const { nodes, path, keys, name, above } of queue) {
    const depth = keys.length;
    const parts = expand(nodes, possibleParts);
    if (depth > 0) {
      const types = [...new Set(parts.flatMap((node) => node.type ?? []))];
      const unbounded = (["string", "number"] as const).find(
        (type) =>
          nodes.every((node) => admits(node, type, type === "string" ? boundsLength : boundsSize)) &&
          types.some((one) => one === type || (one === "integer" && type === "number")),
      );
      const free =
        (types.length === 0 || types.includes("string")) && nodes.every((node) => admits(node, "string", narrows));
      const power = free ? powerOf(name, parts, spec) : undefined;
      const isFree = (["string", "number"] as const).some((type) =>
        nodes.every((node) => admits(node, type, () => false)),
      );
      const format = parts.find((node) => node.format)?.format;
      const topLevel = depth === 1;
      found.push({
        path,
        keys,
        topLevel,
        required: topLevel && required.has(name),
        types,
        format,
        isFree,
        unbounded,
        power,
      });
    }
    if (depth === MAX_DEPTH || !parts.some((node) => node.properties ?? node.items ?? node.prefixItems)) continue;
    // A recursive schema is followed once.
    const fresh = parts.filter((node) => !above.has(node));
    const passed = new Set([...above, ...fresh]);
    for (const [key, members] of membersOf(fresh)) {
      if (queue.length > MAX_ARGUMENTS) break;
      const inner = key === undefined ? `${path}[]` : `${path}${path && "."}${key}`;
      queue.push({ nodes: members, path: inner, keys: [...keys, key], name: key ?? name, above: passed });
    }
  }
  return found;
}

/** Properties by name, and a list's items under `undefined`. */
function membersOf(parts: readonly Node[]): Map<string | undefined, Node[]> {
  const members = new Map<string | undefined, Node[]>();
  const add = (key: string | undefined, node: Node): unknown =>
    members.get(key)?.push(node) ?? members.set(key, [node]);
  for (const { properties, prefixItems = [], items } of parts) {
    for (const [key, node] of Object.entries(properties ?? {})) add(key, node);
    const alternatives = items ? [...prefixItems, items] : prefixItems;
    if (alternatives.length > 0) add(undefined, { anyOf: alternatives });
  }
  return members;
}

type Restraint = (parts: readonly Node[]) => boolean;

/** Whether some value of a type gets through a node without meeting a restraint. */
function admits(node: Node, type: "string" | "number", restrained: Restraint, met = new Set<Node>()): boolean {
  const parts = expand([node], fixedParts);
  const fits = (one: Node): boolean =>
    !one.never &&
    !one.enum &&
    (!one.type || one.type.includes(type) || (type === "number" && one.type.includes("integer")));
  if (met.has(node) || !parts.every(fits) || restrained(parts)) return false;
  met.add(node);
  const choices = parts.flatMap(({ anyOf, oneOf }) => [anyOf, oneOf]);
  return choices.every((branches) => branches?.some((branch) => admits(branch, type, restrained, met)) ?? true);
}

const narrows: Restraint = (parts) => parts.some(({ pattern, format = "" }) => pattern || SHORT_FORMATS.test(format));

const boundsLength: Restraint = (parts) =>
  parts.some(
    ({ maxLength, format = "", pattern = "" }) =>
      maxLength !== undefined ||
      SHORT_FORMATS.test(format) ||
      (/^\^.*\$$/s.test(pattern) && !/[*+]|,\}/.test(pattern.replace(/\\.|\[(?:\\.|[^\]\\]){0,200}\]/gs, ""))),
  );

/** zod gives every integer the bounds of a safe one, which bound nothing that matters. */
const boundsSize: Restraint = (parts) => {
  const real = (bound: number | undefined): boolean => Math.abs(bound ?? Number.NaN) < Number.MAX_SAFE_INTEGER;
  return (
    parts.some((node) => real(node.maximum) || real(node.exclusiveMaximum)) &&
    parts.some((node) => real(node.minimum) || real(node.exclusiveMinimum))
  );
};

/** A guess from names and descriptions. A name such as `code` or `query` counts only beside words that confirm it. */
function powerOf(
  name: string,
  parts: readonly Node[],
  { name: tool, description, input }: ToolSpec,
): Power | undefined {
  const words = wordsOf(name);
  const last = words.at(-1) ?? "";
  const own = isObject(input.properties) ? input.properties[name] : undefined;
  const note = isObject(own) && typeof own.description === "string" ? own.description : "";
  const named = wordsOf(tool).join(" ");
  const about = `${named} ${description.slice(0, 2000)} ${note.slice(0, 2000)}`.toLowerCase();
  const runs = /\b(exec|execut\w+|eval|evaluates?|runs?|interpreter|repl|sandbox)\b/;

  if (/^(urls?|uris?|href|links?|endpoint|webhook)$/.test(last)) return "URL";
  if (parts.some(({ format = "" }) => /^(url|[ui]ri(-reference)?)$/.test(format))) return "URL";
  if (last === "sql") return "SQL";
  // A framework names a tool's only argument `input`, and leaves it to the tool's name to say what that is.
  if (/^(input|text|q|source)$/.test(words.join(" "))) {
    if (/\bsql\b/.test(named)) return "SQL";
    if (/\b(shell|bash|terminal)\b/.test(named)) return "shell command";
    if (/\b(python|javascript|repl|interpreter)\b/.test(named)) return "code";
  }
  if (/^(query|queries|statements?|stmt|where|clause)$/.test(last)) {
    const database = /\b(database|db)\b/.test(about) && runs.test(about);
    return database || /\b(sql|sqlite|mysql|postgres\w*|bigquery)\b/.test(`${words.join(" ")} ${about}`)
      ? "SQL"
      : undefined;
  }
  if (/^(cmd|cmdline|argv|bash|shell)$/.test(last) || words.join("") === "commandline") return "shell command";
  if (/^(commands?|script)$/.test(last)) {
    if (/\b(shell|bash|sh|terminal|powershell|cli|command.line)\b/.test(`${words.join(" ")} ${about}`))
      return "shell command";
    if (runs.test(about)) return last === "script" ? "code" : "shell command";
  }
  if (
    /^((source|python|js|javascript|java) ?)?(code|snippet|program)$|^(javascript|js|python)$/.test(words.join(" "))
  ) {
    return runs.test(about) || /\b(python|javascript)\b/.test(named) ? "code" : undefined;
  }
  if (/^(paths?|filepath|filenames?|files?|dirs?|directory|folder|cwd)$/.test(last)) return "path";
  if (words.slice(-2).join(" ") === "file name") return "path";
  const moves = /^(source|src|destination|dest|dst|target)$/.test(words.join(" "));
  return moves && /\b(files?|directory|folder)\b/.test(named) ? "path" : undefined;
}
