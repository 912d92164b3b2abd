import type { Place } from "../../core/index.js";
import type { CheckResult } from "../../decide/index.js";
import { type BoundPolicy, isRule, kindOf, type Limit, type Rule } from "../../policy/index.js";
import { byPlace, checksOf, fixedValue, placeKey } from "../checks.js";

export interface Covered {
  readonly kind: CheckResult["kind"];
  readonly id: string;
  readonly place: Place;
  passed: boolean;
  failed: boolean;
}

/** Which needs, rules and limits the scenarios have seen both pass and fail. A group's counts once. */
export class Coverage {
  readonly #entries = new Map<string, Covered>();
  /** Those that object wherever they apply, such as `require: false`. Not applying is how they pass. */
  readonly #absolute = new Set<Covered>();

  constructor(private readonly policy: BoundPolicy) {
    for (const { name, place } of [...policy.tools.values()].flatMap(({ fetch, needs }) => [...fetch, ...needs])) {
      this.#entries.set(placeKey(place), { kind: "need", id: name, place, passed: false, failed: false });
    }
    for (const check of checksOf(policy)) {
      const absolute = isRule(check)
        ? fixedValue(check.require, policy) === false
        : !check.sum && fixedValue(check.max, policy) === 0;
      const { id, place } = check;
      const entry: Covered = {
        kind: kindOf(check),
        id,
        place,
        passed: absolute && !check.when,
        failed: false,
      };
      this.#entries.set(placeKey(place), entry);
      if (absolute) this.#absolute.add(entry);
    }
  }

  /** What one call met, or without a tool what an answer met. An error is neither a pass nor a failure. */
  add(toolName: string | undefined, results: readonly CheckResult[]): void {
    const { tools, answer } = this.policy;
    const tool = toolName === undefined ? undefined : tools.get(toolName);
    const answers = toolName === undefined || toolName === answer.from?.tool;
    // In the order of evaluation, since an answer's rule may have the id of one of its tool's.
    const unmet: (Rule | Limit)[] = [
      ...(tool?.rules ?? []),
      ...(answers ? answer.rules : []),
      ...(tool?.limits ?? []),
      ...(tool?.result.rules ?? []),
    ];
    for (const { kind, id, result } of results) {
      const at = kind === "need" ? -1 : unmet.findIndex((check) => check.id === id);
      const met =
        at < 0
          ? [...(tool?.fetch ?? []), ...(tool?.needs ?? [])].find(({ name }) => name === id)
          : unmet.splice(at, 1)[0];
      const entry = met && this.#entries.get(placeKey(met.place));
      if (!entry) continue;
      entry.passed ||= result === "pass" || (result === "skipped" && this.#absolute.has(entry));
      entry.failed ||= result === "fail";
    }
  }

  list(): Covered[] {
    return [...this.#entries.values()].sort(byPlace);
  }
}
