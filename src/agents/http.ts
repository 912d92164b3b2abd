import { setTimeout as sleep } from "node:timers/promises";
import { ConfigError } from "checkrein";
import type { z } from "zod";
import { retryAfterMs } from "../core/index.js";

/** An expected failure, as a tool reports it. */
export interface ToolError {
  readonly error: string;
  readonly message: string;
}

/** How an answer words these failures. */
export const SERVICE_ERRORS = {
  service_timeout: "The service did not answer in time.",
  service_busy: "The service is limiting requests.",
  service_unavailable: "The service is not available.",
  bad_reply: "The service sent a reply that could not be read.",
};

export interface RequestLimits {
  /** For one attempt, its body included. The default is 5,000. */
  readonly timeoutMs?: number | undefined;
  /** After decompression. The default is 1,048,576. */
  readonly maxBytes?: number | undefined;
  /** The wait before the one retry, when the service names none. */
  readonly retryMs?: number | undefined;
}

export interface Service extends RequestLimits {
  /** For messages. They never hold the URL, which may carry a key. */
  readonly name: string;
  readonly url: URL;
  readonly headers?: Record<string, string>;
}

/** A service that asks for a longer wait than this is not tried again. */
const LONGEST_WAIT_MS = 5000;

type Attempt = { readonly text: string } | (ToolError & { readonly retryInMs?: number });

export function serviceUrl(name: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new ConfigError(`The URL for ${name} must begin with http:// or https://, and hold no password.`);
}

/** One GET, with a timeout, a size cap and one retry. It throws only when `signal` aborts. */
export async function getJson<T extends object>(
  service: Service,
  query: Record<string, string>,
  schema: z.ZodType<T>,
  signal: AbortSignal,
): Promise<{ readonly data: T } | ToolError> {
  const url = new URL(service.url);
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  let reply = await attempt(service, url, signal);
  if ("error" in reply && reply.retryInMs !== undefined && reply.retryInMs <= LONGEST_WAIT_MS) {
    await sleep(reply.retryInMs, undefined, { signal });
    reply = await attempt(service, url, signal);
  }
  if ("error" in reply) return { error: reply.error, message: reply.message };
  try {
    return { data: schema.parse(JSON.parse(reply.text)) };
  } catch {
    return { error: "bad_reply", message: `${service.name} sent a reply that could not be read.` };
  }
}

async function attempt(service: Service, url: URL, signal: AbortSignal): Promise<Attempt> {
  const { name, timeoutMs = 5000, maxBytes = 2 ** 20, retryMs = 500 } = service;
  signal.throwIfAborted();
  const request = new AbortController();
  const stop = (): void => request.abort();
  const timer = setTimeout(stop, timeoutMs);
  signal.addEventListener("abort", stop);
  try {
    const headers = { accept: "application/json", ...service.headers };
    // A redirect could lead anywhere, and the tool is trusted to reach one service only.
    const response = await fetch(url, { headers, redirect: "manual", signal: request.signal });
    if (!response.ok) return refusal(name, response, retryMs);
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) return { error: "bad_reply", message: `${name} sent a reply that is too large.` };
      chunks.push(chunk);
    }
    return { text: new TextDecoder().decode(Buffer.concat(chunks)) };
  } catch {
    signal.throwIfAborted();
    return request.signal.aborted
      ? { error: "service_timeout", message: `${name} did not answer in time.`, retryInMs: 0 }
      : { error: "service_unavailable", message: `${name} could not be reached.`, retryInMs: retryMs };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
    stop();
  }
}

function refusal(name: string, { status, headers }: Response, retryMs: number): Attempt {
  const retryInMs = retryAfterMs(headers) ?? retryMs;
  if (status === 429) return { error: "service_busy", message: `${name} is limiting requests (HTTP 429).`, retryInMs };
  const failure = { error: "service_unavailable", message: `${name} answered with HTTP ${status}.` };
  return status >= 500 || status === 408 ? { ...failure, retryInMs } : failure;
}
