import type { Tool } from "../../core/index.js";
import { memoryLedger } from "../../guard/index.js";
import { type AllowedTool, type Setup, setUp } from "../../guard/setup.js";
import type { Check } from "../../policy/index.js";
import type { Loaded } from "../check/index.js";
import type { CallStep } from "./steps.js";

/** The real guard's setup, with tools that cannot run. With `enforce`, nothing in it is in shadow mode. */
export function standInSetup({ policy, tools }: Loaded, enforce: boolean): Setup {
  const setup = setUp({ tools, policy, ledger: memoryLedger() }, undefined);
  const live = <T extends Check>(checks: readonly T[]): readonly T[] =>
    enforce ? checks.map((check) => ({ ...check, shadow: false })) : checks;
  const standIn = ({ definition, prepared, policy }: AllowedTool): AllowedTool => ({
    definition: { name: definition.name, input: definition.input, execute: () => undefined },
    // A step that pretends no result has none to hold against `output`.
    prepared: {
      ...prepared,
      checkResult: async (result) => (result === undefined ? undefined : prepared.checkResult?.(result)),
    },
    // A pretended result is there at once, so only a pretended timeout ever waits.
    policy: { ...policy, timeoutMs: 1, rules: live(policy.rules), limits: live(policy.limits) },
  });
  const { shadow, answer } = setup.policy;
  return {
    ...setup,
    policy: { ...setup.policy, shadow: shadow && !enforce, answer: { ...answer, rules: live(answer.rules) } },
    tools: new Map(Array.from(setup.tools, ([name, tool]) => [name, standIn(tool)])),
  };
}

/** What the tool of a step does. */
export function pretend({ result, error, throws, timeout }: CallStep): Tool["execute"] {
  return () => {
    if (throws) throw new Error("The scenario says that it throws.");
    if (timeout) return new Promise(() => {});
    return error === undefined ? structuredClone(result) : { error };
  };
}

/** How such a call ends when it is allowed. After a throw or a timeout that depends on the tool's effect. */
export function usualStatus({ error, throws, timeout }: CallStep): "ok" | "failed" | undefined {
  if (throws || timeout) return undefined;
  return error === undefined ? "ok" : "failed";
}
