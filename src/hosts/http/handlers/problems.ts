import { STATUS_CODES } from "node:http";
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Json } from "../contract/index.js";

/** Thrown by a handler to answer with problem+json (RFC 9457). */
export class HttpProblem extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    detail: string,
    readonly retryAfter?: number,
  ) {
    super(detail);
  }

  response(c: Context): Response {
    const { status, code, message: detail, retryAfter } = this;
    const title = STATUS_CODES[status] ?? "Error";
    const body: Json.Problem = { type: "about:blank", title, status, code, detail, retry_after: retryAfter };
    if (retryAfter !== undefined) c.header("Retry-After", String(retryAfter));
    if (status === 401) c.header("WWW-Authenticate", "Bearer");
    return c.body(JSON.stringify(body), status, { "Content-Type": "application/problem+json" });
  }
}

export function notFound(what: string): HttpProblem {
  return new HttpProblem(404, "not_found", `There is no such ${what}.`);
}

export function needsKey(): HttpProblem {
  return new HttpProblem(
    401,
    "key_required",
    'Send a key, as "Authorization: Bearer <key>". `checkrein keys create` makes one.',
  );
}
