import { createHostGuard, type HostConversation, type HostSettings } from "../../conversation/index.js";
import {
  ConfigError,
  type ConfigProblem,
  checkOptions,
  type Outcome,
  quote,
  type Tool,
  type ToolContext,
} from "../../core/index.js";
import type { BindOptions } from "../../policy/index.js";
import { executeWith, type RunTool } from "./calls.js";
import { changeNotes, notesOf, upgrade, upgradeAtOnce } from "./records.js";
import type { AdapterConversation, AdapterGuard, AdapterOptions } from "./types.js";

/** What an adapter reads from one of its framework's tools. */
export type ToolReading = Omit<Tool, "execute">;

/** What is particular to one framework. */
export interface Framework<Item, Opened> {
  /** Names the host in the ledger, such as `ai-sdk`. */
  readonly name: string;
  /** What it cannot enforce, if it has no hook on the model. */
  readonly limits?: { readonly host: BindOptions["host"]; readonly refuses: HostSettings["refuses"] } | undefined;
  nameOf(tool: Item): string;
  /** Why the tool cannot be guarded, if it cannot. */
  obstacleOf?(tool: Item): string | undefined;
  read(tool: Item): ToolReading;
  /** Runs a tool outside the framework's loop, for `resolve`, `resume` and `fetch`. Gives what the policy is to read. */
  run(tool: Item, args: unknown, context: ToolContext, callId: string, session: Session): unknown;
  /** The methods that its conversations have beside the shared ones, such as `wrap`. */
  methods(session: Session<Item>): Opened;
}

/** One open conversation, as an adapter's hooks see it. */
export interface Session<Item = unknown> {
  readonly conversation: HostConversation;
  /** Runs a tool that `guardTools` was given, outside the framework's loop. */
  readonly runGuardsTool: RunTool;
  /** The same until a `wrap` replaces it, since programs build tools for each request. */
  runTool: RunTool;
  /** The tools to hand to the framework: each as `guard` makes it, but for those that are unguarded or withheld. */
  guardAll(tools: Iterable<Item>, guard: (tool: Item) => Item): Item[];
  /** Whether a tool is checked on every call, handed on as it is, or kept from the model. Throws for an unknown one. */
  treatmentOf(name: string): "guard" | "pass" | "withhold";
  isUnguarded(name: string): boolean;
}

const OPTIONS = ["tools", "policy", "unguarded", "ledger", "clock", "onEvent", "maxArgumentBytes", "maxArgumentDepth"];

/** Without this, `guardTools(tools)` would read as a guard with no tools and no policy. */
export function checkAdapterOptions(options: AdapterOptions<unknown>): void {
  if (typeof options?.tools !== "object" || options.tools === null) {
    const fix = "Call guardTools({ tools, policy }).";
    throw new ConfigError([{ message: "guardTools was given no `tools`.", fix }]);
  }
  checkOptions("guardTools", options, OPTIONS);
  const { unguarded = [] } = options;
  if (!Array.isArray(unguarded) || unguarded.some((name) => typeof name !== "string"))
    throw new ConfigError("`unguarded` must be a list of the names of tools.");
}

/** Builds the one guard behind an adapter. */
export function createAdapter<Item, Opened>(
  options: AdapterOptions<readonly Item[]>,
  framework: Framework<Item, Opened>,
): AdapterGuard<AdapterConversation & Opened> {
  checkAdapterOptions(options);
  const { tools, unguarded: unguardedNames, ...settings } = options;
  const unguarded = new Set(unguardedNames);
  const items = [...new Set(tools)].filter((tool) => !unguarded.has(framework.nameOf(tool)));
  const checkGuardable = (given: readonly Item[]): void => {
    const problems = given.flatMap((tool) => {
      const obstacle = framework.obstacleOf?.(tool);
      return obstacle ? [cannotGuard(framework.nameOf(tool), obstacle)] : [];
    });
    if (problems.length > 0) throw new ConfigError(problems);
  };
  checkGuardable(items);

  const known = new Map(items.map((tool) => [framework.nameOf(tool), tool]));
  const { host, refuses } = framework.limits ?? {};
  const guard = createHostGuard(
    { ...settings, tools: items.map((tool) => framework.read(tool)) },
    { name: framework.name, runsTools: true, refuses, bind: { host, onlyWrittenBudgets: true } },
  );

  function adapt(conversation: HostConversation): AdapterConversation & Opened {
    const runGuardsTool: RunTool = (name, ...call) => framework.run(known.get(name) as Item, ...call, session);
    const session: Session<Item> = {
      conversation,
      runGuardsTool,
      runTool: runGuardsTool,
      guardAll: (given, guardTool) =>
        [...given].flatMap((tool) => {
          const treatment = session.treatmentOf(framework.nameOf(tool));
          if (treatment !== "guard") return treatment === "pass" ? [tool] : [];
          checkGuardable([tool]);
          return [guardTool(tool)];
        }),
      isUnguarded: (name) => unguarded.has(name),
      treatmentOf(name) {
        if (unguarded.has(name)) return "pass";
        if (known.has(name)) return conversation.setup.offered.has(name) ? "guard" : "withhold";
        const fix = "Add it to the `tools` of guardTools, or to `unguarded` to let it run unchecked.";
        throw new ConfigError([{ message: `The guard does not know the tool ${quote(name)}.`, fix }]);
      },
    };
    return { ...sharedMethods(session), ...framework.methods(session) };
  }

  return {
    open(opening) {
      const conversation = guard.open(opening);
      upgradeAtOnce(conversation);
      return adapt(conversation);
    },
    async load(id, opening) {
      checkOptions("load", opening, ["context", "facts", "snapshot", "onEvent"]);
      const conversation = await guard.load(id, opening);
      if (opening?.snapshot) await conversation.update(({ state }) => upgrade(state));
      return adapt(conversation);
    },
    delete: guard.delete,
    reload: guard.reload,
  };
}

function sharedMethods(session: Session): AdapterConversation {
  const { conversation } = session;
  return {
    id: conversation.id,
    pending: () => conversation.pending(),
    unknown: () => conversation.unknown(),
    reconcile: (callId, finding) => conversation.reconcile(callId, finding),
    snapshot: () => conversation.snapshot(),
    user(text, options) {
      // Both steps are queued at once, so a caller that does not wait still has them before its turn.
      const recorded = conversation.user(text, options);
      const marked = conversation.update(({ state }) => notesOf(state).manual || changeNotes(state, { manual: true }));
      return Promise.all([recorded, marked]).then(() => {});
    },
    async resolve(approvalId, decision) {
      checkOptions("resolve", decision, ["approve", "by", "reason", "args", "signal"]);
      const execute = executeWith(session.runTool);
      return (await conversation.resolve(approvalId, { ...decision, execute })) as Outcome;
    },
    async resume(options) {
      checkOptions("resume", options, ["signal"]);
      return (await conversation.resume({ ...options, execute: executeWith(session.runTool) })) as Outcome[];
    },
  };
}

function cannotGuard(name: string, obstacle: string): ConfigProblem {
  return {
    message: `The tool ${quote(name)} cannot be guarded: ${obstacle}.`,
    fix: "Remove it, or list it in `unguarded` to let it run unchecked.",
  };
}
