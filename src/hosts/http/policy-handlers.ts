import { fullestCounters, ruleTallies } from "../../store/figures.js";
import { policySource } from "../../store/policies.js";
import { DAY, HOUR, type RULE_KINDS, spendOf, startOf } from "../../store/tallies.js";
import type { ServedAgent } from "./agents.js";
import type { Api, Handlers } from "./handler.js";
import { notFound } from "./problems.js";
import type * as Json from "./schemas.js";
import { iso } from "./views.js";

type Bound = ServedAgent["guard"]["policy"];
type Rule = Bound["answer"]["rules"][number];

export function policyHandlers({
  store,
  agents,
  settings,
}: Api): Handlers<"getPolicy" | "getPolicySource" | "getRuleCounts" | "listLimits"> {
  function agentNamed(name: string): ServedAgent {
    const agent = agents.get(name);
    if (!agent) throw notFound("agent");
    return agent;
  }

  return {
    getPolicy: async ({ id }) => policyView(agentNamed(id)),

    async getPolicySource({ id }) {
      const source = await policySource(store.db, id);
      if (source === undefined) throw notFound("policy");
      return { hash: id, source };
    },

    async getRuleCounts({ id, query }) {
      const period = query.bucket === "day" ? DAY : HOUR;
      const first = startOf(period, Date.now()) - (query.buckets - 1) * period;
      const zeros = (): number[] => Array(query.buckets).fill(0);
      const rules = new Map<string, Json.RuleCounts["rules"][number]>();
      for (const { kind, name, at, amount } of await ruleTallies(store.db, agentNamed(id).name, first)) {
        const rule = rules.get(name) ?? { id: JSON.parse(name), denied: zeros(), held: zeros(), would_deny: zeros() };
        const counts = rule[kind as (typeof RULE_KINDS)[number]];
        const bucket = Math.min(query.buckets - 1, Math.floor((at - first) / period));
        counts[bucket] = (counts[bucket] ?? 0) + amount;
        rules.set(name, rule);
      }
      return { buckets: zeros().map((_, bucket) => iso(first + bucket * period)), rules: [...rules.values()] };
    },

    async listLimits({ query }) {
      const now = Date.now();
      const data: Json.LimitUsage[] = [];
      for (const agent of query.agent === undefined ? agents.values() : [agentNamed(query.agent)]) {
        const { name: policy, limits } = policyView(agent);
        for (const { id, says, within_ms } of limits.filter(({ across }) => across === "all")) {
          const found = await fullestCounters(store.db, { policy, limit: id }, query.top, now);
          const counters = found.map(({ updatedAt, ...counter }) => ({ ...counter, updated_at: iso(updatedAt) }));
          data.push({ agent: agent.name, id, says, within_ms, counters });
        }
      }
      const { tokens, cost } = (await spendOf(store.db, [""], now))("");
      const today = {
        tokens: { used: tokens, max: settings.dailyTokens },
        cost: { used: cost, max: settings.dailyCost ?? null },
      };
      return { data, today };
    },
  };
}

function policyView({ guard, policy: file }: ServedAgent): Json.Policy {
  const { name, hash, shadow, tools, answer } = guard.policy;
  const rules = new Map<string, Json.Rule>();
  const limits = new Map<string, Json.Limit>();
  for (const tool of tools.values()) {
    for (const rule of tool.rules) {
      addFor(tool.name, rules, { ...checkView(rule), on: "call", require: rule.require.source });
    }
    for (const limit of tool.limits) {
      const { sum, per, max, across, withinMs = null } = limit;
      const sources = { sum: sum?.source ?? null, per: per?.source ?? null, max: max.source };
      addFor(tool.name, limits, { ...checkView(limit), ...sources, across, within_ms: withinMs });
    }
  }
  const onAnswer = answer.rules.map((rule) => ({
    ...checkView(rule),
    on: "answer" as const,
    require: rule.require.source,
  }));
  return {
    ...{ name, hash, source: file?.source ?? null, mode: shadow ? "shadow" : "enforce" },
    constants: Object.fromEntries(guard.policy.constants.map((one) => [one.name, one.value])),
    tools: [...tools.values()].map((tool) => ({
      name: tool.name,
      description: guard.tools.find((spec) => spec.name === tool.name)?.description ?? "",
      effect: tool.effect,
      needs: tool.needs.map((need) => ({ name: need.name, source: need.source })),
    })),
    rules: [...rules.values(), ...onAnswer],
    limits: [...limits.values()],
  };
}

function checkView({ id, says, when, otherwise, shadow }: Omit<Rule, "require">): Omit<Json.Rule, "on" | "require"> {
  return { id, says, tools: [], when: when?.source ?? null, otherwise, mode: shadow ? "shadow" : "enforce" };
}

/** A group's check is listed once, with all of its tools. */
function addFor<Check extends Json.Rule | Json.Limit>(tool: string, checks: Map<string, Check>, check: Check): void {
  const key = JSON.stringify(check);
  if (!checks.has(key)) checks.set(key, check);
  checks.get(key)?.tools.push(tool);
}
