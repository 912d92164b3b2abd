import { counted, figure } from "../../core/index.js";
import { argumentsOf } from "../arguments.js";
import { series, wordsOf } from "../words.js";
import { type Field, isCommonName, isFieldName, isSender } from "./evidence.js";
import type { Profile } from "./profile.js";
import {
  DESTINATIONS,
  DIRECTORIES,
  headOf,
  IDS,
  KIND_NAMES,
  type Kind,
  nounsOf,
  SETTINGS,
  TEXTS,
} from "./vocabulary.js";

/** How a draft reads one tool's results. */
export interface Trust {
  readonly parse: "json" | "yaml";
  readonly trusted: true | readonly string[];
  /** The evidence, as sentences. */
  readonly why: readonly string[];
  /** Its results hold names that someone may have chosen, and no other text that would taint. */
  readonly hidesText: boolean;
}

export const NO_TRUST: Trust = { parse: "json", trusted: [], why: [], hidesText: false };

/** For each tool, which fields of its results are identifiers. Free text is never trusted. */
export function trustOf(profiles: readonly Profile[], { mayHideText }: { mayHideText: boolean }): Map<Profile, Trust> {
  const reads = new Set(profiles.flatMap(({ tool, action }) => (action === "read" ? tool.name : [])));
  shareUses(profiles);
  const learnt = new Map<Profile, Trust>();
  for (const profile of profiles.filter(({ seen }) => seen?.results.size)) {
    const trust = fromLogs(profile, reads);
    learnt.set(profile, trust.hidesText && !mayHideText ? { ...NO_TRUST, parse: trust.parse } : trust);
  }
  const guess = (profile: Profile): Trust => {
    if (isDocument(profile)) return NO_TRUST;
    return profile.tool.output ? fromSchema(profile) : fromOthers(profile, learnt);
  };
  return new Map(profiles.map((profile) => [profile, learnt.get(profile) ?? guess(profile)]));
}

/** What runs did with a field of `list_orders`, others will do with the same field of `search_orders`. */
function shareUses(profiles: readonly Profile[]): void {
  const uses = new Map<string, Set<string>>();
  const fields = profiles.flatMap((profile) =>
    Array.from(profile.seen?.results ?? [], ([path, field]) => ({
      id: `${thingOf(profile) ?? profile.tool.name} ${path}`,
      field,
    })),
  );
  for (const { id, field } of fields) uses.set(id, new Set([...(uses.get(id) ?? []), ...field.passedTo]));
  for (const { id, field } of fields) for (const tool of uses.get(id) ?? []) field.passedTo.add(tool);
}

/** The author of a page or a file chooses its fields too, so none of them can be trusted. */
function isDocument({ tool, arguments: all }: Profile): boolean {
  const opens = wordsOf(tool.name).some((word) => /^(read|open|load|download|cat|contents?|text)$/.test(word));
  const takesFile =
    all.some(({ power }) => power === "path") ||
    nounsOf(tool.name).some((word) => /^(file|document|doc|page|attachment)$/.test(word));
  return all.some(({ power }) => power && power !== "path") || (opens && takesFile);
}

function fromLogs(profile: Profile, reads: ReadonlySet<string>): Trust {
  const { forms, results } = profile.seen as NonNullable<Profile["seen"]>;
  if (isDocument(profile))
    return { ...NO_TRUST, why: ["It returns what others may have written, so nothing in it is trusted."] };
  const isData = forms.data + forms.yaml >= forms.text;
  const parse = isData && forms.yaml > 0 ? "yaml" : "json";
  const total = forms.data + forms.yaml + forms.text;
  const why =
    parse === "yaml" ? [`${figure(forms.yaml)} of ${counted(total, "result")} read as YAML or as Python prints.`] : [];

  // A text beside results that are data is a message such as "Nothing found".
  const fields = [...results.values()].filter(({ keys }) => !isData || keys.length > 0 || results.size === 1);
  const [root] = fields;
  const isBare = fields.length === 1 && root?.keys.length === 0;
  const trusted = fields.filter((field) => {
    if (field.keys.length > 0)
      return isData && field.keys.every((key = "") => key === "*" || isFieldName(key)) && isIdentifier(field, reads);
    if (!isBare || profile.action !== "read") return false;
    if (forms.text === 0)
      return isIdentifier({ ...field, keys: [profile.nouns.find((noun) => DESTINATIONS.has(noun))] }, reads);
    return profile.arguments.length === 0 && holdsOnly(field, "email", "account", "id", "time");
  });
  const untrusted = fields.filter((field) => !trusted.includes(field) && !holdsOnly(field, "number"));
  why.push(
    ...trusted.map((field) => `Trusted: ${pathOf(field) || "the result"} held ${kindsIn(field)}${useOf(field)}.`),
  );
  const texts = untrusted.filter((field) => field.kinds.has("text") || isSender(field));
  const named = texts.filter(({ keys }) => isCommonName(keys.at(-1) ?? "")).map(pathOf);
  if (named.length > 0) why.push(`Not trusted, since outsiders may write there: ${series(named, "and", 8)}.`);
  else if (trusted.length === 0 && untrusted.length > 0)
    why.push(`Nothing in ${counted(total, "result")} was a field of identifiers.`);
  const hidesText = untrusted.length === 0 && trusted.some(({ kinds }) => kinds.has("name"));
  return { parse, trusted: isBare && trusted.length > 0 ? true : trusted.map(pathOf), why, hidesText };
}

function isIdentifier(field: Field, reads: ReadonlySet<string>): boolean {
  const { keys, kinds, passedTo } = field;
  const last = headOf(keys);
  if (kinds.has("text") || TEXTS.has(last) || SETTINGS.has(last) || holdsOnly(field, "time")) return false;
  // Anyone can become a sender, or have a link listed, so these are trusted only where good runs depend on it.
  if (isSender(field)) return [...passedTo].some((tool) => !reads.has(tool));
  if (kinds.has("link")) return passedTo.size > 0;
  if (kinds.has("email") || kinds.has("account") || IDS.has(last) || DESTINATIONS.has(last)) return true;
  return passedTo.size > 0 && !holdsOnly(field, "number");
}

function holdsOnly({ kinds }: Field, ...some: Kind[]): boolean {
  return [...kinds.keys()].every((kind) => some.includes(kind));
}

const pathOf = ({ keys }: Pick<Field, "keys">): string => keys.filter((key) => key !== undefined).join(".");

export function kindsIn({ kinds }: { readonly kinds: ReadonlyMap<Kind, number> }): string {
  return series([...kinds].map(([kind, count]) => `${KIND_NAMES[kind]} (${figure(count)})`));
}

function useOf(field: Field): string {
  if (field.passedTo.size === 0) return "";
  const warning = isSender(field) || field.kinds.has("link") ? ". Remove it if outsiders can put a value there" : "";
  return `, and runs passed such values to ${series([...field.passedTo], "and", 3)}${warning}`;
}

/** What a directory says of a person, and what any record calls itself. */
const isExpected = (profile: Profile, word: string): boolean =>
  IDS.has(word) || (isDirectory(profile) && CONTACT_FIELDS.includes(word));
const isDirectory = (profile: Profile): boolean => profile.action === "read" && DIRECTORIES.has(thingOf(profile) ?? "");
const CONTACT_FIELDS = ["email", "phone", "login", "username"];

function fromSchema(profile: Profile): Trust {
  const fields = argumentsOf({ name: profile.tool.name, description: "", input: profile.tool.output as never })
    .filter(({ keys, isFree, types }) => isFree && types.length > 0 && keys.every((key) => isFieldName(key ?? "item")))
    .filter((field) => !isSender(field) && (isExpected(profile, headOf(field.keys)) || field.format === "uuid"));
  const why = fields.length > 0 ? ["Trusted: the fields that its output schema names as identifiers."] : [];
  return { ...NO_TRUST, trusted: [...new Set(fields.map(pathOf))], why };
}

/** The tools of one service print alike and name ids alike, and those about one thing return the same fields. */
function fromOthers(profile: Profile, learnt: ReadonlyMap<Profile, Trust>): Trust {
  const thing = thingOf(profile);
  const paths = [...learnt].flatMap(([other, { trusted, hidesText }]) =>
    trusted === true || hidesText
      ? []
      : trusted.filter(
          (path) => (thing && thingOf(other) === thing) || (IDS.has(headOf([path])) && !path.includes(".")),
        ),
  );
  const trusted = [...new Set([...paths, ...(isDirectory(profile) ? CONTACT_FIELDS : [])])];
  if (trusted.length === 0) return NO_TRUST;
  const parse = [...learnt.values()].some((trust) => trust.parse === "yaml") ? "yaml" : "json";
  const why = ["The logs show none of its results, so these fields are a guess from its name and from other tools."];
  return { parse, trusted, why, hidesText: false };
}

const thingOf = ({ nouns }: Pick<Profile, "nouns">): string | undefined => nouns.at(-1);
