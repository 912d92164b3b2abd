import type { ConfigProblem, Place } from "../../core/index.js";
import { listOf, quote } from "../../core/index.js";
import type { BoundPolicy } from "../../policy/index.js";
import { didYouMean, Problems } from "../../policy/index.js";
import type { Loaded } from "../check/index.js";
import { checksOf } from "../checks.js";
import { Coverage, type Covered } from "./coverage.js";
import { readScenarios, type Scenario } from "./format.js";
import { type Failure, play } from "./play.js";
import { standInSetup } from "./stand-ins.js";

export type { Covered } from "./coverage.js";
export { MAX_CHARACTERS } from "./format.js";
export type { Evidence, Failure } from "./play.js";

export interface ScenarioResult {
  readonly name: string;
  readonly place: Place;
  readonly failure: Failure | undefined;
}

export interface TestReport {
  /** Mistakes in scenario files. The other files still run. */
  readonly errors: readonly ConfigProblem[];
  readonly scenarios: readonly ScenarioResult[];
  readonly coverage: readonly Covered[];
}

/** Runs the scenarios of some files through the real guard. No tool runs. */
export async function runScenarios(
  loaded: Loaded,
  files: readonly { readonly file: string; readonly text: string }[],
  { enforce = false }: { readonly enforce?: boolean | undefined } = {},
): Promise<TestReport> {
  const setup = standInSetup(loaded, { enforce });
  const coverage = new Coverage(setup.policy);
  const errors: ConfigProblem[] = [];
  const results: ScenarioResult[] = [];
  for (const { file, text } of files) {
    const { scenarios, problems } = readScenarios(text, file);
    const mistakes = [...problems, ...unknownNames(scenarios, setup.policy)];
    errors.push(...mistakes);
    for (const scenario of mistakes.length === 0 ? scenarios : []) {
      results.push({ name: scenario.name, place: scenario.place, failure: await play(setup, scenario, coverage) });
    }
  }
  return { errors, scenarios: results, coverage: coverage.list() };
}

/** Fact tables and rules that the policy does not have. */
function unknownNames(scenarios: readonly Scenario[], policy: BoundPolicy): ConfigProblem[] {
  const problems = new Problems();
  const require = (noun: string, name: string, known: ReadonlySet<string>, place: Place): void => {
    if (known.has(name) || problems.isFull) return;
    const fix = didYouMean(name, known) ?? `It has ${listOf([...known], 20) || "none"}.`;
    problems.add(place, `The policy has no ${noun} ${quote(name)}.`, fix);
  };
  const tables = new Set(policy.tables);
  const ids = new Set(checksOf(policy).map(({ id }) => id));
  for (const source of new Set(scenarios.flatMap((scenario) => [scenario, ...scenario.steps]))) {
    if ("facts" in source)
      for (const [table, { place }] of source.facts ?? []) require("fact table", table, tables, place);
    if (!("kind" in source) || !(source.kind === "call" || source.kind === "approve" || source.kind === "answer"))
      continue;
    if (source.kind !== "answer") {
      const tools = [...policy.tools.values()].filter(({ name }) => source.kind === "approve" || name === source.call);
      const fetches = new Set(tools.flatMap(({ fetch }) => fetch.map(({ name }) => name)));
      for (const name of Object.keys(source.fetched ?? {}))
        require("fetch here named", name, fetches, source.places.fetched ?? source.place);
    }
    for (const key of ["rules", "would_deny"] as const) {
      const named = (source[key] ?? []).filter((id) => key === "rules" || !["missing_fact", "policy"].includes(id));
      for (const id of named) require("rule or limit", id, ids, source.places[key] ?? source.place);
    }
  }
  return problems.list();
}
