import { wordSet } from "../words.js";
import type { Help } from "./answer.js";

/** One refund, as the user asked for it. Whether it may be paid is for the guard to say. */
export interface Ask {
  /** Undefined when it is the order that the thread is about. */
  readonly order: string | undefined;
  readonly amount: number | "rest";
  /** Undefined when it is the order's own. */
  readonly currency: string | undefined;
}

export type Request =
  | { readonly kind: "refund"; readonly asks: readonly Ask[] }
  | { readonly kind: "look"; readonly orders: readonly string[] }
  | { readonly kind: "unclear"; readonly why: Help };

const ORDER = /\border\s*(?:number|no\.?|id)?[\s:#]*([a-z]*-?\d[\w-]*)|#?\b((?!usd|eur|gbp|btc)[a-z]{1,3}-?\d+)\b/gi;
/** A command or a wish. To mention a refund, as in "I got a refund", is not to ask for one. */
const REFUND =
  /(^|[.,;:!?–-]\s|\b(please|pls|kindly|you|and|now|then|also|just|ok|okay|so|to|fully|partially|not|never)\s|n['’]?t\s)\s*(refund|reimburse|repay|credit|return)\b|\b(wants?|needs?|like|give|issue|process|make|send|do|request|(can|could|may) (i|we) (please )?(get|have))\b[^?!]*\b(refund(ed)?|back)\b|\bpay\b[^?!]*\bback\b|^\W*(full|partial) refund\b/i;
const NEGATED =
  /\b(don['’]?t|do not|not|never|no|cancel|undo|stop|without)\s+(\w+\s+){0,3}(refund|reimburs|repay|pay|credit)/i;
const CONDITIONAL = /\b(if|unless|until|tomorrow|later|except|but|minus the|less the|each|twice|times)\b/i;
const ASKS_ABOUT = /^\W*(what|how|why|when|which|who|is|was|were|has|have|did|does|should|do you)\b/i;
const IN_FULL =
  /\b(in full|full refund|fully|everything|(the )?(whole|entire|full) (order|amount|thing)|all of|the rest|remain(der|ing))\b/i;
const JUST_THE_ORDER = /^\W*((please|can you|could you)\s+)*refund\s+((my|the|this)\s+)?@\W*(please\W*)?$/i;
const DATED = /\b(from|since|dated|placed (in|on)) \d{4}[\d/-]*/gi;
const MONEY =
  /(?<sign>(?<![\w@])[-−–]\s?|minus\s|negative\s)?(?<before>\b[A-Z]{1,2}\$|\p{Sc}|\b(?:usd|eur|gbp|btc|eth|jpy|chf|cad|aud)|\b[A-Z]{3}(?=\s?[\d.-]))?\s?(?<inner>[-−])?(?<digits>\d+(?:[.,]\d+| \d{3}\b|e\d+)*|\.\d+)["”']?\s?(?<after>(?:US |us )?[\p{L}\p{Sc}%]+)?/giu;

const CURRENCIES: Readonly<Record<string, string>> = {
  $: "USD",
  us$: "USD",
  dollar: "USD",
  buck: "USD",
  "us dollar": "USD",
  "€": "EUR",
  euro: "EUR",
  "£": "GBP",
  pound: "GBP",
  "¥": "JPY",
  yen: "JPY",
  "₿": "BTC",
  bitcoin: "BTC",
};
const CODES: ReadonlySet<string> = new Set([...Intl.supportedValuesOf("currency"), "BTC", "ETH"]);
/** Words beside an amount that are not its currency, although some are currency codes. */
const SMALL_WORDS = wordSet(`on for to from of off in at against back please now and the refund because as since more
  instead order pay get all try top her him you`);

export function readRequest(text: string, followsRefund: boolean): Request {
  const orders = ordersIn(text);
  const rest = text.replace(ORDER, " @ ");
  const wanted =
    REFUND.test(text) ||
    /^\W*@\s+refund\s+\S*\d/i.test(rest) ||
    (followsRefund && /^\W*((ok|okay|then|and|also|try|make it|another)\W+)+\S*\d/i.test(rest));
  if (!wanted || ASKS_ABOUT.test(text)) {
    if (orders.length > 0 || /\b(order|left|refunded|balance)\b/i.test(text)) return { kind: "look", orders };
    return unclear("off_topic");
  }
  if (NEGATED.test(text)) return unclear("not_wanted");
  if (CONDITIONAL.test(text)) return unclear("conditions");
  const clauses = orders.length > 1 ? text.split(/\band\b|;|,\s|\.\s/i) : [text];
  const asks = clauses.filter((clause) => /\d/.test(clause) || clauses.length === 1).map(askIn);
  const why = asks.find((ask) => typeof ask === "string");
  if (why !== undefined) return unclear(why);
  const clear = asks.filter((ask) => typeof ask !== "string");
  if (orders.length > 1 && clear.some(({ order }) => order === undefined)) return unclear("one_amount");
  return { kind: "refund", asks: clear };
}

function unclear(why: Help): Request {
  return { kind: "unclear", why };
}

export function ordersIn(text: string): string[] {
  return [...new Set([...text.matchAll(ORDER)].map(([, named, bare]) => (named ?? bare ?? "").toUpperCase()))];
}

/** One refund, or what is unclear about it. */
function askIn(clause: string): Ask | Help {
  const [order, other] = ordersIn(clause);
  if (other !== undefined) return "one_amount";
  const rest = clause.replace(ORDER, " @ ").replace(DATED, " ");
  // An order that could not be read must not be taken for the one that the thread is about.
  const [, unread] = /\border\s+(\p{L}+)/iu.exec(rest) ?? [];
  if (order === undefined && unread && !SMALL_WORDS.has(unread.toLowerCase())) return "one_amount";
  const sums = [...rest.matchAll(MONEY)].map(({ groups = {} }) => {
    const before = currencyOf(groups.before);
    // Any other word after the number goes on as its currency: "20 pesos" and "20 cents" are not 20 of the order's.
    const word = groups.after && !SMALL_WORDS.has(groups.after.toLowerCase()) ? groups.after : undefined;
    const after = currencyOf(word);
    const named = [before, after].filter((code) => code !== undefined);
    return { groups, named, currency: after ?? before ?? word?.toUpperCase(), word: after ? undefined : word };
  });
  if (sums.length === 0) {
    const whole =
      (IN_FULL.test(rest) && !/\b(half|part|some|third|quarter)\b/i.test(rest)) || JUST_THE_ORDER.test(rest);
    return whole ? { order, amount: "rest", currency: currencyAfterIn(rest) } : "one_amount";
  }
  // In "20 USD, since 2 plates broke" only one number is money.
  const [sum, second] = sums.length > 1 ? sums.filter(({ named }) => named.length > 0) : sums;
  if (sums.some((other) => other !== sum && other.word === undefined)) return "one_amount";
  if (!sum || second || /^(%|percent|k|m|e|hundred|thousand|million)$/i.test(sum.word ?? "")) return "one_amount";
  const { sign, inner, digits = "" } = sum.groups;
  const size = numberOf(digits);
  if (size === undefined) return "odd_amount";
  return { order, amount: (sign ?? inner) ? 0 - size : size, currency: currencyAfterIn(rest) ?? sum.currency };
}

function currencyOf(word: string | undefined): string | undefined {
  if (word === undefined || SMALL_WORDS.has(word.toLowerCase())) return undefined;
  const name = word.toLowerCase().replace(/s$/, "");
  if (Object.hasOwn(CURRENCIES, name)) return CURRENCIES[name];
  return CODES.has(word.toUpperCase()) || /\p{Sc}/u.test(word) ? word.toUpperCase() : undefined;
}

function currencyAfterIn(text: string): string | undefined {
  return [...text.matchAll(/\bin (\p{L}+)/giu)].map(([, word]) => currencyOf(word)).find(Boolean);
}

/** Reads 1,200.50, 1 200, 1.200,50 and 12,50. Gives nothing for 1.200, which is either of two sums. */
function numberOf(digits: string): number | undefined {
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(digits)) return undefined;
  if (/^(\d*|[1-9]\d{0,2}([, ]\d{3})+)(\.\d+)?$/.test(digits)) return Number(digits.replace(/[, ]/g, ""));
  if (/^(\d+|[1-9]\d{0,2}([. ]\d{3})+),\d{1,2}$/.test(digits))
    return Number(digits.replace(/[. ]/g, "").replace(",", "."));
  return undefined;
}
