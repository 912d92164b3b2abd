import { existsSync, readFileSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { ConfigError, type ConfigProblem, decodeFile, isObject, messageOf, quote } from "../../core/index.js";
import type { ServerSpec } from "../../hosts/mcp/index.js";
import { serverEnvironment, urlServer, withVariables } from "./server-spec.js";

/** Reads the `mcpServers` file that MCP clients use. Keys that only a client needs are ignored. */
export function readMcpConfig(path: string): ServerSpec[] {
  const file = parse(path);
  const entries = isObject(file) ? (file.mcpServers ?? file.servers) : undefined;
  if (!isObject(entries)) throw new ConfigError(`${path} has no "mcpServers" object.`);

  const problems: ConfigProblem[] = [];
  const servers = Object.entries(entries).flatMap(([name, entry]) => {
    try {
      if (isObject(entry) && entry.disabled === true) return [];
      const server = serverOf(entry);
      return startsGatewayOn(path, server) ? [] : [{ ...server, name }];
    } catch (error) {
      problems.push({ message: `${path}: server ${quote(name)}: ${messageOf(error)}` });
      return [];
    }
  });
  if (problems.length > 0) throw new ConfigError(problems);
  if (servers.length === 0) throw new ConfigError(`${path} names no server.`);
  return servers;
}

/** A client's own file also has the entry that starts this gateway, which would then start itself without end. */
function startsGatewayOn(path: string, server: ServerSpec): boolean {
  if ("url" in server || !server.args.includes("mcp")) return false;
  const { args, cwd = "." } = server;
  const given = args.map((arg, at) => (args[at - 1] === "--config" ? arg : /^--config=(.+)/.exec(arg)?.[1]));
  return given.some(
    (file) => file && existsSync(resolve(cwd, file)) && realpathSync(resolve(cwd, file)) === realpathSync(path),
  );
}

function parse(path: string): unknown {
  let text: string;
  try {
    text = decodeFile(readFileSync(path));
  } catch (error) {
    throw new ConfigError(`Cannot read ${path}: ${messageOf(error)}`);
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message can quote the file, which may hold keys.
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? ` on line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new ConfigError(
      `${path} is not valid JSON${line}. It must be one object, with no comments or trailing commas.`,
    );
  }
}

function serverOf(entry: unknown): ServerSpec {
  const {
    command,
    args = [],
    env,
    cwd,
    url,
    headers,
    type,
  } = isObject(entry) ? entry : ({} as Record<string, unknown>);
  if (type === "sse") throw new Error("The old HTTP+SSE transport is not supported. Use its Streamable HTTP address.");
  if (typeof url === "string" && command === undefined) return urlServer(withVariables(url), pairs("headers", headers));
  if (typeof command !== "string" || command === "" || url !== undefined)
    throw new Error('Give either "command" or "url".');
  if (!Array.isArray(args) || !args.every(isScalar)) throw new Error('"args" must be a list of strings.');
  if (cwd !== undefined && typeof cwd !== "string") throw new Error('"cwd" must be a string.');
  const own = pairs("env", env).map(([name, value]) => [name, withVariables(value)]);
  return {
    command: withVariables(command),
    args: args.map((arg) => withVariables(String(arg))),
    env: { ...serverEnvironment(), ...Object.fromEntries(own) },
    cwd: cwd && withVariables(cwd),
  };
}

function pairs(field: string, value: unknown = {}): [string, string][] {
  if (!isObject(value) || !Object.values(value).every(isScalar))
    throw new Error(`"${field}" must map names to strings.`);
  return Object.entries(value).map(([name, item]) => [name, String(item)]);
}

function isScalar(value: unknown): boolean {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean";
}
