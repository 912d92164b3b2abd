import { type Json, type JsonObject, type Seen, TooManySteps } from "../../core/index.js";
import type { Compiled } from "../cel/compiler.js";
import { resetCost } from "../cel/cost.js";
import { isAbsentCondition } from "../cel/logic.js";
import { preview } from "../cel/preview.js";
import { type Source, textOf } from "../cel/syntax.js";
import { ANY, BOOL, describeKinds, MAP, NULL, NUMBER } from "../cel/type.js";
import { copyOf, describeValue, keyOf, kindOf, Optional, plainKey, Table } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";
import type { Expression, Scope } from "../types.js";

/** What an expression must give: checked by `kinds` at load, and by `accept` each time. */
export interface Yield<T> {
  readonly kinds: number;
  accept(value: unknown, cause?: { absent: boolean }): T;
}

const MAX_SEEN = 20;

function refuse(value: unknown, kinds: number, cause?: { absent: boolean }): never {
  const message = `The expression gives ${describeValue(value)}, where ${describeKinds(kinds)} is needed.`;
  throw new EvaluationError(message, undefined, cause);
}

/** Null is no key: it stands for an id that is missing, which unrelated things would share. */
function present(key: unknown): unknown {
  if (key === null) throw new EvaluationError("A key cannot be null.");
  return key;
}

export const CONDITION: Yield<boolean> = {
  kinds: BOOL,
  accept: (value, cause) => (typeof value === "boolean" ? value : refuse(value, BOOL, cause)),
};
export const AMOUNT: Yield<number> = {
  kinds: NUMBER,
  accept: (value) => (Number.isFinite(value) ? (value as number) : refuse(value, NUMBER)),
};
export const ARGUMENTS: Yield<JsonObject> = {
  kinds: MAP,
  accept: (value) => (kindOf(value) === MAP ? (copyOf(value) as JsonObject) : refuse(value, MAP)),
};
export const KEY: Yield<Json> = { kinds: ANY & ~MAP & ~NULL, accept: (value) => plainKey(present(value)) };
export const FACT_KEY: Yield<string> = { kinds: KEY.kinds, accept: (value) => keyOf(present(value)) };

/** Whatever else goes wrong, such as a getter that throws or a value that holds itself, is a failed check too. */
export function asEvaluationError(thrown: unknown): EvaluationError {
  if (thrown instanceof EvaluationError) return thrown;
  return new EvaluationError(thrown instanceof TooManySteps ? thrown.message : "A value cannot be read.");
}

export function toExpression<T>(source: Source, compiled: Compiled, { accept }: Yield<T>): Expression<T> {
  const { run } = compiled.term;
  return {
    source: source.text,
    place: source.place,
    reads: compiled.reads,
    evaluate(scope) {
      resetCost();
      try {
        const value = run(scope);
        if (typeof value === "boolean") return accept(value);
        return accept(value, { absent: !compiled.outside && isAbsentCondition(source.tree, value) });
      } catch (thrown) {
        throw asEvaluationError(thrown);
      }
    },
    explain: (scope, options = { tables: true }) => explain(compiled, scope, options),
  };
}

function explain({ shown }: Compiled, scope: Scope, { tables }: { tables: boolean }): Seen[] {
  const seen = new Map<string, Seen>();
  resetCost();
  for (const [node, run] of shown) {
    if (seen.size >= MAX_SEEN) break;
    const expression = textOf(node);
    try {
      if (seen.has(expression)) continue;
      const found = run(scope);
      const value = found instanceof Optional ? found.value : found;
      if (value !== undefined && (tables || !(value instanceof Table)))
        seen.set(expression, { expression, value: preview(value) });
    } catch {
      // What has no value is left out: the condition's own error names it.
    }
  }
  return [...seen.values()];
}
