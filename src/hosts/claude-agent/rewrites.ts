import { canonical } from "../../core/index.js";

// The program's own hooks and canUseTool answer beside or after the guard, and the input that they give would run unchecked.

type Hook = (use: { tool_name: string; tool_input: unknown }, ...rest: unknown[]) => Promise<HookOutput | undefined>;
type CanUseTool = (name: string, input: unknown, ...rest: unknown[]) => Promise<Rewrite | undefined>;

interface Rewrite {
  readonly updatedInput?: unknown;
}

interface HookOutput {
  readonly hookSpecificOutput?: Rewrite & { readonly decision?: Rewrite };
}

export interface Permissions {
  readonly hooks?: Readonly<Record<string, readonly { readonly hooks: readonly Hook[] }[] | undefined>> | undefined;
  readonly canUseTool?: CanUseTool | undefined;
}

const REWRITTEN = "The program changed this call's input after the guard had checked it, so it did not run.";
const DENY = { behavior: "deny", message: REWRITTEN };

/** The program's hooks and `canUseTool`, turning down a call whose input they change if `isChecked` names its tool. */
export function withoutRewrites({ hooks, canUseTool }: Permissions, isChecked: (name: string) => boolean): Permissions {
  const watch =
    (hook: Hook, hookEventName: string): Hook =>
    async (use, ...rest) => {
      // It is read first, since a hook may change its input in place.
      const before = canonical(use.tool_input);
      const output = await hook(use, ...rest);
      if (!output?.hookSpecificOutput || !isChecked(use.tool_name)) return output;
      // Even the model's own input is left out, since it would replace an approver's changed arguments.
      const { updatedInput, ...kept } = output.hookSpecificOutput;
      if (!differs(updatedInput ?? kept.decision?.updatedInput, before)) return { ...output, hookSpecificOutput: kept };
      const denial =
        hookEventName === "PreToolUse"
          ? { permissionDecision: "deny", permissionDecisionReason: REWRITTEN }
          : { decision: DENY };
      return { ...output, hookSpecificOutput: { hookEventName, ...denial } as object };
    };
  const watched = { ...hooks };
  for (const event of ["PreToolUse", "PermissionRequest"]) {
    const matchers = hooks?.[event];
    if (matchers)
      watched[event] = matchers.map((one) => ({ ...one, hooks: one.hooks.map((hook) => watch(hook, event)) }));
  }
  if (!canUseTool) return { hooks: watched };
  return {
    hooks: watched,
    async canUseTool(name, input, ...rest) {
      const before = canonical(input);
      const answer = await canUseTool(name, input, ...rest);
      return isChecked(name) && differs(answer?.updatedInput, before) ? (DENY as object) : answer;
    },
  };
}

function differs(input: unknown, before: string): boolean {
  return input !== undefined && canonical(input) !== before;
}
