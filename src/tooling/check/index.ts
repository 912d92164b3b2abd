import { signatureOf } from "../../conversation/index.js";
import type { ConfigProblem, ToolSignature } from "../../core/index.js";
import { clip, quote } from "../../core/index.js";
import type { BindOptions, BoundPolicy, Document, Policy } from "../../policy/index.js";
import { bindPolicy, checkPolicy, outlineOf } from "../../policy/index.js";
import type { DescribedTool } from "../arguments.js";
import { byPlace } from "../checks.js";
import { type Candidate, tryTool } from "../prepare.js";
import { series } from "../words.js";
import type { Warning } from "./finding.js";
import { applyIgnores } from "./ignores.js";
import { policyWarnings } from "./policy-warnings.js";
import type { ToolPlaces } from "./tool-places.js";
import { toolWarnings } from "./tool-warnings.js";

/** A policy with the tools that it is for. */
export interface Subject {
  /** Undefined for an agent that has none. */
  readonly policy: { readonly text: string; readonly file: string } | undefined;
  readonly tools: readonly DescribedTool[];
  readonly toolPlaces?: ToolPlaces | undefined;
  /** Set when the tools are a live MCP server's: what the gateway cannot enforce. */
  readonly gateway?: BindOptions["host"];
}

export interface Loaded {
  readonly policy: Policy | undefined;
  readonly document: Document | undefined;
  readonly bound: BoundPolicy;
  /** The tools whose schemas compile. */
  readonly tools: readonly DescribedTool[];
}

export interface CheckReport {
  readonly errors: readonly ConfigProblem[];
  readonly warnings: readonly Warning[];
  /** How many warnings the policy's comments silence. */
  readonly ignored: number;
  /** Present when there is no error. */
  readonly loaded: Loaded | undefined;
}

const NO_POLICY: Warning = {
  code: "no-policy",
  message: "The agent has no policy, so every call that fits a tool's schema runs.",
  fix: "Write one with checkrein init.",
};

/** Finds every error that would stop a guard from being made, and then what is doubtful. */
export function check(subject: Subject): CheckReport {
  const candidates = subject.tools.map(tryTool);
  const signatures = candidates.map(({ tool, prepared }) =>
    prepared ? signatureOf({ schemas: prepared }) : { name: String(tool?.name), args: {} },
  );
  const { problems, policy, bound } = subject.policy
    ? checkPolicy(subject.policy.text, signatures, { file: subject.policy.file })
    : { problems: [], policy: undefined, bound: bindPolicy(undefined, signatures) };
  const schemas = schemaFindings(subject, candidates, bound);
  const errors = [...problems, ...duplicates(signatures), ...schemas.errors];
  if (!bound || errors.length > 0) return { errors, warnings: schemas.warnings, ignored: 0, loaded: undefined };

  const document = policy && outlineOf(policy).outline.document;
  const usable = candidates.filter((candidate) => candidate.prepared !== undefined);
  const loaded = { policy, document, bound, tools: usable.map(({ tool }) => tool) };
  const found = usable.flatMap(({ tool, prepared }) => {
    const allowed = bound.tools.get(tool.name);
    return allowed ? toolWarnings(allowed, prepared.spec, tool, bound) : [];
  });
  if (!policy || !document) return { errors, warnings: [NO_POLICY, ...found, ...schemas.warnings], ignored: 0, loaded };

  const { gateway: host } = subject;
  const refused = host ? checkPolicy(policy.source, signatures, { file: policy.file, host }).problems : [];
  const all = [
    ...found,
    ...policyWarnings(bound, document),
    ...leftOut(loaded, document),
    ...refused.map((problem) => ({ ...problem, code: "gateway" as const })),
  ];
  const { kept, ignored } = applyIgnores(all, policy);
  return { errors, warnings: [...kept.sort(byPlace), ...schemas.warnings], ignored, loaded };
}

function schemaFindings(
  { toolPlaces, gateway }: Subject,
  candidates: readonly Candidate[],
  bound: BoundPolicy | undefined,
): { errors: ConfigProblem[]; warnings: Warning[] } {
  const errors: ConfigProblem[] = [];
  const warnings: Warning[] = [];
  for (const { tool, prepared, problems = [] } of candidates) {
    const allowed = bound?.tools.get(tool?.name);
    const placed = (problem: ConfigProblem): ConfigProblem => ({
      ...problem,
      place: toolPlaces?.(tool.name, problem.message) ?? allowed?.place,
    });
    for (const problem of problems.map(placed)) {
      // The gateway withholds such a tool and serves the rest, whereas `createGuard` throws.
      if (gateway && !allowed) warnings.push({ ...problem, code: "schema" });
      else errors.push(problem);
    }
    if (bound && !allowed) continue;
    for (const message of prepared?.warnings() ?? []) warnings.push({ ...placed({ message }), code: "schema" });
  }
  return { errors, warnings };
}

function duplicates(signatures: readonly ToolSignature[]): ConfigProblem[] {
  const seen = new Set<string>();
  const repeated = signatures.filter(({ name }) => seen.has(name) || !seen.add(name));
  return repeated.map(({ name }) => ({ message: `Two tools are named ${quote(name)}.`, fix: "Rename one." }));
}

function leftOut({ tools, bound }: Loaded, { places }: Document): Warning[] {
  const names = tools.filter(({ name }) => !bound.tools.has(name)).map(({ name }) => clip(name, 128));
  if (names.length === 0) return [];
  const message = `The policy leaves out ${series(names, "and", 20)}, so ${names.length === 1 ? "it" : "they"} cannot be called.`;
  const fix = 'If that is not meant, name each under "tools".';
  return [{ code: "left-out", message, fix, place: places.tools ?? places.groups }];
}

export type { Warning } from "./finding.js";
export { toolPlaces } from "./tool-places.js";
