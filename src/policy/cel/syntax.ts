import { clip, type Place } from "../../core/index.js";
import { memo } from "./type.js";

/** A whole number is a bigint, so that one too large to be exact can be told from its neighbour. */
export type Literal = string | number | bigint | boolean | null | Uint8Array;
export type Infix = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "+" | "-" | "*" | "/" | "%";

interface Branch<Op, Args> {
  readonly op: Op;
  readonly args: Args;
  /** The text of the whole expression. */
  readonly input: string;
  readonly start: number;
  readonly end: number;
  /** Where the name of a selected field starts. For other nodes, `start`. */
  readonly pos: number;
}

interface Prefixed<Op> extends Branch<Op, unknown> {
  readonly args: Node;
}

export type Node =
  | Branch<"value", Literal>
  | Branch<"id", string>
  | Branch<"list", Node[]>
  | Branch<"map", [key: Node, value: Node][]>
  | Branch<".", [target: Node, field: string]>
  | Branch<".?", [target: Node, field: string]>
  | Branch<"[]", [target: Node, key: Node]>
  | Branch<"[?]", [target: Node, key: Node]>
  | Branch<"call", [name: string, args: Node[]]>
  | Branch<"rcall", [name: string, target: Node, args: Node[]]>
  | Prefixed<"!_">
  | Prefixed<"-_">
  | Branch<"?:", [condition: Node, whenTrue: Node, whenFalse: Node]>
  | Operation<Infix>;
type Operation<Op> = Op extends Infix ? Branch<Op, Operands> : never;
type Operands = [left: Node, right: Node];
export type NodeOf<Op extends Node["op"]> = Extract<Node, { op: Op }>;

/** An expression as it stands in a policy. */
export interface Source {
  readonly text: string;
  /** Undefined after a syntax error, which has been reported. */
  readonly tree: Node | undefined;
  readonly place: Place;
  placeAt(offset: number): Place;
}

const STRINGS_AND_COMMENTS = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/.*/g;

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
