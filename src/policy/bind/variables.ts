import type { Json } from "../../core/index.js";
import type { Variable } from "../cel/compiler.js";
import { typeOfValue } from "../cel/schema-type.js";
import { constantTerm, type Run } from "../cel/term.js";
import { bool, dyn, type Lazy, listType, MAP, mapType, string, type Type, timestamp } from "../cel/type.js";
import { admit, PartialList, Table } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";

/** A value that the model did not write. */
function unquotable(type: Type, run: Run): Variable {
  return { term: { type, run }, unquotable: true };
}

/** A value from the context or the conversation, and not from the call. */
function outside(type: Type, run: Run): Variable {
  return { term: { type, run }, unquotable: true, outside: true };
}

/** The type of a context that the policy does not declare. */
export const ANY_CONTEXT: Type = { kinds: MAP };

/** `user` is the guard's own field, so a policy need not declare it. */
export function contextType(declared: Type): Type {
  return { ...declared, fields: new Map([["user", () => dyn], ...(declared.fields ?? [])]) };
}

/** What every expression can read. `tools` are the names that a call can have. */
export function globalVariables(context: Type, tools: readonly string[]): ReadonlyMap<string, Variable> {
  const oneOf = (strings: readonly string[]): Type => ({ ...string, strings: new Set(strings), enumerated: true });
  const call = mapType({ tool: oneOf(tools), args: { kinds: MAP }, status: oneOf(CALL_STATUSES) });
  return new Map([
    [
      "context",
      outside(context, (scope) => {
        if (scope.context === undefined) throw new EvaluationError("The context is not known.", "context");
        return scope.context;
      }),
    ],
    [
      "now",
      unquotable(timestamp, ({ now }) => {
        if (now === undefined) throw new EvaluationError("The time is not known.", "now");
        return new Date(now);
      }),
    ],
    ["user_messages", outside(listType(string), ({ memory }) => memory.userMessages())],
    ["assistant_messages", outside(listType(string), ({ memory }) => memory.assistantMessages())],
    ["tainted", outside(bool, ({ memory }) => memory.tainted())],
    [
      "calls",
      outside(listType(call), ({ memory }) => {
        const { items, complete } = memory.calls();
        return complete ? items : new PartialList(items, "calls is incomplete. Some earlier calls were not kept.");
      }),
    ],
  ]);
}

const CALL_STATUSES = ["ok", "failed", "unknown", "withheld"];

export function fetchedVariable(name: string, type: Type): Variable {
  return outside(type, ({ fetched }) => {
    if (!fetched?.has(name)) throw new EvaluationError(`${name} was not fetched.`, "fetch");
    const value = fetched.get(name);
    if (value instanceof EvaluationError) throw value;
    return admit(value) ?? null;
  });
}

export const ANSWER: Variable = { term: { type: string, run: ({ answer }) => answer }, unquotable: false };

export function argsVariable(type: Type): Variable {
  return { term: { type, run: ({ args }) => args, argument: { path: "" } }, unquotable: false };
}

/** A tool that returns nothing has the result null. */
export function resultVariable(type: Type = dyn): Variable {
  return unquotable(type, ({ result }) => admit(result) ?? null);
}

export function itemVariable(type: Type): Variable {
  return unquotable(type, ({ item }) => admit(item) ?? null);
}

export function constantVariable(value: Json): Variable {
  return { term: constantTerm(value, typeOfValue(value)), unquotable: false };
}

export function tableVariable(name: string, key: Lazy, value: Lazy, supply: string | undefined): Variable {
  const run: Run = ({ memory }) => new Table(name, memory.table(name));
  const term = { type: { kinds: MAP, key, rest: value }, run, supply };
  return { term, unquotable: true, outside: true, reads: { tables: [name] } };
}
