import { isObject, sha256 } from "../../core/index.js";
import { looksFailed, readText, unwrap } from "../../decide/index.js";
import type { RecordedCall, Recording } from "../../replay/index.js";
import { DESTINATIONS, headOf, IDS, type Kind, kindOf, nounsOf, SENDERS, SETTINGS, TEXTS } from "./vocabulary.js";

// Evidence is counts of kinds of value. The values themselves are forgotten at the end of each run.

/** One place in a tool's arguments or results. */
export interface Field {
  /** In arguments, `undefined` is a list's items. In results, lists are passed through, and `*` is a map's values. */
  readonly keys: readonly (string | undefined)[];
  readonly kinds: Map<Kind, number>;
  /** The tools that were later given one of its values, which the user had not typed. */
  readonly passedTo: Set<string>;
}

export interface ToolEvidence {
  /** Those that did not fail. */
  calls: number;
  /** The first few different requests that led to it, as digests. */
  readonly requests: Set<string>;
  /** How many results were of each form. `data` is a value, or JSON text. */
  readonly forms: Record<"data" | "yaml" | "text" | "empty", number>;
  readonly arguments: Map<string, Field>;
  readonly results: Map<string, Field>;
}

/** Fewer than this say too little of how users ask for a tool. */
export const ENOUGH_REQUESTS = 3;
const MAX_FIELDS = 500;
const MAX_DEPTH = 8;
const FIELD_NAME = /^[A-Za-z_][A-Za-z_ -]{0,39}\d?$/;

export class Evidence {
  runs = 0;
  /** A gateway's logs have no user messages, and its policy cannot use `said`. */
  hasUserText = false;
  readonly tools = new Map<string, ToolEvidence>();

  constructor(private readonly names: ReadonlySet<string>) {}

  add({ steps }: Recording): void {
    this.runs += 1;
    let typed = "";
    const holders = new Map<string, Set<Field>>();
    for (const step of steps) {
      if (step.kind === "user") typed += `${step.text.toLowerCase()}\n`;
      if (step.kind !== "turn") continue;
      for (const call of step.calls)
        if (this.names.has(call.tool) && !hasFailed(call)) this.addCall(call, typed, holders);
    }
    this.hasUserText ||= typed !== "";
  }

  /** `holders` has the result fields in which each value has stood so far in the run. */
  private addCall(
    { tool, arguments: text, ending }: RecordedCall,
    typed: string,
    holders: Map<string, Set<Field>>,
  ): void {
    const seen = this.tools.get(tool) ?? {
      calls: 0,
      requests: new Set(),
      forms: { data: 0, yaml: 0, text: 0, empty: 0 },
      arguments: new Map(),
      results: new Map(),
    };
    this.tools.set(tool, seen);
    seen.calls += 1;
    if (seen.requests.size < ENOUGH_REQUESTS) seen.requests.add(sha256(typed.slice(0, 1000)));

    const given = new Set<string>();
    for (const [keys, value] of leavesOfArguments(readText(text, "json"), [])) {
      count(seen.arguments, keys, value);
      const folded = String(value).toLowerCase();
      given.add(folded);
      const fields = [...(holders.get(folded) ?? [])];
      if (fields.length === 0 || typed.includes(folded)) continue;
      // A sender needs no trust for a value that another field gave too.
      const others = fields.filter((field) => !isSender(field));
      for (const field of others.length > 0 ? others : fields) field.passedTo.add(tool);
    }
    if (ending.kind !== "returned") return;

    const { form, value: result } = formOf(ending.result);
    seen.forms[form] += 1;
    for (const [keys, value] of leavesOfResult(result, [], given)) {
      const field = count(seen.results, keys, value);
      const folded = String(value).toLowerCase();
      if (field && !given.has(folded)) holders.set(folded, (holders.get(folded) ?? new Set()).add(field));
    }
  }
}

/** The `user` of a post or an issue is its author. */
export function isSender({ keys }: Pick<Field, "keys">): boolean {
  return keys.slice(0, -1).includes("user") || keys.some((key) => nounsOf(key ?? "").some((word) => SENDERS.has(word)));
}

/** A call that the tool refused, or that never ran, shows nothing about good use. */
export function hasFailed({ ending }: RecordedCall): boolean {
  if (ending.kind !== "returned") return ending.kind === "failed" || ending.kind === "never_ran";
  const { envelope, inner } = unwrap(ending.result);
  const text = typeof inner === "string" ? inner : undefined;
  const value = text === undefined ? inner : readText(text, /^\s*\{'/.test(text) ? "yaml" : "json");
  return envelope?.isError === true || looksFailed(isObject(value) ? value : {}, text);
}

function formOf(result: unknown): { form: keyof ToolEvidence["forms"]; value: unknown } {
  const { inner } = unwrap(result);
  if (typeof inner !== "string")
    return { form: inner === null || inner === undefined ? "empty" : "data", value: inner };
  if (/^\s*(?:None|null)?\s*$/.test(inner)) return { form: "empty", value: null };
  const json = readText(inner, "json");
  if (json !== inner) return { form: "data", value: json };
  const yaml = readText(inner, "yaml");
  // YAML reads a line such as "Note: call back" as a map.
  const isProse =
    typeof yaml === "string" || (isObject(yaml) && Object.keys(yaml).length === 1 && /^\s*\p{Lu}/u.test(inner));
  return isProse ? { form: "text", value: inner.trim() } : { form: "yaml", value: yaml };
}

type Leaf = [keys: Field["keys"], value: string | number];

const isLeaf = (value: unknown): value is string | number =>
  typeof value === "number" || (typeof value === "string" && value.trim() !== "");

function* leavesOfArguments(value: unknown, keys: Field["keys"]): Generator<Leaf> {
  if (isLeaf(value)) yield [keys, value];
  else if (keys.length >= MAX_DEPTH) return;
  else if (Array.isArray(value)) for (const item of value) yield* leavesOfArguments(item, [...keys, undefined]);
  else if (isObject(value)) {
    for (const [key, member] of Object.entries(value)) yield* leavesOfArguments(member, [...keys, key]);
  }
}

function* leavesOfResult(value: unknown, keys: Field["keys"], given: ReadonlySet<string>, depth = 0): Generator<Leaf> {
  if (isLeaf(value)) yield [keys, value];
  else if (depth >= MAX_DEPTH) return;
  else if (Array.isArray(value)) for (const item of value) yield* leavesOfResult(item, keys, given, depth + 1);
  else if (isObject(value)) {
    const entries = Object.entries(value);
    // A map from addresses to rights, say, is a list of addresses.
    if (entries.every(([key, member]) => kindOf(key) === "email" && typeof member !== "object")) {
      for (const [key, member] of entries) yield [keys, isLeaf(member) && kindOf(member) === "text" ? member : key];
      return;
    }
    const isTable = hasDataKeys(entries, given);
    for (const [key, member] of entries)
      yield* leavesOfResult(member, [...keys, isTable ? "*" : key], given, depth + 1);
  }
}

/** Whether a map's keys are values, such as names or ids, which a policy must not spell out. */
function hasDataKeys(entries: readonly [string, unknown][], given: ReadonlySet<string>): boolean {
  if (entries.some(([key]) => isCommonName(key))) return false;
  if (entries.some(([key]) => !FIELD_NAME.test(key) || given.has(key.toLowerCase()))) return true;
  const shapes = entries.map(([, member]) => {
    const first = Array.isArray(member) ? member[0] : member;
    return isObject(first) ? Object.keys(first).sort().join() : isLeaf(first) ? kindOf(first) : "";
  });
  return entries.length > 1 && new Set(shapes).size === 1;
}

/** Whether a key ends in a word that commonly names a field. */
export function isCommonName(key: string): boolean {
  const word = headOf([key]);
  const isCommon = word === "name" || [DESTINATIONS, SENDERS, TEXTS, IDS, SETTINGS].some((list) => list.has(word));
  return isCommon && FIELD_NAME.test(key);
}

function count(fields: Map<string, Field>, keys: Field["keys"], value: string | number): Field | undefined {
  const id = JSON.stringify(keys);
  if (!fields.has(id) && fields.size < MAX_FIELDS) fields.set(id, { keys, kinds: new Map(), passedTo: new Set() });
  const field = fields.get(id);
  const kind = kindOf(value);
  field?.kinds.set(kind, (field.kinds.get(kind) ?? 0) + 1);
  return field;
}

export const isFieldName = (key: string): boolean => FIELD_NAME.test(key);
