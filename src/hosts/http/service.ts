import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { ConfigError, messageOf } from "../../core/index.js";
import type { Store } from "../../store/index.js";
import type { Served, ServedAgents } from "./agents.js";
import { createApp } from "./app/index.js";
import { type ApiSettings, type Log, WORKER_DEFAULTS, type WorkerSettings } from "./settings.js";
import { Worker } from "./worker/index.js";

export interface ServiceOptions {
  readonly store: Store;
  readonly agents: ServedAgents;
  /** The guard of the decision API, if that is served. */
  readonly decisions?: Served | undefined;
  readonly host: string;
  readonly port: number;
  readonly settings: ApiSettings;
  /** Without it, this process takes no runs. */
  readonly worker: WorkerSettings | undefined;
  readonly log: Log;
}

export interface Service {
  readonly url: string;
  /** Refuses new runs and drains as `Worker.stop` does. The store stays open. */
  stop(ms: number): Promise<number>;
}

const ROOT = new URL("../../../", import.meta.url);

export async function startService(options: ServiceOptions): Promise<Service> {
  const { store, agents, decisions, host, port, settings, log } = options;
  if (agents.size > 0) await (await store.queue()).prepare([...agents.keys()]);
  const closing = new AbortController();
  const { version } = JSON.parse(readFileSync(new URL("package.json", ROOT), "utf8"));
  let worker: Worker | undefined;
  const nudge = (agent: string): void => worker?.nudge(agent);
  const api = { store, agents, decisions, settings, version, log, closing: closing.signal, nudge };
  const app = createApp(api, fileURLToPath(new URL("dist/console", ROOT)));

  // Idle connections outlast the minute for which load balancers reuse them.
  const timeouts = { requestTimeout: 30_000, headersTimeout: 20_000, keepAliveTimeout: 65_000 };
  const server = createServer(timeouts, getRequestListener(app.fetch));
  await listen(server, host, port);
  try {
    worker = await Worker.start(store, options.worker ? agents : new Map(), options.worker ?? WORKER_DEFAULTS, log);
  } catch (error) {
    server.close();
    throw error;
  }

  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async stop(ms) {
      closing.abort();
      const [left] = await Promise.all([worker?.stop(ms) ?? 0, close(server, Math.min(ms, 5000))]);
      return left;
    },
  };
}

async function listen(server: Server, host: string, port: number): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    throw new ConfigError(
      taken
        ? `Port ${port} is in use. Choose another with --port.`
        : `Cannot listen on ${host}, port ${port}: ${messageOf(error)}.`,
    );
  }
}

/** Lets the requests in progress end, for up to `ms`. */
async function close(server: Server, ms: number): Promise<void> {
  let open = true;
  server.close(() => {
    open = false;
  });
  for (const deadline = Date.now() + ms; open && Date.now() < deadline; await sleep(10)) server.closeIdleConnections();
  server.closeAllConnections();
}
