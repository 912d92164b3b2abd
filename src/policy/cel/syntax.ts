import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import type { Place } from "../../core/index.js";
import { clip, figure } from "../../core/index.js";
import { memo } from "./type.js";

export type Node = ASTNode;
export type NodeOf<Op extends Node["op"]> = Extract<Node, { op: Op }>;

/** An expression as it stands in a policy. */
export interface Source {
  readonly text: string;
  /** Undefined after a syntax error, which has been reported. */
  readonly tree: Node | undefined;
  readonly place: Place;
  placeAt(offset: number): Place;
}

export interface SyntaxFault {
  readonly offset: number;
  readonly message: string;
  readonly fix?: string | undefined;
}

const MAX_LENGTH = 10_000;
const MAX_DEPTH = 64;

const TOO_DEEP: SyntaxFault = {
  offset: 0,
  message: `the expression is nested more than ${MAX_DEPTH} levels deep.`,
  fix: "Name some of its parts under `let`.",
};
const TOKENS: Record<string, string> = {
  EOF: "the end of the expression",
  LPAREN: '"("',
  RPAREN: '")"',
  LBRACKET: '"["',
  RBRACKET: '"]"',
  RBRACE: '"}"',
  COLON: '":"',
  IDENTIFIER: "a name",
};
const HINTS: [RegExp, string][] = [
  [/^(=(?!=)|and\b|or\b|&(?!&)|\|(?!\|))/i, "Write == to compare, && for and, || for or, and ! for not."],
  [/^not\b/, "Write !(a in b)."],
  [/^#/, "A comment inside an expression begins with //."],
  [/^[“”‘’]/, "Use straight quotes."],
  [/^\\/, 'Double the backslash, or write a raw string such as r"\\d+".'],
];
const STRINGS_AND_COMMENTS = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/.*/g;

let parser: Environment | undefined;

export function parseExpression(text: string): { tree: Node } | SyntaxFault {
  if (text.length > MAX_LENGTH) {
    const message = `the expression is longer than ${figure(MAX_LENGTH)} characters.`;
    return { offset: 0, message, fix: "Move its data to `constants`, and name its parts under `let`." };
  }
  parser ??= new Environment({
    enableOptionalTypes: true,
    limits: { maxDepth: 2 * MAX_DEPTH, maxListElements: MAX_LENGTH, maxMapEntries: MAX_LENGTH },
  });
  try {
    const tree = parser.parse(text).ast;
    return isTooDeep(tree, 1) ? TOO_DEEP : { tree };
  } catch (error) {
    if (error instanceof RangeError) return TOO_DEEP;
    if (!(error instanceof ParseError)) throw error;
    return error.summary.includes("maxDepth") ? TOO_DEEP : explained(error, text);
  }
}

function explained(error: ParseError, text: string): SyntaxFault {
  const offset = Math.min(error.range?.start ?? 0, text.length);
  const found = text.slice(offset, error.range?.end).trim();
  const shown = found ? JSON.stringify(clip(found, 40)) : "end of the expression";
  const fix = HINTS.find(([pattern]) => pattern.test(text.slice(offset)))?.[1];
  const expected = /^Expected (\w+), got/.exec(error.summary)?.[1];
  if (expected) return { offset, message: `unexpected ${shown}: expected ${TOKENS[expected] ?? expected}.`, fix };
  if (error.code.startsWith("unexpected_")) return { offset, message: `unexpected ${shown}.`, fix };
  const summary = clip(error.summary, 120);
  return { offset, message: `${summary.charAt(0).toLowerCase()}${summary.slice(1)}.`, fix };
}

function isTooDeep(node: Node, depth: number): boolean {
  return depth > MAX_DEPTH || childrenOf(node).some((child) => isTooDeep(child, depth + 1));
}

function childrenOf(node: Node): Node[] {
  if (node.op === "value" || node.op === "id") return [];
  if (node.op === "&&" || node.op === "||") return operandsOf(node);
  return ([node.args] as unknown[]).flat(2).filter((part) => typeof part === "object") as Node[];
}

/** All operands of a chain such as `a && b && c`, which counts as one level however long it is. */
export function operandsOf(chain: NodeOf<"&&" | "||">): Node[] {
  const operands: Node[] = [];
  let rest: Node = chain;
  while (rest.op === chain.op) {
    const [left, right]: [Node, Node] = (rest as typeof chain).args;
    operands.push(right);
    rest = left;
  }
  return [rest, ...operands.reverse()];
}

/** The start and end of each `//` comment. */
export function commentsIn(text: string): [start: number, end: number][] {
  if (!text.includes("//")) return [];
  const comments = [...text.matchAll(STRINGS_AND_COMMENTS)].filter(([found]) => found.startsWith("//"));
  return comments.map((match) => [match.index, match.index + match[0].trimEnd().length]);
}

/** A node's text on one line. The parser's range leaves out parentheses at either end, so they are put back. */
export const textOf = memo((node: Node): string => {
  const text = node.input.slice(node.start, node.end);
  let [open, unopened] = [0, 0];
  for (const char of text.replace(STRINGS_AND_COMMENTS, "")) {
    if (char === "(") open += 1;
    else if (char === ")" && open > 0) open -= 1;
    else if (char === ")") unopened += 1;
  }
  return clip(`${"(".repeat(unopened)}${text}${")".repeat(open)}`.replace(/\s+/g, " "), 120);
});
