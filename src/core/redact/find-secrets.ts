import { endOfValue } from "../json-text.js";

/** A part of a text to hide. `quotes` goes around its replacement where JSON needs a string. */
export type Span = [start: number, end: number, quotes?: string];

export const REDACTED = "[redacted]";

// Each pattern here takes linear time: an attempt either fails within a fixed number of characters, or starts only at
// the edge of the run that it reads, or consumes all that it has read.

const PREFIXED = [
  // Anthropic and OpenAI. A key has a digit or a capital early on, which a slug such as "sk-hynix-results" lacks.
  /sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|(?=[a-z_-]{0,40}[A-Z\d])(?=[\w-]{0,40}?[A-Za-z\d]{12})[\w-]{20,})/,
  // Stripe.
  /(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{10,}/,
  // AWS.
  /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}(?![A-Za-z\d])/,
  // GitHub and GitLab.
  /gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}/,
  // Slack.
  /(?:xox[abeoprs]|xapp)-\d[A-Za-z\d-]{8,}|hooks\.slack\.com\/(?:services|workflows|triggers)\/[\w/]{20,}/,
  // Google.
  /AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}/,
  // npm, Hugging Face, Groq, xAI, PyPI, Supabase and SendGrid.
  /(?:npm_|hf_|gsk_|xai-)[A-Za-z\d]{30,}|(?:pypi-AgE|sb_secret_)[\w-]{20,}|SG\.[\w-]{20,24}\.[\w-]{30,}/,
  // checkrein's own service keys.
  /crk_[\w-]{16,}/,
  // A JSON Web Token.
  /(?<![_-])eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*[\w-]/,
];

const KEY = new RegExp(
  `(?:(?<![A-Za-z\\d])|(?<=%[\\dA-F]{2}))(?:${PREFIXED.map(({ source }) => source).join("|")})`,
  "g",
);

/** A key that was cut off has no last line. It then ends where its string or the text does. */
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
const PRIVATE_KEY_END = /-----END [A-Z\d ]{0,40}-----|(?<!\\)(?=\\*["\0])/g;

const BEARER = /\bbearer[ \t]{1,4}((?=[\w.~+/-]{0,40}\d)[\w.~+/-]{8,}=*|[\w.~+/-]{24,}=*)/gi;
const URL_PASSWORD = /:\/\/[^\s/:"\\\0]{0,256}:([^\s/"\\\0]{1,256})(?=@)/g;

const NAMES = [
  "pass(?:word|wd|phrase|code)",
  "secret",
  "(?:api|access|secret|private|signing|encryption|account|subscription)[ _-]?key",
  "(?:access|refresh|auth|api|id|session|bearer|bot|security)[ _-]?token",
  "authorization",
  "credentials?",
  "cookie",
].join("|");
/** Many a token is no secret: a page of results, a coin, a word. Its value has to look like one. */
const TOKEN = "(?<!(?:page|next|continuation|sync)[_-]?)token";

const SECRET_NAME = new RegExp(`(?:${NAMES})$`, "i");
const TOKEN_NAME = new RegExp(`${TOKEN}$`, "i");
const ASSIGNMENT = new RegExp(`(?:(${NAMES})|${TOKEN})(["']?)[ \\t]{0,8}(=>|:=|[:=])\\s{0,32}`, "gi");

/** Something that every secret's text holds, so that most texts are passed after one quick search. */
const HINT =
  /sk-|k_|whsec_|A[KSBC][IC]A|gh[pousr]_|_pat_|glpat-|xox|xapp-|slack\.|AIza|ya29|GOCSPX|npm_|hf_|xai-|pypi-|SG\.|eyJ|bearer|:\/\/|pass[wpc]|secret|key|token|authoriz|credential|cookie/i;

/** Whether a member's name says that its value is a secret. */
export function holdsSecret(name: string, value: unknown): boolean {
  if (value === undefined || value === null || value === "" || typeof value === "boolean") return false;
  return SECRET_NAME.test(name) || (typeof value === "string" && TOKEN_NAME.test(name) && looksRandom(value));
}

function looksRandom(value: string): boolean {
  return value.length >= 16 && /\d/.test(value) && /[A-Za-z]/.test(value) && !/\s/.test(value);
}

export function findSecrets(text: string): Span[] {
  if (!HINT.test(text)) return [];
  const spans: Span[] = [];
  for (const pattern of [KEY, BEARER, URL_PASSWORD]) {
    each(pattern, text, (match, end) => void spans.push([end - (match[1] ?? match[0]).length, end]));
  }
  each(PRIVATE_KEY, text, ({ index }, from) => {
    PRIVATE_KEY_END.lastIndex = from;
    const end = PRIVATE_KEY_END.test(text) ? PRIVATE_KEY_END.lastIndex : text.length;
    spans.push([index, end]);
    return end;
  });
  each(ASSIGNMENT, text, (match, from) => {
    const span = assignedValue(text, from, match);
    if (!span) return from;
    const value = text.slice(span[0], span[1]);
    if (value && !value.startsWith(REDACTED) && (match[1] || looksRandom(value))) spans.push(span);
    return span[1];
  });
  return spans;
}

/** Visits each match with its end. The visitor may give a later place to go on from. */
function each(pattern: RegExp, text: string, visit: (match: RegExpExecArray, end: number) => number | undefined): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    pattern.lastIndex = visit(match, pattern.lastIndex) ?? pattern.lastIndex;
  }
}

const IN_DOUBLE_QUOTES = /[^"\\\n\0]*(?:\\[^\n\0][^"\\\n\0]*)*/y;
const IN_SINGLE_QUOTES = /[^'"\\\n\0]*/y;
const TO_LINE_END = /[^"\\\r\n\0]*/y;
const WORD = /[^\s"'`\\&,;<>\0]*/y;

/** Where the value of `name: …` or `name=…` lies, unless it reads as prose. */
function assignedValue(text: string, from: number, [, name, quote, sign]: RegExpExecArray): Span | undefined {
  const first = text[from] ?? "";
  const endOf = (pattern: RegExp, start: number): number => {
    pattern.lastIndex = start;
    return pattern.test(text) ? pattern.lastIndex : start;
  };
  if (first === '"') {
    // In `"Enter a password:", …` the quote closes a string.
    const closes = quote !== '"' && /^"\s*(?:[,:\]}]|$)/.test(text.slice(from, from + 40));
    return closes ? undefined : [from + 1, endOf(IN_DOUBLE_QUOTES, from + 1)];
  }
  if (first === "'") return [from + 1, endOf(IN_SINGLE_QUOTES, from + 1)];
  if (quote && sign === ":") return name && /[\d[{-]/.test(first) ? [from, endOfValue(text, from), quote] : undefined;

  const start = text.slice(from, from + 10);
  const header = /^cookie$/i.test(name ?? "") ? /^[\w.-]{1,64}=/.test(text.slice(from, from + 65)) : false;
  if (header) return [from, endOf(TO_LINE_END, from)];
  const end = endOf(WORD, from + (/^(?:Basic|Bearer|Token|Digest|ApiKey) /i.exec(start)?.[0].length ?? 0));
  const word = text.slice(from, end);
  const endsLine = end === text.length || /[\r\n"\0]/.test(text[end] ?? "");
  const secret = sign === ":" ? word.length >= 6 && (endsLine || /[\d_@#$%*+/=]|[a-z][A-Z]/.test(word)) : first !== "=";
  return secret ? [from, end] : [end, end];
}
