import {
  Composer,
  CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  type ParsedNode,
  Parser,
  type Scalar,
  type YAMLError,
} from "yaml";
import { clip, figure, quote } from "../../core/index.js";
import type { ScalarStyle } from "./positions.js";

export interface ScalarItem {
  readonly kind: "scalar";
  readonly at: number;
  readonly value: string | number | boolean | null;
  /** As written in the file, quotes included. */
  readonly raw: string;
  readonly style: ScalarStyle;
  /** The comment that ends a plain scalar on its own line. */
  readonly comment: { readonly at: number; readonly text: string } | undefined;
}

export interface Entry {
  readonly key: string;
  readonly at: number;
  readonly value: Item;
}

export type Item =
  | ScalarItem
  | { readonly kind: "list"; readonly at: number; readonly items: readonly Item[] }
  | { readonly kind: "map"; readonly at: number; readonly entries: readonly Entry[]; readonly flow: boolean };

type Report = (offset: number, message: string, fix?: string) => void;

const MAX_TOKENS = 250_000;
const MAX_NESTING = 64;
/** In characters. It holds with aliases expanded too, where a value counts as four at least. */
export const MAX_SIZE = 1_000_000;

const STYLES: Record<string, ScalarStyle> = { PLAIN: "plain", QUOTE_SINGLE: "single", QUOTE_DOUBLE: "double" };
const QUOTE_IT = "If this is a condition or a sentence, put it in quotes, or write >- and move it to the next line.";
/** In a file that does not parse, these are the likely causes, which the parser's own messages do not name. */
const PASTING_SLIPS: [RegExp, string, string][] = [
  [/^\t/m, "This line begins with a tab.", "Indent with spaces."],
  [/(?<=^|[ :-])\u00a0/m, "This is a no-break space.", "Replace each with a plain space."],
  [/^```/m, "This line is a Markdown fence.", "Remove it."],
];
const TOO_DEEP = `The policy is nested more than ${MAX_NESTING} levels deep.`;

/** Reads YAML into plain items that know where they stand. Undefined when the text is too broken to go on. */
export function readYaml(text: string, report: Report, maxTokens = MAX_TOKENS): Item | undefined {
  const tokens = tokenize(text, report, maxTokens);
  if (!tokens) return undefined;
  const [document, second] = compose(tokens, text.length);
  if (second?.contents && !(isScalar(second.contents) && second.contents.value === null)) {
    report(second.range[0], "A policy is one YAML document, and a second one begins here.", "Remove the --- line.");
  }
  if (document?.errors.length) {
    reportErrors(text, document.errors, report);
    return undefined;
  }
  return new TreeBuilder(text, report).root(document?.contents ?? null);
}

/** Runs the parser a token at a time, to stop at a limit before memory is spent, and to see where tags stand. */
function tokenize(text: string, report: Report, maxTokens: number): CST.Token[] | undefined {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let [count, tagged, previous] = [0, false, ""];
  for (const lexeme of new Lexer().lex(text)) {
    if (previous !== CST.SCALAR && CST.tokenType(lexeme) === "tag") {
      tagged = true;
      report(
        parser.offset,
        `YAML reads ${quote(lexeme, 40)} as a tag, and drops it.`,
        "Put the whole condition in quotes.",
      );
    }
    previous = lexeme;
    tokens.push(...parser.next(lexeme));
    count += 1;
    if (count > maxTokens || parser.stack.length > MAX_NESTING + 2) {
      report(
        parser.offset,
        count > maxTokens ? `The policy has more than ${figure(maxTokens)} YAML tokens.` : TOO_DEEP,
      );
      return undefined;
    }
  }
  return tagged ? undefined : [...tokens, ...parser.end()];
}

/** The first two documents. */
function compose(tokens: CST.Token[], length: number): (Document.Parsed | undefined)[] {
  const composer = new Composer({ schema: "core", version: "1.2", merge: false, uniqueKeys: false });
  // The composer makes an Error for every broken character and cannot be stopped, and their stack traces would take seconds.
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  try {
    const [first, second] = composer.compose(tokens, true, length);
    return [first, second];
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/** One slip sets off several errors on its line, of which the first is the telling one. */
function reportErrors(text: string, errors: YAMLError[], report: Report): void {
  for (const [pattern, message, fix] of PASTING_SLIPS) {
    const offset = text.search(pattern);
    if (offset >= 0) report(offset, message, fix);
  }
  const lines = new Set<number>();
  for (const { code, message, pos } of errors.slice(0, 1000)) {
    const line = text.lastIndexOf("\n", pos[0] - 1);
    if (lines.has(line)) continue;
    lines.add(line);
    const fix = code === "TAB_AS_INDENT" ? "Indent with spaces." : code === "BAD_INDENT" ? undefined : QUOTE_IT;
    report(pos[0], `This is not valid YAML: ${clip(message, 160).replace(/\.?$/, ".")}`, fix);
  }
}

class TreeBuilder {
  private readonly anchors = new Map<string, { item: Item; size: number; height: number }>();
  private size = 0;
  private deepest = 0;
  private broken = false;

  constructor(
    private readonly text: string,
    private readonly report: Report,
  ) {}

  root(node: ParsedNode | null): Item | undefined {
    const item = this.convert(node, 0, 0);
    return this.broken ? undefined : item;
  }

  private convert(node: ParsedNode | null, near: number, depth: number): Item {
    if (!node) return nothingAt(near);
    const at = node.range[0];
    if (isAlias(node)) return this.alias(node.source, at, depth);
    const { size, deepest } = this;
    this.size += isScalar(node) ? Math.max(4, node.range[1] - at) : 4;
    this.deepest = depth;
    let item: Item;
    if (isScalar(node)) item = this.scalar(node);
    else if (isMap(node))
      item = { kind: "map", at, entries: this.entries(node.items, at, depth), flow: node.flow === true };
    else item = { kind: "list", at, items: node.items.map((one) => this.convert(one as ParsedNode, at, depth + 1)) };
    // An anchor counts only once its value is whole, so nothing can hold itself.
    if (node.anchor) this.anchors.set(node.anchor, { item, size: this.size - size, height: this.deepest - depth });
    this.deepest = Math.max(deepest, this.deepest);
    return item;
  }

  private alias(name: string, at: number, depth: number): Item {
    const anchor = this.anchors.get(name);
    if (!anchor) return this.abandon(at, `No anchor before this alias is named ${quote(name)}.`, QUOTE_IT);
    this.size += anchor.size;
    this.deepest = Math.max(this.deepest, depth + anchor.height);
    if (this.deepest > MAX_NESTING) return this.abandon(at, TOO_DEEP);
    if (this.size <= MAX_SIZE) return anchor.item;
    const message = `Aliases expand the policy to more than ${figure(MAX_SIZE)} characters.`;
    return this.abandon(at, message, "Share rules through `groups`.");
  }

  private abandon(at: number, message: string, fix?: string): Item {
    if (!this.broken) this.report(at, message, fix);
    this.broken = true;
    return nothingAt(at);
  }

  private scalar(node: Scalar.Parsed): ScalarItem {
    const [at, end] = node.range;
    const style = STYLES[node.type ?? "PLAIN"] ?? "block";
    const trailing = /[ \t]+(#.*)/y;
    trailing.lastIndex = end;
    const text = style === "plain" ? trailing.exec(this.text)?.[1] : undefined;
    const comment = text === undefined ? undefined : { at: trailing.lastIndex - text.length, text };
    return {
      kind: "scalar",
      at,
      value: node.value as ScalarItem["value"],
      raw: this.text.slice(at, end),
      style,
      comment,
    };
  }

  private entries(pairs: { key: ParsedNode; value: ParsedNode | null }[], near: number, depth: number): Entry[] {
    const entries = new Map<string, Entry>();
    for (const pair of pairs) {
      const name = this.convert(pair.key, near, depth + 1);
      const value = this.convert(pair.value, name.at, depth + 1);
      const key = name.kind !== "scalar" ? undefined : typeof name.value === "string" ? name.value : name.raw;
      if (key === undefined) this.report(name.at, "A key must be a name.", QUOTE_IT);
      else if (entries.has(key))
        this.report(name.at, `The key ${quote(key)} appears twice.`, "Merge the two, or remove one.");
      else entries.set(key, { key, at: name.at, value });
    }
    return [...entries.values()];
  }
}

function nothingAt(at: number): ScalarItem {
  return { kind: "scalar", at, value: null, raw: "", style: "plain", comment: undefined };
}
