import { once } from "../../core/index.js";
import { EvaluationError } from "../evaluation-error.js";
import { spend } from "./cost.js";
import { typeOfValue } from "./schema-type.js";
import { type NodeOf, textOf } from "./syntax.js";
import { type Compiler, constantTerm, type Term } from "./term.js";
import { ANY, type Lazy, LIST, MAP, number, OPTIONAL, type Type, union } from "./type.js";
import { keyOf, Table } from "./values.js";

export function compileLiteral(compiler: Compiler, node: NodeOf<"value">): Term {
  const value = node.args;
  if (value instanceof Uint8Array) return compiler.fail(node, "bytes are not supported.", "Use a string.");
  if (typeof value !== "bigint") return constantTerm(value, typeOfValue(value));
  const whole = Number(value);
  if (Number.isSafeInteger(whole)) return constantTerm(whole, number);
  return compiler.fail(node, `${textOf(node)} is too large to be exact.`, "If it is an id, write it as a string.");
}

export function compileList(compiler: Compiler, node: NodeOf<"list">): Term {
  const items = node.args.map((item) => compiler.expect(item, ANY | OPTIONAL));
  const runs = items.map((item) => item.run);
  const types = items.map((item) => item.type);
  return {
    type: { kinds: LIST, item: once(() => union(types)) },
    foldable: items.every((item) => item.constant),
    run(scope) {
      spend(4);
      return runs.map((run) => run(scope));
    },
  };
}

export function compileMap(compiler: Compiler, node: NodeOf<"map">): Term {
  const entries = node.args.map(([key, value]) => ({
    key: compiler.expect(key, ANY & ~MAP),
    value: compiler.compile(value),
  }));
  const fields = new Map<string, Lazy>();
  for (const { key, value } of entries) {
    if (typeof key.constant?.value === "string") fields.set(key.constant.value, () => value.type);
  }
  const over = (part: "key" | "value"): Lazy => once(() => union(entries.map((entry) => entry[part].type)));
  const named = fields.size > 0 && fields.size === entries.length;
  const type: Type = named ? { kinds: MAP, fields } : { kinds: MAP, key: over("key"), rest: over("value") };
  return {
    type,
    foldable: entries.every(({ key, value }) => key.constant && value.constant),
    run(scope) {
      spend(16 + 2 * entries.length);
      const map = new Map(entries.map(({ key, value }) => [keyOf(key.run(scope)), value.run(scope)]));
      if (map.size < entries.length) throw new EvaluationError("A map has the same key twice.");
      return Table.of(map);
    },
  };
}
