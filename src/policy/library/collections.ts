import { spend } from "../cel/cost.js";
import {
  ANY,
  bool,
  itemType,
  keyType,
  LIST,
  listType,
  MAP,
  NUMBER,
  never,
  number,
  OPTIONAL,
  optionalType,
  orDyn,
  type Type,
  union,
  valueType,
} from "../cel/type.js";
import { admit, compare, entryOf, keysOf, kindOf, Optional, ORDERED, Table } from "../cel/values.js";
import { EvaluationError } from "../evaluation-error.js";
import { itemsOf, type Library, type Overload, overload, wholeNumber } from "./overload.js";

const sameList = (list: Type): Type => listType(itemType(list));
const elementOf = (list: Type): Type => orDyn(itemType(list));

function extreme(sign: 1 | -1): Overload[] {
  const pick = (list: unknown[]): unknown => {
    if (list.length === 0) throw new EvaluationError(`An empty list has no ${sign > 0 ? "max" : "min"}.`);
    return itemsOf(list, ORDERED).reduce((best, item) => (compare(item, best) * sign > 0 ? item : best));
  };
  const several = (count: number): Overload =>
    overload(
      Array(count).fill(ORDERED),
      (...types) => union(types),
      (...values: unknown[]) => pick(values),
    );
  return [overload([LIST], elementOf, pick, { items: ORDERED }), several(2), several(3), several(4)];
}

function flatten(list: unknown[]): unknown[] {
  for (const item of list) spend(kindOf(item) === LIST ? 1 + (item as unknown[]).length : 1);
  return list.flat();
}

function flattened(list: Type): Type {
  const item = itemType(list);
  return listType(union([item.kinds & LIST ? itemType(item) : never, { ...item, kinds: item.kinds & ~LIST }]));
}

function pairs(list: unknown[]): unknown[] {
  spend(8 * list.length);
  return list.slice(1).map((item, at) => [list[at], item]);
}

/** One text for equal values, so that finding repeats takes linear time. */
function fingerprint(value: unknown): string {
  const kind = kindOf(value);
  let text: string;
  if (kind === LIST) text = `[${itemsOf(value as unknown[], ANY).map(fingerprint)}]`;
  else if (kind !== MAP) text = `${kind}${JSON.stringify(value)}`;
  else {
    const entry = (key: unknown): string => fingerprint([key, entryOf(value as object, key)]);
    text = `{${keysOf(value as object)
      .map(entry)
      .sort()}}`;
  }
  spend(8 + text.length / 8);
  return text;
}

function distinct(list: unknown[]): unknown[] {
  return [...new Map(itemsOf(list, ANY).map((item) => [fingerprint(item), item])).values()];
}

function sort(list: unknown[]): unknown[] {
  spend(list.length * Math.log2(list.length + 1));
  return itemsOf(list, ORDERED).sort((a, b) => compare(a, b));
}

function slice(list: unknown[], start: number, end: number): unknown[] {
  spend(4 + wholeNumber(end, wholeNumber(start, 0, list.length), list.length) - start);
  return list.slice(start, end);
}

function present({ value }: Optional): unknown {
  if (value === undefined) throw new EvaluationError("An optional has no value.");
  return value;
}

const end = (at: number): Overload =>
  overload(
    [LIST],
    (list) => optionalType(elementOf(list)),
    (list: unknown[]) => new Optional(admit(list.at(at))),
  );

export const collectionFunctions: Library = {
  size: [
    overload([LIST], number, (list: unknown[]) => list.length),
    overload([MAP], number, (map: object) => (map instanceof Table ? map.size() : keysOf(map).length)),
  ],
  min: extreme(-1),
  max: extreme(1),
  flatten: [overload([LIST], flattened, flatten)],
  pairs: [overload([LIST], (list) => listType(sameList(list)), pairs)],
  distinct: [overload([LIST], sameList, distinct)],
  sort: [overload([LIST], sameList, sort, { items: ORDERED })],
  reverse: [overload([LIST], sameList, (list: unknown[]) => slice(list, 0, list.length).reverse())],
  slice: [overload([LIST, NUMBER, NUMBER], sameList, slice)],
  first: [end(0)],
  last: [end(-1)],
  keys: [overload([MAP], (map) => listType(keyType(map)), keysOf)],
  values: [
    overload(
      [MAP],
      (map) => listType(valueType(map)),
      (map: object) => keysOf(map).map((key) => entryOf(map, key)),
    ),
  ],
  hasValue: [overload([OPTIONAL], bool, ({ value }: Optional) => value !== undefined)],
  value: [overload([OPTIONAL], (optional) => orDyn(optional.inner), present)],
};

function concatenate(a: unknown[], b: unknown[]): unknown[] {
  spend(4 + a.length + b.length);
  return a.concat(b);
}

export const collectionOperators: Library = {
  "+": [overload([LIST, LIST], (...lists) => listType(union(lists.map(itemType))), concatenate)],
};
