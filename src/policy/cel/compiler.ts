import { EvaluationError } from "../evaluation-error.js";
import type { Reads, Scope } from "../types.js";
import { compileIndex, compileSelect } from "./access.js";
import { compileCall, compileOperator } from "./calls.js";
import { compileEquality, compileMembership, compileOrder } from "./comparisons.js";
import { isExhausted } from "./cost.js";
import { compileList, compileLiteral, compileMap } from "./literals.js";
import { compileChain, compileChoice, compileNot } from "./logic.js";
import { compileMacro } from "./macros.js";
import { type Node, textOf } from "./syntax.js";
import { type Cell, type Compiler, constantTerm, type Fault, INVALID, type Run, type Term } from "./term.js";
import { describeKinds, describeType, OPTIONAL, type Type } from "./type.js";

/** A name that an expression may read. */
export interface Variable {
  readonly term: Term;
  /** Whether it may hold something that the model did not write, which a message must not quote. */
  readonly unquotable: boolean;
  /** Whether it may come from outside the call: see `Compiler.ownData`. */
  readonly outside?: boolean;
  readonly reads?: Partial<Reads> | undefined;
}

/** The surroundings of one expression. */
export interface Setting {
  /** Names the tool in a message about its arguments. */
  readonly tool: string | undefined;
  lookUp(name: string): Variable | Fault;
  has(name: string): boolean;
  /** Why the host cannot give `said` or `known`, if it cannot. */
  refusal(name: string): Fault | undefined;
  noteField(map: Type, name: string, offset: number): void;
  report(offset: number, fault: Fault, level: "error" | "warning"): void;
}

export interface Compiled extends Variable {
  readonly reads: Reads;
  /** What `explain` shows. */
  readonly shown: ReadonlyMap<Node, Run>;
  readonly nodes: number;
}

export function compileTree(tree: Node, kinds: number, setting: Setting): Compiled {
  return new TreeCompiler(setting).finish(tree, kinds);
}

class TreeCompiler implements Compiler {
  private readonly cells: Cell[] = [];
  private readonly shown = new Map<Node, Run>();
  private readonly variables = new Map<string, Variable>();
  private readonly paths: { path: string | undefined }[] = [];
  /** Nodes that have no value outside their macro. */
  private readonly dependent = new Set<Node>();
  private nodes = 0;
  private readonly functions = new Set<string>();
  private unquotableReads = 0;
  /** Whether the current node has read something from outside the call. */
  private outside = false;
  private faults = 0;
  /** `faults` when the current node began. A node with a faulty part reports nothing more. */
  private faultsBefore = 0;
  /** The outermost cell that the current node has read so far. */
  private outermostCell = Number.POSITIVE_INFINITY;

  constructor(readonly setting: Setting) {}

  get tool(): string | undefined {
    return this.setting.tool;
  }

  get ownData(): boolean {
    return !this.outside;
  }

  finish(tree: Node, kinds: number): Compiled {
    const { argument: _, ...term } = this.expect(tree, kinds);
    const used = [...this.variables.values()];
    const all = (part: keyof Reads, own: Iterable<string>): string[] => [
      ...new Set([...own, ...used.flatMap(({ reads }) => reads?.[part] ?? [])]),
    ];
    const args = this.paths.flatMap(({ path }) => path ?? []);
    return {
      term: this.faults > 0 ? INVALID : term,
      unquotable: this.unquotableReads > 0,
      outside: this.outside,
      reads: {
        args: all("args", args),
        tables: all("tables", []),
        names: all("names", [...this.variables.keys(), ...this.functions]),
      },
      shown: this.shown,
      nodes: this.nodes,
    };
  }

  compile(node: Node): Term {
    const { faultsBefore, outermostCell, outside } = this;
    this.outside = false;
    this.faultsBefore = this.faults;
    this.outermostCell = Number.POSITIVE_INFINITY;
    this.nodes += 1;
    const compiled = this.dispatch(node);
    const term = this.faults > this.faultsBefore ? INVALID : this.folded(node, compiled);
    this.faultsBefore = faultsBefore;
    this.outside ||= outside;
    if (this.outermostCell < this.cells.length) this.dependent.add(node);
    this.outermostCell = Math.min(outermostCell, this.outermostCell);
    return term;
  }

  compileTracked(node: Node): [Term, boolean] {
    const before = this.unquotableReads;
    return [this.compile(node), this.unquotableReads > before];
  }

  expect(node: Node, kinds: number): Term {
    const term = this.compile(node);
    if (term === INVALID || term.type.kinds & kinds || !term.type.kinds) return term;
    const message = `${textOf(node)} is ${describeType(term.type)}, where ${describeKinds(kinds)} is needed.`;
    return this.report(
      node.start,
      message,
      term.type.kinds === OPTIONAL ? "Add .orValue(…) or .hasValue()." : undefined,
    );
  }

  within<T>(cells: readonly Cell[], compile: () => T): [T, number] {
    const before = this.nodes;
    this.cells.push(...cells);
    const compiled = compile();
    this.cells.length -= cells.length;
    return [compiled, this.nodes - before + 1];
  }

  show(node: Node, term: Term, replaces?: Node): void {
    const usesCell = replaces ? this.outermostCell < this.cells.length : this.dependent.has(node);
    if (usesCell) return;
    if (replaces) this.shown.delete(replaces);
    this.shown.set(node, term.run);
  }

  isDefined(name: string): boolean {
    return this.cells.some((cell) => cell.name === name) || this.setting.has(name);
  }

  usesMemory(at: Node, name: string): boolean {
    const refusal = this.setting.refusal(name);
    if (refusal) this.fail(at, refusal.message, refusal.fix);
    this.functions.add(name);
    this.unquotableReads += 1;
    return !refusal;
  }

  noteField(map: Type, name: string, offset: number): void {
    this.setting.noteField(map, name, offset);
  }

  fail(at: Node | number, message: string, fix?: string): Term {
    return this.faults > this.faultsBefore
      ? INVALID
      : this.report(typeof at === "number" ? at : at.start, message, fix);
  }

  warn(at: Node, message: string, fix?: string): void {
    this.setting.report(at.start, { message, fix }, "warning");
  }

  private report(offset: number, message: string, fix: string | undefined): Term {
    this.faults += 1;
    this.setting.report(offset, { message, fix }, "error");
    return INVALID;
  }

  /** Evaluates at load what depends on nothing, so that a bad date or duration is found then. */
  private folded(node: Node, term: Term): Term {
    if (!term.foldable || isExhausted()) return term;
    try {
      return constantTerm(term.run(undefined as unknown as Scope), term.type);
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      return isExhausted() ? term : this.report(node.start, `${textOf(node)} has no value.`, error.message);
    }
  }

  private dispatch(node: Node): Term {
    switch (node.op) {
      case "value":
        return compileLiteral(this, node);
      case "id":
        return this.variable(node, node.args);
      case "list":
        return compileList(this, node);
      case "map":
        return compileMap(this, node);
      case ".":
      case ".?":
        return compileSelect(this, node);
      case "[]":
      case "[?]":
        return compileIndex(this, node);
      case "&&":
      case "||":
        return compileChain(this, node);
      case "!_":
        return compileNot(this, node);
      case "?:":
        return compileChoice(this, node);
      case "==":
      case "!=":
        return compileEquality(this, node);
      case "<":
      case "<=":
      case ">":
      case ">=":
        return compileOrder(this, node);
      case "in":
        return compileMembership(this, node);
      case "call":
      case "rcall":
        return compileMacro(this, node) ?? compileCall(this, node);
      default:
        return compileOperator(this, node);
    }
  }

  private variable(node: Node, name: string): Term {
    const depth = this.cells.findLastIndex((cell) => cell.name === name);
    const cell = this.cells[depth];
    const found = cell ?? this.setting.lookUp(name);
    if ("message" in found) return this.fail(node, found.message, found.fix);
    if (found.term === INVALID) this.faults += 1;
    if (found.unquotable) this.unquotableReads += 1;
    if (found.outside) this.outside = true;
    if (cell) this.outermostCell = depth;
    else {
      this.variables.set(name, found);
      this.shown.set(node, found.term.run);
    }
    if (!found.term.argument) return found.term;
    const argument = { ...found.term.argument };
    this.paths.push(argument);
    return { ...found.term, argument };
  }
}
