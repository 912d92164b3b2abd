import { createHostGuard, memoryLedger, type Setup } from "../../conversation/index.js";
import type { GuardedTool } from "../../decide/index.js";
import type { Check } from "../../policy/index.js";
import type { Loaded } from "../check/index.js";
import type { CallStep } from "./steps.js";

/** The real guard's setup, with tools that cannot run. With `enforce`, nothing in it is in shadow mode. */
export function standInSetup({ policy, tools }: Loaded, { enforce }: { readonly enforce: boolean }): Setup {
  const { setup } = createHostGuard(
    { tools, policy, ledger: memoryLedger() },
    { name: "test", runsTools: true },
  ).open();
  const live = <T extends Check>(checks: readonly T[]): readonly T[] =>
    enforce ? checks.map((check) => ({ ...check, shadow: false })) : checks;
  const standIn = ({ definition, schemas, policy }: GuardedTool): GuardedTool => ({
    definition: { name: definition.name, input: definition.input },
    // A step that pretends no result has none to hold against `output`.
    schemas: {
      ...schemas,
      checkResult: async (result) => (result === undefined ? undefined : schemas.checkResult?.(result)),
    },
    // A pretended result is there at once, so only a pretended timeout ever waits.
    policy: {
      ...policy,
      timeoutMs: 1,
      rules: live(policy.rules),
      limits: live(policy.limits),
      result: { ...policy.result, rules: live(policy.result.rules) },
    },
  });
  const standIns = new Map(Array.from(setup.tools, ([name, tool]) => [name, standIn(tool)]));
  const { shadow, answer } = setup.policy;
  return {
    ...setup,
    policy: { ...setup.policy, shadow: shadow && !enforce, answer: { ...answer, rules: live(answer.rules) } },
    tools: standIns,
    offered: new Map([...standIns].filter(([name]) => setup.offered.has(name))),
  };
}

/** What the tool of a step does. */
export function pretend({ result, error, throws, timeout }: CallStep): unknown {
  if (throws) throw new Error("The scenario says that it throws.");
  if (timeout) return new Promise(() => {});
  return error === undefined ? structuredClone(result) : { error };
}

/** How such a call ends when it is allowed. After a throw or a timeout that depends on the tool's effect. */
export function usualStatus({ error, throws, timeout }: CallStep): "ok" | "failed" | undefined {
  if (throws || timeout) return undefined;
  return error === undefined ? "ok" : "failed";
}
