import {
  ConfigError,
  type ConfigProblem,
  checkTool,
  isObject,
  type JsonLimits,
  type JsonSchema,
  quote,
  type Tool,
  type ToolSignature,
  type ToolSpec,
} from "../core/index.js";
import {
  ASSISTANT_MESSAGES,
  CALLS,
  factsOf,
  type GuardedTool,
  ORIGIN_SECTIONS,
  USER_MESSAGES,
} from "../decide/index.js";
import { type BoundPolicy, bindPolicy } from "../policy/index.js";
import { prepareTool } from "../schema/index.js";
import type { HostSettings } from "./host.js";
import type { GuardInfo, Ledger } from "./steps/index.js";
import type { GuardOptions } from "./types.js";

/** A guard's tools and policy, checked and compiled. Its conversations share it. */
export interface Setup {
  readonly policy: BoundPolicy;
  /** Every tool that the policy allows, and those of them that are not hidden from the model. */
  readonly tools: ReadonlyMap<string, GuardedTool>;
  readonly offered: ReadonlyMap<string, GuardedTool>;
  readonly specs: readonly ToolSpec[];
  readonly info: GuardInfo;
  /** The sections that the answer's rules read. `checkAnswer` cannot wait for them, so they are always loaded. */
  readonly answerSections: readonly string[];
  readonly argumentLimits: JsonLimits;
  readonly maxResultLength: number;
}

/** A result of this length fits the default `budgets.tokens` even at four bytes a character. */
const SIZES = { maxArgumentBytes: 1_048_576, maxArgumentDepth: 64, maxResultLength: 30_000 };
/** Validators and conditions recurse, and deeper values could overflow the stack. */
const DEEPEST = 1000;

/** Throws one `ConfigError` with every problem. `replaces` is the setup that a reload gives up. */
export function setUp(options: GuardOptions, host: HostSettings, replaces?: Setup): Setup {
  if (!Array.isArray(options?.tools)) throw new ConfigError("createGuard needs { tools }, an array of tools.");
  const problems = optionProblems(options);
  // The tools of other hosts come from servers and files, with fields of their own.
  if (host.name === "library") for (const tool of options.tools) collect(problems, () => checkTool(tool));
  const prepared = prepareAll(options.tools, problems);
  const signatures = Array.from(prepared, ([name, tool]) => (tool ? signatureOf(tool) : { name, args: {} }));
  const policy = collect(problems, () =>
    isPolicy(options.policy) ? bindPolicy(options.policy, signatures, host.bind) : undefined,
  );
  const tools = new Map<string, GuardedTool>();
  for (const [name, tool] of prepared) {
    const toolPolicy = policy?.tools.get(name);
    if (tool && toolPolicy) tools.set(name, { ...tool, policy: toolPolicy });
  }
  if (policy && host.refuses) problems.push(...host.refuses(policy));
  if (!host.runsTools) problems.push(...fetchProblems(tools));
  if (policy && problems.length === 0) problems.push(...ledgerProblems(policy, options.ledger, replaces));
  if (!policy || problems.length > 0) throw new ConfigError(problems);

  const offered = new Map([...tools].filter(([, tool]) => !tool.policy.hidden));
  const { name, hash, answer } = policy;
  return {
    policy,
    tools,
    offered,
    specs: Object.freeze(Array.from(offered.values(), (tool) => tool.schemas.spec)),
    info: { host: host.name, policy: { name, hash, source: options.policy?.source }, answerTool: answer.from?.tool },
    answerSections: answerSectionsOf(policy),
    argumentLimits: {
      maxBytes: options.maxArgumentBytes ?? SIZES.maxArgumentBytes,
      maxDepth: options.maxArgumentDepth ?? SIZES.maxArgumentDepth,
    },
    maxResultLength: options.maxResultLength ?? SIZES.maxResultLength,
  };
}

type Prepared = Omit<GuardedTool, "policy">;

/** A tool whose schema is broken maps to undefined, so that the policy can still be checked against the rest. */
function prepareAll(tools: readonly Tool[], problems: ConfigProblem[]): Map<string, Prepared | undefined> {
  const all = new Map<string, Prepared | undefined>();
  for (const definition of tools) {
    const schemas = collect(problems, () => prepareTool(definition));
    const name: unknown = definition?.name;
    if (typeof name !== "string") continue;
    if (all.has(name)) problems.push({ message: `Two tools are named ${quote(name)}.`, fix: "Rename one." });
    all.set(name, schemas && { definition, schemas });
  }
  return all;
}

/** A policy reads the text inside a Python server's `{ result: text }`, of which that schema says nothing. */
export function signatureOf({ schemas: { signature } }: Pick<Prepared, "schemas">): ToolSignature {
  const wrapsText = ({ properties }: JsonSchema = {}): boolean =>
    isObject(properties) &&
    Object.keys(properties).join() === "result" &&
    (properties.result as JsonSchema)?.type === "string";
  return {
    name: signature.name,
    get args() {
      return signature.args;
    },
    get output() {
      return wrapsText(signature.output) ? undefined : signature.output;
    },
  };
}

function answerSectionsOf({ answer }: BoundPolicy): string[] {
  const reads = answer.rules.flatMap(({ when, require }) => (when ? [when.reads, require.reads] : [require.reads]));
  const lists = new Map<string, readonly string[]>([
    ["user_messages", [USER_MESSAGES]],
    ["assistant_messages", [ASSISTANT_MESSAGES]],
    ["calls", [CALLS]],
    ...Object.entries(ORIGIN_SECTIONS),
  ]);
  return reads.flatMap(({ tables, names }) => [
    ...tables.map(factsOf),
    ...names.flatMap((name) => lists.get(name) ?? []),
  ]);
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
  if (options.ledger !== undefined && typeof options.ledger?.commit !== "function") {
    problems.push({
      message: "`ledger` is not a ledger.",
      fix: "Pass memoryLedger(), or one from checkrein/store.",
    });
  }
  // Nothing compares as later than a time that is no number, so facts would never expire.
  if (options.clock !== undefined && !givesNumber(options.clock)) {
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

function givesNumber(clock: () => number): boolean {
  try {
    return Number.isFinite(clock());
  } catch {
    return false;
  }
}

function fetchProblems(tools: ReadonlyMap<string, GuardedTool>): ConfigProblem[] {
  return [...tools.values()]
    .flatMap(({ policy }) => policy.fetch)
    .filter(({ tool }) => tools.has(tool) && !tools.get(tool)?.definition.execute)
    .map(({ name, tool, place }) => ({
      message: `fetch ${quote(name)}: the guard must run ${quote(tool)} itself, and that tool has no execute.`,
      fix: "Give the tool an execute.",
      place,
    }));
}

/** The hash of the policy without a name that counts in each memory ledger. */
const unnamedIn = new WeakMap<Ledger, string>();

function ledgerProblems(policy: BoundPolicy, ledger: Ledger | undefined, replaces: Setup | undefined): ConfigProblem[] {
  const shared = [...policy.tools.values()].flatMap((tool) => tool.limits).filter((limit) => limit.across === "all");
  const ofEach = (need: string, fix: string): ConfigProblem[] =>
    Array.from(new Map(shared.map((limit) => [limit.id, limit.place])), ([id, place]) => ({
      message: `limit ${quote(id)} counts across all conversations, so ${need}.`,
      fix,
      place,
    }));
  if (!ledger) {
    return ofEach(
      "the guard needs a ledger",
      "Pass ledger: memoryLedger(), or one from checkrein/store to keep the totals through a restart.",
    );
  }
  if (policy.named || shared.length === 0) return [];
  // Counters are named by their policy, so two policies without a name would count in each other's.
  const other = unnamedIn.get(ledger);
  if (!ledger.durable && [undefined, policy.hash, replaces?.policy.hash].includes(other)) {
    unnamedIn.set(ledger, policy.hash);
    return [];
  }
  return ofEach(
    "the policy needs a name that no other on this ledger has",
    'Add one, such as "name: shop". Totals counted so far are under "name: default".',
  );
}
