import type { ConfigProblem, ToolSignature } from "../../core/index.js";
import { deepFreeze, figure, listOf, quote } from "../../core/index.js";
import { resetCost } from "../cel/cost.js";
import { DEFAULT_ANSWER_LENGTH, DEFAULT_APPROVAL_MS, DEFAULT_BUDGETS, DEFAULT_TIMEOUT_MS } from "../defaults.js";
import { didYouMean } from "../hints.js";
import { outlineOf, readPolicy } from "../load.js";
import { Problems } from "../problems.js";
import type { Document } from "../read/grammar.js";
import type { Outline } from "../read/outline.js";
import type { BindOptions, BoundPolicy, Budgets, Policy, ToolPolicy } from "../types.js";
import { compileAnswer } from "./answer.js";
import { type Binding, MAX_NODES } from "./names.js";
import { declareTables } from "./tables.js";
import { ToolBinder } from "./tool.js";
import { ANY_CONTEXT, constantVariable, contextType, globalVariables } from "./variables.js";

const NONE: readonly never[] = Object.freeze([]);

/** Checks a policy against the tools and compiles it. Throws a `ConfigError` with every mistake. */
export function bindPolicy(
  policy: Policy | undefined,
  tools: readonly ToolSignature[],
  options: BindOptions = {},
): BoundPolicy {
  if (policy === undefined) {
    const open = allowingAll(tools.filter(({ name }) => !options.withheld?.includes(name)));
    return options.onlyWrittenBudgets ? { ...open, ...open.written } : open;
  }
  const problems = new Problems();
  const read = outlineOf(policy);
  const bound = bind(read.policy, read.outline, tools, options, problems);
  problems.throwIfAny();
  return options.onlyWrittenBudgets ? { ...bound, ...bound.written } : bound;
}

/** The mistakes of reading and of binding in one list. There is a policy only when there are none. */
export function checkPolicy(
  text: string,
  tools: readonly ToolSignature[],
  options: BindOptions & { readonly file?: string | undefined } = {},
): { problems: ConfigProblem[]; policy?: Policy; bound?: BoundPolicy } {
  const collected = new Problems();
  const { policy, outline } = readPolicy(text, options.file, collected);
  const bound = outline && bind(policy, outline, tools, options, collected);
  const problems = collected.list();
  return problems.length === 0 && bound ? { problems, policy, bound } : { problems };
}

function bind(
  policy: Policy,
  outline: Outline,
  tools: readonly ToolSignature[],
  options: BindOptions,
  problems: Problems,
): BoundPolicy {
  const { document } = outline;
  const { host } = options;
  const signatures = new Map(tools.map((tool) => [tool.name, tool]));
  const withheld = new Set(options.withheld);
  const constants = [...(document.constants ?? [])].map(([name, { value, place }]) => ({
    name,
    value: deepFreeze(value),
    place,
  }));
  const shared = new Map(constants.map(({ name, value }) => [name, constantVariable(value)]));
  const context = document.context ? contextType(document.context) : ANY_CONTEXT;
  const binding: Binding = {
    problems,
    warnings: new Problems(),
    host,
    shared,
    globals: globalVariables(context, [...outline.tools.keys()]),
    signatures,
    reads: new Set(),
    undeclaredContext: new Map(),
    spent: { nodes: 0 },
  };
  // All that is evaluated at load shares one allowance. What does not fit is left to run with each call.
  resetCost();

  const facts = declareTables(outline, binding, withheld);
  const allowed = new Map<string, ToolPolicy>();
  for (const [name, entry] of outline.tools) {
    if (!signatures.has(name) && !withheld.has(name) && !problems.isFull) {
      const fix =
        didYouMean(name, signatures.keys()) ?? `The tools are: ${listOf([...signatures.keys()], 20) || "none"}.`;
      problems.add(entry.place, `No tool is named ${quote(name)}.`, fix);
    }
    const compiled = new ToolBinder(binding, entry).compile(outline);
    if (!withheld.has(name)) allowed.set(name, compiled);
  }
  const answer = compileAnswer(
    document,
    binding,
    new Map([...allowed.keys()].map((name) => [name, signatures.get(name)])),
  );
  if (binding.spent.nodes > MAX_NODES) {
    const limit = `${figure(MAX_NODES)} terms, counting a group's once for each of its tools`;
    problems.add(document.place, `The policy's expressions have more than ${limit}.`);
  }
  for (const part of ["answer", "input", "budgets"] as const) {
    const place = document.places[part];
    if (place && host?.lacks.includes(part))
      problems.add(place, `${host.name} cannot enforce "${part}".`, host.fix ?? "Remove it from this policy.");
  }
  return {
    name: policy.name,
    named: document.name !== undefined,
    get hash() {
      return policy.hash;
    },
    reads: binding.reads,
    holds: [...allowed.values()].some(({ rules, limits }) =>
      [...rules, ...limits].some(({ otherwise }) => otherwise !== "deny"),
    ),
    undeclaredContext: binding.undeclaredContext,
    shadow: document.mode === "shadow",
    tools: allowed,
    tables: [...outline.tables.keys()],
    input: { minLength: document.input?.min_length, maxLength: document.input?.max_length },
    answer,
    budgets: budgetsOf(document),
    written: writtenBudgets(document, answer),
    approvalExpiresMs: document.approvals?.expires ?? DEFAULT_APPROVAL_MS,
    description: document.description,
    constants,
    facts,
    warnings: binding.warnings.list(),
  };
}

function writtenBudgets(document: Partial<Document>, answer: BoundPolicy["answer"]): BoundPolicy["written"] {
  const unbounded = Object.fromEntries(Object.keys(DEFAULT_BUDGETS).map((name) => [name, Infinity]));
  return {
    answer: { ...answer, maxLength: document.answer?.max_length ?? Infinity },
    // No framework counts the corrections of a blocked answer, so they keep their default.
    budgets: budgetsOf(document, { ...DEFAULT_BUDGETS, ...unbounded, answerRetries: DEFAULT_BUDGETS.answerRetries }),
  };
}

function budgetsOf({ budgets }: Partial<Document>, defaults = DEFAULT_BUDGETS): Budgets {
  if (!budgets) return defaults;
  return {
    steps: budgets.steps ?? defaults.steps,
    parseRetries: budgets.parse_retries ?? defaults.parseRetries,
    repeats: budgets.repeats ?? defaults.repeats,
    retries: budgets.retries ?? defaults.retries,
    answerRetries: budgets.answer_retries ?? defaults.answerRetries,
    modelRetries: budgets.model_retries ?? defaults.modelRetries,
    calls: budgets.calls ?? defaults.calls,
    turns: budgets.turns ?? defaults.turns,
    timeMs: budgets.time ?? defaults.timeMs,
    tokens: budgets.tokens ?? defaults.tokens,
    cost: budgets.cost,
  };
}

function allowingAll(tools: readonly ToolSignature[]): BoundPolicy {
  const asWrite = (name: string): ToolPolicy => ({
    name,
    place: undefined,
    groups: NONE,
    effect: "write",
    retry: 0,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    coerce: false,
    allowExtraKeys: false,
    repeatable: false,
    hidden: false,
    parse: "json",
    trusted: NONE,
    fetch: NONE,
    result: { rules: NONE, redact: undefined },
    needs: NONE,
    lets: NONE,
    rules: NONE,
    limits: NONE,
    remember: NONE,
    forget: NONE,
    failedWhen: NONE,
    noEffect: undefined,
  });
  const answer = { from: undefined, maxLength: DEFAULT_ANSWER_LENGTH, redact: undefined, rules: NONE };
  return {
    name: "default",
    named: false,
    hash: "",
    reads: new Set(),
    holds: false,
    undeclaredContext: new Map(),
    shadow: false,
    tools: new Map(tools.map(({ name }) => [name, asWrite(name)])),
    tables: NONE,
    input: {},
    answer,
    budgets: DEFAULT_BUDGETS,
    written: writtenBudgets({}, answer),
    approvalExpiresMs: DEFAULT_APPROVAL_MS,
    description: undefined,
    constants: NONE,
    facts: NONE,
    warnings: NONE,
  };
}
