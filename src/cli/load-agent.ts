import { existsSync } from "node:fs";
import type { Ledger } from "../conversation/index.js";
import { ConfigError, isObject, nearest, quote } from "../core/index.js";
import type { Agent } from "../hosts/loop/index.js";
import { defaultOf, loadModule } from "./load-module.js";

const setting = (name: string): string | undefined => process.env[name] || undefined;

const BUNDLED: Readonly<Record<string, (options: AgentOptions) => Promise<Agent>>> = {
  weather: async ({ live, flaky }) =>
    (await import("../agents/weather/index.js")).weatherAgent({
      live,
      flaky,
      geocodingUrl: setting("CHECKREIN_GEOCODING_URL"),
      forecastUrl: setting("CHECKREIN_FORECAST_URL"),
      apiKey: setting("OPEN_METEO_API_KEY"),
    }),
  refunds: async ({ ledger }) => (await import("../agents/refunds/index.js")).refundsAgent(ledger),
  research: async ({ live }) =>
    (await import("../agents/research/index.js")).researchAgent({
      live,
      wikipediaUrl: setting("CHECKREIN_WIKIPEDIA_URL"),
      contact: setting("CHECKREIN_WIKIPEDIA_CONTACT"),
      folder: setting("CHECKREIN_NOTES_DIR"),
    }),
};

export const BUNDLED_AGENTS: readonly string[] = Object.keys(BUNDLED);

export interface AgentOptions {
  /** Use real services in place of simulated ones. */
  readonly live?: boolean | undefined;
  /** Make Oslo's first simulated forecast time out. */
  readonly flaky?: boolean | undefined;
  /** Where the refunds agent keeps its order book. The default is memory. */
  readonly ledger?: Pick<Ledger, "commit"> | undefined;
}

/** A bundled agent with fresh state, or the default export of a module. A function there is called with `options`. */
export async function loadAgent(nameOrPath: string, options: AgentOptions = {}): Promise<Agent> {
  const bundled = Object.hasOwn(BUNDLED, nameOrPath) ? BUNDLED[nameOrPath] : undefined;
  if (bundled) return bundled(options);
  if (!/[./\\]/.test(nameOrPath) && !existsSync(nameOrPath)) throw unknownAgent(nameOrPath);
  const exports = await loadModule(nameOrPath);
  const agent = await defaultOf(nameOrPath, exports, { live: options.live === true, flaky: options.flaky === true });
  if (exports.default === undefined) {
    const message = `${nameOrPath} has no default export.`;
    throw new ConfigError([{ message, fix: "Write `export default defineAgent({ name, tools, policy })`." }]);
  }
  const faults = faultsOf(agent);
  if (faults.length > 0) throw new ConfigError(faults.map((fault) => ({ message: `${nameOrPath}: ${fault}` })));
  return agent as Agent;
}

function unknownAgent(name: string): ConfigError {
  const meant = nearest(name, BUNDLED_AGENTS);
  const choices = `Choose from ${BUNDLED_AGENTS.join(", ")}, or give the path of a module.`;
  return new ConfigError([
    { message: `There is no agent ${quote(name)}.`, fix: meant ? `Did you mean "${meant}"?` : choices },
  ]);
}

const KEYS = ["name", "description", "instructions", "tools", "policy", "model", "notice", "examples"];

function faultsOf(agent: unknown): string[] {
  if (!isObject(agent))
    return ["the default export must be an agent, `{ name, tools }`, or a function that gives one."];
  const { name, tools, policy, model, examples } = agent;
  // An agent with a misspelt `policy` would otherwise run with every tool allowed.
  const faults = Object.keys(agent)
    .filter((key) => !KEYS.includes(key))
    .map((key) => {
      const meant = nearest(key, KEYS);
      return `an agent has no ${quote(key)}. ${meant ? `Did you mean "${meant}"?` : `It has ${KEYS.join(", ")}.`}`;
    });
  if (typeof name !== "string" || name.trim() === "") faults.push("the agent needs a `name`.");
  if (!Array.isArray(tools)) faults.push("the agent's `tools` must be a list of tools from `defineTool`.");
  if (policy instanceof Promise) {
    // Its rejection would end the process before this message is printed.
    policy.catch(() => {});
    faults.push("the agent's `policy` is a promise. Write `await loadPolicy(...)`.");
  } else if (policy !== undefined && !(isObject(policy) && typeof policy.source === "string")) {
    faults.push("the agent's `policy` must come from `await loadPolicy(path)` or `parsePolicy(text)`.");
  }
  if (model !== undefined && !(isObject(model) && typeof model.generate === "function")) {
    faults.push('the agent\'s `model` has no `generate`. Wrap an AI SDK model in `fromAiSdk` from "checkrein/models".');
  }
  for (const key of ["description", "instructions", "notice"]) {
    if (agent[key] !== undefined && typeof agent[key] !== "string") faults.push(`the agent's \`${key}\` must be text.`);
  }
  if (examples !== undefined && !(Array.isArray(examples) && examples.every((one) => typeof one === "string"))) {
    faults.push("the agent's `examples` must be a list of questions.");
  }
  return faults;
}
