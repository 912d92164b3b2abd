import { ConfigError } from "../core/index.js";
import type { BindOptions } from "../policy/index.js";
import { OpenConversation } from "./conversation.js";
import type { HostGuard } from "./host.js";
import { open } from "./open.js";
import { setUp } from "./setup.js";
import type { Guard, GuardOptions } from "./types.js";

/** Checks the policy against the tools. Throws a `ConfigError` with every problem, its place and a fix. */
export function createGuard(options: GuardOptions): Guard {
  return createHostGuard(options);
}

export function createHostGuard(options: GuardOptions, bind?: BindOptions): HostGuard {
  const setup = setUp(options, bind);
  return {
    tools: setup.specs,
    policy: setup.policy,
    open: (openOptions = {}) => new OpenConversation(open(setup, openOptions)),
  };
}

/** A public guard, as checkrein's own hosts see it. */
export function hostGuard(guard: Guard): HostGuard {
  if (!(guard as Partial<HostGuard> | undefined)?.policy?.tools) {
    throw new ConfigError("This is not a guard. Make one with createGuard().");
  }
  return guard as HostGuard;
}
