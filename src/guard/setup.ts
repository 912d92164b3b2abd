import type { EventListener, Tool, ToolSpec } from "../core/index.js";
import { ConfigError, type ConfigProblem, quote } from "../core/index.js";
import type { BindOptions, BoundPolicy, ToolPolicy } from "../policy/index.js";
import { bindPolicy } from "../policy/index.js";
import { type PreparedTool, prepareTool } from "../schema/index.js";
import type { Ledger } from "./ledger.js";
import { memoryLedger } from "./memory-ledger.js";
import type { GuardOptions } from "./types.js";

export interface AllowedTool {
  readonly definition: Tool;
  readonly prepared: PreparedTool;
  readonly policy: ToolPolicy;
}

/** A guard's options, checked and compiled. Its conversations share it. */
export interface Setup {
  readonly policy: BoundPolicy;
  readonly tools: ReadonlyMap<string, AllowedTool>;
  readonly specs: readonly ToolSpec[];
  readonly ledger: Ledger;
  readonly clock: () => number;
  readonly onEvent: EventListener | undefined;
  readonly argumentLimits: { readonly maxBytes: number; readonly maxDepth: number };
  readonly maxResultLength: number;
}

/** A result of this length fits the default `budgets.tokens` even at four bytes a character. */
const SIZES = { maxArgumentBytes: 1_048_576, maxArgumentDepth: 64, maxResultLength: 30_000 };
/** Validators and conditions recurse, and deeper values could overflow the stack. */
const DEEPEST = 1000;

/** Throws one `ConfigError` with every problem. */
export function setUp(options: GuardOptions, bind: BindOptions | undefined): Setup {
  if (!Array.isArray(options?.tools)) throw new ConfigError("createGuard needs { tools }, an array of tools.");
  const problems = optionProblems(options);
  const prepared = prepareAll(options.tools, problems);
  const signatures = Array.from(prepared, ([name, tool]) => tool?.prepared.signature ?? { name, args: {} });
  const policy = collect(problems, () =>
    isPolicy(options.policy) ? bindPolicy(options.policy, signatures, bind) : undefined,
  );
  if (policy && !options.ledger) problems.push(...ledgerProblems(policy));
  if (!policy || problems.length > 0) throw new ConfigError(problems);

  const tools = new Map<string, AllowedTool>();
  for (const [name, tool] of prepared) {
    const toolPolicy = policy.tools.get(name);
    if (tool && toolPolicy) tools.set(name, { ...tool, policy: toolPolicy });
  }
  return {
    policy,
    tools,
    specs: Object.freeze(Array.from(tools.values(), (tool) => tool.prepared.spec)),
    ledger: options.ledger ?? memoryLedger(),
    clock: options.clock ?? (() => Date.now()),
    onEvent: options.onEvent,
    argumentLimits: {
      maxBytes: options.maxArgumentBytes ?? SIZES.maxArgumentBytes,
      maxDepth: options.maxArgumentDepth ?? SIZES.maxArgumentDepth,
    },
    maxResultLength: options.maxResultLength ?? SIZES.maxResultLength,
  };
}

/** A tool whose schema is broken maps to undefined, so that the policy can still be checked against the rest. */
function prepareAll(
  tools: readonly Tool[],
  problems: ConfigProblem[],
): Map<string, Omit<AllowedTool, "policy"> | undefined> {
  const all = new Map<string, Omit<AllowedTool, "policy"> | undefined>();
  for (const definition of tools) {
    const prepared = collect(problems, () => prepareTool(definition));
    const name: unknown = definition?.name;
    if (typeof name !== "string") continue;
    if (all.has(name)) problems.push({ message: `Two tools are named ${quote(name)}.`, fix: "Rename one." });
    all.set(name, prepared && { definition, prepared });
  }
  return all;
}

function collect<T>(problems: ConfigProblem[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    problems.push(...error.problems);
    return undefined;
  }
}

function isPolicy(policy: GuardOptions["policy"]): boolean {
  return policy === undefined || typeof policy?.source === "string";
}

function optionProblems(options: GuardOptions): ConfigProblem[] {
  const problems: ConfigProblem[] = [];
  // A misspelt `policy` would otherwise allow everything.
  const known = ["tools", "policy", "ledger", "clock", "onEvent", ...Object.keys(SIZES)];
  for (const key of Object.keys(options).filter((one) => !known.includes(one))) {
    problems.push({ message: `createGuard has no option ${quote(key)}.`, fix: `It takes ${known.join(", ")}.` });
  }
  if (!isPolicy(options.policy)) {
    problems.push({ message: "`policy` is not a policy.", fix: "Pass parsePolicy(text), or await loadPolicy(path)." });
  }
  if (options.ledger !== undefined && typeof options.ledger?.reserve !== "function") {
    problems.push({
      message: "`ledger` is not a ledger.",
      fix: "Pass memoryLedger(), or await one from checkrein/store.",
    });
  }
  // Nothing compares as later than a time that is no number, so facts would never expire.
  if (options.clock !== undefined && !(typeof options.clock === "function" && Number.isFinite(options.clock()))) {
    problems.push({ message: "`clock` does not give a number.", fix: "Pass a function such as Date.now." });
  }
  for (const name of Object.keys(SIZES) as (keyof typeof SIZES)[]) {
    const size = options[name];
    const most = name === "maxArgumentDepth" ? DEEPEST : Number.MAX_SAFE_INTEGER;
    if (size === undefined || (Number.isInteger(size) && size > 0 && size <= most)) continue;
    problems.push({ message: `${name} is ${size}.`, fix: `Give a whole number from 1 to ${most}.` });
  }
  return problems;
}

function ledgerProblems(policy: BoundPolicy): ConfigProblem[] {
  const limits = [...policy.tools.values()].flatMap((tool) => tool.limits).filter((limit) => limit.across === "all");
  return Array.from(new Map(limits.map((limit) => [limit.id, limit.place])), ([id, place]) => ({
    message: `limit ${quote(id)} counts across all conversations, so the guard needs a ledger.`,
    fix: "Pass ledger: memoryLedger(), or one from checkrein/store to keep the totals through a restart.",
    place,
  }));
}
