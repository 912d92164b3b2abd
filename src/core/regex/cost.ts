import type { Repeat, Term } from "./syntax.js";

/** An upper bound on a backtracking engine's steps: `fixed + perChar * n` for a text of length n. */
type Cost = readonly [fixed: number, perChar: number];

const UNBOUNDED: Cost = [Infinity, Infinity];
const MAX_FIXED = 2000;
const MAX_PER_CHAR = 64;
/** A repeat with more counts than this to choose from is taken to grow with the text. */
const FEW = 16;

/** Whether the native engine is sure to take linear time on a regular term, even if it tries every path. */
export function isNativelyLinear(term: Term): boolean {
  const [fixed, perChar] = cost(term, [1, 0]);
  // Without `^`, the engine starts again at every character.
  return isAnchored(term) ? fixed <= MAX_FIXED && perChar <= MAX_PER_CHAR : fixed <= MAX_PER_CHAR && perChar === 0;
}

function isAnchored(term: Term): boolean {
  if (term.kind === "anchor") return term.source === "^";
  if (term.kind === "choice") return term.terms.every(isAnchored);
  return term.kind === "sequence" && term.terms[0] !== undefined && isAnchored(term.terms[0]);
}

/** The cost of a term and of `rest`, which is paid once for each way in which the term can match. */
function cost(term: Term, rest: Cost): Cost {
  if (rest[0] === Infinity) return UNBOUNDED;
  if (term.kind === "sequence") return term.terms.reduceRight((after, one) => cost(one, after), rest);
  if (term.kind === "choice") return term.terms.map((one) => cost(one, rest)).reduce(plus);
  return term.kind === "repeat" ? repeatCost(term, rest) : plus([1, 0], rest);
}

function repeatCost({ term, min, max }: Repeat, rest: Cost): Cost {
  if (max <= 1) return plus(cost(term, rest), min === 0 ? rest : [0, 0]);
  const steps = stepsOf(term);
  if (steps === undefined || steps === 0) return UNBOUNDED;
  const counts = max - min + 1;
  if (counts > FEW) return rest[1] > 0 ? UNBOUNDED : [steps + rest[0], steps + rest[0]];
  const own: Cost = max * steps <= MAX_PER_CHAR ? [max * steps, 0] : [steps, steps];
  return plus(own, [counts * rest[0], counts * rest[1]]);
}

/** How many characters a term reads, if it is a plain run of them that can match in one way only. */
function stepsOf(term: Term): number | undefined {
  if (term.kind === "char") return 1;
  if (term.kind !== "repeat" && term.kind !== "sequence") return undefined;
  const parts = term.kind === "repeat" ? [term.term] : term.terms;
  const steps = parts.reduce((sum, part) => sum + (stepsOf(part) ?? Number.NaN), 0);
  if (Number.isNaN(steps)) return undefined;
  if (term.kind === "sequence") return steps;
  return term.min === term.max && steps > 0 ? steps * term.min : undefined;
}

function plus(a: Cost, b: Cost): Cost {
  return [a[0] + b[0], a[1] + b[1]];
}
