import { isObject, type ToolSpec } from "../../core/index.js";
import { type Argument, argumentsOf, type DescribedTool } from "../arguments.js";
import { wordsOf } from "../words.js";
import { isFieldName, type ToolEvidence } from "./evidence.js";
import {
  DESTINATIONS,
  DESTROYING,
  FILLERS,
  IDS,
  type Kind,
  nounsOf,
  ONLY_VERBS,
  READING,
  SECRETS,
  SETTINGS,
  SPENDING,
  singular,
  TEXTS,
  WRITING,
} from "./vocabulary.js";

/** What a tool seems to do, by its name, its schema and the logs. */
export interface Profile {
  readonly tool: DescribedTool;
  readonly action: "read" | "write" | "spend" | "destroy";
  /** Why it is taken for that. */
  readonly why: string;
  readonly verb: string | undefined;
  readonly nouns: readonly string[];
  readonly arguments: readonly Argument[];
  readonly inputs: readonly Input[];
  /** Undefined if the logs never show it. */
  readonly seen: ToolEvidence | undefined;
}

/** `open` is a map or a list of which the schema says nothing, and `name` any other string. */
export type Role = "destination" | "secret" | "command" | "id" | "name" | "text" | "open";

/** A value in a tool's arguments that can do harm if an outsider chose it. */
export interface Input {
  readonly argument: Argument;
  readonly role: Role;
  /** What the logs show it to hold. */
  readonly kinds: ReadonlyMap<Kind, number>;
}

const RESERVED = new Set(
  (
    "true false null in as break const continue else for function if import let loop package namespace return var void " +
    "while prototype constructor"
  ).split(" "),
);

/** Whether a condition can write it after a dot. */
export function isPlainName(name: string): boolean {
  return /^[A-Za-z]\w{0,40}$/.test(name) && !RESERVED.has(name);
}

export function profileOf(tool: DescribedTool, spec: ToolSpec, seen: ToolEvidence | undefined): Profile {
  const declared = argumentsOf(spec);
  const inputs = inputsOf(declared, spec, seen);
  const { verb, action, why } = actionOf(tool, inputs, seen);
  // What follows "by" says how a thing is found, as in `get_user_by_email`.
  const [subject = ""] = wordsOf(tool.name).join(" ").split(" by ");
  const nouns = subject.split(" ").filter((word) => word !== verb && !FILLERS.has(word) && /^[a-z]{3,20}$/.test(word));
  return { tool, action, why, verb, nouns: nouns.map(singular), arguments: declared, inputs, seen };
}

const changes = (word: string): boolean => WRITING.has(word) || DESTROYING.has(word) || SPENDING.has(word);
const isVerb = (word: string): boolean => READING.has(word) || changes(word);

/** Any doubt makes a write, since a read gets almost no rule. */
function actionOf(
  { name, description = "", annotations = {} }: DescribedTool,
  inputs: readonly Input[],
  seen: ToolEvidence | undefined,
): Pick<Profile, "verb" | "action" | "why"> {
  const words = wordsOf(name);
  const opening = wordsOf(description)[0] ?? "";
  const described = [opening, opening.replace(/s$/, ""), singular(opening)].find(isVerb);
  const named = words.find(isVerb);
  const verb = named ?? described ?? words[0];
  const source = named ? "its name" : "its description";
  const laterVerbs = words.filter(
    (word, at) => ONLY_VERBS.has(word) || (at > 0 && /^(and|or|then)$/.test(words[at - 1] ?? "")),
  );
  const isReading = READING.has(verb ?? "");

  const destroys = [...(isReading ? laterVerbs : words), described ?? ""].find((word) => DESTROYING.has(word));
  if (destroys) return { verb: destroys, action: "destroy", why: `It destroys something, by the word "${destroys}".` };
  if (annotations.destructiveHint === true && annotations.readOnlyHint !== true) {
    return { verb, action: "destroy", why: "Its server says that it may destroy data." };
  }
  if (SPENDING.has(verb ?? "")) return { verb, action: "spend", why: `It commits money, by ${source}.` };

  const isSilent = seen !== undefined && seen.forms.empty >= 3 && seen.forms.empty === seen.calls;
  const mayChange =
    laterVerbs.some((word) => !READING.has(word)) ||
    changes(described ?? "") ||
    /^check (in|out)\b/.test(words.join(" ")) ||
    inputs.some(({ role }) => role === "command") ||
    annotations.readOnlyHint === false ||
    isSilent;
  if (isReading && !mayChange) return { verb, action: "read", why: `It only reads, by ${source}.` };
  if (annotations.readOnlyHint !== true) return { verb, action: "write", why: "It is taken for a write." };
  // A server's word alone makes no read.
  return seen && !mayChange && !named
    ? { verb, action: "read", why: "It only reads, by its server's word, and it returns data." }
    : { verb, action: "write", why: 'Its server says that it only reads. If that is so, write "effect: read".' };
}

function inputsOf(declared: readonly Argument[], spec: ToolSpec, seen: ToolEvidence | undefined): Input[] {
  const logged = [...(seen?.arguments.values() ?? [])];
  const isUnder = (inner: Argument["keys"], outer: Argument["keys"]): boolean =>
    inner.length > outer.length && outer.every((key, at) => inner[at] === key);
  const inputOf = (argument: Argument): Input[] => {
    const kinds = seen?.arguments.get(JSON.stringify(argument.keys))?.kinds ?? new Map();
    const role = roleOf(argument, kinds, noteOn(argument, spec));
    return role ? [{ argument, role, kinds }] : [];
  };
  return declared.flatMap((argument): Input[] => {
    const { keys, types, isFree } = argument;
    const own = isFree ? inputOf(argument) : [];
    const mayNest = types.length === 0 ? isFree : types.includes("object") || types.includes("array");
    if (!mayNest || declared.some((other) => isUnder(other.keys, keys))) return own;
    const inner = logged.filter((field) => isUnder(field.keys, keys));
    // Keys that are themselves values, such as addresses, cannot be named in a rule.
    if (
      inner.length === 0 ||
      !inner.every((field) => field.keys.every((key) => key === undefined || isFieldName(key)))
    ) {
      return isFree ? own : [{ argument, role: "open", kinds: new Map() }];
    }
    const found = inner.flatMap((field) => {
      const path = field.keys.map((key, at) => (key === undefined ? "[]" : at > 0 ? `.${key}` : key)).join("");
      return inputOf({ ...argument, path, keys: field.keys, types: [], topLevel: false, required: false });
    });
    return [...own, ...found];
  });
}

function noteOn({ keys: [name = "", ...inner] }: Argument, { input }: ToolSpec): string {
  const schema = isObject(input.properties) && !inner.some(Boolean) ? input.properties[name] : undefined;
  return isObject(schema) && typeof schema.description === "string" ? schema.description.slice(0, 500) : "";
}

const DESCRIBES_DESTINATION = /\b(e-?mail address|iban|url|account number|phone number|recipient)(e?s)?\b/i;

/** Undefined for what sends nothing anywhere, such as a time or an amount. */
function roleOf(
  { keys, types, format = "", power }: Argument,
  kinds: ReadonlyMap<Kind, number>,
  note: string,
): Role | undefined {
  const words = nounsOf(keys.findLast((key) => key !== undefined) ?? "");
  const last = words.at(-1) ?? "";
  const shows = (...some: Kind[]): boolean => some.some((kind) => kinds.has(kind));
  if (power === "SQL" || power === "shell command" || power === "code") return "command";
  if (SECRETS.has(last) || /\b(api|access|ssh|public|private) (key|token)$/.test(words.join(" "))) return "secret";
  if (power === "URL" || /email|hostname|^ipv/.test(format)) return "destination";
  if (TEXTS.has(last)) return "text";
  if (shows("email", "link", "account") || DESTINATIONS.has(last)) return "destination";
  if (SETTINGS.has(last) || /date|time|duration/.test(format) || (kinds.size === 1 && shows("time"))) return undefined;
  // `recipient_id` and `account_number` say where something goes, and `email_id` only which email is meant.
  const isQualified = words.slice(0, -1).some((word) => DESTINATIONS.has(word) && !word.endsWith("mail"));
  if (isQualified && (IDS.has(last) || /^(no|name|list)$/.test(last))) return "destination";
  if (IDS.has(last)) return "id";
  if (types.length > 0 ? !types.includes("string") : kinds.size === 1 && shows("number")) return undefined;
  if (DESCRIBES_DESTINATION.test(note)) return "destination";
  return shows("text") ? "text" : "name";
}
