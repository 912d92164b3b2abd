import { ConfigError, quote } from "../../core/index.js";
import type { CommandServer, UrlServer } from "../../hosts/mcp/index.js";

/** A command with its arguments, or a URL with headers written as `Name: value`. */
export type LiveServer =
  { readonly command: readonly string[] } | { readonly url: string; readonly headers?: readonly string[] | undefined };

export function serverSpec(server: LiveServer): CommandServer | UrlServer {
  if ("url" in server) return urlServer(server.url, (server.headers ?? []).map(splitHeader));
  const [command, ...args] = server.command;
  if (!command) throw new ConfigError("The server's command is missing. Put it after --.");
  return { command, args, env: serverEnvironment() };
}

/** A client sets a server's variables on the gateway that stands in for it. checkrein's own stay here. */
export function serverEnvironment(): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^CHECKREIN_/i.test(name)));
}

export function urlServer(address: string, headers: readonly (readonly [string, string])[]): UrlServer {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ConfigError("The server's URL must begin with http:// or https://.");
  }
  if (url.username || url.password) throw new ConfigError("Put the server's credentials in a header, not in its URL.");
  const filled = headers.map(([name, value]) => [name, withVariables(value)] as const);
  for (const [name, value] of filled) {
    // Checked here because fetch would quote the value, which is often a key.
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value)) {
      throw new ConfigError(`The header ${quote(name, 40)} has a character that HTTP does not allow.`);
    }
  }
  return { url, headers: Object.fromEntries(filled) };
}

/** Fills `${NAME}` and `${NAME:-fallback}` from the environment, so that keys stay out of files and process lists. */
export function withVariables(text: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = fallback === undefined ? process.env[name] : process.env[name] || fallback;
    if (value === undefined) throw new ConfigError(`The environment variable ${name} is not set.`);
    return value;
  });
}

function splitHeader(header: string): [string, string] {
  const colon = header.indexOf(":");
  if (colon < 1) throw new ConfigError('Write a header as "Name: value".');
  return [header.slice(0, colon).trim(), header.slice(colon + 1).trim()];
}
