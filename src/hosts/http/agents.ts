import type { Model } from "../../core/index.js";
import { ConfigError, quote, visible } from "../../core/index.js";
import { createHostGuard, type HostGuard, type Ledger } from "../../guard/index.js";
import type { Agent } from "../loop/types.js";

/** An agent with the model that it runs on. */
export type RunnableAgent = Agent & { readonly model: Model };

export interface ServedAgent extends RunnableAgent {
  readonly guard: HostGuard;
  readonly minLength: number;
  readonly maxLength: number;
}

export type ServedAgents = ReadonlyMap<string, ServedAgent>;

/** Checks each agent's policy against its tools, so that a mistake stops the start and not a run. */
export function serveAgents(agents: readonly RunnableAgent[], ledger: Ledger): ServedAgents {
  const served = new Map<string, ServedAgent>();
  for (const agent of agents) {
    const { name, tools, policy, model } = agent;
    if (served.has(name)) throw new ConfigError(`Two agents are named ${quote(name)}. Each needs its own name.`);
    if (name.length > 100 || visible(name) !== name) {
      throw new ConfigError(`The agent ${quote(name)} needs a name of at most 100 visible characters.`);
    }
    const guard = createHostGuard({ tools, policy, ledger });
    if (guard.policy.budgets.cost !== undefined) requirePrices(agent, "budgets.cost");
    const { minLength, maxLength = Math.max(500, minLength ?? 0) } = guard.policy.input;
    served.set(name, { ...agent, model, guard, minLength: minLength ?? Math.min(3, maxLength), maxLength });
  }
  return served;
}

export function requirePrices({ name, model }: RunnableAgent, setting: string): void {
  if (model.prices) return;
  throw new ConfigError(
    `${setting} needs the prices of ${quote(name)}'s model. Pass --price-input and --price-output.`,
  );
}
