import { listOf, quote } from "../../core/index.js";
import { EvaluationError } from "../evaluation-error.js";
import { candidatesOf, didYouMean } from "../hints.js";
import { wrongKind } from "./logic.js";
import { preview } from "./preview.js";
import { type Node, type NodeOf, textOf } from "./syntax.js";
import { type Compiler, type Fault, INVALID, type Run, type Term } from "./term.js";
import {
  describeType,
  dyn,
  fieldType,
  itemType,
  keyType,
  LIST,
  MAP,
  mayEqual,
  NUMBER,
  never,
  OPTIONAL,
  optionalType,
  orDyn,
  STRING,
  storedType,
  string,
  type Type,
  union,
  valueType,
} from "./type.js";
import { admit, entryOf, kindOf, Optional, Table } from "./values.js";

/** A look-up in a list or a map that found nothing. */
export class NoEntry extends EvaluationError {}

export function compileSelect(compiler: Compiler, node: NodeOf<"." | ".?">): Term {
  const optional = node.op === ".?";
  const [from, name] = node.args;
  const target = compiler.compile(from);
  const holder = unwrapped(target.type);
  if (!(holder.kinds & MAP)) {
    const fix = name === "length" || name === "size" ? `Write size(${textOf(from)}).` : undefined;
    return compiler.fail(node.pos, `${textOf(from)} is ${describeType(holder)}, which has no fields.`, fix);
  }
  const type = checkedField(compiler, from, holder, name, node.pos, "dot");
  if (!type || !checkKey(compiler, node, from, holder, string)) return INVALID;
  const read = target.run;
  const cause = { absent: compiler.ownData };
  let run: Run;
  if (optional || target.type.kinds & OPTIONAL) run = (scope) => optionalMember(from, read(scope), name);
  else {
    // A list has an own "length", which is no field.
    const plain = name !== "length";
    run = (scope) => {
      const map = read(scope);
      if (plain && typeof map === "object" && map !== null && Object.hasOwn(map, name)) {
        const value = (map as Record<string, unknown>)[name];
        if (value !== undefined) return admit(value);
      }
      if (kindOf(map) !== MAP) throw wrongKind(from, map, MAP, cause);
      const value = entryOf(map as object, name);
      if (value === undefined)
        throw new EvaluationError(supplied(`${textOf(node)} is absent.`, target), undefined, cause);
      return value;
    };
  }
  return selected(compiler, node, target, `.${name}`, { type: wrapped(type, target, optional), run });
}

export function compileIndex(compiler: Compiler, node: NodeOf<"[]" | "[?]">): Term {
  const optional = node.op === "[?]";
  const [from, by] = node.args;
  const target = compiler.compile(from);
  const [key, unquotable] = compiler.compileTracked(by);
  const holder = unwrapped(target.type);
  const name = typeof key.constant?.value === "string" ? key.constant.value : undefined;
  const asList = holder.kinds & LIST && key.type.kinds & NUMBER;
  let type = asList ? itemType(holder) : never;
  if (!asList && !(holder.kinds & MAP)) {
    const what = `${describeType(holder)}, which cannot be indexed by ${describeType(key.type)}`;
    return compiler.fail(by, `${textOf(from)} is ${what}.`);
  }
  if (holder.kinds & MAP) {
    if (!asList && !checkKey(compiler, by, from, holder, key.type)) return INVALID;
    const entry =
      name === undefined ? valueType(holder) : checkedField(compiler, from, holder, name, by.start, "index");
    if (!entry) return INVALID;
    type = union([type, entry]);
  }
  const [read, readKey] = [target.run, key.run];
  const cause = { absent: compiler.ownData && !target.constant };
  let run: Run;
  if (optional || target.type.kinds & OPTIONAL) run = (scope) => optionalMember(from, read(scope), readKey(scope));
  else {
    run = (scope) => {
      const container = read(scope);
      const at = readKey(scope);
      const value = member(from, container, at, cause);
      if (value !== undefined) return value;
      const message = `${textOf(from)} has no entry for ${unquotable ? textOf(by) : preview(at, 80)}.`;
      throw new NoEntry(supplied(message, target), undefined, cause);
    };
  }
  const step = name === undefined ? "[]" : `.${name}`;
  return selected(compiler, node, target, step, { type: wrapped(orDyn(type), target, optional), run });
}

/** The type of a named field, or undefined after reporting that the map cannot have it. */
export function checkedField(
  compiler: Compiler,
  from: Node,
  map: Type,
  name: string,
  offset: number,
  writtenAs: "dot" | "index",
): Type | undefined {
  compiler.noteField(map, name, offset);
  if (map.fields?.has(name)) return orDyn(fieldType(map, name));
  const names = candidatesOf(map.fields?.keys() ?? []);
  const type = fieldType(map, name);
  const near = didYouMean(name, names);
  // Where other keys are allowed, a near miss of a declared one is still far more likely a slip.
  if (type && !(writtenAs === "dot" && near)) return orDyn(type);
  const isArgs = from.op === "id" && from.args === "args" && compiler.tool !== undefined;
  const message = isArgs
    ? `${compiler.tool} has no argument ${quote(name)}.`
    : `${textOf(from)} has no field ${quote(name)}.`;
  const otherwise = type ? ` If not, write ${textOf(from)}[${quote(name)}].` : "";
  compiler.fail(offset, message, near ? near + otherwise : `It has ${listOf(names, 20) || "none"}.`);
  return undefined;
}

/** Says so if no key of the map can be of this type. */
export function keyMismatch(name: string | Node, map: Type, key: Type): Fault | undefined {
  const keys = keyType(map);
  if (key.kinds !== OPTIONAL && mayEqual(storedType(keys), map.key ? storedType(key) : key)) return undefined;
  const fix = keys.kinds === STRING && key.kinds === NUMBER ? "Convert it with string()." : undefined;
  return {
    message: `a key of ${typeof name === "string" ? name : textOf(name)} is ${describeType(keys)}, never ${describeType(key)}.`,
    fix,
  };
}

/** False after reporting a `keyMismatch`. */
export function checkKey(compiler: Compiler, at: Node, from: Node, map: Type, key: Type): boolean {
  const mismatch = keyMismatch(from, map, key);
  if (mismatch) compiler.fail(at, mismatch.message, mismatch.fix);
  return !mismatch;
}

function selected(
  compiler: Compiler,
  node: NodeOf<"." | ".?" | "[]" | "[?]">,
  target: Term,
  step: string,
  term: Term,
): Term {
  const { argument } = target;
  if (argument) argument.path = `${argument.path}${step}`.replace(/^\./, "");
  compiler.show(node, term, node.args[0]);
  return { ...term, argument, foldable: target.constant !== undefined && node.op === "." };
}

function unwrapped(type: Type): Type {
  if (!(type.kinds & OPTIONAL)) return orDyn(type);
  return type.kinds === OPTIONAL ? orDyn(type.inner) : dyn;
}

function wrapped(type: Type, target: Term, optional: boolean): Type {
  return optional || target.type.kinds & OPTIONAL ? optionalType(type) : type;
}

function supplied(message: string, { supply }: Term): string {
  return supply ? `${message} ${supply}` : message;
}

function member(from: Node, container: unknown, key: unknown, cause?: { absent: boolean }): unknown {
  const kind = container instanceof Table ? MAP : kindOf(container);
  if (kind === MAP) {
    // A result may be a map where a list was expected, as in `result[0]`.
    if (cause?.absent && typeof key === "number" && !(container instanceof Table))
      throw wrongKind(from, container, LIST, cause);
    return entryOf(container as object, key);
  }
  if (kind !== LIST) throw wrongKind(from, container, LIST | MAP, cause);
  if (!Number.isInteger(key))
    throw new EvaluationError(`An index of ${textOf(from)} is not a whole number.`, undefined, cause);
  return admit((container as unknown[])[key as number]);
}

/** Whatever is no map has no fields, so `has(result.error)` can be asked of any result. */
function optionalMember(from: Node, target: unknown, key: unknown): Optional {
  const container = target instanceof Optional ? (target.value ?? null) : target;
  const kind = kindOf(container);
  const looks = kind === MAP || kind === 0 || (kind === LIST && typeof key !== "string");
  return new Optional(looks ? member(from, container, key) : undefined);
}
