import { existsSync } from "node:fs";
import { extname, isAbsolute, relative } from "node:path";
import type { Command } from "commander";
import { ConfigError, type ConfigProblem, quote } from "../core/index.js";
import { readPolicyFile } from "../policy/index.js";
import { type CheckReport, check, type Subject, toolPlaces } from "../tooling/check/index.js";
import { repeated } from "./flag-values.js";
import { BUNDLED_AGENTS, loadAgent } from "./load-agent.js";
import { MODULE_EXTENSIONS } from "./load-module.js";
import { textOf } from "./text-file.js";
import { readTools } from "./tool-lists/index.js";

export interface ToolOptions {
  readonly tools?: string;
  readonly url?: string;
  readonly header?: readonly string[];
}

/** Where the tools come from. `server` is a command with its arguments. */
export type ToolSource = ToolOptions & { readonly server: readonly string[] };

const WAYS = "--tools <file>, --url <url>, or a server's command after --";
/** A larger tools file is not searched for places. */
const MAX_PLACED_BYTES = 3_000_000;

export function addToolOptions(command: Command): Command {
  return command
    .option("--tools <file>", "the tools: a provider's tools array, an MCP tools/list result or a module")
    .option("--url <url>", "take the tools from an MCP server over Streamable HTTP")
    .option("--header <name: value>", "a header for --url; may be repeated", repeated);
}

/** Only what follows `--` is a command, so that a stray file name is never run. */
export function splitOperands(
  operands: readonly string[],
  options: ToolOptions,
): { own: string[]; source: ToolSource } {
  const dashes = process.argv.indexOf("--", 2);
  const server = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (dashes >= 0 && server.length === 0) throw new ConfigError("The server's command is missing. Put it after --.");
  if ([options.tools, options.url, server[0]].filter((given) => given !== undefined).length > 1) {
    throw new ConfigError(`Name the tools in one way: ${WAYS}.`);
  }
  if (options.header && options.url === undefined) throw new ConfigError("--header goes with --url.");
  return { own: operands.slice(0, operands.length - server.length), source: { ...options, server } };
}

export function refuseExtra([extra]: readonly string[]): void {
  if (extra !== undefined)
    throw new ConfigError(`${quote(extra)} is one argument too many. The tools are named with ${WAYS}.`);
}

const namesTools = ({ tools, url, server }: ToolSource): boolean => (tools ?? url ?? server[0]) !== undefined;

export async function toolsFrom(source: ToolSource): Promise<Omit<Subject, "policy">> {
  const { tools: file, url, header: headers, server } = source;
  if (!namesTools(source)) throw new ConfigError(`Name the tools, with ${WAYS}.`);
  if (file !== undefined) {
    const tools = await readTools(file);
    const text = isAgent(file) ? undefined : await textOf(file, MAX_PLACED_BYTES);
    return { tools, toolPlaces: text === undefined ? undefined : toolPlaces(file, text) };
  }
  const { GATEWAY_HOST, liveTools } = await import("./mcp/index.js");
  const listed = await liveTools(url === undefined ? { command: server } : { url, headers });
  if (listed.length === 0) throw new ConfigError("The server lists no tools.");
  const execute = (): never => {
    throw new Error("The tool was only listed, and cannot run.");
  };
  return { tools: listed.map((tool) => ({ ...tool, execute })), gateway: GATEWAY_HOST };
}

const isAgent = (target: string): boolean =>
  BUNDLED_AGENTS.includes(target) || MODULE_EXTENSIONS.includes(extname(target));

/** Checks a policy file against some tools, or an agent's policy against its own. */
export async function checkTarget(
  target: string | undefined,
  source: ToolSource,
): Promise<{ subject?: Subject; report: CheckReport }> {
  if (target === undefined) throw new ConfigError("Name a policy file, an agent's module or a bundled agent.");
  const bareName = !/[./\\]/.test(target) && !existsSync(target);
  if (!isAgent(target) && !bareName) {
    const policy = await readPolicyFile(target);
    const subject = { policy, ...(await toolsFrom(source)) };
    return { subject, report: check(subject) };
  }
  const agent = await loadAgent(target).catch((error) => {
    // The module's own `loadPolicy` has found mistakes, and they are what was asked for.
    if (error instanceof ConfigError && error.problems.some(({ place }) => place)) return error;
    throw error;
  });
  if (agent instanceof ConfigError) {
    return { report: { errors: agent.problems.map(nearby), warnings: [], ignored: 0, loaded: undefined } };
  }
  const policy = agent.policy && { text: agent.policy.source, file: shortPath(agent.policy.file) };
  const subject = { policy, ...(namesTools(source) ? await toolsFrom(source) : { tools: agent.tools }) };
  return { subject, report: check(subject) };
}

function nearby(problem: ConfigProblem): ConfigProblem {
  return problem.place ? { ...problem, place: { ...problem.place, file: shortPath(problem.place.file) } } : problem;
}

function shortPath(path: string): string {
  const inside = isAbsolute(path) ? relative(process.cwd(), path) : path;
  return inside.startsWith("..") ? path : inside;
}
