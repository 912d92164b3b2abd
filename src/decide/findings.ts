import { clip, type DenialCode, messageOf, type Problem, type Seen, type ShadowProblem } from "../core/index.js";
import {
  type Check,
  EvaluationError,
  expressionsOf,
  isRule,
  type Limit,
  type Rule,
  type Scope,
} from "../policy/index.js";

export interface Denial {
  readonly kind: "deny";
  readonly code: DenialCode;
  readonly problems: readonly Problem[];
}

export function denial(code: DenialCode, message: string): Denial {
  return { kind: "deny", code, problems: [{ message }] };
}

/** A check that wants a person. */
export interface Question {
  readonly check: Rule | Limit;
  readonly problem: Problem;
  readonly seen: readonly Seen[];
}

/** How one `needs` or `fetch` entry, rule or limit met one call. */
export interface CheckResult {
  readonly kind: "need" | "rule" | "limit";
  /** For a need, its name. */
  readonly id: string;
  /** `skipped`: its `when` was false. `undetermined`: it reads something that a replayed log lacks. */
  readonly result: "pass" | "fail" | "error" | "skipped" | "undetermined";
  readonly otherwise: Check["otherwise"];
  readonly shadow: boolean;
  readonly message?: string | undefined;
  readonly seen: readonly Seen[];
}

/** Asks for a `CheckResult` of every check, with the values read by those that object, or by all. */
export type Explain = "objections" | "all";

/** An approval waives a check only while the check still says what the approver read. */
export const labelOf = (check: Check): string => `${check.id}: ${check.says}`;

export function distinct(seen: readonly Seen[]): Seen[] {
  return [...new Map(seen.map((one) => [one.expression, one])).values()];
}

/** Collects what the checks of a policy find in one call, result or answer. */
export class Findings {
  denial: Denial | undefined;
  /** In a replay: what would deny only because the log lacks something. */
  undetermined: Denial | undefined;
  readonly questions: Question[] = [];
  readonly checks: CheckResult[] = [];
  readonly #shadows: ShadowProblem[] = [];

  constructor(
    readonly scope: Scope,
    private readonly explain?: Explain | undefined,
  ) {}

  /** As when checks are enforced, the first stage that objects speaks alone, and asking comes last. */
  get wouldDeny(): readonly ShadowProblem[] | undefined {
    if (this.#shadows.length === 0) return undefined;
    const first = this.#shadows.find(({ code }) => code !== "held");
    return first ? this.#shadows.filter(({ code }) => stageOf(code) === stageOf(first.code)) : this.#shadows;
  }

  checkNeed(need: { readonly name: string; require(scope: Scope): void }, { shadow }: { shadow: boolean }): void {
    let result: CheckResult["result"] = "pass";
    let message: string | undefined;
    try {
      need.require(this.scope);
    } catch (error) {
      message = reasonOf(error);
      this.object("missing_fact", { message }, { shadow, error });
      result = isUndetermined(error) ? "undetermined" : "fail";
    }
    if (this.explain)
      this.checks.push({ kind: "need", id: need.name, result, otherwise: "deny", shadow, message, seen: [] });
  }

  checkRules(rules: readonly Rule[]): void {
    for (const rule of rules) {
      try {
        if (rule.when && rule.when.evaluate(this.scope) !== true) this.passed(rule, "skipped");
        else if (rule.require.evaluate(this.scope) === true) this.passed(rule, "pass");
        else this.failed(rule, rule.says);
      } catch (error) {
        this.errored(rule, error);
      }
    }
  }

  passed(check: Rule | Limit, result: "pass" | "skipped"): void {
    if (this.explain) this.#list(check, result, undefined, this.explain === "all" ? this.#seenBy(check) : []);
  }

  failed(check: Rule | Limit, message: string, alsoSeen: readonly Seen[] = []): void {
    const problem = { message, rule: check.id };
    const seen = (): Seen[] => [...this.#seenBy(check), ...alsoSeen];
    if (check.otherwise === "deny") this.object(codeOf(check), problem, check);
    else if (check.shadow) this.#shadows.push({ ...problem, code: "held" });
    else this.questions.push({ check, problem, seen: seen() });
    if (this.explain) this.#list(check, "fail", message, seen());
  }

  /** An error denies even where a false condition would only ask. */
  errored(check: Rule | Limit, error: unknown): void {
    const message = `${check.says} (This could not be checked: ${reasonOf(error)})`;
    this.object(codeOf(check), { message, rule: check.id }, { shadow: check.shadow, error });
    if (this.explain) this.#list(check, isUndetermined(error) ? "undetermined" : "error", message, this.#seenBy(check));
  }

  object(code: DenialCode, problem: Problem, { shadow, error }: { shadow: boolean; error?: unknown }): void {
    const joined = (earlier: Denial | undefined): Denial => ({
      kind: "deny",
      code: earlier?.code ?? code,
      problems: [...(earlier?.problems ?? []), problem],
    });
    if (this.explain && isUndetermined(error)) {
      if (!shadow) this.undetermined = joined(this.undetermined);
    } else if (shadow) this.#shadows.push({ ...problem, code });
    else this.denial = joined(this.denial);
  }

  #seenBy(check: Rule | Limit): Seen[] {
    // Showing a fact table loads all of it, which a live call must not pay for.
    const options = { tables: this.explain !== undefined };
    return distinct(expressionsOf(check).flatMap((expression) => expression.explain(this.scope, options)));
  }

  #list(check: Rule | Limit, result: CheckResult["result"], message: string | undefined, seen: Seen[]): void {
    const { id, otherwise, shadow } = check;
    this.checks.push({ kind: isRule(check) ? "rule" : "limit", id, result, otherwise, shadow, message, seen });
  }
}

export const reasonOf = (error: unknown): string => clip(messageOf(error), 400);

const isUndetermined = (error: unknown): boolean => error instanceof EvaluationError && error.lacks !== undefined;
const stageOf = (code: string): string => (code === "rate_limit" ? "over_limit" : code);

function codeOf(check: Rule | Limit): DenialCode {
  if (isRule(check)) return "policy";
  return check.sum ? "over_limit" : "rate_limit";
}
