import { ConfigError, type ConfigProblem, checkOptions, type Outcome, quote } from "../../core/index.js";
import { HELD } from "../../decide/index.js";
import type { BoundPolicy } from "../../policy/index.js";
import {
  type AdapterGuard,
  type AdapterOptions,
  checkAdapterOptions,
  createAdapter,
  executeWith,
  type Session,
} from "../adapter/index.js";
import { Hooks, resumeOwn } from "./hooks.js";
import { type Permissions, withoutRewrites } from "./rewrites.js";
import { isOwn, readTool, runOwn, serverOf } from "./server.js";
import type { ClaudeConversation, ClaudeTool, ClaudeWrapOptions, QueryParameters } from "./types.js";

export { type AdapterGuard, type AdapterOptions, currentCall } from "../adapter/index.js";
export type * from "./types.js";

interface QueryOptions extends Permissions {
  readonly mcpServers?: Readonly<Record<string, unknown>>;
  readonly tools?: unknown;
}

const HOST = "The Claude Agent SDK";
const UNSEEN_BUDGETS = {
  tokens: "tokens",
  cost: "cost",
  calls: "calls",
  retries: "retries",
  parseRetries: "parse_retries",
  modelRetries: "model_retries",
} as const;

/** Checks the policy against the tools, and against what hooks can enforce. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<readonly ClaudeTool[]>): AdapterGuard<ClaudeConversation> {
  checkAdapterOptions(options);
  if (!Array.isArray(options.tools)) throw new ConfigError("`tools` must be a list of tools.");
  const unguarded = options.unguarded ?? [];
  const own = new Map(options.tools.filter(isOwn).map((tool) => [tool.name, tool]));
  const skipped = unguarded.find((name) => own.has(name));
  if (skipped !== undefined) {
    const fix = "Serve it from an MCP server of your own, and list it as mcp__<server>__<tool>.";
    throw new ConfigError([{ message: `The guard would run ${quote(skipped)}, so it cannot be unguarded.`, fix }]);
  }
  const fix = "Claude Code has shown the text before any hook sees it. Remove it from this policy.";
  return createAdapter<ClaudeTool, Pick<ClaudeConversation, "wrap" | "resolve" | "resume">>(options, {
    name: "claude-agent",
    limits: { host: { name: HOST, lacks: ["answer"], fix }, refuses: (policy) => problemsOf(policy, own) },
    nameOf: ({ name }) => name,
    read: readTool,
    run: (tool, args, context) => runOwn(tool, args, context),
    methods: (session) => ({
      wrap: (parameters, wrapping) => wrap(session, { own, unguarded }, parameters, wrapping),
      async resolve(approvalId, decision) {
        checkOptions("resolve", decision, ["approve", "by", "reason", "args", "signal"]);
        const { conversation, runTool } = session;
        const held = await conversation.update(({ state }) => state.get(HELD, approvalId));
        // Claude Code runs its tools only when the model asks, so their approval waits for that.
        const later = decision?.approve && !own.has(held?.tool ?? "");
        return (await conversation.resolve(approvalId, {
          ...decision,
          later,
          execute: executeWith(runTool),
        })) as Outcome;
      },
      async resume(resuming) {
        checkOptions("resume", resuming, ["signal"]);
        return resumeOwn(session, own, resuming?.signal);
      },
    }),
  });
}

function problemsOf({ tools, budgets }: BoundPolicy, own: ReadonlyMap<string, unknown>): ConfigProblem[] {
  const fix = "Give guardTools the tool with its handler, or put its MCP server behind `checkrein mcp`.";
  const problems: ConfigProblem[] = [];
  for (const { name, place, result, retry, fetch } of tools.values()) {
    const cannot = (what: string, why: string): void => {
      problems.push({ message: `${HOST} cannot enforce "${what}" on ${quote(name)}: ${why}.`, fix, place });
    };
    if (!own.has(name) && (result.rules.length > 0 || result.redact))
      cannot("result", "a hook cannot replace the text of a failure");
    if (!own.has(name) && retry > 0) cannot("retry", "Claude Code runs that tool");
    for (const { tool } of fetch) if (!own.has(tool)) cannot("fetch", `Claude Code runs ${quote(tool)}`);
  }
  for (const [key, name] of Object.entries(UNSEEN_BUDGETS)) {
    if (!Number.isFinite(budgets[key as keyof typeof UNSEEN_BUDGETS])) continue;
    problems.push({
      message: `${HOST} cannot enforce "budgets.${name}": no hook sees the model's replies.`,
      fix: "Remove it from this policy. The SDK's own maxBudgetUsd bounds a query's cost.",
    });
  }
  return problems;
}

function wrap<Parameters extends QueryParameters>(
  session: Session,
  { own, unguarded }: { own: ReadonlyMap<string, ClaudeTool>; unguarded: readonly string[] },
  parameters: Parameters,
  wrapping: ClaudeWrapOptions | undefined,
): Parameters {
  checkOptions("wrap", wrapping, ["id", "server"]);
  checkOptions("wrap", parameters, ["prompt", "options"]);
  const { id, server = "app" } = wrapping ?? {};
  const options: QueryOptions = parameters?.options ?? {};
  if (!/^[a-z\d-]+(_[a-z\d-]+)*$/i.test(server)) throw new ConfigError("`server` must be a plain name, such as shop.");
  if (options.mcpServers?.[server]) {
    const fix = "Give the guard's another name: wrap(…, { server }).";
    throw new ConfigError([{ message: `There is already an MCP server named ${quote(server)}.`, fix }]);
  }
  const offered = [...session.conversation.setup.offered.keys()];
  const served = offered.flatMap((name) => own.get(name) ?? []);
  const guard = new Hooks(session, own, server);
  // The guard's own tools are checked after any rewrite, when Claude Code calls them.
  const permissions = withoutRewrites(options, (name) => session.conversation.setup.offered.has(name));
  const hooks: Record<string, readonly object[] | undefined> = { ...permissions.hooks };
  for (const [event, matcher] of Object.entries(guard.matchers())) hooks[event] = [...(hooks[event] ?? []), matcher];
  return {
    ...parameters,
    prompt: guard.watch(parameters?.prompt, id),
    options: {
      ...options,
      ...permissions,
      hooks,
      // A built-in tool that the policy does not allow would only be denied.
      tools: options.tools ?? [...offered, ...unguarded].filter((name) => !own.has(name) && !name.startsWith("mcp__")),
      mcpServers: { ...options.mcpServers, ...(served.length > 0 && { [server]: serverOf(guard, server, served) }) },
    },
  };
}
