import type { Scope } from "../types.js";
import type { Node } from "./syntax.js";
import { dyn, type Type } from "./type.js";

export type Run = (scope: Scope) => unknown;

/** A checked and compiled part of an expression. */
export interface Term {
  readonly type: Type;
  readonly run: Run;
  /** Present when the value is known at load. */
  readonly constant?: { readonly value: unknown } | undefined;
  /** Whether all of its parts are constant, so that `run` needs no scope. */
  readonly foldable?: boolean | undefined;
  /** The argument that it is. Selecting a field extends the path in place, so only the longest one remains. */
  readonly argument?: { path: string | undefined } | undefined;
  /** On a fact table: how to get an entry that it lacks, as a sentence. */
  readonly supply?: string | undefined;
}

/** A macro's variable. Macros cannot recurse, so one cell for each is enough. */
export interface Cell {
  readonly name: string;
  readonly term: Term;
  /** Whether it may hold something that the model did not write, which a message must not quote. */
  readonly unquotable: boolean;
  /** Whether it may come from outside the call: see `Compiler.ownData`. */
  readonly outside?: boolean;
}

export interface Fault {
  readonly message: string;
  readonly fix?: string | undefined;
}

/** What the compiler of one kind of node may ask of the whole. */
export interface Compiler {
  readonly tool: string | undefined;
  /**
   * Whether the current node has so far read only the call's own result and arguments, and constants.
   * Only then is a missing field or a wrong type `absent`, and not a fault of the context or the facts.
   */
  readonly ownData: boolean;
  compile(node: Node): Term;
  /** Compiles a node, and tells whether its value may hold something that the model did not write. */
  compileTracked(node: Node): [term: Term, unquotable: boolean];
  /** Compiles a node that must have one of these kinds. */
  expect(node: Node, kinds: number): Term;
  /** Compiles a macro's body, and gives the steps that one evaluation of it costs. */
  within<T>(cells: readonly Cell[], compile: () => T): [compiled: T, steps: number];
  /** Notes a value that `explain` shows, in place of the one that it was selected from. */
  show(node: Node, term: Term, replaces?: Node): void;
  isDefined(name: string): boolean;
  /** Notes that a function of the conversation's memory is called. False after reporting that the host lacks it. */
  usesMemory(at: Node, name: "said" | "known"): boolean;
  /** Notes a field that is asked of a map by name. */
  noteField(map: Type, name: string, offset: number): void;
  fail(at: Node | number, message: string, fix?: string): Term;
  warn(at: Node, message: string, fix?: string): void;
}

/** Stands for a part with a mistake. A policy that holds one never loads. */
export const INVALID: Term = {
  type: dyn,
  run() {
    throw new Error("The expression did not compile.");
  },
};

export function constantTerm(value: unknown, type: Type): Term {
  return { type, run: () => value, constant: { value } };
}
