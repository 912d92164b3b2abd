import { type Json, quote } from "../../core/index.js";
import { EvaluationError } from "../evaluation-error.js";
import { didYouMean } from "../hints.js";
import type { Overload } from "../library/index.js";
import { FUNCTIONS, OPERATORS } from "../library/index.js";
import type { Memory } from "../types.js";
import { spend } from "./cost.js";
import { MACROS } from "./macros.js";
import { type Node, type NodeOf, textOf } from "./syntax.js";
import { type Compiler, INVALID, type Run, type Term } from "./term.js";
import {
  BOOL,
  bool,
  DURATION,
  describeKinds,
  describeType,
  itemType,
  LIST,
  NUMBER,
  OPTIONAL,
  STRING,
  union,
} from "./type.js";
import { admit, describeValue, kindOf } from "./values.js";

/** What people bring from other languages. */
const ALIASES = new Map([
  ["len", "size"],
  ["length", "size"],
  ["includes", "contains"],
  ["any", "exists"],
  ["some", "exists"],
  ["every", "all"],
  ["existsOne", "exists_one"],
  ["greatest", "max"],
  ["least", "min"],
  ["uint", "int"],
  ["lower", "lowerAscii"],
  ["toLowerCase", "lowerAscii"],
  ["upper", "upperAscii"],
  ["toUpperCase", "upperAscii"],
  ["number", "double"],
]);

/** `f(a, b)` and `a.f(b)` are the same call. */
export function compileCall(compiler: Compiler, node: NodeOf<"call" | "rcall">): Term {
  const name = node.args[0];
  const args = node.op === "call" ? node.args[1] : [node.args[1], ...node.args[2]];
  if (name === "said" || name === "known") return compileOrigin(compiler, node, name, args);
  const overloads = FUNCTIONS.get(name);
  if (overloads) return apply(compiler, node, `${name}()`, overloads, args);
  const offset = node.op === "call" ? node.start : node.input.indexOf(name, node.args[1].end);
  if (MACROS.includes(name)) {
    return compiler.fail(
      offset,
      `${name}() cannot be called this way.`,
      `Write ${name === "has" ? "has(a.b)" : `a.${name}(…)`}.`,
    );
  }
  const fix = didYouMean(ALIASES.get(name) ?? name, [...FUNCTIONS.keys(), ...MACROS, "said", "known"]);
  return compiler.fail(offset, `there is no function ${quote(name)}.`, fix);
}

const SCALAR = STRING | NUMBER | BOOL;

/** `said` and `known` hold of a list when they hold of all of it, and never of null, which nobody vouches for. */
function compileOrigin(compiler: Compiler, node: Node, name: "said" | "known", [arg, ...more]: readonly Node[]): Term {
  if (!arg || more.length > 0) return compiler.fail(node, `${name}() takes one value.`, "Put several in a list.");
  const term = compiler.expect(arg, SCALAR | LIST);
  const items = term.type.kinds === LIST ? itemType(term.type).kinds : 0;
  if (items !== 0 && !(items & (SCALAR | LIST))) {
    const fix = `Choose a field, as in ${name}(list.map(x, x.id)), and add .orValue(…) to an optional.`;
    return compiler.fail(node, `${name}() cannot take ${describeType(term.type)}.`, fix);
  }
  if (!compiler.usesMemory(node, name)) return INVALID;
  if (!term.constant) compiler.show(arg, term);
  const holds = (memory: Memory, value: unknown): boolean => {
    spend(typeof value === "string" ? 20 + value.length / 2 : 20);
    // Every item is asked, so that a stored conversation loads what they need in one read.
    if (Array.isArray(value)) return Array.from(value, (item) => holds(memory, admit(item))).every(Boolean);
    if (kindOf(value) & SCALAR) return memory[name](value as Json);
    if (value === null) return false;
    throw new EvaluationError(`In ${textOf(node)}, ${name}() cannot take ${describeValue(value)}.`);
  };
  return { type: bool, run: (scope) => holds(scope.memory, term.run(scope)) };
}

export function compileOperator(compiler: Compiler, node: NodeOf<"+" | "-" | "*" | "/" | "%" | "-_">): Term {
  const name = node.op.charAt(0);
  return apply(compiler, node, name, OPERATORS.get(name) ?? [], node.op === "-_" ? [node.args] : node.args);
}

function apply(
  compiler: Compiler,
  node: Node,
  name: string,
  overloads: readonly Overload[],
  nodes: readonly Node[],
): Term {
  const args = nodes.map((arg) => compiler.compile(arg));
  const fitting = overloads.filter((overload) => fits(overload, args));
  if (fitting.length === 0) {
    const given = args.map(({ type }) => describeType(type)).join(" and ") || "nothing";
    const optional = args.some(({ type }) => type.kinds === OPTIONAL);
    const fix = optional ? "Add .orValue(…) to the optional." : `It takes ${overloads.map(signature).join("; or ")}.`;
    return compiler.fail(node, `${name} cannot take ${given}.`, fix);
  }
  for (const [at, { constant }] of args.entries()) {
    try {
      if (constant && fitting.length === 1) fitting[0]?.checks?.[at]?.(constant.value as never);
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      return compiler.fail(nodes[at] ?? node, `${name} cannot take ${textOf(nodes[at] ?? node)}.`, error.message);
    }
  }
  const types = args.map(({ type }) => type);
  if (name === "getMilliseconds()" && types[0]?.kinds === DURATION) {
    const message = `${textOf(node)} is only the part of the duration that is under a second.`;
    compiler.warn(node, message, 'Compare the duration itself, as in d < duration("1500ms").');
  }
  const cause = { absent: compiler.ownData };
  return {
    type: union(fitting.map(({ result }) => (typeof result === "function" ? result(...types) : result))),
    foldable: args.every(({ constant }) => constant),
    run: dispatcher(fitting, args, (values) => {
      const message = `In ${textOf(node)}, ${name} cannot take ${values.map(describeValue).join(" and ")}.`;
      return new EvaluationError(message, undefined, cause);
    }),
  };
}

function fits({ params, items }: Overload, args: readonly Term[]): boolean {
  if (params.length !== args.length) return false;
  return args.every(({ type }, at) => {
    const shared = type.kinds & (params[at] ?? 0);
    const held = shared === LIST && items ? itemType(type).kinds : 0;
    return shared !== 0 && (held === 0 || (held & (items ?? 0)) !== 0);
  });
}

function signature({ params, items }: Overload): string {
  const describe = (kinds: number): string =>
    kinds === LIST && items ? describeType({ kinds, item: () => ({ kinds: items }) }) : describeKinds(kinds);
  return params.map(describe).join(" and ");
}

/** Types only say what a value may be, so each call checks what its arguments are. */
function dispatcher(
  overloads: readonly Overload[],
  args: readonly Term[],
  mismatch: (values: unknown[]) => Error,
): Run {
  const choices = overloads.map(({ params, run }) => ({
    params,
    first: params[0] ?? 0,
    second: params[1] ?? 0,
    run: run as (...values: unknown[]) => unknown,
  }));
  const runs = args.map(({ run }) => run);
  const [first, second] = runs;
  if (first && second && runs.length === 2) {
    return (scope) => {
      const a = first(scope);
      const b = second(scope);
      const kindOfA = kindOf(a);
      const kindOfB = kindOf(b);
      for (const choice of choices) if (kindOfA & choice.first && kindOfB & choice.second) return choice.run(a, b);
      throw mismatch([a, b]);
    };
  }
  if (first && runs.length === 1) {
    return (scope) => {
      const value = first(scope);
      const kind = kindOf(value);
      for (const choice of choices) if (kind & choice.first) return choice.run(value);
      throw mismatch([value]);
    };
  }
  return (scope) => {
    const values = runs.map((run) => run(scope));
    const choice = choices.find(({ params }) => values.every((value, at) => kindOf(value) & (params[at] ?? 0)));
    if (!choice) throw mismatch(values);
    return choice.run(...values);
  };
}
