import { childrenOf, type Repeat, type Term } from "./syntax.js";

export type Direction = "forward" | "backward";

/** A mark holds a position: the two ends of group `n` at `2n` and `2n + 1`, and the start of a repeat's turn. */
export type Mark = number | Repeat;

/** A pattern as a graph, which both engines walk. Lookbehind reads backward. */
export type Step =
  | { readonly kind: "end" }
  | ({ readonly next: Step } & (
      | { readonly kind: "char" | "anchor"; readonly read: Reader }
      | { readonly kind: "choice"; readonly otherwise: Step }
      | { readonly kind: "mark" | "moved"; readonly mark: Mark }
      | { readonly kind: "forget"; readonly groups: readonly number[] }
      | { readonly kind: "backreference"; readonly group: number; readonly direction: Direction }
      | { readonly kind: "lookaround"; readonly inside: Step; readonly negative: boolean }
    ));

/** The position after one character or anchor, or -1 if it is not there. */
type Reader = (text: string, at: number) => number;

const END: Step = { kind: "end" };
const choose = (next: Step, otherwise: Step): Step => ({ kind: "choice", next, otherwise });

export function toSteps(pattern: Term, flags: string): Step {
  const readers = new Map<string, Reader>();

  /** The steps that match `term` and then go on to `next`. */
  function compile(term: Term, next: Step, direction: Direction): Step {
    const backward = direction === "backward";
    switch (term.kind) {
      case "char":
      case "anchor": {
        const read = readers.get(direction + term.source) ?? readerOf(term.source, flags, direction);
        readers.set(direction + term.source, read);
        return { kind: term.kind, read, next };
      }
      case "sequence":
        return (backward ? term.terms : term.terms.toReversed()).reduce(
          (rest, one) => compile(one, rest, direction),
          next,
        );
      case "choice":
        return term.terms.map((one) => compile(one, next, direction)).reduceRight((later, one) => choose(one, later));
      case "repeat":
        return repeat(term, next, direction);
      case "group": {
        const close: Step = { kind: "mark", mark: 2 * term.number + (backward ? 0 : 1), next };
        return { kind: "mark", mark: 2 * term.number + (backward ? 1 : 0), next: compile(term.term, close, direction) };
      }
      case "backreference":
        return { kind: "backreference", group: term.number, direction, next };
      case "lookaround": {
        const inside = compile(term.term, END, term.behind ? "backward" : "forward");
        return { kind: "lookaround", inside, negative: term.negative, next };
      }
    }
  }

  function repeat(mark: Repeat, exit: Step, direction: Direction): Step {
    const { term, min, max, lazy } = mark;
    const groups = groupsIn(term);
    // JavaScript forgets a repeat's groups at the start of each turn.
    const turn = (next: Step): Step => {
      const body = compile(term, next, direction);
      return groups.length > 0 ? { kind: "forget", groups, next: body } : body;
    };
    // An optional turn must read something, or a repeat of the empty text would never end.
    const optionalTurn = (next: Step): Step => {
      const body: Step = alwaysReads(term)
        ? turn(next)
        : { kind: "mark", mark, next: turn({ kind: "moved", mark, next }) };
      return lazy ? choose(exit, body) : choose(body, exit);
    };

    let first = exit;
    if (max === Infinity) {
      const loop = choose(exit, exit);
      first = Object.assign(loop, optionalTurn(loop));
    } else for (let count = min; count < max; count += 1) first = optionalTurn(first);
    for (let count = 0; count < min; count += 1) first = turn(first);
    return first;
  }

  return compile(pattern, END, "forward");
}

/** The native engine reads each single character, so that classes and flags mean what they do there. */
function readerOf(source: string, flags: string, direction: Direction): Reader {
  const native = new RegExp(direction === "forward" ? source : `(?<=(${source}))`, `${flags}y`);
  return (text, at) => {
    native.lastIndex = at;
    if (direction === "forward") return native.test(text) ? native.lastIndex : -1;
    const read = native.exec(text)?.[1];
    return read === undefined ? -1 : at - read.length;
  };
}

/** How many UTF-16 units the character at a position takes. Outside Unicode mode, each unit is a character. */
export function widthAt(text: string, at: number, flags: string): number {
  return (text.codePointAt(at) ?? 0) > 0xffff && /[uv]/.test(flags) ? 2 : 1;
}

function alwaysReads(term: Term): boolean {
  if (term.kind === "choice") return term.terms.every(alwaysReads);
  if (term.kind === "lookaround" || (term.kind === "repeat" && term.min === 0)) return false;
  return term.kind === "char" || childrenOf(term).some(alwaysReads);
}

/** JavaScript rejects an optional turn that reads nothing, which can move the end of a match. Only backtracking sees that. */
export function hasEmptyTurn(term: Term): boolean {
  return (
    (term.kind === "repeat" && term.min < term.max && !alwaysReads(term.term)) || childrenOf(term).some(hasEmptyTurn)
  );
}

function groupsIn(term: Term): number[] {
  return [...(term.kind === "group" ? [term.number] : []), ...childrenOf(term).flatMap(groupsIn)];
}
