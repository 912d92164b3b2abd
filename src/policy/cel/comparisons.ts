import { listOf, quote } from "../../core/index.js";
import { didYouMean } from "../hints.js";
import { TYPE_NAMES } from "../library/index.js";
import { checkedField, checkKey } from "./access.js";
import { spend, spendOnText } from "./cost.js";
import { wrongKind } from "./logic.js";
import { type Node, type NodeOf, textOf } from "./syntax.js";
import { type Cell, type Compiler, constantTerm, INVALID, type Term } from "./term.js";
import {
  bool,
  DURATION,
  describeType,
  itemType,
  LIST,
  MAP,
  mayEqual,
  memo,
  NULL,
  NUMBER,
  OPTIONAL,
  STRING,
  string,
  TIMESTAMP,
  type Type,
} from "./type.js";
import { admit, compare, entryOf, equal, kindOf, ORDERED, PartialList } from "./values.js";

type Comparison = NodeOf<"==" | "!=" | "<" | "<=" | ">" | ">=" | "in">;

export function compileEquality(compiler: Compiler, node: NodeOf<"==" | "!=">): Term {
  const [left, right] = operands(compiler, node);
  const [a, b] = node.args;
  if (!mayEqual(left.type, right.type)) {
    const message = `${textOf(a)} is ${describeType(left.type)}, so it never equals ${describeType(right.type)}.`;
    // A defensive test for null hides no mistake: a field that is absent errors before it.
    const kinds = [left.type.kinds, right.type.kinds];
    const harmless = kinds.includes(NULL) && !kinds.includes(OPTIONAL);
    compiler[harmless ? "warn" : "fail"](node, message, conversion(left.type, right.type));
  }
  checkListed(compiler, a, left.type, b, right.constant?.value);
  checkListed(compiler, b, right.type, a, left.constant?.value);
  const [first, second, wanted] = [left.run, right.run, node.op === "=="];
  return { type: bool, run: (scope) => equal(first(scope), second(scope)) === wanted };
}

export function compileOrder(compiler: Compiler, node: NodeOf<"<" | "<=" | ">" | ">=">): Term {
  const [left, right] = operands(compiler, node);
  if (!(left.type.kinds & right.type.kinds & ORDERED)) {
    const message = `${node.op} cannot compare ${describeType(left.type)} with ${describeType(right.type)}.`;
    return compiler.fail(node, message, conversion(left.type, right.type));
  }
  const [first, second] = [left.run, right.run];
  const { op } = node;
  const [below, at, above] = [op.startsWith("<"), op.endsWith("="), op.startsWith(">")];
  // A time that is compared with its text is a slip in the policy, whatever the result holds.
  const isTime = [left, right].some(({ type }) => type.kinds === TIMESTAMP || type.kinds === DURATION);
  const cause = { absent: compiler.ownData && !isTime };
  const holds = (a: unknown, b: unknown): boolean => {
    const difference = typeof a === "number" && typeof b === "number" ? a - b : compare(a, b, cause);
    return difference < 0 ? below : difference > 0 ? above : at;
  };
  const bound = right.constant?.value;
  return {
    type: bool,
    run: right.constant ? (scope) => holds(first(scope), bound) : (scope) => holds(first(scope), second(scope)),
  };
}

const stringsOf = memo((list: unknown[]) =>
  list.every((item) => typeof item === "string") ? new Set(list) : undefined,
);

export function compileMembership(compiler: Compiler, node: NodeOf<"in">): Term {
  const [left, right] = operands(compiler, node);
  if (!checkMembership(compiler, node, left, right)) return INVALID;
  const [readItem, readAll] = [left.run, right.run];
  const list = right.constant?.value;
  const texts = Array.isArray(list) ? stringsOf(list) : undefined;
  const cause = { absent: compiler.ownData };
  const among = (items: readonly unknown[], item: unknown): boolean => {
    spend(items.length);
    return items.some((one) => equal(item, admit(one)));
  };
  return {
    type: bool,
    run(scope) {
      const item = readItem(scope);
      if (texts && typeof item === "string") {
        spendOnText(item.length);
        return texts.has(item);
      }
      const all = readAll(scope);
      if (all instanceof PartialList) return among(all.present(), item) || all.requireComplete();
      if (kindOf(all) === MAP) return entryOf(all as object, item) !== undefined;
      if (!Array.isArray(all)) throw wrongKind(node.args[1], all, LIST | MAP, cause);
      return among(all, item);
    },
  };
}

function checkMembership(compiler: Compiler, node: NodeOf<"in">, left: Term, right: Term): boolean {
  const [item, all] = node.args;
  const kinds = right.type.kinds & (LIST | MAP);
  const name = left.constant?.value;
  if (kinds === MAP) {
    if (!checkKey(compiler, item, all, right.type, left.type)) return false;
    if (typeof name === "string") checkedField(compiler, all, right.type, name, item.start, "index");
  } else if (kinds === LIST) {
    const items = itemType(right.type);
    if (!mayEqual(left.type, items)) {
      const message = `${textOf(item)} is ${describeType(left.type)}, so it is never in ${describeType(right.type)}.`;
      compiler.fail(node, message, conversion(left.type, items));
    }
    checkListed(compiler, all, items, item, name);
    if (left.type.enumerated && Array.isArray(right.constant?.value))
      checkAllListed(compiler, node, left.type, right.constant.value);
  } else if (kinds === 0) {
    const fix = right.type.kinds & STRING ? `Write ${textOf(all)}.contains(${textOf(item)}).` : undefined;
    compiler.fail(all, `"in" needs a list or a map, and ${textOf(all)} is ${describeType(right.type)}.`, fix);
  }
  return true;
}

/**
 * A list may be wider than one tool's enum, so an entry that the enum lacks is only suspect.
 * It is a mistake when the enum lacks them all, or when it is written in place and all but spells one of the enum's.
 */
function checkAllListed(compiler: Compiler, { args: [item, all] }: NodeOf<"in">, type: Type, values: unknown[]): void {
  const listed = [...(type.strings ?? [])];
  const texts = stringsOf(values);
  const overlaps = !texts || listed.some((one) => texts.has(one));
  const written = all.op === "list" ? all.args : undefined;
  for (const [at, value] of values.slice(0, written ? undefined : 100).entries()) {
    const misspelt = written && typeof value === "string" && didYouMean(value, listed) !== undefined;
    checkListed(compiler, item, type, written?.[at] ?? all, value, overlaps && !misspelt ? "warn" : "fail");
  }
}

function operands(compiler: Compiler, node: Comparison): [Term, Term] {
  const compile = (side: Node, other: Node): Term => {
    const [term] = compiler.within(typeNamesBeside(compiler, other), () => compiler.compile(side));
    if (!term.constant) compiler.show(side, term);
    return term;
  };
  const [left, right] = node.args;
  return [compile(left, right), compile(right, left)];
}

/** `list` and `string` name types only opposite a `type()`. Elsewhere they would hide a name that was never defined. */
function typeNamesBeside(compiler: Compiler, other: Node): Cell[] {
  if ((other.op !== "call" && other.op !== "rcall") || other.args[0] !== "type") return [];
  return [...TYPE_NAMES, "double"]
    .filter((name) => !compiler.isDefined(name))
    .map((name) => ({ name, unquotable: false, term: constantTerm(name === "double" ? "number" : name, string) }));
}

/** Reports a string that the schema's enum for `subject` does not list. */
function checkListed(
  compiler: Compiler,
  subject: Node,
  { enumerated, strings }: Type,
  at: Node,
  value: unknown,
  level: "fail" | "warn" = "fail",
): void {
  if (!enumerated || !strings || typeof value !== "string" || strings.has(value)) return;
  const fix =
    didYouMean(value, strings) ??
    `It is one of ${listOf(
      [...strings].map((one) => quote(one)),
      20,
    )}.`;
  compiler[level](at, `${textOf(subject)} is never ${quote(value)}.`, fix);
}

function conversion(a: Type, b: Type): string | undefined {
  const kinds = a.kinds | b.kinds;
  if (kinds & OPTIONAL) return "Add .orValue(…) to the optional.";
  if (a.kinds === NULL || b.kinds === NULL) return "Use has() to ask whether a field is there.";
  if (kinds & TIMESTAMP && kinds & STRING) return "Convert the string with timestamp().";
  if (kinds & DURATION) return 'Write a duration as duration("24h").';
  return kinds & NUMBER && kinds & STRING ? "Convert one side with double() or string()." : undefined;
}
