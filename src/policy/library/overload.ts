import { spend } from "../cel/cost.js";
import { describeKinds, type Type } from "../cel/type.js";
import { admit, describeValue, kindOf } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";

/** One way to call a function or an operator. */
export interface Overload {
  /** The kinds that each argument may have. `run` is called only with those. */
  readonly params: readonly number[];
  readonly result: Type | ((...args: Type[]) => Type);
  readonly run: (...args: never[]) => unknown;
  /** The kinds of element that its list arguments may hold. `run` checks that through `itemsOf`. */
  readonly items?: number;
  /** By position: tries a constant argument at load, and throws `EvaluationError` if no call could work. */
  readonly checks?: Readonly<Record<number, (value: never) => unknown>>;
}

export type Library = Readonly<Record<string, readonly Overload[]>>;

export function overload(
  params: Overload["params"],
  result: Overload["result"],
  run: Overload["run"],
  more?: Pick<Overload, "items" | "checks">,
): Overload {
  return { params, result, run, ...more };
}

/** A copy of a list whose elements all have one of these kinds. */
export function itemsOf<T>(list: readonly unknown[], kinds: number): T[] {
  spend(4 + list.length);
  return Array.from(list, (one) => {
    const item = admit(one);
    if (kindOf(item) & kinds) return item as T;
    throw new EvaluationError(`A list holds ${describeValue(item)}, where ${describeKinds(kinds)} is needed.`);
  });
}

/** Checks a position or a count. */
export function wholeNumber(value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new EvaluationError("A position or a count is not a whole number in range.");
}
