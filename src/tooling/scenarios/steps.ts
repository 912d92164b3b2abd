import type { Json, JsonObject, Place } from "../../core/index.js";
import { quote } from "../../core/index.js";
import type { Item } from "../../policy/index.js";
import {
  about,
  choice,
  complain,
  count,
  data,
  didYouMean,
  duration,
  type Field,
  flag,
  isEmpty,
  list,
  named,
  type Placed,
  type Read,
  type Reading,
  record,
  scalar,
  text,
} from "../../policy/index.js";
import { series } from "../words.js";

/** Entries by table. */
export type Facts = ReadonlyMap<string, Placed<ReadonlyMap<Json, Json>>>;

const MAX_REPEAT = 10_000;
const label = text(128);
const string = scalar(
  {},
  "text",
  "",
  (value) => (typeof value === "string" ? value : undefined),
  () => "Put it in quotes.",
);

const anyText: Field<string> = {
  schema: {},
  read(item, reading) {
    if (item.kind === "scalar" && item.comment && /^#\S/.test(item.comment.text)) {
      complain(
        reading,
        item.comment.at,
        'YAML takes " #" for a comment, and drops the rest of this text.',
        "Quote the text.",
      );
    }
    return string.read(item, reading);
  },
};

export const object: Field<JsonObject> = {
  schema: {},
  read(item, reading) {
    if (item.kind === "map") return data.read(item, reading) as JsonObject;
    const fix =
      reading.key === '"args"' ? 'For the text that a model sent, use "raw".' : 'Write each entry as "key: value".';
    if (!isEmpty(item)) complain(reading, item.at, `${reading.key} must be a map.`, fix);
    return {};
  },
};

const entries = list(
  record({ key: about("Give the entry's key.", data), value: about("Give its value.", data) }, ["key", "value"]),
);
const table: Field<ReadonlyMap<Json, Json>> = {
  schema: {},
  read: (item, reading) =>
    item.kind === "list"
      ? new Map(entries.read(item, reading).map(({ key = null, value = null }) => [key, value]))
      : new Map(Object.entries(object.read(item, reading))),
};
export const facts: Field<Facts> = named("fact table", label, table);

/** One id, or a list of them. */
const ids: Field<string[]> = {
  schema: {},
  read: (item, reading) => (item.kind === "scalar" ? [label.read(item, reading)] : list(label).read(item, reading)),
};

const expectation = {
  expect: choice("allow", "deny", "hold"),
  code: label,
  rules: ids,
  would_deny: ids,
  status: choice("ok", "withheld", "failed", "unknown"),
  otherwise: choice("ask", "confirm"),
  shown: anyText,
};

const KINDS = {
  call: record({
    call: anyText,
    id: label,
    args: object,
    raw: anyText,
    fetched: object,
    result: data,
    error: label,
    throws: flag,
    timeout: flag,
    repeat: count(1, MAX_REPEAT),
    ...expectation,
  }),
  answer: record({ answer: anyText, expect: choice("allow", "deny"), rules: ids, would_deny: ids, shown: anyText }),
  user: record({ user: anyText }),
  assistant: record({ assistant: anyText }),
  wait: record({ wait: duration(1, 36_500) }),
  approve: record({ approve: label, by: choice("staff", "user"), args: object, fetched: object, ...expectation }),
  reject: record({ reject: label }),
  reconcile: record({ reconcile: label, happened: about("Say whether the write happened: true or false.", flag) }, [
    "happened",
  ]),
  conversation: record({ conversation: choice("new"), context: object, facts }),
};

type Kind = keyof typeof KINDS;
type Written<K extends Kind> = Read<(typeof KINDS)[K]> & { readonly kind: K };

export type CallStep = Written<"call">;
export type AnswerStep = Written<"answer">;
/** Its `target` is the id of a call, or `last`. */
export type DecisionStep = (Written<"approve"> | Written<"reject"> | Written<"reconcile">) & {
  readonly target: string;
};
export type Step =
  | CallStep
  | AnswerStep
  | DecisionStep
  | Written<"user">
  | Written<"assistant">
  | Written<"wait">
  | Written<"conversation">;

const NAMES = Object.keys(KINDS) as Kind[];

/** The key that names a step's kind decides which other keys it may have. */
export const step: Field<Step> = {
  schema: {},
  read(item, reading) {
    const keys = item.kind === "map" ? item.entries.map(({ key }) => key) : [];
    const [kind, second] = keys.filter((key): key is Kind => Object.hasOwn(KINDS, key));
    if (!kind || second) return unreadable(item, keys, second, reading);
    const fields: Readonly<Record<string, unknown>> = KINDS[kind].read(item, reading);
    const decides = kind === "approve" || kind === "reject" || kind === "reconcile";
    const read = { ...fields, kind, ...(decides && { target: fields[kind] }) } as Step;
    for (const [place, message, fix] of contradictions(read)) if (place) reading.problems.add(place, message, fix);
    return read;
  },
};

function unreadable(item: Item, keys: readonly string[], second: Kind | undefined, reading: Reading): Step {
  const near = keys.map((key) => didYouMean(key, NAMES)).find(Boolean);
  if (second) complain(reading, item.at, "a step does one thing.", `Begin a new step with "- ${second}:".`);
  else complain(reading, item.at, `a step needs one of the keys ${series(NAMES, "or")}.`, near);
  return { kind: "answer", place: reading.placeOf(item.at), places: {} };
}

/** Keys that cannot stand together, each of which would otherwise be passed over without a word. */
function contradictions(read: Step): [place: Place | undefined, message: string, fix: string][] {
  if (read.kind !== "call" && read.kind !== "approve" && read.kind !== "answer") return [];
  const found: ReturnType<typeof contradictions> = [];
  const { expect = "allow", places } = read;
  const withheld = read.kind !== "answer" && read.status === "withheld";
  if (read.kind !== "answer" && expect !== "hold") {
    found.push([read.places.otherwise, '"otherwise" tells who may decide a held call.', 'Add "expect: hold".']);
  }
  if (expect === "allow") {
    found.push([
      withheld ? undefined : places.rules,
      '"rules" names what stops a step, and this one is expected to be allowed.',
      'Add "expect: deny" or "expect: hold".',
    ]);
  } else if (read.kind === "answer") {
    found.push([read.places.shown, "A denied answer is not shown.", 'Remove "shown".']);
  } else {
    found.push([
      read.places.status,
      `"status" tells how an allowed call ends, and this one expects ${quote(expect)}.`,
      "Remove one of the two.",
    ]);
  }
  if (read.kind !== "call") return found;
  if (read.args) found.push([read.places.raw, 'A call has "args" or "raw", not both.', "Remove one."]);
  const [first, other] = (["result", "error", "throws", "timeout"] as const).filter(
    (key) => read.places[key] && (key === "result" || read[key]),
  );
  if (other)
    found.push([read.places[other], `A call ends in one way, and this one has "${first}" too.`, "Remove one."]);
  return found;
}
