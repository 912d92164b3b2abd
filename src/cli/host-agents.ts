import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Ledger } from "../conversation/index.js";
import { ConfigError, messageOf, quote } from "../core/index.js";
import {
  API_HOST,
  type RunnableAgent,
  reloadPolicy,
  type Served,
  type ServedAgents,
  serveAgents,
  unenforced,
  WORKER_DEFAULTS,
  type WorkerSettings,
} from "../hosts/http/index.js";
import { loadPolicy } from "../policy/index.js";
import { dialectOf, endDeadLeases, POSTGRES_LEASE_MS, type Store } from "../store/index.js";
import { wholeNumber } from "./flag-values.js";
import { BUNDLED_AGENTS, loadAgent } from "./load-agent.js";
import { addModelOptions, type ModelOptions, modelFrom } from "./model-options.js";
import { addNoticeOptions, type NoticeFlags, startNoticesFor } from "./notice-options.js";
import { addStoreOption, type StoreOptions, withStore } from "./store-options.js";
import { safe } from "./terminal.js";

/** What `serve` and `worker` share. */
export interface HostOptions extends ModelOptions, StoreOptions, NoticeFlags {
  readonly live?: boolean;
  readonly concurrency: number;
  readonly lease: number;
  readonly drain: number;
}

export function addHostOptions(command: Command): Command {
  addStoreOption(command)
    .argument("[agent...]", `${BUNDLED_AGENTS.join(", ")} or a module's path (default: the bundled ones)`)
    .option("--live", "use real services in place of the bundled agents' simulated ones")
    .option(
      "--concurrency <runs>",
      "runs in flight in this process",
      wholeNumber(1, 10_000),
      WORKER_DEFAULTS.concurrency,
    )
    .option(
      "--lease <seconds>",
      "on SQLite, the silence after which a worker's runs go to another",
      wholeNumber(1, 3600),
      WORKER_DEFAULTS.leaseMs / 1000,
    )
    .option("--drain <seconds>", "how long SIGTERM waits for the runs in flight", wholeNumber(0, 86_400), 25);
  return addModelOptions(addNoticeOptions(command));
}

type Start = (
  store: Store,
  agents: ServedAgents,
  worker: WorkerSettings,
) => Promise<{ stop(ms: number): Promise<number>; readonly decisions?: Served | undefined; readonly banner: string }>;

/** Runs what `start` starts until SIGTERM or SIGINT, drains it and exits. A second signal ends the process at once. */
export async function hostAgents(names: readonly string[], options: HostOptions, start: Start): Promise<void> {
  const worker = { concurrency: options.concurrency, leaseMs: options.lease * 1000 };
  if (dialectOf(options.db) === "postgres" && worker.leaseMs !== POSTGRES_LEASE_MS) {
    throw new ConfigError(`--lease is for SQLite. On PostgreSQL a lease is ${POSTGRES_LEASE_MS / 1000} seconds.`);
  }
  const agents: RunnableAgent[] = [];
  // Agents load before the store opens, so that a bad one creates no database. No tool runs until then.
  let ledger: Ledger;
  for (const name of names) {
    const agent = await loadAgent(name, { live: options.live, ledger: { commit: (commit) => ledger.commit(commit) } });
    agents.push({ ...agent, model: await modelFrom(options, agent.model) });
  }
  // A promise that one tool forgets must not end every other run of the process.
  process.on("unhandledRejection", (error) =>
    log(`A promise was rejected and nothing waited for it: ${messageOf(error)}`),
  );
  const host = async (store: Store): Promise<void> => {
    const signalled = nextSignal();
    ledger = store.ledger;
    const served = serveAgents(agents, store.ledger);
    const stopNotices = startNoticesFor(store, options, log);
    const running = await start(store, served, worker).catch(async (error) => {
      await stopNotices();
      throw error;
    });
    reloadOnHangUp([...served.values(), ...(running.decisions ? [running.decisions] : [])]);
    console.log(running.banner);
    await signalled;
    const left = await running.stop(options.drain * 1000);
    await stopNotices();
    if (left > 0) log(`${left} runs had not ended after ${options.drain} s. The next worker goes on with them.`);
  };
  if (dialectOf(options.db) === "sqlite") await endDeadLeases(options.db);
  await withStore(options, host, { create: true });
  // Tools may have left timers or sockets open.
  process.exit();
}

/** Reads each policy's file again on SIGHUP. One that does not load leaves the old one in force. */
function reloadOnHangUp(all: readonly Served[]): void {
  async function reload(served: Served): Promise<string> {
    const { name, policy } = served;
    if (!policy || !existsSync(policy.file))
      return `${quote(name)} has no policy file to read again, and stays as it is.`;
    try {
      await reloadPolicy(served, await loadPolicy(policy.file), "SIGHUP");
      const caveats = served.host === API_HOST ? unenforced(served.guard.policy) : [];
      return [`Reloaded the policy of ${quote(name)}: ${served.guard.policy.hash.slice(0, 12)}.`, ...caveats].join(" ");
    } catch (error) {
      return `The old policy of ${quote(name)} stays. ${messageOf(error)}`;
    }
  }
  let last = Promise.resolve();
  process.on("SIGHUP", () => {
    last = last.then(async () => {
      for (const served of all) print(await reload(served));
    });
  });
  // Closing the terminal sends SIGHUP too, and then nobody is left to read the log.
  process.stderr.on("error", () => {});
}

function nextSignal(): Promise<void> {
  return new Promise((resolve) => {
    const heard = (): void => {
      process.off("SIGTERM", heard).off("SIGINT", heard);
      resolve();
    };
    process.on("SIGTERM", heard).on("SIGINT", heard);
  });
}

const recent = new Set<string>();

/** Writes a line to standard error, and the same line at most once in ten seconds: an outage fails every poll. */
export function log(message: string): void {
  if (recent.has(message)) return;
  recent.add(message);
  setTimeout(() => recent.delete(message), 10_000).unref();
  print(message);
}

function print(message: string): void {
  console.error(`${new Date().toISOString()} ${safe(message)}`);
}
