import { clip } from "../../core/index.js";
import type { Argument, DescribedTool, Power } from "../arguments.js";
import { wordsOf } from "../words.js";

export interface Draft {
  readonly tool: DescribedTool;
  readonly arguments: readonly Argument[];
  /** Why it may be a read, if it may. */
  readonly readHint: string | undefined;
}

/** Lines of YAML for under a tool, and why they are offered. */
export interface Suggestion {
  readonly why: string;
  readonly yaml: readonly string[];
}

const READING = /^(get|list|search|find|read|fetch|lookup|look|show|describe|view|retrieve|count|calculate|compute)$/;
const WRITING =
  /^(create|update|delete|remove|set|add|send|write|edit|replace|book|cancel|pay|move|post|run|execute|save|mark|clear|reset|drop)$/;
const QUANTITY = /^(amount|price|total|cost|fee|quantity|qty|cents|value|sum|payment)$/;
/** Words of CEL and of the policy language, which cannot name a field or a need. */
const TAKEN = new Set(
  (
    "true false null in as break const continue else for function if import let loop package namespace return var void " +
    "while prototype constructor args context now user_messages result item answer cel optional type bool number string " +
    "list map timestamp duration int double"
  ).split(" "),
);
const MAX_RULES = 3;

export function readHintOf({ name, annotations = {} }: DescribedTool): string | undefined {
  if (annotations.readOnlyHint === true) return "Its server says that it only reads.";
  if (annotations.readOnlyHint === false || annotations.destructiveHint === true) return undefined;
  const words = wordsOf(name);
  const reads = words.some((word) => READING.test(word)) && !words.some((word) => WRITING.test(word));
  return reads ? "Its name suggests that it only reads." : undefined;
}

/** Makes the suggestions for each of a set of tools. Any of them can be switched on, and the policy still loads. */
export function suggester(drafts: readonly Draft[]): (draft: Draft) => Suggestion[] {
  const lookUps = lookUpsOf(drafts);
  const limitIds = new Set<string>();
  return (draft) => {
    const suggestions: Suggestion[] = [];
    const offer = (why: string, key: string, entries: readonly string[]): void => {
      if (entries.length > 0) suggestions.push({ why, yaml: [`${key}:`, ...entries.map((line) => `  ${line}`)] });
    };
    const ids = idsOf(draft).filter(({ kind }) => lookUps.has(kind));
    if (draft.readHint) {
      suggestions.push({ why: `${draft.readHint} If it changes nothing:`, yaml: ["effect: read"] });
      const supplied = ids.filter(({ kind }) => lookUps.get(kind) === draft);
      offer(
        "To let other tools' rules see what it found:",
        "remember",
        supplied.map(({ thing, path }) => `- { as: known_${thing}s, key: args.${path} }`),
      );
    } else {
      offer(
        "To allow it only on what was looked up first:",
        "needs",
        ids.map(({ thing, path }) => `${thing}: known_${thing}s[args.${path}]`),
      );
    }
    const claim = draft.tool.annotations?.destructiveHint === true && !draft.readHint;
    offer(
      `${claim ? "Its server says that it may destroy data. " : ""}To bound what a call may do:`,
      "rules",
      rulesFor(draft),
    );
    if (draft.readHint) return suggestions;

    const stem = `${clip(wordsOf(draft.tool.name).join("-"), 60).replace(/\W$/, "") || "tool"}-calls`;
    const id = limitIds.has(stem) ? `${stem}-${limitIds.size}` : stem;
    limitIds.add(id);
    offer("To bound how often it runs:", "limits", [
      `- id: ${id}`,
      "  says: A conversation makes at most 5 such calls.",
      "  max: 5",
    ]);
    return suggestions;
  };
}

/** The top-level arguments of one type that a condition can name as `args.name`. */
function plainArguments(draft: Draft): Argument[] {
  return draft.arguments.filter(
    ({ topLevel, path, types }) =>
      topLevel && types.length === 1 && /^[A-Za-z]\w{0,40}$/.test(path) && !TAKEN.has(path),
  );
}

/** Required arguments such as `order_id`, one for each thing that they name. */
function idsOf(draft: Draft): { path: string; thing: string; kind: string }[] {
  const ids = plainArguments(draft).flatMap(({ path, required, types: [type] }) => {
    const words = wordsOf(path);
    const thing = words.slice(0, -1).join("_");
    const usable = required && words.at(-1) === "id" && thing && !TAKEN.has(thing) && !thing.startsWith("known_");
    return usable && (type === "string" || type === "integer") ? { path, thing, kind: `${thing} ${type}` } : [];
  });
  return [...new Map(ids.map((id) => [id.thing, id])).values()].slice(0, MAX_RULES);
}

/** For each kind of id that a write takes, the read that is named after it and takes it too. */
function lookUpsOf(drafts: readonly Draft[]): Map<string, Draft> {
  const written = new Set(drafts.flatMap((draft) => (draft.readHint ? [] : idsOf(draft).map(({ kind }) => kind))));
  const lookUps = new Map<string, Draft>();
  for (const draft of drafts.filter(({ readHint }) => readHint)) {
    for (const { thing, kind } of idsOf(draft)) {
      const named = `_${wordsOf(draft.tool.name).join("_")}_`.includes(`_${thing}_`);
      if (named && written.has(kind) && !lookUps.has(kind)) lookUps.set(kind, draft);
    }
  }
  return lookUps;
}

const BOUNDS: Partial<Record<Power, (path: string) => [says: string, require: string]>> = {
  path: (path) => [`${path} is inside /your/folder.`, `inside(args.${path}, "/your/folder")`],
  URL: (path) => [`${path} is on example.com.`, `args.${path}.startsWith("https://example.com/")`],
};

function rulesFor(draft: Draft): string[] {
  const rule = (id: string, says: string, ...rest: string[]): string[] => [
    `- id: ${id}`,
    ...[`says: ${says}`, ...rest].map((line) => `  ${line}`),
  ];
  const bounded = plainArguments(draft)
    .flatMap(({ path, required, types: [type], power, unbounded }) => {
      const quantity = !draft.readHint && unbounded === "number" && wordsOf(path).some((word) => QUANTITY.test(word));
      const [says, require] = quantity
        ? [`${path} is between 0 and 100.`, `args.${path} >= 0 && args.${path} <= 100`]
        : (type === "string" && power && BOUNDS[power]?.(path)) || [];
      const when = required ? [] : [`when: has(args.${path})`];
      return says ? [{ path, lines: rule(`allowed-${path}`, says, ...when, `require: ${require}`) }] : [];
    })
    .slice(0, MAX_RULES);
  const broad = draft.arguments.some(({ power, path }) => power && !bounded.some((one) => one.path === path));
  const asks = broad || (!draft.readHint && bounded.length === 0);
  const approval = rule("approval", "A person approves each call.", "require: false", "otherwise: ask");
  return [...bounded.flatMap(({ lines }) => lines), ...(asks ? approval : [])];
}
