import { Cell } from "./cell.js";

const TIMEOUT_MS = 20_000;

/** The key that requests carry. */
export const apiKey = new Cell<string | undefined>(undefined);
/** The last key that the service turned away. */
export const refusedKey = new Cell<string | undefined>(undefined);
/** Whether the last request failed to get an answer. */
export const unreachable = new Cell(false);

/** A request that failed. Its `status` is 0 when no answer came. */
export class ApiError extends Error {
  readonly at = Date.now();

  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
    readonly retryAfter?: number,
  ) {
    super(detail);
  }

  /** Whether the same request may work later. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  return new ApiError(0, "unreachable", "The service did not answer. Check your connection and try again.");
}

interface Request {
  readonly body?: object;
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

/** Sends a request with the key, and throws an ApiError unless it succeeds. */
export async function send(path: string, { body, headers, signal }: Request = {}): Promise<Response> {
  const key = apiKey.value;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      Accept: "application/json",
      ...(body && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
      ...headers,
    },
    signal,
  }).catch((error) => {
    if (signal?.reason?.name !== "AbortError") unreachable.set(true);
    throw asApiError(error);
  });
  unreachable.set(response.status > 500 && !body);
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => undefined);
  if (problem?.code === "bad_key" && !headers?.Authorization) refusedKey.set(key);
  const detail = problem?.detail ?? `The service could not answer (error ${response.status}). Try again shortly.`;
  throw new ApiError(response.status, problem?.code ?? "no_code", detail, problem?.retry_after);
}

/** GETs JSON, or POSTs it when there is a body. */
export async function api<Reply>(path: string, request: Request = {}): Promise<Reply> {
  const response = await send(path, { signal: AbortSignal.timeout(TIMEOUT_MS), ...request });
  return response.json().catch((error) => Promise.reject(asApiError(error)));
}

/** A tag for templates that makes each value one segment of a path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Adds the parameters that have a value. */
export function withQuery(base: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return given.length > 0 ? `${base}?${new URLSearchParams(given)}` : base;
}

/** Saves a reply as a file. A plain link could not send the key. */
export async function download(from: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(from)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
