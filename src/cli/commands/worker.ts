import type { Command } from "commander";
import { Worker } from "../../hosts/http/index.js";
import { addHostOptions, type HostOptions, hostAgents, log } from "../host-agents.js";
import { BUNDLED_AGENTS } from "../load-agent.js";

export function define(command: Command): void {
  command.description(
    "Work on the runs that `checkrein serve` queues in the same database, for the agents named here.",
  );
  addHostOptions(command).action((names: string[], options: HostOptions) =>
    hostAgents(names.length > 0 ? names : BUNDLED_AGENTS, options, async (store, agents, settings) => {
      const worker = await Worker.start(store, agents, settings, log);
      const banner = `Working for ${[...agents.keys()].join(", ")}, on up to ${settings.concurrency} runs at once`;
      return { stop: (ms) => worker.stop(ms), banner };
    }),
  );
}
