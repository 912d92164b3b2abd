import { createHostGuard, type HostGuard, type Ledger, memoryLedger } from "../../conversation/index.js";
import { ConfigError, type Model, quote, type Tool, visible } from "../../core/index.js";
import type { Policy } from "../../policy/index.js";
import { SERVICE_HOST } from "../../store/index.js";
import type { Agent } from "../loop/index.js";

/** Names the decision API in the ledger. */
export const API_HOST = "api";

/** An agent with the model that it runs on. */
export type RunnableAgent = Agent & { readonly model: Model };

/** A guard that this process serves: an agent's, or that of the decision API. */
export interface Served {
  readonly host: string;
  readonly name: string;
  readonly guard: HostGuard;
  /** The policy in force. */
  policy?: Policy | undefined;
}

export type ServedAgent = Omit<RunnableAgent, "policy"> & Served;
export type ServedAgents = ReadonlyMap<string, ServedAgent>;

/** Checks each agent's policy against its tools, so that a mistake stops the start and not a run. */
export function serveAgents(agents: readonly RunnableAgent[], ledger: Ledger): ServedAgents {
  const served = new Map<string, ServedAgent>();
  for (const agent of agents) {
    const { name, tools, policy } = agent;
    if (served.has(name)) throw new ConfigError(`Two agents are named ${quote(name)}. Each needs its own name.`);
    if (name.length > 100 || visible(name) !== name) {
      throw new ConfigError(`The agent ${quote(name)} needs a name of at most 100 visible characters.`);
    }
    const guard = createHostGuard({ tools, policy, ledger }, { name: SERVICE_HOST });
    if (guard.policy.budgets.cost !== undefined) requirePrices(agent, "budgets.cost");
    served.set(name, { ...agent, host: SERVICE_HOST, guard });
  }
  return served;
}

/** The guard of the decision API. Its clients run the tools, so one that could run here must not. */
export function serveDecisions(policy: Policy, tools: readonly Tool[], ledger: Ledger): Served {
  const guard = createHostGuard(
    {
      tools: tools.map(({ name, description, input, output }) => ({ name, description, input, output })),
      policy,
      ledger,
    },
    { name: API_HOST, runsTools: true, bind: { onlyWrittenBudgets: true } },
  );
  return {
    host: API_HOST,
    get name() {
      return guard.policy.name;
    },
    guard,
    policy,
  };
}

/** Swaps the policy, for the runs in flight too. Throws, and keeps the old one, if the new one would have stopped the start. */
export async function reloadPolicy(served: Served | ServedAgent, policy: Policy, by: string): Promise<void> {
  if ("model" in served) serveAgents([{ ...served, policy }], memoryLedger());
  const recorded = served.guard.reload(policy, { by });
  served.policy = policy;
  await recorded;
}

/** How many characters a query may have. */
export function queryLengths({ guard }: Served): { min: number; max: number } {
  const { minLength, maxLength = Math.max(500, minLength ?? 0) } = guard.policy.input;
  return { min: minLength ?? Math.min(3, maxLength), max: maxLength };
}

export function requirePrices({ name, model }: RunnableAgent, setting: string): void {
  if (model.prices) return;
  throw new ConfigError(
    `${setting} needs the prices of ${quote(name)}'s model. Pass --price-input and --price-output.`,
  );
}
