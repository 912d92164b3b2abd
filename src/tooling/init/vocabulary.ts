import { wordsOf } from "../words.js";

// The common English words by which a draft tells what a tool does and what a value is.

const words = (list: string): ReadonlySet<string> => new Set(list.split(" "));

export const READING = words(
  "get list search find read fetch lookup look show describe view retrieve count calculate compute check query " +
    "browse inspect preview return summarize",
);
export const DESTROYING = words(
  "delete remove cancel drop erase destroy purge wipe clear trash discard revoke terminate kill disable deactivate " +
    "close ban kick reset overwrite truncate uninstall unsubscribe unlink rm",
);
export const SPENDING = words("buy purchase order book reserve rent hire subscribe checkout pay bid sell");

/** What a user may say to ask for the same thing. */
const SAME_VERBS = [
  "delete remove erase trash discard drop clear purge wipe clean rid destroy rm unlink",
  "cancel delete remove close terminate stop unsubscribe",
  "revoke remove disable deactivate ban kick block uninstall",
  "create add make new schedule set put write save draft book remind generate start",
  "append add insert write put update include extend note",
  "update change edit modify set adjust fix correct rename replace",
  "write save create make put update edit replace overwrite",
  "reschedule move change postpone shift delay push",
  "move copy put rename archive organize organise",
  "send email mail message tell forward reply write share post notify",
  "reserve book reservation booking rent hire",
  "buy purchase order pay checkout",
].map((line) => line.split(" "));
const SAME_NOUNS = [
  "calendar event meeting appointment reminder remind invite schedule",
  "file document doc note spreadsheet drive",
  "task todo ticket issue bug",
  "comment reply answer respond ask tell thank",
  "user account profile",
].map((line) => line.split(" "));

export const WRITING = words(
  "create update add send write edit replace set move post run execute exec save mark modify change append insert " +
    "upload share invite transfer forward reply publish submit approve reject apply assign grant enable start stop " +
    "rename copy schedule reschedule refund deploy merge push import archive restore install sync make put",
);
/** Verbs that are seldom nouns, so that they make a write wherever they stand, unlike the last word of `get_order`. */
export const ONLY_VERBS = words("create delete remove add send write edit replace set execute save mark modify append");
export const FILLERS = words("a an the to from for of in on at by with and or all my id new");

/** Who or what receives something. */
export const DESTINATIONS = words(
  "to cc bcc recipient receiver addressee email mail address url uri link href webhook endpoint host domain site " +
    "website iban account payee beneficiary wallet phone participant attendee guest invitee member user username " +
    "login handle channel contact assignee collaborator owner destination target",
);
/** Whoever wrote to the user, which anyone can do. */
export const SENDERS = words(
  "from sender author creator reply organizer organiser reporter requester submitter commenter",
);
/** Lists of people that the user or their organisation keeps. */
export const DIRECTORIES = words("contact collaborator member colleague teammate employee staff");
export const TEXTS = words(
  "body content text message subject title description note comment summary review snippet memo reason caption " +
    "location detail html markdown question answer bio signature instruction",
);
export const SECRETS = words("password passcode passphrase pin secret credential");
export const IDS = words("id uuid guid sku number");
/** Arguments that say when or how, and send nothing anywhere. */
export const SETTINGS = words(
  "date time day datetime timestamp at start end deadline due duration zone timezone currency unit language locale " +
    "format encoding type priority color colour limit cursor sort label tag",
);

export function singular(word: string): string {
  return word.replace(/(?<=ss|x|ch|sh)es$|(?<=..[^su]|id|cc)s$/, "");
}

/** The word that says what a field or an argument is, such as `id` of `orders[].customerIds`. */
export function headOf(keys: readonly (string | undefined)[]): string {
  return nounsOf(keys.findLast((key) => key !== undefined) ?? "").at(-1) ?? "";
}

/** The words of a name, each in the singular. */
export function nounsOf(name: string): string[] {
  return wordsOf(name).map(singular);
}

export function sameVerbs(verb: string): string[] {
  const led = SAME_VERBS.filter(([first]) => first === verb);
  return [verb, ...(led[0] ?? SAME_VERBS.find((group) => group.includes(verb)) ?? [])];
}

export function sameNouns(noun: string): string[] {
  return [noun, `${noun}s`, ...SAME_NOUNS.filter((group) => group.slice(0, 3).includes(noun)).flat()];
}

/** What a value looks like. */
export type Kind = "email" | "link" | "account" | "time" | "number" | "id" | "name" | "text";

const SHAPES: readonly (readonly [Kind, RegExp])[] = [
  ["email", /^[^\s@/:]+@[^\s@/]+\.\p{L}+$/u],
  ["link", /^(?:[a-z][a-z\d+]*:\/\/|www\.)\S+$/i],
  ["time", /^(?:\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z| ?[+-][\d:]+)?)?|\d\d?:\d\d(?::\d\d)?)$/],
  ["account", /^(?:[A-Z]{2}\d\d[A-Z\d]{11,30}|\+\d[\d -]{6,18}|0x[\da-fA-F]{40})$/],
  ["id", /^(?=\D*\d)[\w#:.-]{1,80}$/],
  ["name", /^(?=.{1,60}$)\S+(?: \S+){0,4}(?<![.!?:])$/],
];

export function kindOf(value: string | number): Kind {
  if (typeof value === "number") return "number";
  return (value.length <= 2000 && SHAPES.find(([, shape]) => shape.test(value))?.[0]) || "text";
}

export const KIND_NAMES: Readonly<Record<Kind, string>> = {
  email: "email addresses",
  link: "links",
  account: "account or phone numbers",
  time: "times",
  number: "numbers",
  id: "ids",
  name: "short names",
  text: "free text",
};
