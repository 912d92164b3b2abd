// The engine for patterns without lookaround or backreferences. It follows every way of matching at once, so it reads
// each character of a text once.
import { allowanceFor, type Spend } from "./allowance.js";
import { type Step, widthAt } from "./steps.js";

/** One way of matching: the step that it has reached, and where it began. */
type Thread = readonly [step: Step, start: number];

/** The threads between two characters. `after` remembers where each character has led from here. */
interface State {
  readonly threads: readonly Thread[];
  readonly after: Map<number, State | "matched">;
}

/** How many threads and transitions are remembered before all are dropped, which bounds the memory. */
const MAX_REMEMBERED = 20_000;
/** Visiting a step here takes longer than it does in backtracking. */
const VISIT_COST = 3;

export class Automaton {
  readonly #states = new Map<string, State>();
  readonly #ids = new Map<Step, number>();
  readonly #word: RegExp;
  #remembered = 0;

  constructor(
    private readonly first: Step,
    private readonly flags: string,
  ) {
    this.#word = new RegExp("\\w", flags);
  }

  test(text: string): boolean {
    return this.#scan(text, 0, allowanceFor(text)) !== undefined;
  }

  /** A function that gives the start and end of the first match at or after a position. */
  finder(text: string): (from: number) => [start: number, end: number] | undefined {
    // A search may read far past its match, as `a.*z|a` does, and the next search reads that again.
    const spend = allowanceFor(text);
    return (from) => {
      let match: [number, number] | undefined;
      let waiting: Thread[] = [];
      let at = from <= text.length ? (this.#scan(text, from, spend) ?? Infinity) : Infinity;
      for (; at <= text.length && !(match && waiting.length === 0); at += widthAt(text, at, this.flags)) {
        if (!match) waiting.push([this.first, at]);
        const { threads, matchStart } = this.#read(waiting, text, at, spend);
        if (matchStart !== undefined) match = [matchStart, at];
        waiting = threads;
      }
      return match;
    };
  }

  /** If there is a match, the earliest place where it may start. Once a state has met a character, reading it again is one look-up. */
  #scan(text: string, from: number, spend: Spend): number | undefined {
    let state = this.#stateOf([], text.charAt(from - 1));
    let earliest = from;
    for (let at = from; at < text.length; ) {
      const width = widthAt(text, at, this.flags);
      const code = width === 2 ? (text.codePointAt(at) as number) : text.charCodeAt(at);
      let next = state.after.get(code);
      if (!next) {
        const { threads, matchStart } = this.#read([...state.threads, [this.first, at]], text, at, spend);
        next = matchStart === undefined ? this.#stateOf(threads, text.slice(at, at + width)) : "matched";
        state.after.set(code, next);
        this.#remembered += 1;
      }
      if (next === "matched") return earliest;
      state = next;
      at += width;
      if (state.threads.length === 0) earliest = at;
    }
    const { matchStart } = this.#read([...state.threads, [this.first, text.length]], text, text.length, spend);
    return matchStart === undefined ? undefined : earliest;
  }

  /** Moves threads past one character, in the order that JavaScript prefers. A match ends those that come after it. */
  #read(
    waiting: readonly Thread[],
    text: string,
    at: number,
    spend: Spend,
  ): { threads: Thread[]; matchStart?: number } {
    const threads: Thread[] = [];
    const visited = new Set<Step>();
    for (const [reached, start] of waiting) {
      const open = [reached];
      for (let step = open.pop(); step; step = open.pop()) {
        if (visited.has(step)) continue;
        visited.add(step);
        spend(VISIT_COST);
        if (step.kind === "end") return { threads, matchStart: start };
        if ("read" in step && step.read(text, at) < 0) continue;
        if (step.kind === "choice") open.push(step.otherwise);
        if (step.kind === "char") threads.push([step.next, start]);
        else open.push(step.next);
      }
    }
    return { threads };
  }

  /** Anchors look at the character before, so its kind is part of the state. */
  #stateOf(threads: readonly Thread[], before: string): State {
    const kind = before === "" ? "start" : this.#word.test(before) ? "word" : /./.test(before) ? "other" : "line end";
    const key = `${kind} ${threads.map(([step]) => this.#idOf(step))}`;
    if (this.#remembered > MAX_REMEMBERED) {
      for (const { after } of this.#states.values()) after.clear();
      this.#states.clear();
      this.#remembered = 0;
    }
    let state = this.#states.get(key);
    if (!state) {
      state = { threads, after: new Map() };
      this.#states.set(key, state);
      this.#remembered += 4 + threads.length;
    }
    return state;
  }

  #idOf(step: Step): number {
    if (!this.#ids.has(step)) this.#ids.set(step, this.#ids.size);
    return this.#ids.get(step) as number;
  }
}
