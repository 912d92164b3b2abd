import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { ConfigError, messageOf } from "../../core/index.js";
import type { Store } from "../../store/store.js";
import type { ServedAgents } from "./agents.js";
import { createApp } from "./app.js";
import type { ApiSettings, Log, WorkerSettings } from "./settings.js";
import { Worker } from "./worker.js";

export interface ServiceOptions {
  readonly store: Store;
  readonly agents: ServedAgents;
  readonly host: string;
  readonly port: number;
  readonly settings: ApiSettings;
  /** Without it, this process only answers requests. */
  readonly worker: WorkerSettings | undefined;
  readonly log: Log;
}

export interface Service {
  readonly url: string;
  /** Refuses new runs and drains as `Worker.stop` does. The store stays open. */
  stop(ms: number): Promise<number>;
}

const ROOT = new URL("../../../", import.meta.url);

export async function startService({
  store,
  agents,
  host,
  port,
  settings,
  log,
  ...options
}: ServiceOptions): Promise<Service> {
  const queue = await store.queue();
  await queue.prepare([...agents.keys()]);
  const closing = new AbortController();
  const { version } = JSON.parse(readFileSync(new URL("package.json", ROOT), "utf8"));
  let worker: Worker | undefined;
  const nudge = (agent: string): void => worker?.nudge(agent);
  const api = { store, agents, settings, version, log, closing: closing.signal, nudge };
  const app = createApp(api, queue, fileURLToPath(new URL("dist/console", ROOT)));

  // Idle connections outlast the minute for which load balancers reuse them.
  const timeouts = { requestTimeout: 30_000, headersTimeout: 20_000, keepAliveTimeout: 65_000 };
  const server = createServer(timeouts, getRequestListener(app.fetch));
  await listen(server, host, port);
  try {
    worker = options.worker && (await Worker.start(store, agents, options.worker, log));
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
