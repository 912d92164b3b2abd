import type { EvaluationError } from "../evaluation-error.js";
import type { Scope } from "../types.js";
import { defer, spend } from "./cost.js";
import { compileCondition, wrongKind } from "./logic.js";
import { type Node, type NodeOf, textOf } from "./syntax.js";
import { type Cell, type Compiler, constantTerm, type Run, type Term } from "./term.js";
import {
  bool,
  describeType,
  itemType,
  keyType,
  LIST,
  listType,
  MAP,
  memberType,
  never,
  number,
  OPTIONAL,
  optionalType,
  orDyn,
  type Type,
  union,
  valueType,
} from "./type.js";
import { admit, entryOf, membersOf, Optional, PartialList, presentKeys, Table } from "./values.js";

const LOOPS = ["all", "exists", "exists_one", "count", "map", "filter"];
export const MACROS = [...LOOPS, "has", "orValue", "or"];

/** Compiles a call whose arguments are not simply evaluated first. Undefined for any other call. */
export function compileMacro(compiler: Compiler, node: NodeOf<"call" | "rcall">): Term | undefined {
  if (node.op === "call") return node.args[0] === "has" ? compileHas(compiler, node) : undefined;
  const [name, target, args] = node.args;
  if (target.op === "id" && !compiler.isDefined(target.args)) {
    const [first, second, third] = args;
    const called = `${target.args}.${name}/${args.length}`;
    if (called === "cel.bind/3" && first && second && third) {
      if (first.op === "id") return compileBind(compiler, first.args, second, third);
      return compiler.fail(first, "cel.bind() takes a name first.", "Write it as cel.bind(x, args.amount, x > 0).");
    }
    if (called === "optional.none/0") return constantTerm(new Optional(undefined), optionalType(never));
    if (called === "optional.of/1" && first) {
      const { type, run } = compiler.compile(first);
      return { type: optionalType(type), run: (scope) => new Optional(run(scope)) };
    }
  }
  if (name === "orValue" || name === "or") return compileFallback(compiler, node);
  return LOOPS.includes(name) ? compileLoop(compiler, node) : undefined;
}

function compileHas(compiler: Compiler, node: NodeOf<"call">): Term {
  const [field, ...more] = node.args[1];
  if (!field || more.length > 0 || (field.op !== "." && field.op !== "[]")) {
    return compiler.fail(node, "has() takes one field.", "Write it as has(args.note).");
  }
  const asked = { ...field, op: field.op === "." ? ".?" : "[?]" } as Node;
  const { run } = compiler.compile(asked);
  return { type: bool, run: (scope) => (run(scope) as Optional).value !== undefined };
}

function compileFallback(compiler: Compiler, node: NodeOf<"rcall">): Term {
  const [name, from, [other, ...more]] = node.args;
  if (!other || more.length > 0) return compiler.fail(node, `${name}() takes one value.`);
  const target = compiler.compile(from);
  const keepsOptional = name === "or";
  const fallback = keepsOptional ? compiler.expect(other, OPTIONAL) : compiler.compile(other);
  if (!(target.type.kinds & OPTIONAL)) {
    return compiler.fail(from, `${textOf(from)} is not an optional.`, "Select it with .? or [?…], as in args.?note.");
  }
  const [read, readFallback] = [target.run, fallback.run];
  return {
    type: union([keepsOptional ? target.type : (target.type.inner ?? never), fallback.type]),
    run(scope) {
      const optional = read(scope);
      if (!(optional instanceof Optional)) throw wrongKind(from, optional, OPTIONAL);
      return optional.value === undefined ? readFallback(scope) : keepsOptional ? optional : optional.value;
    },
  };
}

/** The value is computed when the body first reads it. */
function compileBind(compiler: Compiler, name: string, initial: Node, body: Node): Term {
  const [[{ type, run: compute }, unquotable], steps] = compiler.within([], () => compiler.compileTracked(initial));
  let value: unknown;
  const read: Run = (scope) => {
    if (value === undefined) {
      spend(steps);
      value = compute(scope);
    }
    return value;
  };
  const [result] = compiler.within([{ name, unquotable, outside: !compiler.ownData, term: { type, run: read } }], () =>
    compiler.compile(body),
  );
  return {
    type: result.type,
    run(scope) {
      try {
        return result.run(scope);
      } finally {
        value = undefined;
      }
    },
  };
}

/** Calls `visit` with the macro's variables set to each member in turn, until it gives true. */
type Walk = (scope: Scope, visit: (member: unknown) => boolean) => boolean;

function compileLoop(compiler: Compiler, node: NodeOf<"rcall">): Term {
  const [name, from, args] = node.args;
  const [range, unquotable] = compiler.compileTracked(from);
  const cause = { absent: compiler.ownData };
  const paired = args.length === 3 && name !== "map" && name !== "filter";
  const names = args.slice(0, paired ? 2 : 1).flatMap((arg) => (arg.op === "id" ? [arg.args] : []));
  const [first, second, ...more] = args.slice(paired ? 2 : 1);
  if (!first || names.length < (paired ? 2 : 1) || more.length > 0 || (second && name !== "map")) {
    return compiler.fail(node, `${name}() takes a name and an expression.`, `Write it as list.${name}(x, x > 0).`);
  }
  if (!(range.type.kinds & (LIST | MAP))) {
    return compiler.fail(from, `${name}() needs a list or a map, and ${textOf(from)} is ${describeType(range.type)}.`);
  }

  const values: unknown[] = [undefined, undefined];
  const types = paired ? pairTypes(range.type) : [memberType(range.type)];
  const path = range.argument && range.type.kinds === LIST ? `${range.argument.path}[]` : undefined;
  // What the body reads of each element is all that the macro reads of the list, unless it passes elements on.
  if (range.argument && path && name !== "filter") range.argument.path = undefined;
  const cells = names.map((variable, at): Cell => {
    const argument = path && at === names.length - 1 ? { path } : undefined;
    return {
      name: variable,
      unquotable,
      outside: !cause.absent,
      term: { type: orDyn(types[at]), run: () => values[at], argument },
    };
  });
  const [[test, result], steps] = compiler.within(cells, (): [Run | undefined, Term | undefined] => [
    name !== "map" || second ? compileCondition(compiler, first) : undefined,
    name === "map" ? compiler.compile(second ?? first) : undefined,
  ]);

  const read = range.run;
  const walk: Walk = (scope, visit) => {
    const container = read(scope);
    const isTable = container instanceof Table;
    const isPartial = container instanceof PartialList;
    const members = isTable ? presentKeys(container) : isPartial ? container.present() : membersOf(container);
    if (!members) throw wrongKind(from, container, LIST | MAP, cause);
    // The positions in a list that lacks elements are not known.
    if (isPartial && paired) container.requireComplete();
    try {
      for (let at = 0; at < members.length; at += 1) {
        spend(steps);
        const member = admit(members[at]) ?? null;
        values[0] = paired && members === container ? at : member;
        if (paired) values[1] = members === container ? member : entryOf(container as object, member);
        if (visit(member)) return true;
      }
      // No member that is there has decided the matter, so one that is missing might.
      if (isTable || isPartial) container.requireComplete();
      return false;
    } finally {
      values[0] = values[1] = undefined;
    }
  };
  if (test && (name === "all" || name === "exists"))
    return { type: bool, run: quantifier(walk, test, name === "exists") };
  const collect = collector(walk, test, result?.run);
  if (name === "exists_one") return { type: bool, run: (scope) => collect(scope).length === 1 };
  if (name === "count") return { type: number, run: (scope) => collect(scope).length };
  return { type: listType(result?.type ?? memberType(range.type)), run: collect };
}

function pairTypes(range: Type): Type[] {
  const [list, map] = [range.kinds & LIST, range.kinds & MAP];
  return [
    union([list ? number : never, map ? keyType(range) : never]),
    union([list ? itemType(range) : never, map ? valueType(range) : never]),
  ];
}

/** As with `||` and `&&`, a member that decides the result wins over an error in any other. */
function quantifier(walk: Walk, test: Run, decisive: boolean): Run {
  return (scope) => {
    let error: EvaluationError | undefined;
    const decided = walk(scope, () => {
      try {
        return test(scope) === decisive;
      } catch (thrown) {
        error = defer(thrown, error);
        return false;
      }
    });
    if (error && !decided) throw error;
    return decided === decisive;
  };
}

function collector(walk: Walk, test: Run | undefined, transform: Run | undefined): (scope: Scope) => unknown[] {
  return (scope) => {
    spend(16);
    const kept: unknown[] = [];
    walk(scope, (member) => {
      if (!test || test(scope)) kept.push(transform ? transform(scope) : member);
      return false;
    });
    return kept;
  };
}
