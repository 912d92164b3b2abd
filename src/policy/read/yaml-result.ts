import { type Item, readYaml } from "./yaml-tree.js";

// These are lower than a policy's limits, since a result is parsed while other calls wait, and anyone may have written it.
const MAX_LENGTH = 250_000;
const MAX_TOKENS = 100_000;

const PYTHON_TOKEN = /'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|[\w.+-]+|[{}[\](),:]|\s+/y;
const PYTHON_WORD = /^(?:True|False|None|true|false|null|nan|-?inf|-?\d[\d.e+-]*)$/;
const PYTHON_RENAMES = new Map([
  ["None", "null"],
  ["(", "["],
  [")", "]"],
  [":", ": "],
]);

/**
 * A tool's text as plain JSON values, for `parse: yaml`. Gives the text itself when it is not YAML, is too large or deep,
 * or has a key twice, as it may when a field's text was written to forge another field.
 */
export function parseYamlResult(text: string): unknown {
  if (text.length > MAX_LENGTH) return text;
  const isFlow = /^\s*[{[(]/.test(text);
  const python = isFlow || text.trim() === "None" ? fromPython(text) : undefined;
  // Python writes a quote inside a string as \', where YAML would end the string and read the rest as fields.
  if (isFlow && python === undefined && text.includes("\\'")) return text;
  const faults: number[] = [];
  const root = readYaml(python ?? text, (offset) => faults.push(offset), MAX_TOKENS);
  if (!root || faults.length > 0) return text;
  const value = toValue(root);
  // Prose is one YAML scalar, whose folded lines and comments must not be lost.
  const isProse = root.kind === "scalar" && (typeof value === "string" || root.raw === "" || text.includes("#"));
  return isProse ? text : value;
}

/** Rewrites a value as Python prints it into YAML. Undefined for any other text. */
function fromPython(text: string): string | undefined {
  let yaml = "";
  PYTHON_TOKEN.lastIndex = 0;
  while (PYTHON_TOKEN.lastIndex < text.length) {
    const token = PYTHON_TOKEN.exec(text)?.[0];
    if (token === undefined || (/^[\w.+-]/.test(token) && !PYTHON_WORD.test(token))) return undefined;
    if (token.startsWith("'") && text[PYTHON_TOKEN.lastIndex] === "'") return undefined;
    yaml += /^['"]/.test(token) ? doubleQuoted(token.slice(1, -1)) : (PYTHON_RENAMES.get(token) ?? token);
  }
  return yaml;
}

/** YAML's double quotes have all the escapes that Python prints, but for \'. */
function doubleQuoted(body: string): string {
  return `"${body.replace(/\\.|"/g, (found) => (found === "\\'" ? "'" : found === '"' ? '\\"' : found))}"`;
}

function toValue(item: Item): unknown {
  if (item.kind === "list") return item.items.map(toValue);
  if (item.kind === "map") return Object.fromEntries(item.entries.map(({ key, value }) => [key, toValue(value)]));
  const { value, raw } = item;
  if (typeof value !== "number") return value;
  // A long integer, a leading zero or plus, and hexadecimal digits mark an identifier, which a number would change.
  const isPlain = /^-?(?:0|[1-9]\d*)(?:\.\d*(?:e[+-]?\d+)?|e[+-]\d+)?$/i.test(raw);
  return isPlain && (/^-?\d+$/.test(raw) ? Number.isSafeInteger(value) : Number.isFinite(value)) ? value : raw;
}
