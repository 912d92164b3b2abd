import type { Place } from "../../core/index.js";
import { figure, quote } from "../../core/index.js";
import type { Source } from "../cel/syntax.js";
import { didYouMean } from "../hints.js";
import type { Problems } from "../problems.js";
import type { Placed } from "./fields.js";
import type { Document, FetchEntry, LimitEntry, Section } from "./grammar.js";

/** A tool's own entry, or one of its groups. */
export interface Part {
  readonly section: Section;
  readonly group: string | undefined;
}

export interface Local {
  readonly kind: "need" | "let";
  readonly source: Source;
  readonly place: Place;
  readonly group: string | undefined;
}

const SETTINGS = [
  "effect",
  "retry",
  "timeout",
  "coerce",
  "extra_keys",
  "no_effect",
  "repeatable",
  "hidden",
  "parse",
  "trusted",
] as const;

/** What a policy says of one tool, before its schemas are known. */
export interface ToolEntry {
  readonly name: string;
  /** Where it is first named. */
  readonly place: Place;
  readonly parts: Part[];
  readonly locals: Map<string, Local>;
  readonly fetches: Map<string, Placed<FetchEntry>>;
  settings: Pick<Section, (typeof SETTINGS)[number]>;
}

/** A document with its groups merged into its tools. */
export interface Outline {
  readonly document: Document;
  readonly tools: ReadonlyMap<string, ToolEntry>;
  /** Where each fact table is first declared. */
  readonly tables: ReadonlyMap<string, Place>;
}

/** Counting a group's entries once for each of its tools. */
const MAX_ENTRIES = 100_000;

/** Merges groups, and checks all that relates one entry to another without needing the tools' schemas. */
export function outline(document: Document, problems: Problems): Outline | undefined {
  const tools = new Map<string, ToolEntry>();
  let entries = 0;
  const join = (name: string, place: Place, part: Part): void => {
    const tool: ToolEntry = tools.get(name) ?? {
      name,
      place,
      parts: [],
      locals: new Map(),
      fetches: new Map(),
      settings: {},
    };
    if (tool.parts.at(-1)?.section === part.section)
      problems.add(place, `group ${quote(part.group ?? "")}: ${quote(name)} is listed twice.`);
    else tool.parts.push(part);
    tools.set(name, tool);
    entries += sizeOf(part.section);
  };
  for (const [name, { value, place }] of document.tools ?? []) join(name, place, { section: value, group: undefined });
  for (const [group, { value, place }] of document.groups ?? []) {
    if (value.tools?.length === 0)
      problems.add(place, `group ${quote(group)}: it has no tools, so it does nothing.`, "List some, or remove it.");
    for (const member of value.tools ?? [])
      if (member.value) join(member.value, member.place, { section: value, group });
  }
  if (entries > MAX_ENTRIES) {
    problems.add(document.place, `Groups expand the policy to more than ${figure(MAX_ENTRIES)} entries.`);
    return undefined;
  }

  const sections = [...(document.tools?.values() ?? []), ...(document.groups?.values() ?? [])].map(
    ({ value }) => value,
  );
  const tables = tablesOf(document, sections, problems);
  const claim = (name: string, place: Place): void => {
    const taken = document.constants?.has(name) ? "a constant" : tables.has(name) ? "a fact table" : undefined;
    if (taken) problems.add(place, `${quote(name)} is already the name of ${taken}.`, "Rename one of them.");
  };
  for (const { needs, let: lets, fetch } of sections)
    for (const [name, { place }] of [...(needs ?? []), ...(lets ?? []), ...(fetch ?? [])]) claim(name, place);
  for (const [name, { place }] of document.answer?.let ?? []) claim(name, place);
  for (const tool of tools.values()) {
    mergeSettings(tool, problems);
    mergeLocals(tool, problems);
    checkIds(
      tool.parts.flatMap(({ section }) => [
        ...(section.rules ?? []),
        ...(section.limits ?? []),
        ...(section.result?.rules ?? []),
      ]),
      problems,
    );
  }
  for (const [name, { value }] of sections.flatMap(({ fetch }) => [...(fetch ?? [])]))
    checkFetched(name, value, tools, problems);
  const from = document.answer?.from;
  if (from?.tool && tools.get(from.tool)?.settings.hidden)
    problems.add(from.place, `answer: ${quote(from.tool)} is hidden, so the model cannot call it.`);
  checkIds(document.answer?.rules ?? [], problems);
  checkCounters(
    sections.flatMap(({ limits }) => limits ?? []),
    problems,
  );
  const { min_length = 0, max_length = Number.POSITIVE_INFINITY, place } = document.input ?? {};
  if (place && min_length > max_length)
    problems.add(place, '"min_length" is above "max_length", so no input could pass.');
  return { document, tools, tables };
}

function sizeOf({ rules, limits, remember, forget, needs, let: lets, fetch, result }: Section): number {
  return [rules, limits, remember, forget, result?.rules].reduce(
    (sum, list) => sum + (list?.length ?? 0),
    1 + (needs?.size ?? 0) + (lets?.size ?? 0) + (fetch?.size ?? 0),
  );
}

function tablesOf(document: Document, sections: Section[], problems: Problems): Map<string, Place> {
  const tables = new Map<string, Place>();
  const remembered = sections.flatMap(({ remember }) => remember ?? []).map(({ as, place }) => ({ value: as, place }));
  for (const { value: name, place } of [...remembered, ...(document.facts ?? [])]) {
    if (!name || tables.has(name)) continue;
    tables.set(name, place);
    if (document.constants?.has(name))
      problems.add(place, `${quote(name)} is already the name of a constant.`, "Rename one of them.");
  }
  for (const { from, places, place } of sections.flatMap(({ forget }) => forget ?? [])) {
    if (!from || tables.has(from) || problems.isFull) continue;
    const fix = didYouMean(from, tables.keys()) ?? "Name a table that a `remember` fills, or one listed under `facts`.";
    problems.add(places.from ?? place, `forget: there is no fact table ${quote(from)}.`, fix);
  }
  return tables;
}

function mergeSettings(tool: ToolEntry, problems: Problems): void {
  const comparable = (value: ToolEntry["settings"][keyof ToolEntry["settings"]]): unknown => {
    if (Array.isArray(value)) return JSON.stringify(value.map((path) => path.value).sort());
    return typeof value === "object" ? value.text : value;
  };
  const complain = (part: Part, key: keyof Section["places"], message: string, fix: string): void =>
    problems.add(part.section.places[key] ?? tool.place, `tool ${quote(tool.name)}: ${message}`, fix);
  const setting = (key: keyof Section): Part[] => tool.parts.filter(({ section }) => section[key] !== undefined);
  for (const key of SETTINGS) {
    const [first, ...others] = setting(key);
    if (!first) continue;
    tool.settings = { ...tool.settings, [key]: first.section[key] };
    const rival = others.find(({ section }) => comparable(section[key]) !== comparable(first.section[key]));
    if (first.group === undefined || !rival) continue;
    const groups = `the groups ${quote(first.group)} and ${quote(rival.group ?? "")}`;
    complain(rival, key, `${groups} disagree on "${key}".`, "Set it on the tool itself.");
  }
  if (tool.settings.hidden) checkHidden(tool, problems);
  const [retrying] = setting("retry");
  const forgetting = tool.parts.find(({ section }) => section.forget?.length);
  if (tool.settings.effect === "read") {
    if (forgetting)
      complain(forgetting, "forget", '"forget" runs after a write, and this tool is a read.', "Remove one of the two.");
  } else if (retrying?.section.retry) {
    complain(
      retrying,
      "retry",
      "a write is never retried, since it might happen twice.",
      'Remove "retry", or set "effect: read".',
    );
  }
}

/** A look-up heeds none of the checks on the model's calls, so on a hidden tool they would only seem to guard something. */
function checkHidden({ name, place, parts, settings }: ToolEntry, problems: Problems): void {
  const label = `tool ${quote(name)}`;
  if (settings.effect !== "read") {
    problems.add(
      place,
      `${label}: only a read can be hidden, since only a read can be fetched.`,
      'Set "effect: read".',
    );
    return;
  }
  const own = parts.find(({ group }) => group === undefined)?.section;
  const { needs, rules, limits, remember, fetch } = own?.places ?? {};
  for (const [key, at] of Object.entries({
    needs,
    rules,
    limits,
    remember,
    fetch,
    "result.rules": own?.result?.places.rules,
  })) {
    const message = `${label}: "${key}" is for the model's calls, and the model cannot call a hidden tool.`;
    if (at) problems.add(at, message, "Move it to the tool that fetches this one, or remove it.");
  }
}

function mergeLocals(tool: ToolEntry, problems: Problems): void {
  const redefined = (name: string, place: Place, earlier: Place): void => {
    const message = `tool ${quote(tool.name)}: ${quote(name)} is already defined on line ${earlier.line}.`;
    problems.add(place, message, "Rename one of them.");
  };
  for (const { section, group } of tool.parts) {
    for (const [kind, named] of [
      ["need", section.needs],
      ["let", section.let],
    ] as const) {
      for (const [name, { value: source, place }] of named ?? []) {
        const earlier = tool.locals.get(name);
        if (!earlier) tool.locals.set(name, { kind, source, place, group });
        else if (earlier.kind !== kind || earlier.source.text !== source.text) redefined(name, place, earlier.place);
      }
    }
  }
  const written = ({ tool, args }: FetchEntry): string => JSON.stringify([tool, args?.text]);
  for (const [name, entry] of tool.parts.flatMap(({ section }) => [...(section.fetch ?? [])])) {
    const earlier = tool.fetches.get(name) ?? entry;
    tool.fetches.set(name, earlier);
    const rival = tool.locals.get(name) ?? (written(earlier.value) === written(entry.value) ? undefined : earlier);
    if (rival) redefined(name, entry.place, rival.place);
  }
}

function checkFetched(name: string, entry: FetchEntry, tools: Outline["tools"], problems: Problems): void {
  const { tool = "", place, places } = entry;
  const complain = (message: string, fix: string): void =>
    problems.add(places.tool ?? place, `fetch ${quote(name)}: ${quote(tool)} ${message}`, fix);
  const fetched = tools.get(tool);
  if (tool && !fetched && !problems.isFull) {
    const fix = "List it under `tools`, with `hidden: true` if the model should not call it.";
    complain("is not an allowed tool.", didYouMean(tool, tools.keys()) ?? fix);
  } else if (fetched && fetched.settings.effect !== "read")
    complain("is a write, and only a read can be fetched.", 'If it changes nothing, give it "effect: read".');
}

function checkIds(checks: readonly { id?: string; place: Place }[], problems: Problems): void {
  const seen = new Map<string, Place>();
  for (const { id, place } of checks) {
    const earlier = id && seen.get(id);
    if (earlier)
      problems.add(
        place,
        `The id ${quote(id)} is already used on line ${earlier.line}.`,
        "Give each rule and limit its own.",
      );
    else if (id) seen.set(id, place);
  }
}

/** A limit's id names its counter, so two limits with one id must count the same thing. */
function checkCounters(limits: readonly LimitEntry[], problems: Problems): void {
  const counted = ({ sum, per, across = "conversation", within, max, mode }: LimitEntry): string =>
    JSON.stringify([sum?.text, per?.text, across, within, max?.text, mode]);
  const seen = new Map<string, LimitEntry>();
  for (const limit of limits) {
    const { id = "", place, places } = limit;
    const earlier = seen.get(id) ?? limit;
    seen.set(id, earlier);
    if (id && counted(earlier) !== counted(limit)) {
      const message = `limit ${quote(id)}: a different limit on line ${earlier.place.line} has this id, and they would share a counter.`;
      problems.add(place, message, "Rename one, or put the tools in a group with one limit.");
    }
    if (places.within && !limit.across) {
      problems.add(
        places.within,
        `limit ${quote(id)}: "within" needs "across".`,
        'Add "across: all" for a window that outlasts a conversation.',
      );
    }
  }
}
