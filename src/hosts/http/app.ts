import type { IncomingMessage } from "node:http";
import { type Context, Hono } from "hono";
import { ConfigError, listOf, messageOf, quote } from "../../core/index.js";
import type { Queue } from "../../store/queue.js";
import { requirePrices } from "./agents.js";
import { clientAddress } from "./client-address.js";
import { consoleFiles } from "./console-files.js";
import { createRunHandler } from "./create-run.js";
import { eventHandlers } from "./event-handlers.js";
import type { Api, Handlers } from "./handler.js";
import { policyHandlers } from "./policy-handlers.js";
import { HttpProblem, notFound } from "./problems.js";
import { admitCaller, readJson, validate } from "./request.js";
import { reviewHandlers } from "./review-handlers.js";
import { ROUTES, type Route } from "./routes.js";
import { runHandlers } from "./run-handlers.js";
import { serviceHandlers } from "./service-handlers.js";

const HEADERS = Object.entries({
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
});

const MIN_BODY_BYTES = 65_536;

/** The HTTP API and the console, without a socket. */
export function createApp(api: Api, queue: Queue, consoleFolder: string): Hono {
  checkSettings(api);
  const requests = new Map<string, number>();
  const handlers: Handlers = {
    ...serviceHandlers(api, requests),
    ...policyHandlers(api),
    ...createRunHandler(api, queue),
    ...runHandlers(api),
    ...eventHandlers(api),
    ...reviewHandlers(api),
  };
  const addressOf = clientAddress(api.settings.trustProxy);
  // A character takes up to 12 bytes in JSON, and the longest query that a policy allows must fit.
  const maxBytes = Math.max(MIN_BODY_BYTES, ...[...api.agents.values()].map(({ maxLength }) => 12 * maxLength + 1024));

  async function handle(c: Context, name: keyof Handlers, route: Route): Promise<Response> {
    const peer = (c.env?.incoming as IncomingMessage | undefined)?.socket.remoteAddress ?? "";
    const caller = await admitCaller(api, c, route.access, addressOf(peer, c.req.header("X-Forwarded-For")));
    const query = route.query && validate(route.query, c.req.query(), "query");
    const body = route.body && validate(route.body, await readJson(c, maxBytes), "body");
    const [id = ""] = Object.values(c.req.param());
    const reply = await handlers[name]({ c, caller, id, query, body } as never);
    if (reply instanceof Response) return reply;
    return route.status === 204 ? c.body(null, 204) : c.json(reply, route.status);
  }

  const app = new Hono();
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    app.on(route.method, route.path, async (c) => {
      const response = await handle(secured(c), name as keyof Handlers, route).catch((error) =>
        problemOf(error, api).response(c),
      );
      const key = `${name} ${response.status}`;
      requests.set(key, (requests.get(key) ?? 0) + 1);
      return response;
    });
  }
  for (const path of new Set(Object.values(ROUTES).map((route) => route.path))) {
    const allowed = Object.values(ROUTES)
      .flatMap((route) => (route.path === path ? route.method : []))
      .join(", ");
    app.all(path, (c) => {
      c.header("Allow", allowed);
      return new HttpProblem(405, "method_not_allowed", `This route takes ${allowed}.`).response(secured(c));
    });
  }
  const page = consoleFiles(consoleFolder);
  return app.notFound((c) => {
    const forConsole = ["GET", "HEAD"].includes(c.req.method) && !/^\/(v\d+|auth)(\/|$)/.test(c.req.path);
    secured(c);
    return (forConsole ? page(c) : undefined) ?? notFound("route").response(c);
  });
}

function secured(c: Context): Context {
  for (const [name, value] of HEADERS) c.header(name, value);
  return c;
}

function problemOf(error: unknown, { log }: Api): HttpProblem {
  if (error instanceof HttpProblem) return error;
  log(`A request failed: ${messageOf(error)}`);
  // Handlers wait for nothing but the database, so whatever is not a fault of the program is the database's.
  if ([TypeError, RangeError, SyntaxError, ReferenceError].some((type) => error instanceof type)) {
    return new HttpProblem(500, "internal_error", "The service met a fault of its own. Its log has the cause.");
  }
  return new HttpProblem(503, "store_unavailable", "The service cannot reach its database. Try again shortly.", 2);
}

function checkSettings({ agents, settings }: Api): void {
  for (const name of settings.public) {
    if (agents.has(name)) continue;
    throw new ConfigError(
      `--public names ${quote(name)}, which is not served. Choose from: ${listOf([...agents.keys()])}.`,
    );
  }
  if (settings.dailyCost === undefined && settings.userDailyCost === undefined) return;
  for (const agent of agents.values()) requirePrices(agent, "A cap on cost");
}
