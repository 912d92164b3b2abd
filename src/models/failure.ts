import { clip, labelOf, ModelError, messageOf, redactSecrets, retryAfterMs } from "../core/index.js";
import { type Chunk, objectOf } from "./wire-reader.js";

/** An error event inside a stream that began with HTTP 200. */
export class StreamError extends Error {
  constructor(
    readonly event: unknown,
    /** The raw chunk before the event, and whether the model had written anything by then. */
    readonly place: { readonly chunk: unknown; readonly afterOutput: boolean },
  ) {
    super("The stream held an error.");
  }
}

/** Error types and codes that no retry cures, whatever status they come with. */
const FINAL =
  /invalid_?(request|argument|prompt)|bad_?request|authentication|permission|not_?found|too_large|context_length|billing|insufficient_quota|spend_limit/i;
const NO_MONEY = /insufficient_quota|spend_limit/;
/** The request never left, so it cannot have been charged. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;
const BAD_CERTIFICATE = /CERT|^ERR_(SSL|TLS)|^UNABLE_TO_VERIFY/;
const BAD_SETUP = /^AI_(LoadAPIKey|LoadSetting|InvalidArgument|InvalidPrompt|UnsupportedFunctionality)Error$/;

/** Classifies whatever a provider threw. The result has no `cause`, as that holds the request and may hold its key. */
export function toModelError(thrown: unknown, secrets: readonly string[]): ModelError {
  const causes = causesOf(thrown);
  const known = causes.find((cause) => cause instanceof ModelError);
  if (known) return known;
  const { text, ...options } = classify(thrown, causes);
  const hidden = secrets.reduce(hide, text);
  const line = hidden
    .slice(0, 10_000)
    .replace(/(https?:\/\/)(?:[^\s/@]*@)?([^\s?]*)(?:\?\S*)?/g, "$1$2")
    .replace(/\s+/g, " ");
  return new ModelError(clip(redactSecrets(line).trim(), 500), options);
}

/** Local servers are often given a stand-in such as "x", which is hidden only where it is a whole word. */
function hide(text: string, secret: string): string {
  if (secret === "") return text;
  return text.replaceAll(secret, (found, at: number) => {
    const inWord = /\w/.test(text.charAt(at - 1) + text.charAt(at + found.length));
    return secret.length < 8 && inWord ? found : "[redacted]";
  });
}

interface Failure {
  readonly text: string;
  readonly retryable: boolean;
  readonly billed: boolean;
  readonly retryAfterMs?: number | undefined;
}

function classify(thrown: unknown, causes: readonly Chunk[]): Failure {
  if (thrown instanceof StreamError) {
    // Packages drop fields of an error, and take one that is not under "error" for an unreadable chunk.
    const { chunk, afterOutput } = thrown.place;
    const failure = inStream(isEvent(chunk) ? chunk : thrown.event);
    return { ...failure, billed: failure.billed || afterOutput };
  }
  const error = objectOf(thrown);
  const { statusCode: status } = error;
  if (typeof status === "number" && status >= 300) return withStatus(status, error);

  const text = messageOf(causes.at(-1) ?? thrown) || messageOf(thrown);
  const code = String(causes.findLast((cause) => typeof cause.code === "string")?.code ?? "");
  if (/invalid header value|ByteString/i.test(text)) {
    return { text: "The key or a header holds a character that HTTP does not allow.", retryable: false, billed: false };
  }
  if (BAD_SETUP.test(String(error.name))) return { text: messageOf(thrown), retryable: false, billed: false };
  if (UNSENT.test(code) || BAD_CERTIFICATE.test(code) || text === "bad port") {
    const server = typeof error.url === "string" ? error.url : "the server";
    const why = causes.at(-1)?.message ? text : code;
    return { text: `Could not reach ${server} (${why}).`, retryable: UNSENT.test(code), billed: false };
  }
  const retryable =
    status !== undefined || error.isRetryable === true || /^(AI_|TypeError: terminated)/.test(String(thrown));
  return { text: `The request broke off: ${text}`, retryable, billed: true };
}

function withStatus(status: number, error: Chunk): Failure {
  const headers = objectOf(error.responseHeaders);
  const body = parsed(error.responseBody);
  // Packages give a status of their own to an error that opens a stream.
  if (/event-stream/.test(String(headers["content-type"])) && isEvent(body)) return inStream(body);
  if (/event-stream/.test(String(headers["content-type"])) && /^Type validation failed/.test(messageOf(error))) {
    return inStream({ name: "AI_TypeValidationError" });
  }
  const { kind, message, waitMs } = detailsOf(body);
  const advice = headers["x-should-retry"];
  // The text of a 401 often quotes the key that it refuses.
  const text = status === 401 ? "The server refused the API key." : (message ?? messageOf(error));
  return {
    text: `HTTP ${status}: ${text}${status === 404 && message === undefined ? notFoundHint(error.url) : ""}`,
    retryable: !NO_MONEY.test(kind) && advice !== "false" && (isTemporary(status) || advice === "true"),
    retryAfterMs: retryAfterMs({ get: (name) => labelOf(headers[name]) ?? null }) ?? waitMs,
    billed: false,
  };
}

function isTemporary(status: number): boolean {
  return status === 408 || status === 409 || status === 429 || status >= 500;
}

/** A 404 without a word from the API means that no API is at this address. */
function notFoundHint(url: unknown): string {
  if (typeof url !== "string") return "";
  const chat = url.endsWith("/responses") ? ", or use a Chat Completions model (openai-compatible:<id>)" : "";
  return ` at ${url} (check the base URL${chat})`;
}

function isEvent(body: unknown): boolean {
  return detailsOf(body).message !== undefined;
}

function inStream(event: unknown): Failure {
  const { kind, message, status, waitMs } = detailsOf(event);
  const { isRetryable, name } = objectOf(event);
  const unreadable = name === "AI_JSONParseError" || name === "AI_TypeValidationError";
  const what = unreadable ? "a chunk could not be read" : (message ?? "an error without a message");
  const final = FINAL.test(kind) || (status !== undefined && !isTemporary(status));
  const refused = final || status === 429 || /rate_?limit/i.test(kind);
  return {
    text: `The stream failed: ${status === 401 || /authentication/i.test(kind) ? "the server refused the API key." : what}`,
    retryable: isRetryable !== false && !final,
    retryAfterMs: waitMs,
    // A request that the server refused costs nothing, as with an HTTP error.
    billed: !refused,
  };
}

interface Details {
  /** The error's type and codes, as one text. */
  readonly kind: string;
  readonly message: string | undefined;
  /** The HTTP status that the body names. */
  readonly status: number | undefined;
  readonly waitMs: number | undefined;
}

/** Reads the error bodies of the APIs and their imitators. */
function detailsOf(body: unknown): Details {
  const outer = objectOf(Array.isArray(body) ? body[0] : body);
  const inner = objectOf(outer.error ?? objectOf(outer.response).error ?? outer);
  const codes = [inner.type, inner.code, inner.status, inner.status_code, objectOf(inner.details).error_code];
  // Gemini gives its wait as a RetryInfo among the details, such as "34s".
  const delays = [inner.details].flat().map((detail) => labelOf(objectOf(detail).retryDelay) ?? "");
  const delay = delays.find((text) => /^\d+(\.\d+)?s$/.test(text));
  return {
    kind: codes.filter(labelOf).join(" "),
    message: [body, outer.error, inner.message, outer.detail].map(labelOf).find(Boolean),
    status: codes
      .map((code) => (typeof code === "object" ? 0 : Number(code)))
      .find((code) => code >= 400 && code < 600),
    waitMs: delay === undefined ? undefined : Math.ceil(Number.parseFloat(delay) * 1000),
  };
}

function parsed(body: unknown): unknown {
  try {
    return JSON.parse(String(body));
  } catch {
    return undefined;
  }
}

/** An error and those behind it, outermost first. */
function causesOf(thrown: unknown): (Error & Chunk)[] {
  const causes: (Error & Chunk)[] = [];
  for (let error = thrown; error instanceof Error && causes.length < 8; error = error.cause) {
    causes.push(error as Error & Chunk);
  }
  return causes;
}
