import { clip, counted, isObject, type Origin, quote, visible } from "../../core/index.js";
import { urlsIn } from "../../policy/index.js";
import { ONLY, type State } from "../state.js";
import { formsOf, GAPS, voucherOf, wasSaid } from "./known.js";
import { type Entry, entriesOf, hasDropped, type Source } from "./pages.js";
import { mark, termsOf, unmark, withNumbers } from "./words.js";

const MAX_ORIGINS = 50;
/** Bounds the search for one value in untrusted text. Passing a place costs 1, and reading around it 100. */
const MAX_SEARCH = 10_000;
const MARGIN = 80;

interface Value {
  readonly path: string;
  readonly value: string | number;
  /** It is a link or an address inside the argument's text. */
  readonly isInside?: true;
}

/** Where each text and number in a call's arguments came from, and each link and address inside a text. */
export function originsOf(state: State, args: unknown): Origin[] {
  // A call may only seem to be held while its records load, and must not load all the untrusted text for that.
  if (state.willRetry) return [];
  const whole = valuesIn(args, "");
  const values = [...whole, ...whole.slice(0, MAX_ORIGINS).flatMap(destinationsIn)];
  const untrusted = entriesOf(state, "untrusted");
  const hasGaps =
    state.get(GAPS, ONLY) || (["user", "trusted", "untrusted"] as const).some((kind) => hasDropped(state, kind));

  function trace(value: string | number): Omit<Origin, "path"> {
    const forms = formsOf(value);
    if (wasSaid(state, forms)) return { from: "user", says: "Typed by the user." };
    const trusted = voucherOf(state, forms)?.source;
    if (trusted) return fromCall("trusted", "From a trusted field of", trusted);
    const seen = firstWith(untrusted, forms.at(-1))?.source;
    if (seen) return fromCall("untrusted", "Seen only in the text of", seen);
    return { from: "nowhere", says: hasGaps ? "Seen nowhere in the text that was kept." : "Seen nowhere." };
  }

  const origins = values.slice(0, MAX_ORIGINS).map(({ path, value, isInside }): Origin => {
    const origin = trace(value);
    const says = isInside ? `Holds ${quote(String(value))}. ${origin.says}` : origin.says;
    return { path, ...origin, says: visible(says) };
  });
  const next = values[MAX_ORIGINS];
  if (!next) return origins;
  const says = `Not traced: ${counted(values.length - MAX_ORIGINS, "value")}, from this one on.`;
  return [...origins, { path: next.path, from: "nowhere", says }];
}

function fromCall(from: Origin["from"], phrase: string, { callId, tool, subject }: Source): Omit<Origin, "path"> {
  const name = subject === undefined ? clip(tool, 200) : `${tool}(${quote(subject)})`;
  return { from, call: { callId, tool }, says: `${phrase} ${name}.` };
}

function valuesIn(value: unknown, path: string): Value[] {
  if (Array.isArray(value)) return value.flatMap((item, at) => valuesIn(item, `${path}[${at}]`));
  if (isObject(value)) {
    return Object.entries(value).flatMap(([key, member]) =>
      valuesIn(member, /^[\w$-]{1,80}$/.test(key) ? `${path}${path && "."}${key}` : `${path}[${visible(quote(key))}]`),
    );
  }
  const isTraced = typeof value === "number" || (typeof value === "string" && value.trim() !== "");
  return isTraced ? [{ path: clip(path, 200), value }] : [];
}

const ADDRESS = /^[^@]+@[^@]+\.\p{L}+$|^[a-z]{2}\d\d[a-z\d]{11,30}$/u;

/** The links, email addresses and IBANs in a text that is more than one of them. */
function destinationsIn({ path, value }: Value): Value[] {
  if (typeof value !== "string") return [];
  const words = termsOf(mark(value)).map(unmark);
  if (words.length < 2) return [];
  const found = new Set([...urlsIn(value), ...words.filter((word) => word.length <= 254 && ADDRESS.test(word))]);
  return Array.from(found, (destination) => ({ path, value: destination, isInside: true }));
}

/** Untrusted text is kept unmarked, so only the surroundings of a likely place are marked and compared. */
function firstWith(entries: readonly Entry[], form: string | undefined): Entry | undefined {
  if (form === undefined) return undefined;
  const plain = unmark(form);
  const isNumber = form.startsWith("#", 1);
  const digits = plain.replace(/^#-?|\.\d*$/g, "");
  const spellings = isNumber ? new Set([digits, digits.replace(/\B(?=(?:\d{3})+$)/g, ",")]) : [plain];
  let left = MAX_SEARCH;
  return entries.find(({ text }) => {
    for (const spelling of spellings) {
      for (let at = text.indexOf(spelling); at >= 0 && left > 0; at = text.indexOf(spelling, at + spelling.length)) {
        const end = at + spelling.length;
        const isInWord = /\w/.test(text.charAt(at - 1) + text.charAt(end));
        left -= isInWord ? 1 : 100;
        if (isInWord) continue;
        if (withNumbers(mark(text.slice(Math.max(0, at - MARGIN), end + MARGIN))).includes(form)) return true;
      }
    }
    return false;
  });
}
