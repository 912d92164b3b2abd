import { ConfigError } from "../../../core/index.js";
import { scopeOf } from "../../../decide/index.js";
import { type BoundPolicy, bindPolicy, type Check, type Limit, outlineOf, parsePolicy } from "../../../policy/index.js";
import {
  DAY,
  fullestCounters,
  HOUR,
  policySource,
  type RULE_KINDS,
  ruleTallies,
  type Subject,
  spendOf,
  startOf,
  subjects,
} from "../../../store/index.js";
import { iso, type Json } from "../contract/index.js";
import { type Api, allServed, type Handlers } from "./handler.js";
import { notFound } from "./problems.js";

type Names = "listPolicies" | "getPolicy" | "getPolicyByHash" | "getRuleCounts" | "listLimits";

/** A policy as this process serves it, or as it is read again from the database. */
interface KnownPolicy {
  readonly bound: BoundPolicy;
  readonly source: string | null;
  readonly specs: readonly { readonly name: string; readonly description?: string | undefined }[];
}

export function policyHandlers(api: Api): Handlers<Names> {
  const { store, settings } = api;

  /** Those of this process come first. */
  async function allPolicies(): Promise<Json.PolicyList["data"]> {
    const own = allServed(api).map(({ host, name, guard }) => ({ host, agent: name, hash: guard.policy.hash }));
    const others = (await subjects(store.db)).filter((one) => !own.some((served) => isSame(served, one)));
    return [...own.map((one) => ({ ...one, served: true })), ...others.map((one) => ({ ...one, served: false }))];
  }

  async function policyOf(subject: Subject): Promise<KnownPolicy | undefined> {
    const served = allServed(api).find(({ host, name }) => isSame({ host, agent: name }, subject));
    if (served) return { bound: served.guard.policy, source: served.policy?.source ?? null, specs: served.guard.tools };
    return storedPolicy((await subjects(store.db)).find((one) => isSame(one, subject))?.hash);
  }

  /** The tools' schemas are not stored, so the policy is compiled as if they took anything. */
  async function storedPolicy(hash: string | null | undefined): Promise<KnownPolicy | undefined> {
    const source = hash ? await policySource(store.db, hash) : undefined;
    if (source === undefined) return undefined;
    try {
      const { policy, outline } = outlineOf(parsePolicy(source));
      const tools = Array.from(outline.tools.keys(), (name) => ({ name, args: {} }));
      return { bound: bindPolicy(policy, tools), source, specs: [] };
    } catch (error) {
      // An auditor still gets the text of a policy that this release would refuse.
      if (!(error instanceof ConfigError)) throw error;
      return { bound: { ...bindPolicy(undefined, []), hash: hash as string }, source, specs: [] };
    }
  }

  return {
    listPolicies: async () => ({ data: await allPolicies() }),

    async getPolicy({ id, query }) {
      const found = await policyOf({ host: query.host, agent: id });
      if (!found) throw notFound("agent");
      return policyView(found);
    },

    async getPolicyByHash({ id }) {
      const served = allServed(api).find(({ guard, policy }) => policy && guard.policy.hash === id);
      const found = await (served ? policyOf({ host: served.host, agent: served.name }) : storedPolicy(id));
      if (!found) throw notFound("policy");
      return policyView(found);
    },

    async getRuleCounts({ id, query }) {
      const subject = { host: query.host, agent: id };
      if (!(await allPolicies()).some((one) => isSame(one, subject))) throw notFound("agent");
      const period = query.bucket === "day" ? DAY : HOUR;
      const first = startOf(period, Date.now()) - (query.buckets - 1) * period;
      const zeros = (): number[] => Array(query.buckets).fill(0);
      const rules = new Map<string, Json.RuleCounts["rules"][number]>();
      for (const { kind, name, at, amount } of await ruleTallies(store.db, subject, first)) {
        const rule = rules.get(name) ?? { id: JSON.parse(name), denied: zeros(), held: zeros(), would_deny: zeros() };
        const counts = rule[kind as (typeof RULE_KINDS)[number]];
        const bucket = Math.min(query.buckets - 1, Math.floor((at - first) / period));
        counts[bucket] = (counts[bucket] ?? 0) + amount;
        rules.set(name, rule);
      }
      return { buckets: zeros().map((_, bucket) => iso(first + bucket * period)), rules: [...rules.values()] };
    },

    async listLimits({ query }) {
      const wanted = (await allPolicies()).filter(
        ({ host, agent }) => (query.host ?? host) === host && (query.agent ?? agent) === agent,
      );
      if (query.agent !== undefined && wanted.length === 0) throw notFound("agent");
      // Hosts whose policies have one name count in the same counters, so those are given once for each agent.
      const data = new Map<string, Json.LimitUsage>();
      for (const subject of wanted) {
        const policy = (await (subject.served ? policyOf(subject) : storedPolicy(subject.hash)))?.bound;
        for (const limit of [...(policy?.tools.values() ?? [])].flatMap(({ limits }) => limits)) {
          const key = JSON.stringify([subject.agent, policy?.name, limit.id]);
          if (!policy || limit.across !== "all" || (query.id ?? limit.id) !== limit.id || data.has(key)) continue;
          const { id, says, withinMs } = limit;
          const max = fixedMax(limit, policy);
          const page = { policy: policy.name, limit: id, withinMs, max, count: query.top, offset: query.offset };
          const { counters, total } = await fullestCounters(store.db, page);
          data.set(key, {
            ...{ agent: subject.agent, id, says, within_ms: withinMs ?? null, max: max ?? null, total },
            counters: counters.map(({ updatedAt, ...counter }) => ({ ...counter, updated_at: iso(updatedAt) })),
          });
        }
      }
      const { tokens, cost } = (await spendOf(store.db, [""], Date.now()))("");
      const today = {
        tokens: { used: tokens, max: settings.dailyTokens },
        cost: { used: cost, max: settings.dailyCost ?? null },
      };
      return { data: [...data.values()], today };
    },
  };
}

function isSame(one: Subject, other: Subject): boolean {
  return one.host === other.host && one.agent === other.agent;
}

/** A limit's maximum, if it is the same for every call. */
function fixedMax({ max }: Limit, { constants, tools }: BoundPolicy): number | undefined {
  const fixed = [...constants, ...[...tools.values()].flatMap(({ lets }) => lets)].map(({ name }) => name);
  if (!max.reads.names.every((name) => fixed.includes(name))) return undefined;
  const state = { get: () => undefined, all: () => new Map() };
  try {
    return max.evaluate(scopeOf({ state, now: undefined, context: undefined }, {}));
  } catch {
    return undefined;
  }
}

function policyView({ bound, source, specs }: KnownPolicy): Json.Policy {
  const { name, hash, shadow, tools, answer } = bound;
  const rules = new Map<string, Json.Rule>();
  const limits = new Map<string, Json.Limit>();
  for (const tool of tools.values()) {
    for (const rule of tool.rules) {
      addFor(tool.name, rules, { ...checkView(rule), on: "call", require: rule.require.source });
    }
    for (const rule of tool.result.rules) {
      addFor(tool.name, rules, { ...checkView(rule), on: "result", require: rule.require.source });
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
    ...{ name, hash, source, mode: shadow ? "shadow" : "enforce" },
    constants: Object.fromEntries(bound.constants.map((one) => [one.name, one.value])),
    tools: [...tools.values()].map((tool) => ({
      name: tool.name,
      description: specs.find((spec) => spec.name === tool.name)?.description ?? "",
      effect: tool.effect,
      needs: tool.needs.map((need) => ({ name: need.name, source: need.source })),
    })),
    rules: [...rules.values(), ...onAnswer],
    limits: [...limits.values()],
  };
}

function checkView({ id, says, when, otherwise, shadow }: Check): Omit<Json.Rule, "on" | "require"> {
  return { id, says, tools: [], when: when?.source ?? null, otherwise, mode: shadow ? "shadow" : "enforce" };
}

/** A group's check is listed once, with all of its tools. */
function addFor<View extends Json.Rule | Json.Limit>(tool: string, checks: Map<string, View>, check: View): void {
  const key = JSON.stringify(check);
  if (!checks.has(key)) checks.set(key, check);
  checks.get(key)?.tools.push(tool);
}
