import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { onTestFinished, vi } from "vitest";
import { ROOT, scratch } from "../../../test/cli.js";
import { loadForReview, memoryLedger } from "../../conversation/index.js";
import { parsePolicy } from "../../policy/index.js";
import { conversationIdOf, Gateway, HttpEndpoint, serveOverStdio } from "./index.js";

export const ERAS = ["legacy", "modern"] as const;
export const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
export const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
export const RAW = join(ROOT, "src/hosts/mcp/raw-server.fixture.mjs");

export const node = (...args) => ({ command: process.execPath, args, env: {} });
export const open = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });
export const textOf = (result) => result.content.map((block) => block.text).join("\n");
export const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
export const linesOf = (file) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : []);

export function isRunning(pid) {
  try {
    // A process that nobody has reaped yet still takes signals.
    return process.kill(pid, 0) && !/^\d+ \(.*\) Z/.test(linesOf(`/proc/${pid}/stat`)[0] ?? "");
  } catch {
    return false;
  }
}

/** The server of raw-server.fixture.mjs, and what it has received. */
export function rawServer(tools, script = {}) {
  const log = join(scratch(), "received.jsonl");
  const received = () => linesOf(log).map((line) => JSON.parse(line));
  const calls = () => received().flatMap(({ method, params }) => (method === "tools/call" ? [params] : []));
  const pids = () => received().flatMap(({ pid }) => pid ?? []);
  return { ...node(RAW, JSON.stringify({ tools, log, ...script })), received, calls, pids };
}

export const policyOf = (text) => parsePolicy(/^version:/m.test(text) ? text : `version: 1\n${text}`);

/** `policyText` is YAML, which may lack its version. */
export async function startGateway(
  server,
  policyText,
  { ledger = memoryLedger(), identity = "ada", expected = {}, ...options } = {},
) {
  const policy = policyOf(policyText);
  const logs = [];
  const events = [];
  const gateway = new Gateway({
    servers: [server].flat(),
    policy,
    ledger,
    identity,
    context: {},
    features: [],
    elicit: true,
    waitMs: 20_000,
    onEvent: (event) => void events.push(event),
    log: (line) => void logs.push(line),
    ...options,
  });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= gateway.close());
  onTestFinished(close);
  await gateway.start(expected);
  const outcomes = () => events.flatMap(({ outcome }) => (outcome ? [outcome.code ?? outcome.status] : []));
  /** The conversation as an operator sees it. */
  const review = (user = identity) => loadForReview(ledger, conversationIdOf(policy.name, user));
  return { gateway, ledger, review, logs, events, outcomes, close };
}

export function pipes(gateway) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const front = serveOverStdio(gateway, input, output);
  onTestFinished(() => front.close());
  return { input, output };
}

/** Serves a fetch handler on loopback, and gives its address. */
export async function serve(fetch) {
  const server = createServer(getRequestListener(fetch, { overrideGlobalObjects: false }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: new URL(`http://127.0.0.1:${server.address().port}/mcp`), stop };
}

export async function serveGateway(gateway, options = {}) {
  const endpoint = new HttpEndpoint(gateway, { hosts: [], ...options });
  onTestFinished(() => endpoint.close());
  return (await serve((request) => endpoint.fetch(request))).url;
}

/** The official client, at a gateway's stdio, a URL or a transport. With `elicit`, it can ask its user. */
export async function connectClient(
  to,
  era = "legacy",
  { elicit = undefined, key = undefined, capabilities = {} } = {},
) {
  const client = new Client(
    { name: "test", version: "1.0.0" },
    {
      capabilities: { ...capabilities, ...(elicit && { elicitation: { form: {} } }) },
      versionNegotiation: { mode: era === "legacy" ? "legacy" : { pin: "2026-07-28" } },
    },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  let transport = to;
  if (to instanceof URL) {
    transport = new StreamableHTTPClientTransport(to, { authProvider: key && { token: async () => key } });
  } else if (to instanceof Gateway) {
    const { input, output } = pipes(to);
    transport = new StdioServerTransport(output, input);
  }
  onTestFinished(() => client.close());
  await client.connect(transport);
  const call = (name, args = {}, options = undefined) => client.callTool({ name, arguments: args }, options);
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  return { client, call, names };
}

/** Sends a gateway one line as it is, and gives the next line that comes back. */
export function rawClient(gateway) {
  const { input, output } = pipes(gateway);
  const lines = createInterface({ input: output })[Symbol.asyncIterator]();
  return async (line) => {
    input.write(`${line}\n`);
    return (await lines.next()).value as string;
  };
}

export function callLine(name, argumentText, more = "") {
  return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${argumentText}${more}}}`;
}

export function envelope(capabilities = {}) {
  return {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
}
