// Reads the text of an expression into a tree. Policies are a stored format, so what parses here must keep its tree.
import { clip, figure } from "../../core/index.js";
import { type Infix, type Literal, type Node, operandsOf } from "./syntax.js";

export interface SyntaxFault {
  readonly offset: number;
  readonly message: string;
  readonly fix?: string | undefined;
}

type Shape = { [One in Node as One["op"]]: Pick<One, "op" | "args"> }[Node["op"]];

interface Token {
  /** Empty at the end of the expression. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const MAX_LENGTH = 10_000;
const MAX_DEPTH = 64;
const MAX_ARGUMENTS = 32;
/** Bounds the parser's own recursion, in which parentheses count although they add no level to the tree. */
const MAX_NESTING = 2 * MAX_DEPTH;

const TOO_DEEP: SyntaxFault = {
  offset: 0,
  message: `the expression is nested more than ${MAX_DEPTH} levels deep.`,
  fix: "Name some of its parts under `let`.",
};

/** From the loosest to the tightest. */
const PRECEDENCE: readonly (readonly Infix[])[] = [
  ["||"],
  ["&&"],
  ["==", "!="],
  ["<", "<=", ">", ">=", "in"],
  ["+", "-"],
  ["*", "/", "%"],
];
const CONSTANTS = new Map<string, Literal>([
  ["true", true],
  ["false", false],
  ["null", null],
]);
/** These may name a field, but not a variable or a function. */
const RESERVED =
  "as break const continue else for function if import let loop namespace package return var void while __proto__ prototype".split(
    " ",
  );
const HINTS: [RegExp, string][] = [
  [/^(=(?!=)|and\b|or\b|&(?!&)|\|(?!\|))/i, "Write == to compare, && for and, || for or, and ! for not."],
  [/^not\b/, "Write !(a in b)."],
  [/^#/, "A comment inside an expression begins with //."],
  [/^[“”‘’]/, "Use straight quotes."],
  [/^\.\d/, "Write a digit before the point, as in 0.5."],
];

const SPACE = /[ \t\r\n]+|\/\/[^\n]*/;
/** A backslash keeps the next character from closing a string, in a raw string too. */
const STRING = /[bBrR]?(?:("""|''')(?:\\.|[^\\])*?\1|(?!"""|''')(["'])(?:\\.|[^\\\r\n])*?\2)/;
const UNCLOSED_STRING = /[bBrR]?["']/;
const NUMBER = /0[xX][\da-fA-F]+[uU]?|\d+(?:[uU]|(?:\.\d+)?(?:[eE][+-]?\d+)?)/;
const WORD_OR_SIGN = /\w+|[=!<>]=|&&|\|\||./;
const TOKEN = new RegExp(
  [SPACE, STRING, UNCLOSED_STRING, NUMBER, WORD_OR_SIGN].map((one) => one.source).join("|"),
  "gsu",
);

const ESCAPE = /\\(?:[0-3][0-7]{2}|[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gsu;
const ESCAPED: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const ESCAPE_FORMS: [RegExp, string][] = [
  [/^[xX]/, "Write two hexadecimal digits, as in \\x41."],
  [/^[uU]/, "Write a code point that is no surrogate, as in \\u00e9 or \\U0001F600."],
  [/^[0-7]/, "Write three octal digits, up to \\377."],
];

export function parseExpression(text: string): { tree: Node } | SyntaxFault {
  if (text.length > MAX_LENGTH) {
    const message = `the expression is longer than ${figure(MAX_LENGTH)} characters.`;
    return { offset: 0, message, fix: "Move its data to `constants`, and name its parts under `let`." };
  }
  try {
    const tree = new Parser(text).whole();
    return isTooDeep(tree, 1) ? TOO_DEEP : { tree };
  } catch (error) {
    if (error instanceof ParseError) return error.fault;
    throw error;
  }
}

class ParseError extends Error {
  constructor(readonly fault: SyntaxFault) {
    super(fault.message);
  }
}

function fail(offset: number, message: string, fix?: string): never {
  throw new ParseError({ offset, message, fix });
}

class Parser {
  /** The next token, which has not been taken yet. */
  private token: Token;
  /** Where the last token taken ends. */
  private end = 0;
  private nesting = 0;

  constructor(private readonly input: string) {
    this.token = tokenAt(input, 0);
  }

  whole(): Node {
    const tree = this.expression();
    return this.token.text === "" ? tree : this.unexpected();
  }

  private expression(): Node {
    this.deepen();
    let node = this.infix(0);
    if (this.accept("?")) {
      const whenTrue = this.expression();
      this.expect(":");
      const whenFalse = this.expression();
      node = this.node({ op: "?:", args: [node, whenTrue, whenFalse] }, node.start, whenFalse.end);
    }
    this.nesting -= 1;
    return node;
  }

  private infix(level: number): Node {
    const operators = PRECEDENCE[level];
    if (!operators) return this.prefixed();
    let left = this.infix(level + 1);
    while (operators.includes(this.token.text as Infix)) {
      const op = this.take().text as Infix;
      const right = this.infix(level + 1);
      left = this.node({ op, args: [left, right] }, left.start, right.end);
    }
    return left;
  }

  private prefixed(): Node {
    const signs: Token[] = [];
    while (this.token.text === "!" || this.token.text === "-") signs.push(this.take());
    return signs.reduceRight(
      (operand, { text, start }) => this.node({ op: text === "!" ? "!_" : "-_", args: operand }, start, operand.end),
      this.suffixed(),
    );
  }

  private suffixed(): Node {
    const { nesting } = this;
    let node = this.primary();
    while (this.token.text === "." || this.token.text === "[") {
      this.deepen();
      node = this.take().text === "." ? this.member(node) : this.index(node);
    }
    this.nesting = nesting;
    return node;
  }

  private member(target: Node): Node {
    const op = this.accept("?") ? ".?" : ".";
    const { text, start, end } = isName(this.token.text) ? this.take() : this.unexpected("a name");
    if (op === "." && this.accept("(")) {
      return this.node({ op: "rcall", args: [text, target, this.callArguments()] }, target.start, this.end);
    }
    return { ...this.node({ op, args: [target, text] }, target.start, end), pos: start };
  }

  private index(target: Node): Node {
    const op = this.accept("?") ? "[?]" : "[]";
    const key = this.expression();
    this.expect("]");
    return this.node({ op, args: [target, key] }, target.start, this.end);
  }

  private primary(): Node {
    const { text, start } = this.token;
    if (this.accept("(")) {
      const inner = this.expression();
      this.expect(")");
      return inner;
    }
    const ending = (shape: Shape): Node => this.node(shape, start, this.end);
    if (this.accept("[")) return ending({ op: "list", args: this.until("]", () => this.expression()) });
    if (this.accept("{")) return ending({ op: "map", args: this.until("}", () => this.entry()) });
    const value = literalOf(this.token);
    if (value === undefined && !isName(text)) this.unexpected();
    if (RESERVED.includes(text)) fail(start, `"${text}" is a reserved word.`);
    this.take();
    if (value !== undefined) return ending({ op: "value", args: value });
    return ending(this.accept("(") ? { op: "call", args: [text, this.callArguments()] } : { op: "id", args: text });
  }

  private entry(): [Node, Node] {
    const key = this.expression();
    this.expect(":");
    return [key, this.expression()];
  }

  private callArguments(): Node[] {
    const args = this.until(")", () => this.expression());
    const extra = args[MAX_ARGUMENTS];
    return extra ? fail(extra.start, `a call takes at most ${MAX_ARGUMENTS} arguments.`, "Pass a list.") : args;
  }

  /** Reads items with commas between them, and perhaps one after the last. */
  private until<T>(closing: string, read: () => T): T[] {
    const items: T[] = [];
    while (this.token.text !== closing) {
      items.push(read());
      if (!this.accept(",")) break;
    }
    this.expect(closing);
    return items;
  }

  private node(shape: Shape, start: number, end: number): Node {
    return { op: shape.op, args: shape.args, input: this.input, start, end, pos: start } as Node;
  }

  private deepen(): void {
    this.nesting += 1;
    if (this.nesting > MAX_NESTING) throw new ParseError(TOO_DEEP);
  }

  private take(): Token {
    const taken = this.token;
    this.end = taken.end;
    this.token = tokenAt(this.input, taken.end);
    return taken;
  }

  private accept(text: string): boolean {
    const found = this.token.text === text;
    if (found) this.take();
    return found;
  }

  private expect(text: string): void {
    if (!this.accept(text)) this.unexpected(`"${text}"`);
  }

  private unexpected(expected?: string): never {
    const { text, start } = this.token;
    const shown = text ? JSON.stringify(clip(text, 40)) : "end of the expression";
    const fix = HINTS.find(([pattern]) => pattern.test(this.input.slice(start)))?.[1];
    return fail(start, `unexpected ${shown}${expected ? `: expected ${expected}` : ""}.`, fix);
  }
}

function tokenAt(input: string, start: number): Token {
  TOKEN.lastIndex = start;
  for (let match = TOKEN.exec(input); match; match = TOKEN.exec(input)) {
    if (!/^(?:[ \t\r\n]|\/\/)/.test(match[0])) return { text: match[0], start: match.index, end: TOKEN.lastIndex };
  }
  return { text: "", start: input.length, end: input.length };
}

function isName(text: string): boolean {
  return /^[a-zA-Z_]\w*$/.test(text) && text !== "in" && !CONSTANTS.has(text);
}

/** Undefined when the token is no literal. */
function literalOf(token: Token): Literal | undefined {
  const { text, start } = token;
  if (/^[bBrR]?["']/.test(text)) return stringOf(token);
  if (!/^\d/.test(text)) return CONSTANTS.get(text);
  if (/^0x|^\d+u?$/i.test(text)) return BigInt(text.replace(/u$/i, ""));
  return Number.isFinite(Number(text)) ? Number(text) : fail(start, `${clip(text, 40)} is too large a number.`);
}

function stringOf({ text, start }: Token): string | Uint8Array {
  const [opening = "", prefix = "", quote = ""] = /^(\w?)("""|'''|.)/.exec(text) ?? [];
  if (text === opening) {
    fail(start, "this string is not closed.", "Close it on the same line, or put three quotes at each end.");
  }
  const body = text.slice(opening.length, -quote.length);
  if (prefix.toLowerCase() === "r") return body;
  const value = body.replace(ESCAPE, (found, at: number) => unescaped(found.slice(1), start + opening.length + at));
  return prefix ? Uint8Array.from(value.split(""), (char) => char.charCodeAt(0)) : value;
}

/** The character that a backslash and `code` stand for. */
function unescaped(code: string, offset: number): string {
  const char = "\\?\"'`".includes(code) ? code : ESCAPED[code];
  if (char) return char;
  if (code.length > 2) {
    const point = /^\d/.test(code) ? Number.parseInt(code, 8) : Number.parseInt(code.slice(1), 16);
    if (point < 0xd800 || (point > 0xdfff && point <= 0x10ffff)) return String.fromCodePoint(point);
  }
  const form = ESCAPE_FORMS.find(([pattern]) => pattern.test(code))?.[1];
  const fix = 'For a backslash itself, double it, or write a raw string such as r"\\d+".';
  return fail(offset, `\\${code.trim()} is not a valid escape.`, form ? `${form} ${fix}` : fix);
}

function isTooDeep(node: Node, depth: number): boolean {
  return depth > MAX_DEPTH || childrenOf(node).some((child) => isTooDeep(child, depth + 1));
}

function childrenOf(node: Node): Node[] {
  if (node.op === "value" || node.op === "id") return [];
  if (node.op === "&&" || node.op === "||") return operandsOf(node);
  return ([node.args] as unknown[]).flat(2).filter((part) => typeof part === "object") as Node[];
}
