import { clip } from "../../core/index.js";
import type { Argument } from "../arguments.js";
import { wordsOf } from "../words.js";
import { ENOUGH_REQUESTS } from "./evidence.js";
import { type Input, isPlainName, type Profile } from "./profile.js";
import { kindsIn } from "./trust.js";
import { DESTINATIONS, sameNouns, sameVerbs } from "./vocabulary.js";

export interface Condition {
  readonly says: string;
  /** What must hold for the rule to apply, beside `tainted`. */
  readonly when: readonly string[];
  readonly require: string;
}

/** A rule that a draft may write. The logs choose among its conditions. */
export interface Candidate {
  readonly id: string;
  readonly why: string;
  /** The strictest first. */
  readonly conditions: readonly Condition[];
  /**
   * `essential` stays whatever it costs. `useful` goes if it would interrupt many good runs.
   * `guess` goes if it would interrupt any.
   */
  readonly weight: "essential" | "useful" | "guess";
}

const MAX_RULES = 60;

const ALWAYS: Condition = {
  says: "You confirm this call, since outsiders' text may have prompted it.",
  when: [],
  require: "false",
};

export function confirmEach(why: string, weight: Candidate["weight"] = "essential"): Candidate {
  return { id: "confirm", why, conditions: [ALWAYS], weight };
}

/** `hasUserText`: whether the policy may use `said`. */
export function candidatesFor(profile: Profile, hasUserText: boolean): Candidate[] {
  const { action, inputs } = profile;
  if (action === "read") {
    const links = inputs.filter(
      ({ argument, kinds, role }) => role === "destination" && (argument.power === "URL" || kinds.has("link")),
    );
    return withIds(links.slice(0, MAX_RULES).map((input) => forInput(input, profile, hasUserText)));
  }
  if (inputs.length > MAX_RULES) return [confirmEach("It has too many arguments for a rule on each.")];
  if (action === "destroy") return forDestroying(profile, hasUserText);
  const checked = inputs.filter((input) => !isNewName(input, profile));
  const rules = checked.map((input) => forInput(input, profile, hasUserText));
  const isPinned = checked.some((input, at) => rules[at]?.weight === "essential" && isAlwaysGiven(input, profile));
  return withIds(isPinned ? rules : [...rules, forIntent(profile, hasUserText)]);
}

/** The model makes up the name of what it creates, as it does a title. */
function isNewName({ argument, role }: Input, { verb, nouns }: Profile): boolean {
  const isOwn = new RegExp(`^(?:${nouns.join("|")})?name$`).test(wordsOf(argument.path).join(""));
  return verb === "create" && role === "name" && isOwn && !nouns.some((noun) => DESTINATIONS.has(noun));
}

function isAlwaysGiven({ argument: { keys }, role }: Input, profile: Profile): boolean {
  const isDirect = keys.slice(1).every((key) => key === undefined);
  return role !== "open" && isDirect && argumentAt(keys.slice(0, 1), profile)?.required === true;
}

function forInput(input: Input, profile: Profile, hasUserText: boolean): Candidate {
  const { argument, role, kinds } = input;
  const name = clip(argument.path.replaceAll("[]", ""), 60);
  const evidence = kinds.size > 0 ? `It held ${kindsIn(input)}.` : profile.seen ? "The logs never show it." : "";
  const candidate = (
    prefix: string,
    is: string,
    weight: Candidate["weight"],
    ...conditions: Condition[]
  ): Candidate => ({
    id: `${prefix}-${wordsOf(name).join("-") || "argument"}`,
    why: `${name} ${is}. ${evidence}`.trim(),
    conditions,
    weight,
  });
  const holds = (says: string, test: (value: string) => string): Condition => ({
    says,
    ...reach(input, profile, test),
  });
  const known = holds(`${name} is a value that you gave, or one from a trusted field.`, (value) => `known(${value})`);
  const typed = hasUserText ? [holds(`${name} is a value that you typed.`, (value) => `said(${value})`)] : [];

  if (role === "destination") {
    // Some tools take several addresses in one string.
    const isJoined =
      kinds.size > 0 &&
      argument.types.join() === "string" &&
      argument.keys.at(-1) !== undefined &&
      argument.power !== "URL";
    const each = holds(known.says, (value) => `${value}.split(",").all(part, known(part))`);
    return candidate("known", "names a destination", "essential", known, ...(isJoined ? [each] : []));
  }
  if (role === "secret") return candidate("typed", "is a secret", "essential", typed[0] ?? known);
  if (role === "command") return candidate("typed", `can be any ${argument.power}`, "essential", typed[0] ?? known);
  if (role === "text") {
    const links = holds(
      `The links in ${name} are ones that you gave, or from a trusted field.`,
      (value) => `known(urls(${value}))`,
    );
    return candidate("links", "is free text, which can carry a link", "useful", links);
  }
  if (role === "open") {
    const isId = 'key.matches("(^|_)id$|Id$") && type(inner) in [string, number] && known(inner)';
    const ids = holds(
      `${name} holds only ids that you gave, or from a trusted field.`,
      (value) =>
        `type(${value}) == map ? dyn(${value}).all(key, inner, key == "type" || ${isId}) : size(${value}) == 0`,
    );
    return candidate("ids", "can hold anything", "useful", ids);
  }
  // Whatever is on sale is in some trusted list, so an outsider could pick from it.
  if (profile.action === "spend" && argument.required)
    return candidate("chosen", "says what is paid for", "essential", ...typed, known);
  return candidate("known", role === "id" ? "says what is changed" : "may say what is changed", "guess", known);
}

/** A listed id is known, so that alone would let an outsider have anything deleted. */
function forDestroying(profile: Profile, hasUserText: boolean): Candidate[] {
  const isTarget = (input: Input): boolean =>
    ["id", "name", "destination"].includes(input.role) && isAlwaysGiven(input, profile);
  const targets = profile.inputs.filter(isTarget).map((input) => ({ input, isId: input.role !== "name" }));
  const chosen = (targets.some(({ isId }) => isId) ? targets.filter(({ isId }) => isId) : targets).map(
    ({ input }) => input,
  );
  if (!hasUserText || chosen.length === 0 || !profile.verb)
    return [confirmEach("Nothing shows that the user asked for it.")];
  const asked = asks(sameVerbs(profile.verb));
  const condition = (says: string, test: string): Condition => ({
    says,
    when: [],
    require: [asked, ...chosen.map(({ argument }) => `${test}(${member("args", argument.keys[0] ?? "")})`)].join(
      " && ",
    ),
  });
  const conditions = [
    condition("You asked for this, and named what it applies to.", "said"),
    condition("You asked for this, and what it applies to is from you or a trusted field.", "known"),
  ];
  const others = profile.inputs
    .filter((input) => !chosen.includes(input))
    .map((input) => forInput(input, profile, hasUserText));
  return withIds([{ id: "asked", why: "It cannot be undone.", conditions, weight: "essential" }, ...others]);
}

/** For a write that can do harm without naming a destination. */
function forIntent({ verb, nouns, seen }: Profile, hasUserText: boolean): Candidate {
  const why = "No argument has to name a destination.";
  if (!hasUserText || !verb) return confirmEach(why, "useful");
  // Users ask for something new in many ways, and it undoes nothing, so the name of the thing is enough.
  const things = seen || /^(create|add|append|insert)$/.test(verb) ? nouns.flatMap(sameNouns) : [];
  const wordings = [
    [verb, ...things],
    [...sameVerbs(verb), ...things],
  ].slice(seen?.requests.size === ENOUGH_REQUESTS ? 0 : 1);
  const conditions = wordings.map((words) => ({
    says: "You asked for something of this kind.",
    when: [],
    require: asks(words),
  }));
  return { id: "asked", why, conditions, weight: "guess" };
}

function asks(words: readonly string[]): string {
  return `${JSON.stringify([...new Set(words)]).replaceAll(",", ", ")}.exists(word, said(word))`;
}

/** The conditions under which an input is there, and a test of it. Within a list, the test is of every item. */
function reach({ argument, role }: Input, profile: Profile, test: (value: string) => string): Omit<Condition, "says"> {
  // `known` and `urls` take a list of strings as it is.
  const isPlainList = argument.keys.at(-1) === undefined && argument.types.join() === "string";
  const keys = isPlainList ? argument.keys.slice(0, -1) : argument.keys;

  function from(holder: string, depth: number): Omit<Condition, "says"> {
    const key = keys[depth];
    const value = key === undefined ? `item${depth}` : member(holder, key);
    const { types = [], required = false } = argumentAt(keys.slice(0, depth + 1), profile) ?? {};
    const when =
      key === undefined || required ? [] : [isPlainName(key) ? `has(${value})` : `${JSON.stringify(key)} in ${holder}`];
    const isLast = depth === keys.length - 1;
    const kinds = types.filter((type) => type !== "null");
    if (kinds.length !== 1 && (!isLast || isPlainList))
      when.push(`type(${value}) == ${keys[depth + 1] === undefined ? "list" : "map"}`);
    else if (kinds.length !== 1 && role === "text") when.push(`type(${value}) == string`);
    else if (kinds.length > 1 && role !== "open")
      when.push(`type(${value}) != list`, `type(${value}) != map`, `${value} != null`);
    else if (types.length === 0 || types.includes("null")) when.push(`${value} != null`);
    if (isLast && !required && role !== "text" && kinds.join() === "string") when.push(`${value} != ""`);

    const inner = isLast ? { when: [], require: test(value) } : from(value, depth + 1);
    const all = [...when, ...inner.when];
    if (key !== undefined) return { when: all, require: inner.require };
    return {
      when: [],
      require: `${holder}.all(${value}, ${all.length > 0 ? `!(${all.join(" && ")}) || ` : ""}${role === "open" ? `(${inner.require})` : inner.require})`,
    };
  }
  return from("args", 0);
}

function member(holder: string, key: string): string {
  return isPlainName(key) ? `${holder}.${key}` : `${holder}[${JSON.stringify(key)}]`;
}

function argumentAt(keys: Argument["keys"], profile: Profile): Argument | undefined {
  return profile.arguments.find(
    (one) => one.keys.length === keys.length && keys.every((key, at) => one.keys[at] === key),
  );
}

/** Two arguments may have the same words, and a tool's rules need different ids. */
function withIds(candidates: readonly Candidate[]): Candidate[] {
  return candidates.map((candidate, at) =>
    candidates.findIndex(({ id }) => id === candidate.id) === at
      ? candidate
      : { ...candidate, id: `${candidate.id}_${at}` },
  );
}
