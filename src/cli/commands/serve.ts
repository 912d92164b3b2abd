import { type Command, InvalidArgumentError } from "commander";
import { startService } from "../../hosts/http/service.js";
import { API_DEFAULTS, type ApiSettings } from "../../hosts/http/settings.js";
import { repeated, wholeNumber } from "../flag-values.js";
import { addHostOptions, type HostOptions, hostAgents, log } from "../host-agents.js";

interface Options extends HostOptions, ApiSettings {
  readonly host: string;
  readonly port: number;
  readonly worker: boolean;
}

export function define(command: Command): void {
  const count = wholeNumber(1);
  command
    .description("Serve agents over HTTP, with the console. Runs are stored, and go on after a restart.")
    .option("--port <number>", "0 picks a free one", wholeNumber(0, 65_535), 8787)
    .option("--host <address>", "where to listen", "127.0.0.1")
    .option("--public <agent>", "let anyone ask this agent without a key; may be repeated", repeated)
    .option("--allow-self-approval", "let approvers approve their own calls, as when trying the console alone")
    .option("--trust-proxy <address or range>", "believe X-Forwarded-For from here; may be repeated", repeated)
    .option("--ip-rate <runs>", "new runs a minute from one address", count, API_DEFAULTS.ipRate)
    .option("--user-rate <runs>", "new runs a minute from one user", count, API_DEFAULTS.userRate)
    .option("--user-daily-tokens <count>", "one user's tokens in a UTC day", count, API_DEFAULTS.userDailyTokens)
    .option("--daily-tokens <count>", "everyone's tokens in a UTC day", count, API_DEFAULTS.dailyTokens)
    .option("--user-daily-cost <amount>", "one user's cost in a UTC day; needs the model's prices", amount)
    .option("--daily-cost <amount>", "everyone's cost in a UTC day; needs the model's prices", amount)
    .option("--max-queue <runs>", "runs that may wait for a worker", count, API_DEFAULTS.maxQueue)
    .option("--no-worker", "only answer requests, and leave the runs to `checkrein worker`");
  addHostOptions(command).action((names: string[], options: Options) =>
    hostAgents(names, options, async (store, agents, worker) => {
      const { host, port } = options;
      const settings = { ...API_DEFAULTS, ...options };
      const token = await store.keys.offerSignIn();
      const service = await startService({
        store,
        agents,
        host,
        port,
        settings,
        worker: options.worker ? worker : undefined,
        log,
      });
      const lines = [`Serving ${[...agents.keys()].join(", ")}, listening on ${service.url}`];
      if (token) lines.push(`Sign in as admin with this link, which works once: ${service.url}/#sign-in=${token}`);
      if (token && !settings.allowSelfApproval)
        lines.push("To try approvals on your own, start with --allow-self-approval.");
      console.log(lines.join("\n"));
      return service;
    }),
  );
}

function amount(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above zero, without a currency sign.");
}
