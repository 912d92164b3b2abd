// The engine for what RE2 cannot run. It backtracks as JavaScript's does, but gives up after a number of steps.
import { childrenOf, type Repeat, sizeOf, type Term } from "./syntax.js";

/** A search gets this many steps for each character of the text, and up to 400 more for a large pattern. */
const STEPS_PER_CHARACTER = 64;
/** Choices and marks that one search may hold, which bounds its memory. */
const MAX_REMEMBERED = 1_200_000;

export class TooManySteps extends Error {
  override readonly name = "TooManySteps";
  override readonly message = "A pattern takes too many steps on this text.";
}

/** One step of a match. A step that is `undefined` is the end of the pattern. */
interface Step {
  /** The position after this step, or -1 if it does not match. */
  readonly advance: (at: number) => number;
  next: Step | undefined;
  /** Where to go on from if `next` leads nowhere. */
  fallback?: { readonly step: Step | undefined };
}

const stay = (at: number): number => at;
const choose = (next: Step | undefined, step: Step | undefined): Step => ({ advance: stay, next, fallback: { step } });

export class Backtracker {
  readonly #first: Step | undefined;
  readonly #flags: string;
  readonly #stepsPerCharacter: number;
  readonly #sticky = new Map<string, RegExp>();
  #text = "";
  #stepsLeft = 0;
  /** Positions: the two ends of group `n` at `2n` and `2n + 1`, and where a repeat's turn began under its term. */
  readonly #marks = new Map<number | Term, number | undefined>();
  /** The earlier value of each mark that was set, so that backtracking can restore it. */
  readonly #undo: [key: number | Term, earlier: number | undefined][] = [];

  constructor(term: Term, flags: string) {
    this.#flags = flags;
    this.#stepsPerCharacter = STEPS_PER_CHARACTER + 4 * Math.min(sizeOf(term), 100);
    this.#first = this.#compile(term, undefined, "forward");
  }

  /** The start and end of each match, up to `most` of them. Throws `TooManySteps`. */
  spans(text: string, most = Infinity): [start: number, end: number][] {
    this.#text = text;
    this.#stepsLeft = this.#stepsPerCharacter * (text.length + 8);
    const found: [number, number][] = [];
    const wide = /[uv]/.test(this.#flags);
    try {
      for (let at = 0; at <= text.length && found.length < most; ) {
        const end = this.#run(this.#first, at);
        this.#restore(0);
        if (end >= 0) found.push([at, end]);
        at = end > at ? end : at + (wide && (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
      }
      return found;
    } finally {
      this.#restore(0);
      this.#text = "";
    }
  }

  /** Where a match that begins at `start` ends, or -1. Choices wait in a list, since a long text would overflow the stack. */
  #run(first: Step | undefined, start: number): number {
    const choices: (Step | undefined)[] = [];
    const saved: number[] = [];
    let at = start;
    for (let step = first; step; ) {
      this.#spend(1);
      if (choices.length + this.#undo.length > MAX_REMEMBERED) throw new TooManySteps();
      if (step.fallback) {
        choices.push(step.fallback.step);
        saved.push(at, this.#undo.length);
      }
      at = step.advance(at);
      if (at >= 0) {
        step = step.next;
        continue;
      }
      if (choices.length === 0) return -1;
      this.#restore(saved.pop() as number);
      at = saved.pop() as number;
      step = choices.pop();
    }
    return at;
  }

  /** The steps that match `term` and then go on to `next`. Lookbehind reads backward. */
  #compile(term: Term, next: Step | undefined, direction: "forward" | "backward"): Step | undefined {
    const backward = direction === "backward";
    switch (term.kind) {
      case "char":
      case "anchor":
        return { advance: this.#reader(term.source, direction), next };
      case "sequence":
        return (backward ? term.terms : term.terms.toReversed()).reduce(
          (rest: Step | undefined, one) => this.#compile(one, rest, direction),
          next,
        );
      case "choice":
        return term.terms.map((one) => this.#compile(one, next, direction)).reduceRight((b, a) => choose(a, b));
      case "repeat":
        return this.#repeat(term, next, direction);
      case "group": {
        const [opens, closes] = backward ? [1, 0] : [0, 1];
        const close = { advance: (at: number) => this.#mark(2 * term.number + closes, at), next };
        const inside = this.#compile(term.term, close, direction);
        return { advance: (at) => this.#mark(2 * term.number + opens, at), next: inside };
      }
      case "backreference":
        return { advance: (at) => this.#again(term.number, at, direction), next };
      case "lookaround": {
        const inside = this.#compile(term.term, undefined, term.behind ? "backward" : "forward");
        const advance = (at: number): number => {
          const before = this.#undo.length;
          const matches = this.#run(inside, at) >= 0;
          if (!matches) this.#restore(before);
          return matches === term.negative ? -1 : at;
        };
        return { advance, next };
      }
    }
  }

  #repeat(repeat: Repeat, exit: Step | undefined, direction: "forward" | "backward"): Step | undefined {
    const { term, min, max, lazy } = repeat;
    const groups = groupsIn(term);
    // JavaScript forgets a repeat's groups at the start of each turn.
    const forget = (at: number): number => {
      for (const group of groups) for (const end of [0, 1]) this.#mark(2 * group + end, undefined);
      return at;
    };
    const turn = (next: Step | undefined): Step | undefined => {
      const body = this.#compile(term, next, direction);
      return groups.length > 0 ? { advance: forget, next: body } : body;
    };
    // An optional turn must read something, or a repeat of the empty text would never end.
    const optionalTurn = (next: Step | undefined): Step => {
      const moved = { advance: (at: number) => (at === this.#marks.get(repeat) ? -1 : at), next };
      const body = alwaysReads(term)
        ? turn(next)
        : { advance: (at: number) => this.#mark(repeat, at), next: turn(moved) };
      return lazy ? choose(exit, body) : choose(body, exit);
    };

    let first = exit;
    if (max === Infinity) {
      const loop: Step = { advance: stay, next: undefined };
      first = Object.assign(loop, optionalTurn(loop));
    } else for (let count = min; count < max; count += 1) first = optionalTurn(first);
    for (let count = 0; count < min; count += 1) first = turn(first);
    return first;
  }

  /** The native engine reads each single character, so that classes and flags mean what they do there. */
  #reader(source: string, direction: "forward" | "backward"): Step["advance"] {
    const written = direction === "forward" ? source : `(?<=(${source}))`;
    const native = this.#sticky.get(written) ?? new RegExp(written, `${this.#flags}y`);
    this.#sticky.set(written, native);
    return (at) => {
      native.lastIndex = at;
      if (direction === "forward") return native.test(this.#text) ? native.lastIndex : -1;
      const read = native.exec(this.#text)?.[1];
      return read === undefined ? -1 : at - read.length;
    };
  }

  /** Reads what a group has captured, which is nothing if it has not matched. */
  #again(group: number, at: number, direction: "forward" | "backward"): number {
    const [start, end] = [this.#marks.get(2 * group), this.#marks.get(2 * group + 1)];
    if (start === undefined || end === undefined) return at;
    const to = direction === "forward" ? at + end - start : at - end + start;
    if (to < 0 || to > this.#text.length) return -1;
    this.#spend((end - start) >> 4);
    const [captured, here] = [this.#text.slice(start, end), this.#text.slice(Math.min(at, to), Math.max(at, to))];
    return captured === here || (this.#flags.includes("i") && captured.toLowerCase() === here.toLowerCase()) ? to : -1;
  }

  #mark(key: number | Term, at: number | undefined): number {
    this.#undo.push([key, this.#marks.get(key)]);
    this.#marks.set(key, at);
    return at ?? -1;
  }

  #restore(length: number): void {
    while (this.#undo.length > length) this.#marks.set(...(this.#undo.pop() as [number | Term, number | undefined]));
  }

  #spend(steps: number): void {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft < 0) throw new TooManySteps();
  }
}

function alwaysReads(term: Term): boolean {
  if (term.kind === "choice") return term.terms.every(alwaysReads);
  if (term.kind === "lookaround" || (term.kind === "repeat" && term.min === 0)) return false;
  return term.kind === "char" || childrenOf(term).some(alwaysReads);
}

function groupsIn(term: Term): number[] {
  return [...(term.kind === "group" ? [term.number] : []), ...childrenOf(term).flatMap(groupsIn)];
}
