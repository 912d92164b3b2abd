import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { ConfigError, type JsonObject, messageOf } from "../../core/index.js";
import { type Endpoint, type Gateway, HttpEndpoint, MCP_PATH } from "../../hosts/mcp/index.js";
import type { Store } from "../../store/index.js";
import { logToStderr as log } from "../terminal.js";

const LOOPBACK = ["127.0.0.1", "::1", "localhost"];

export interface Listening {
  readonly port?: number;
  readonly host: string;
  readonly allowHost?: readonly string[];
  readonly auth: boolean;
  readonly identity?: string;
  readonly context?: JsonObject;
}

export function checkListening({ port, host, allowHost = [], auth, identity, context }: Listening): void {
  if (port === undefined) return;
  if (!auth && (!LOOPBACK.includes(host) || allowHost.length > 0)) {
    throw new ConfigError("--no-auth is for this machine alone. It does not go with --allow-host or another --host.");
  }
  if (allowHost.some((name) => !/^(?:[\w.-]+|\[[\da-f:]+\])$/i.test(name))) {
    throw new ConfigError("--allow-host takes a host name, without a scheme or a port.");
  }
  if (auth && (identity !== undefined || context?.user !== undefined)) {
    throw new ConfigError("With keys, each key's user is the identity and context.user. Leave those two out.");
  }
}

export async function listen(
  gateway: Gateway,
  { port, host, allowHost = [], auth }: Listening,
  store: Store,
): Promise<Endpoint> {
  if (auth && (await store.keys.list()).every(({ revokedAt }) => revokedAt !== null)) {
    log('The database has no keys, so every request is turned away. Make one with "checkrein keys create".');
  }
  const { getRequestListener } = await import("@hono/node-server");
  const name = host.includes(":") ? `[${host}]` : host;
  const endpoint = new HttpEndpoint(gateway, {
    hosts: host === "0.0.0.0" || host === "::" ? allowHost : [name, ...allowHost],
    authenticate: auth ? async (token) => (await store.keys.verify(token))?.user : undefined,
  });
  const errorHandler = (error: unknown): Response => {
    log(`An HTTP request failed: ${messageOf(error)}`);
    return new Response("The gateway could not handle this request.", { status: 500 });
  };
  const server = createServer(
    getRequestListener((request) => endpoint.fetch(request), { errorHandler, overrideGlobalObjects: false }),
  );
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new ConfigError(`Cannot listen on ${name}:${port}: ${messageOf(error)}`);
  }
  log(`listening on http://${name}:${(server.address() as AddressInfo).port}${MCP_PATH}`);
  return {
    ended: new Promise(() => {}),
    async close() {
      server.close();
      await endpoint.close();
      setTimeout(() => server.closeAllConnections(), 200).unref();
    },
  };
}
