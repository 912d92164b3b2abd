import type { Json } from "../../core/index.js";
import { figure, isObject, quote } from "../../core/index.js";
import type { Compiled } from "../cel/compiler.js";
import { resetCost, spend } from "../cel/cost.js";
import { ANY, LIST, MAP, memberType, type Type } from "../cel/type.js";
import { copyOf, describeValue, membersOf } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";
import type { RememberEntry } from "../read/grammar.js";
import type { Remember, Scope } from "../types.js";
import { asEvaluationError, CONDITION, FACT_KEY } from "./expression.js";
import type { Names } from "./names.js";
import { itemVariable, resultVariable } from "./variables.js";

/** The most that one `remember` stores from one call, in characters of JSON. */
const MAX_STORED = 1_000_000;

export interface CompiledRemember {
  readonly remember: Remember;
  readonly keyType: Type;
  readonly valueType: Type;
}

export function compileRemember(entry: RememberEntry, names: Names, args: Type, output: Type): CompiledRemember {
  const { as: table = "", on = "result" } = entry;
  const label = `remember ${quote(table)}`;
  const outer = new Map(on === "result" ? [["result", resultVariable(output)]] : []);
  const each = entry.each && names.compile(entry.each, LIST | MAP, label, outer);
  const item = each && memberType(each.term.type);
  const inner = item ? new Map([...outer, ["item", itemVariable(item)]]) : outer;
  const key = names.compile(entry.key, FACT_KEY.kinds, label, inner);
  const value = entry.value && names.compile(entry.value, ANY, label, inner);
  const when = entry.when && names.compile(entry.when, CONDITION.kinds, label, inner);

  const parts = [each, key, value, when].filter((part) => part !== undefined);
  const steps = parts.reduce((sum, part) => sum + part.nodes, 4);
  const read = value?.term.run ?? ((scope: Scope) => (each ? scope.item : on === "result" ? scope.result : scope.args));
  const holds = (scope: Scope, condition: Compiled | undefined): boolean =>
    !condition || CONDITION.accept(condition.term.run(scope));
  // A `when` that does not read `item` goes first, so that it can guard `each` itself.
  const [before, perItem] = each && when?.reads.names.includes("item") ? [undefined, when] : [when, undefined];

  // Null and false are how many tools say "not found" and "no", so only an entry that looks at them may store one.
  const needsResult = on === "result" && ![when, value].some((part) => part?.reads.names.includes("result"));

  function entries(scope: Scope): [string, Json][] {
    if (needsResult && saysNo(scope.result)) return [];
    if (!holds(scope, before)) return [];
    const range = each ? each.term.run(scope) : [undefined];
    const members = range === null ? [] : membersOf(range);
    if (!members) throw new EvaluationError(`"each" gives ${describeValue(range)}, where a list is needed.`);
    const found: [string, Json][] = [];
    let size = 0;
    for (const member of members) {
      spend(steps);
      scope.item = member;
      if (!holds(scope, perItem)) continue;
      const fact: [string, Json] = [FACT_KEY.accept(key.term.run(scope)), copyOf(read(scope))];
      size += fact[0].length + JSON.stringify(fact[1]).length;
      if (size > MAX_STORED) throw new EvaluationError(`It would store more than ${figure(MAX_STORED)} characters.`);
      found.push(fact);
    }
    return found;
  }

  const all = (part: "args" | "tables" | "names"): string[] => [...new Set(parts.flatMap(({ reads }) => reads[part]))];
  return {
    keyType: key.term.type,
    valueType: value?.term.type ?? item ?? (on === "result" ? output : args),
    remember: {
      table,
      on,
      expiresMs: entry.expires,
      place: entry.place,
      sources: { key: entry.key?.text ?? "", value: entry.value?.text, each: entry.each?.text, when: entry.when?.text },
      reads: { args: all("args"), tables: all("tables"), names: all("names") },
      entries(scope) {
        resetCost();
        try {
          return entries(scope);
        } catch (thrown) {
          throw asEvaluationError(thrown);
        } finally {
          scope.item = undefined;
        }
      },
    },
  };
}

/** Python's frameworks print a returned `False` or `None`, and its MCP servers wrap one as `{ result }`. */
function saysNo(result: unknown): boolean {
  const value = isObject(result) && "result" in result && Object.keys(result).length === 1 ? result.result : result;
  return typeof value === "string" ? /^(?:false|False|null|None)$/.test(value) : (value ?? false) === false;
}
