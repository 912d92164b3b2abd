import type { DenialCode, Problem, Seen, ShadowProblem } from "../core/index.js";
import { clip, messageOf } from "../core/index.js";
import type { Check, Limit, Need, Rule, Scope } from "../policy/index.js";
import { EvaluationError } from "../policy/index.js";
import type { Denial } from "./call.js";
import { expressionsOf, isRule, kindOf } from "./checks.js";
import type { CheckResult } from "./host.js";

interface Ask {
  readonly check: Rule | Limit;
  readonly problem: Problem;
  readonly seen: readonly Seen[];
}

const NONE: readonly never[] = [];

/** An approval waives a check only while it still says what the approver read. */
export const labelOf = (check: Check): string => `${check.id}: ${check.says}`;

/** What the needs, rules and limits of a policy found in one call. */
export class Review {
  denial: { kind: "deny"; code: DenialCode; problems: Problem[] } | undefined;
  asks: readonly Ask[] = NONE;
  /** In a replay: the checks that read a time or a context that the log lacks. */
  undetermined: Denial | undefined;
  #shadows: readonly ShadowProblem[] = NONE;

  constructor(
    readonly scope: Scope,
    private readonly waived: readonly string[] = NONE,
    /** Filled for a replay, which reports the checks that passed too. */
    readonly checks?: CheckResult[],
  ) {}

  get needsApproval(): boolean {
    return this.asks.length > 0 && this.asks.some(({ check }) => !this.waives(check));
  }

  get wouldDeny(): readonly ShadowProblem[] | undefined {
    if (this.#shadows.length === 0) return undefined;
    // As when they are enforced, the first stage that objects speaks alone, and asking comes last.
    const first = this.#shadows.find(({ code }) => code !== "held");
    return first ? this.#shadows.filter(({ code }) => stageOf(code) === stageOf(first.code)) : this.#shadows;
  }

  waives(check: Check): boolean {
    return check.otherwise === "ask" && this.waived.length > 0 && this.waived.includes(labelOf(check));
  }

  checkNeeds(needs: readonly Need[], shadow: boolean): void {
    for (const need of needs) {
      let result: CheckResult["result"] = "pass";
      let message: string | undefined;
      try {
        need.require(this.scope);
      } catch (error) {
        message = reasonOf(error);
        result = this.#object("missing_fact", { message }, shadow, error) ? "fail" : "undetermined";
      }
      this.checks?.push({ kind: "need", id: need.name, result, otherwise: "deny", shadow, message, seen: NONE });
    }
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
    if (this.checks) this.#log(check, result, undefined, NONE);
  }

  failed(check: Rule | Limit, message: string, more: readonly Seen[] = NONE): void {
    const problem = { message, rule: check.id };
    if (check.otherwise === "deny") this.#object(codeOf(check), problem, check.shadow);
    else if (check.shadow) this.#shadows = [...this.#shadows, { ...problem, code: "held" }];
    else this.asks = [...this.asks, { check, problem, seen: [...this.#explain(check), ...more] }];
    if (this.checks) this.#log(check, "fail", message, [...this.#explain(check), ...more]);
  }

  /** An error denies even where a false condition would only ask. */
  errored(check: Rule | Limit, error: unknown): void {
    const message = `${check.says} (This could not be checked: ${reasonOf(error)})`;
    const certain = this.#object(codeOf(check), { message, rule: check.id }, check.shadow, error);
    if (this.checks) this.#log(check, certain ? "error" : "undetermined", message, this.#explain(check));
  }

  /** An `on: attempt` fact could not be noted. */
  unnoted(table: string, error: unknown, shadow: boolean): void {
    this.#object("policy", { message: `The call could not be noted in ${table}: ${reasonOf(error)}` }, shadow, error);
  }

  /** False when the objection rests on something that a replayed log lacks. */
  #object(code: DenialCode, problem: Problem, shadow: boolean, error?: unknown): boolean {
    if (this.checks && error instanceof EvaluationError && error.lacks) {
      if (!shadow)
        this.undetermined = { kind: "deny", code, problems: [...(this.undetermined?.problems ?? []), problem] };
      return false;
    }
    if (shadow) this.#shadows = [...this.#shadows, { ...problem, code }];
    else if (this.denial) this.denial.problems.push(problem);
    else this.denial = { kind: "deny", code, problems: [problem] };
    return true;
  }

  #explain(check: Rule | Limit): Seen[] {
    return distinct(expressionsOf(check).flatMap((expression) => expression.explain(this.scope)));
  }

  #log(check: Rule | Limit, result: CheckResult["result"], message: string | undefined, seen: readonly Seen[]): void {
    const { id, otherwise, shadow } = check;
    this.checks?.push({ kind: kindOf(check), id, result, otherwise, shadow, message, seen });
  }
}

export function distinct(seen: readonly Seen[]): Seen[] {
  return [...new Map(seen.map((one) => [one.expression, one])).values()];
}

const stageOf = (code: string): string => (code === "rate_limit" ? "over_limit" : code);
const reasonOf = (error: unknown): string => clip(messageOf(error), 400);

function codeOf(check: Rule | Limit): DenialCode {
  if (isRule(check)) return "policy";
  return check.sum ? "over_limit" : "rate_limit";
}
