import { EvaluationError } from "../evaluation-error.js";
import { defer } from "./cost.js";
import { type Node, type NodeOf, operandsOf, textOf } from "./syntax.js";
import type { Compiler, Run, Term } from "./term.js";
import { BOOL, bool, describeKinds, union } from "./type.js";
import { describeValue } from "./values.js";

export function wrongKind(node: Node, value: unknown, kinds: number, cause?: { absent: boolean }): EvaluationError {
  const message = `${textOf(node)} is ${describeValue(value)}, where ${describeKinds(kinds)} is needed.`;
  return new EvaluationError(message, undefined, cause);
}

/** A field that holds "timeout" where true was expected is there, and may well mean a failure. So it is not `absent`. */
export function isAbsentCondition(node: Node | undefined, value: unknown): boolean {
  return value === null || (node?.op === "id" && node.args === "result");
}

/** Operators that give a boolean or throw, whatever their operands turn out to be. */
const ALWAYS_BOOLEAN = new Set(["==", "!=", "<", "<=", ">", ">=", "in", "&&", "||", "!_"]);

/** Compiles a node to a function that gives true or false, or throws. */
export function compileCondition(compiler: Compiler, node: Node): Run {
  const { run } = compiler.expect(node, BOOL);
  if (ALWAYS_BOOLEAN.has(node.op)) return run;
  const { ownData } = compiler;
  return (scope) => {
    const value = run(scope);
    if (typeof value === "boolean") return value;
    throw wrongKind(node, value, BOOL, { absent: ownData && isAbsentCondition(node, value) });
  };
}

/** As in CEL, an operand that decides the result wins over an error in any other, on either side. */
export function compileChain(compiler: Compiler, node: NodeOf<"&&" | "||">): Term {
  const operands = operandsOf(node).map((operand) => compileCondition(compiler, operand));
  const decisive = node.op === "||";
  return {
    type: bool,
    run(scope) {
      let error: EvaluationError | undefined;
      for (const operand of operands) {
        try {
          if (operand(scope) === decisive) return decisive;
        } catch (thrown) {
          error = defer(thrown, error);
        }
      }
      if (error) throw error;
      return !decisive;
    },
  };
}

export function compileNot(compiler: Compiler, node: NodeOf<"!_">): Term {
  const operand = compileCondition(compiler, node.args);
  return { type: bool, run: (scope) => !operand(scope) };
}

export function compileChoice(compiler: Compiler, node: NodeOf<"?:">): Term {
  const condition = compileCondition(compiler, node.args[0]);
  const [yes, no] = [compiler.compile(node.args[1]), compiler.compile(node.args[2])];
  const [ifYes, ifNo] = [yes.run, no.run];
  return { type: union([yes.type, no.type]), run: (scope) => (condition(scope) ? ifYes(scope) : ifNo(scope)) };
}
