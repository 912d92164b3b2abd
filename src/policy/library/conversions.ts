import { spendOnText } from "../cel/cost.js";
import { ANY, BOOL, bool, DURATION, dyn, NUMBER, number, STRING, string, TIMESTAMP, type Type } from "../cel/type.js";
import { type Duration, kindOf } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";
import { type Library, overload } from "./overload.js";

/** What `type()` gives, in the order of the kinds' bits. */
export const TYPE_NAMES = ["null_type", "bool", "number", "string", "list", "map", "timestamp", "duration"];
const typeName: Type = { kinds: STRING, strings: new Set(TYPE_NAMES), enumerated: true };

function parsed(text: string, form: RegExp, isValid: (value: number) => boolean, what: string): number {
  spendOnText(text.length);
  const value = form.test(text) ? Number(text) : Number.NaN;
  if (!isValid(value)) throw new EvaluationError(`A string is not ${what}.`);
  return value + 0;
}

function truncated(value: number): number {
  if (Math.abs(value) >= 2 ** 63) throw new EvaluationError("A number is out of range.");
  return Math.trunc(value) + 0;
}

function toBool(text: string): boolean {
  if (/^(true|True|TRUE|t|1)$/.test(text)) return true;
  if (/^(false|False|FALSE|f|0)$/.test(text)) return false;
  throw new EvaluationError("A string is not true or false.");
}

const same = (value: unknown): unknown => value;
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export const conversions: Library = {
  int: [
    overload([NUMBER], number, truncated),
    overload([STRING], number, (text: string) =>
      parsed(text, /^[+-]?\d+$/, Number.isSafeInteger, "a whole number in range"),
    ),
    overload([TIMESTAMP], number, (time: Date) => Math.floor(time.getTime() / 1000)),
  ],
  double: [
    overload([NUMBER], number, same),
    overload([STRING], number, (text: string) => parsed(text, DECIMAL, Number.isFinite, "a number")),
  ],
  string: [
    overload([STRING | NUMBER | BOOL], string, String),
    overload([TIMESTAMP], string, (time: Date) => time.toISOString().replace(".000Z", "Z")),
    overload([DURATION], string, (span: Duration) => span.toJSON()),
  ],
  bool: [overload([BOOL], bool, same), overload([STRING], bool, toBool)],
  dyn: [overload([ANY], dyn, same)],
  type: [overload([ANY], typeName, (value: unknown) => TYPE_NAMES[Math.log2(kindOf(value))])],
};
