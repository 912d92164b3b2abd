// The engine for lookaround and backreferences. It backtracks as JavaScript's does, but gives up after a number of steps.
import { type Spend, TooManySteps } from "./allowance.js";
import { type Direction, type Mark, type Step, widthAt } from "./steps.js";

/** Choices and marks that one search may hold, which bounds its memory. */
const MAX_REMEMBERED = 1_200_000;

/** Searches one text. */
export class Backtracker {
  readonly #marks = new Map<Mark, number | undefined>();
  /** The earlier value of each mark that was set, so that backtracking can restore it. */
  readonly #undo: [mark: Mark, earlier: number | undefined][] = [];

  constructor(
    private readonly text: string,
    private readonly flags: string,
    private readonly spend: Spend,
  ) {}

  /** The start and end of the first match at or after `from`. */
  find(first: Step, from: number): [start: number, end: number] | undefined {
    for (let at = from; at <= this.text.length; at += widthAt(this.text, at, this.flags)) {
      const end = this.#match(first, at);
      this.#restore(0);
      if (end >= 0) return [at, end];
    }
    return undefined;
  }

  /** Where a match that begins at `start` ends, or -1. Choices wait in a list, since a long text would overflow the stack. */
  #match(first: Step, start: number): number {
    const choices: Step[] = [];
    const saved: number[] = [];
    let at = start;
    for (let step = first; step.kind !== "end"; ) {
      this.spend(1);
      if (choices.length + this.#undo.length > MAX_REMEMBERED) throw new TooManySteps();
      if (step.kind === "choice") {
        choices.push(step.otherwise);
        saved.push(at, this.#undo.length);
      }
      at = this.#advance(step, at);
      if (at >= 0) {
        step = step.next;
        continue;
      }
      if (choices.length === 0) return -1;
      this.#restore(saved.pop() as number);
      at = saved.pop() as number;
      step = choices.pop() as Step;
    }
    return at;
  }

  /** The position after a step, or -1 if it does not match. */
  #advance(step: Step, at: number): number {
    switch (step.kind) {
      case "char":
      case "anchor":
        return step.read(this.text, at);
      case "mark":
        this.#set(step.mark, at);
        return at;
      case "moved":
        return at === this.#marks.get(step.mark) ? -1 : at;
      case "forget":
        this.spend(step.groups.length);
        for (const group of step.groups) for (const end of [0, 1]) this.#set(2 * group + end, undefined);
        return at;
      case "backreference":
        return this.#readAgain(step.group, at, step.direction);
      case "lookaround": {
        const before = this.#undo.length;
        const matches = this.#match(step.inside, at) >= 0;
        if (!matches) this.#restore(before);
        return matches === step.negative ? -1 : at;
      }
      default:
        return at;
    }
  }

  /** Reads what a group has captured, which is nothing if it has not matched. */
  #readAgain(group: number, at: number, direction: Direction): number {
    const [start, end] = [this.#marks.get(2 * group), this.#marks.get(2 * group + 1)];
    if (start === undefined || end === undefined) return at;
    const to = direction === "forward" ? at + end - start : at - end + start;
    if (to < 0 || to > this.text.length || widthAt(this.text, to - 1, this.flags) === 2) return -1;
    // Comparing 16 characters costs about as much as a step.
    this.spend((end - start) / 16);
    const [captured, here] = [this.text.slice(start, end), this.text.slice(Math.min(at, to), Math.max(at, to))];
    return captured === here || (this.flags.includes("i") && this.#differInCaseOnly(captured, here)) ? to : -1;
  }

  /** The native engine compares each pair of characters, since it does not fold case as `toLowerCase` does. */
  #differInCaseOnly(one: string, other: string): boolean {
    const twice = /[uv]/.test(this.flags) ? /^(.)\1$/isu : /^(.)\1$/is;
    for (let at = 0, end = 0; at < one.length; at = end) {
      end = at + widthAt(one, at, this.flags);
      this.spend(1);
      if (!twice.test(one.slice(at, end) + other.slice(at, end))) return false;
    }
    return true;
  }

  #set(mark: Mark, at: number | undefined): void {
    this.#undo.push([mark, this.#marks.get(mark)]);
    this.#marks.set(mark, at);
  }

  #restore(length: number): void {
    while (this.#undo.length > length) this.#marks.set(...(this.#undo.pop() as [Mark, number | undefined]));
  }
}
