import { checkOptions } from "../../core/index.js";
import type { Agent } from "./types.js";

export { runAgent } from "./run-agent.js";
export type { Agent, HostRunOptions, RunOptions, RunResult } from "./types.js";

/** Declares an agent for `checkrein run` and `checkrein serve`, as a module's default export. */
export function defineAgent(agent: Agent): Agent {
  checkOptions("defineAgent", agent, [
    "name",
    "description",
    "instructions",
    "tools",
    "policy",
    "model",
    "notice",
    "examples",
  ]);
  return agent;
}
