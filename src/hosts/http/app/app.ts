import type { IncomingMessage } from "node:http";
import { type Context, Hono } from "hono";
import { ConfigError, listOf, messageOf, quote } from "../../../core/index.js";
import { queryLengths, requirePrices } from "../agents.js";
import { ROUTES, type Route } from "../contract/index.js";
import { type Api, createHandlers, type Handlers, HttpProblem, notFound } from "../handlers/index.js";
import { clientAddress } from "./client-address.js";
import { consoleFiles } from "./console-files.js";
import { admitCaller, readBody, readLimiter, validate } from "./request.js";

const HEADERS = Object.entries({
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
});

const MIN_BODY_BYTES = 65_536;
/** A host's body holds a tool's whole result. */
const HOST_BODY_BYTES = 8 * 1_048_576;

/** The HTTP API and the console, without a socket. */
export function createApp(api: Api, consoleFolder: string): Hono {
  checkSettings(api);
  const requests = new Map<string, number>();
  const handlers = createHandlers(api, requests);
  const addressOf = clientAddress(api.settings.trustProxy);
  const countRead = readLimiter(api.settings.readRate);

  async function handle(c: Context, name: keyof Handlers, route: Route): Promise<Response> {
    const peer = (c.env?.incoming as IncomingMessage | undefined)?.socket.remoteAddress ?? "";
    const caller = await admitCaller(api, c, route.access, addressOf(peer, c.req.header("X-Forwarded-For")));
    if (route.method === "GET" && route.access !== "open") countRead(caller);
    const query = route.query && validate(route.query, c.req.query(), "query");
    const given = route.body && (await readBody(c, route, maxBodyBytes(api, route)));
    const [id = ""] = Object.values(c.req.param());
    const reply = await handlers[name]({ c, caller, id, query, ...given } as never);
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

function maxBodyBytes({ agents }: Api, { access }: Route): number {
  if (access === "host") return HOST_BODY_BYTES;
  // A character takes up to 12 bytes in JSON, and the longest query that a policy allows must fit.
  return Math.max(MIN_BODY_BYTES, ...Array.from(agents.values(), (agent) => 12 * queryLengths(agent).max + 1024));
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
