import type { Json } from "../../core/index.js";
import type { Variable } from "../cel/compiler.js";
import { typeOfValue } from "../cel/schema-type.js";
import { constantTerm, type Run } from "../cel/term.js";
import { dyn, type Lazy, listType, MAP, string, type Type, timestamp } from "../cel/type.js";
import { admit, Table } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";

const EMPTY = new Table(new Map());

function hidden(type: Type, run: Run): Variable {
  return { term: { type, run }, hidden: true };
}

/** What every expression can read. */
export const GLOBALS: ReadonlyMap<string, Variable> = new Map([
  [
    "context",
    hidden({ kinds: MAP }, ({ context }) => {
      if (context === undefined) throw new EvaluationError("The context is not known.", "context");
      return context;
    }),
  ],
  [
    "now",
    hidden(timestamp, ({ now }) => {
      if (now === undefined) throw new EvaluationError("The time is not known.", "now");
      return new Date(now);
    }),
  ],
  ["user_messages", hidden(listType(string), ({ userMessages }) => userMessages)],
]);

export const ANSWER: Variable = { term: { type: string, run: ({ answer }) => answer }, hidden: false };

export function argsVariable(type: Type): Variable {
  return { term: { type, run: ({ args }) => args, argument: { path: "" } }, hidden: false };
}

/** A tool that returns nothing has the result null. */
export function resultVariable(type: Type = dyn): Variable {
  return hidden(type, ({ result }) => admit(result) ?? null);
}

export function itemVariable(type: Type): Variable {
  return hidden(type, ({ item }) => admit(item) ?? null);
}

export function constantVariable(value: Json): Variable {
  return { term: constantTerm(value, typeOfValue(value)), hidden: false };
}

export function tableVariable(name: string, key: Lazy, value: Lazy, supply: string | undefined): Variable {
  const run: Run = ({ facts }) => {
    const entries = facts.get(name);
    return entries ? new Table(entries) : EMPTY;
  };
  return { term: { type: { kinds: MAP, key, rest: value }, run, supply }, hidden: true, reads: { tables: [name] } };
}
