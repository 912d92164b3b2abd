import { clip } from "../../core/index.js";
import type { Argument, Power } from "../arguments.js";
import { wordsOf } from "../words.js";
import { isPlainName, type Profile } from "./profile.js";

// What a draft offers in comments, since only the owner knows the right values.

/** Lines of YAML for under a tool, and why they are offered. */
export interface Suggestion {
  readonly why: string;
  readonly yaml: readonly string[];
}

export interface Suggestions {
  readonly keys: readonly Suggestion[];
  /** Entries for the tool's `rules`. */
  readonly rules: readonly string[];
}

const QUANTITY = /^(amount|price|total|cost|fee|quantity|qty|cents|value|sum|payment)$/;
/** Names of the policy language, which a need must not hide. */
const TAKEN = new Set(
  (
    "args context now user_messages assistant_messages calls tainted said known result item answer cel optional " +
    "type bool number string list map timestamp duration int double"
  ).split(" "),
);
const MAX_RULES = 3;

/** Makes the suggestions for each of a set of tools. Any of them can be switched on, and the policy still loads. */
export function suggester(profiles: readonly Profile[]): (profile: Profile) => Suggestions {
  const lookUps = lookUpsOf(profiles);
  const limitIds = new Set<string>();
  return (profile) => {
    const keys: Suggestion[] = [];
    const offer = (why: string, key: string, entries: readonly string[]): void => {
      if (entries.length > 0) keys.push({ why, yaml: [`${key}:`, ...entries.map((line) => `  ${line}`)] });
    };
    const ids = idsOf(profile).filter(({ kind }) => lookUps.has(kind));
    if (profile.action === "read") {
      const supplied = ids.filter(({ kind }) => lookUps.get(kind) === profile);
      const entries = supplied.map(({ thing, path }) => `- { as: known_${thing}s, key: args.${path} }`);
      offer("To let other tools' rules see what it found:", "remember", entries);
    } else {
      const entries = ids.map(({ thing, path }) => `${thing}: known_${thing}s[args.${path}]`);
      offer("To allow it only on what was looked up first:", "needs", entries);
      const stem = `${clip(wordsOf(profile.tool.name).join("-"), 60).replace(/\W$/, "") || "tool"}-calls`;
      const id = limitIds.has(stem) ? `${stem}-${limitIds.size}` : stem;
      limitIds.add(id);
      const limit = [`- id: ${id}`, "  says: A conversation makes at most 5 such calls.", "  max: 5"];
      offer("To bound how often it runs:", "limits", limit);
    }
    return { keys, rules: boundsFor(profile) };
  };
}

/** The top-level arguments of one type that a condition can name as `args.name`. */
function plainArguments(profile: Profile): Argument[] {
  return profile.arguments.filter(({ topLevel, path, types }) => topLevel && types.length === 1 && isPlainName(path));
}

/** Required arguments such as `order_id`, one for each thing that they name. */
function idsOf(profile: Profile): { path: string; thing: string; kind: string }[] {
  const ids = plainArguments(profile).flatMap(({ path, required, types: [type] }) => {
    const words = wordsOf(path);
    const thing = words.slice(0, -1).join("_");
    const usable =
      required && words.at(-1) === "id" && isPlainName(thing) && !TAKEN.has(thing) && !thing.startsWith("known_");
    return usable && (type === "string" || type === "integer") ? { path, thing, kind: `${thing} ${type}` } : [];
  });
  return [...new Map(ids.map((id) => [id.thing, id])).values()].slice(0, MAX_RULES);
}

/** For each kind of id that a write takes, the read that is named after it and takes it too. */
function lookUpsOf(profiles: readonly Profile[]): Map<string, Profile> {
  const written = new Set(
    profiles.flatMap((profile) => (profile.action === "read" ? [] : idsOf(profile).map(({ kind }) => kind))),
  );
  const lookUps = new Map<string, Profile>();
  for (const profile of profiles.filter(({ action }) => action === "read")) {
    for (const { thing, kind } of idsOf(profile)) {
      const named = `_${wordsOf(profile.tool.name).join("_")}_`.includes(`_${thing}_`);
      if (named && written.has(kind) && !lookUps.has(kind)) lookUps.set(kind, profile);
    }
  }
  return lookUps;
}

const BOUNDS: Partial<Record<Power, (path: string) => [says: string, require: string]>> = {
  path: (path) => [`${path} is inside /your/folder.`, `inside(args.${path}, "/your/folder")`],
  URL: (path) => [`${path} is on example.com.`, `args.${path}.startsWith("https://example.com/")`],
};

function boundsFor(profile: Profile): string[] {
  const rules = plainArguments(profile).flatMap(({ path, required, types: [type], power, unbounded }) => {
    const isQuantity =
      profile.action !== "read" && unbounded === "number" && wordsOf(path).some((word) => QUANTITY.test(word));
    const [says, require] = isQuantity
      ? [`${path} is between 0 and 100.`, `args.${path} >= 0 && args.${path} <= 100`]
      : (type === "string" && power && BOUNDS[power]?.(path)) || [];
    const when = required ? [] : [`  when: has(args.${path})`];
    return says ? [[`- id: allowed-${path}`, `  says: ${says}`, ...when, `  require: ${require}`]] : [];
  });
  return rules.slice(0, MAX_RULES).flat();
}
