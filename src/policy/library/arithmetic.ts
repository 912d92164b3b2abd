import { Decimal } from "../../core/index.js";
import { spend } from "../cel/cost.js";
import { LIST, NUMBER, number } from "../cel/type.js";
import { EvaluationError } from "../evaluation-error.js";
import { itemsOf, type Library, overload, wholeNumber } from "./overload.js";

const { isSafeInteger } = Number;

function decimal(value: number): Decimal {
  // Anything but whole numbers and cents goes through text and big integers, and most so at extreme magnitudes.
  const size = Math.abs(value);
  spend(size < 1e13 && Math.round(size * 100) / 100 === size ? 1 : size > 1e-30 && size < 1e30 ? 20 : 200);
  return Decimal.of(value);
}

function finite(value: Decimal): number {
  const result = value.toNumber();
  if (!Number.isFinite(result)) throw new EvaluationError("A number is out of range.");
  return result;
}

/** Whole numbers whose result is whole need no decimals. */
function operator(
  quick: (a: number, b: number) => number,
  exact: (a: Decimal, b: Decimal) => Decimal,
): Library[string] {
  const run = (a: number, b: number): number => {
    const result = quick(a, b);
    if (isSafeInteger(a) && isSafeInteger(b) && isSafeInteger(result)) return result + 0;
    return finite(exact(decimal(a), decimal(b)));
  };
  return [overload([NUMBER, NUMBER], number, run)];
}

function divisor(value: number): number {
  if (value === 0) throw new EvaluationError("Division by zero.");
  spend(20);
  return value;
}

export const arithmetic: Library = {
  "+": operator(
    (a, b) => a + b,
    (a, b) => a.plus(b),
  ),
  "-": [
    ...operator(
      (a, b) => a - b,
      (a, b) => a.minus(b),
    ),
    overload([NUMBER], number, (a: number) => 0 - a),
  ],
  "*": operator(
    (a, b) => a * b,
    (a, b) => a.times(b),
  ),
  "/": operator(
    (a, b) => a / divisor(b),
    (a, b) => a.dividedBy(b),
  ),
  "%": operator(
    (a, b) => a % divisor(b),
    (a, b) => a.remainder(b),
  ),
};

function sum(list: unknown[]): number {
  return finite(itemsOf<number>(list, NUMBER).reduce((total, item) => total.plus(decimal(item)), Decimal.zero));
}

function round(value: number, digits = 0): number {
  spend(10);
  return finite(decimal(value).round(wholeNumber(digits, -30, 30)));
}

export const mathFunctions: Library = {
  sum: [overload([LIST], number, sum, { items: NUMBER })],
  abs: [overload([NUMBER], number, Math.abs)],
  floor: [overload([NUMBER], number, Math.floor)],
  ceil: [overload([NUMBER], number, (value: number) => Math.ceil(value) + 0)],
  round: [overload([NUMBER], number, round), overload([NUMBER, NUMBER], number, round)],
};
