import type { Command } from "commander";
import type { Ledger } from "../conversation/index.js";
import { ConfigError, messageOf } from "../core/index.js";
import { type RunnableAgent, type ServedAgents, serveAgents } from "../hosts/http/agents.js";
import { WORKER_DEFAULTS, type WorkerSettings } from "../hosts/http/settings.js";
import { dialectOf } from "../store/connect.js";
import { POSTGRES_LEASE_MS } from "../store/postgres-queue.js";
import { endDeadLeases } from "../store/sqlite-queue.js";
import type { Store } from "../store/store.js";
import { wholeNumber } from "./flag-values.js";
import { BUNDLED_AGENTS, loadAgent } from "./load-agent.js";
import { addModelOptions, type ModelOptions, modelFrom } from "./model-options.js";
import { addStoreOption, type StoreOptions, withStore } from "./store-options.js";
import { safe } from "./terminal.js";

/** What `serve` and `worker` share. */
export interface HostOptions extends ModelOptions, StoreOptions {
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
  return addModelOptions(command);
}

type Start = (
  store: Store,
  agents: ServedAgents,
  worker: WorkerSettings,
) => Promise<{ stop(ms: number): Promise<number> }>;

/** Runs what `start` starts until SIGTERM or SIGINT, drains it and exits. A second signal ends the process at once. */
export async function hostAgents(names: readonly string[], options: HostOptions, start: Start): Promise<void> {
  const worker = { concurrency: options.concurrency, leaseMs: options.lease * 1000 };
  if (dialectOf(options.db) === "postgres" && worker.leaseMs !== POSTGRES_LEASE_MS) {
    throw new ConfigError(`--lease is for SQLite. On PostgreSQL a lease is ${POSTGRES_LEASE_MS / 1000} seconds.`);
  }
  const agents: RunnableAgent[] = [];
  // Agents load before the store opens, so that a bad one creates no database. No tool runs until then.
  let ledger: Ledger;
  for (const name of names.length > 0 ? names : BUNDLED_AGENTS) {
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
    const running = await start(store, serveAgents(agents, store.ledger), worker);
    await signalled;
    const left = await running.stop(options.drain * 1000);
    if (left > 0) log(`${left} runs had not ended after ${options.drain} s. The next worker goes on with them.`);
  };
  if (dialectOf(options.db) === "sqlite") endDeadLeases(options.db);
  await withStore(options, host, { create: true });
  // Tools may have left timers or sockets open.
  process.exit();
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
  console.error(`${new Date().toISOString()} ${safe(message)}`);
}
