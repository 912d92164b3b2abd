import { type Command, InvalidArgumentError } from "commander";
import { memoryLedger } from "../../conversation/index.js";
import { ConfigError, type Tool } from "../../core/index.js";
import { API_DEFAULTS, type ApiSettings, serveDecisions, startService, unenforced } from "../../hosts/http/index.js";
import { loadPolicy, type Policy } from "../../policy/index.js";
import { repeated, wholeNumber } from "../flag-values.js";
import { addHostOptions, type HostOptions, hostAgents, log } from "../host-agents.js";
import { BUNDLED_AGENTS } from "../load-agent.js";
import { readTools } from "../tool-lists/index.js";

interface Options extends HostOptions, ApiSettings {
  readonly host: string;
  readonly port: number;
  readonly worker: boolean;
  readonly policy?: string;
  readonly tools?: string;
}

export function define(command: Command): void {
  const count = wholeNumber(1);
  command
    .description("Serve agents, or decisions for an agent in any language, over HTTP and with the console.")
    .option("--policy <file>", "serve the decision API with this policy; the bundled agents are then left out")
    .option("--tools <file>", "the tools of --policy: a provider's tools array, an MCP tools/list result or a module")
    .option("--port <number>", "0 picks a free one", wholeNumber(0, 65_535), 8787)
    .option("--host <address>", "where to listen", "127.0.0.1")
    .option("--public <agent>", "let anyone ask this agent without a key; may be repeated", repeated)
    .option("--trust-proxy <address or range>", "believe X-Forwarded-For from here; may be repeated", repeated)
    .option("--ip-rate <runs>", "new runs a minute from one address", count, API_DEFAULTS.ipRate)
    .option("--user-rate <runs>", "new runs a minute from one user", count, API_DEFAULTS.userRate)
    .option("--read-rate <requests>", "reads a minute from one user, in each process", count, API_DEFAULTS.readRate)
    .option("--user-daily-tokens <count>", "one user's tokens in a UTC day", count, API_DEFAULTS.userDailyTokens)
    .option("--daily-tokens <count>", "everyone's tokens in a UTC day", count, API_DEFAULTS.dailyTokens)
    .option("--user-daily-cost <amount>", "one user's cost in a UTC day; needs the model's prices", amount)
    .option("--daily-cost <amount>", "everyone's cost in a UTC day; needs the model's prices", amount)
    .option("--max-queue <runs>", "runs that may wait for a worker", count, API_DEFAULTS.maxQueue)
    .option("--no-worker", "only answer requests, and leave the runs to `checkrein worker`");
  addHostOptions(command).action(serve);
}

async function serve(names: string[], options: Options): Promise<void> {
  const guarded = await policyAndTools(options);
  await hostAgents(names.length > 0 || guarded ? names : BUNDLED_AGENTS, options, async (store, agents, worker) => {
    const { host, port } = options;
    const decisions = guarded && serveDecisions(guarded.policy, guarded.tools, store.ledger);
    const token = await store.keys.offerSignIn();
    const { url, stop } = await startService({
      ...{ store, agents, decisions, host, port, log },
      settings: { ...API_DEFAULTS, ...options },
      worker: options.worker ? worker : undefined,
    });
    const served = [...agents.keys(), ...(decisions ? [`decisions for ${decisions.name}`] : [])];
    const lines = [`Serving ${served.join(", ")}, listening on ${url}`];
    if (token) lines.push(`Sign in as admin with this link, which works once: ${url}/#sign-in=${token}`);
    if (decisions) lines.push(...unenforced(decisions.guard.policy));
    return { stop, decisions, banner: lines.join("\n") };
  });
}

async function policyAndTools(options: Options): Promise<{ policy: Policy; tools: readonly Tool[] } | undefined> {
  if (options.policy === undefined && options.tools === undefined) return undefined;
  if (options.policy === undefined || options.tools === undefined)
    throw new ConfigError("The decision API needs both --policy <file> and --tools <file>.");
  const [policy, tools] = [await loadPolicy(options.policy), await readTools(options.tools)];
  // A policy that does not fit its tools is refused before a database is created.
  serveDecisions(policy, tools, memoryLedger());
  return { policy, tools };
}

function amount(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above zero, without a currency sign.");
}
