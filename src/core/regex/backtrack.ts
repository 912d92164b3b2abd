// The engine for lookaround and backreferences. It backtracks as JavaScript's does, but gives up after a number of steps.
import { type Direction, type Mark, type Step, widthAt } from "./steps.js";

/** Choices and marks that one search may hold, which bounds its memory. */
const MAX_REMEMBERED = 1_200_000;

export class TooManySteps extends Error {
  override readonly name = "TooManySteps";
  override readonly message = "A pattern takes too many steps on this text.";
}

/** Searches one text. All of its searches share `stepsLeft`, and throw `TooManySteps` when that is spent. */
export class Backtracker {
  readonly #marks = new Map<Mark, number | undefined>();
  /** The earlier value of each mark that was set, so that backtracking can restore it. */
  readonly #undo: [mark: Mark, earlier: number | undefined][] = [];

  constructor(
    private readonly text: string,
    private readonly flags: string,
    private stepsLeft: number,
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
      this.stepsLeft -= 1;
      if (this.stepsLeft < 0 || choices.length + this.#undo.length > MAX_REMEMBERED) throw new TooManySteps();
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
    if (to < 0 || to > this.text.length) return -1;
    // Comparing 16 characters costs about as much as a step.
    this.stepsLeft -= (end - start) / 16;
    const [captured, here] = [this.text.slice(start, end), this.text.slice(Math.min(at, to), Math.max(at, to))];
    return captured === here || (this.flags.includes("i") && captured.toLowerCase() === here.toLowerCase()) ? to : -1;
  }

  #set(mark: Mark, at: number | undefined): void {
    this.#undo.push([mark, this.#marks.get(mark)]);
    this.#marks.set(mark, at);
  }

  #restore(length: number): void {
    while (this.#undo.length > length) this.#marks.set(...(this.#undo.pop() as [Mark, number | undefined]));
  }
}
