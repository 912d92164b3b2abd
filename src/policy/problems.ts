import { ConfigError, type ConfigProblem, formatProblem, listOf, type Place } from "../core/index.js";

const MAX_PROBLEMS = 100;

/** Collects mistakes, each once, so that all are reported together. */
export class Problems {
  private readonly found = new Map<string, { problem: ConfigProblem; tools: Set<string> }>();
  private overflowed = false;

  get isFull(): boolean {
    return this.overflowed;
  }

  /** A group's entry is checked for each of its tools. One mistake in it is told once, with the `tool`s that it concerns. */
  add(place: Place, message: string, fix?: string, tool?: string): void {
    const problem = { message, ...(fix ? { fix } : {}), place };
    const key = formatProblem(problem);
    if (!this.found.has(key) && this.found.size < MAX_PROBLEMS) this.found.set(key, { problem, tools: new Set() });
    if (!this.found.has(key)) this.overflowed = true;
    if (tool !== undefined) this.found.get(key)?.tools.add(tool);
  }

  /** In the order of the file. */
  list(): ConfigProblem[] {
    const order = ({ place: a }: ConfigProblem, { place: b }: ConfigProblem): number =>
      a && b ? a.line - b.line || a.column - b.column : 0;
    const sorted = [...this.found.values()]
      .map(({ problem, tools }) =>
        tools.size === 0
          ? problem
          : { ...problem, message: problem.message.replace(/\.?$/, () => ` (for ${listOf([...tools], 5)}).`) },
      )
      .sort(order);
    return this.overflowed ? [...sorted, { message: `Only the first ${MAX_PROBLEMS} problems are shown.` }] : sorted;
  }

  throwIfAny(): void {
    if (this.found.size > 0) throw new ConfigError(this.list());
  }
}
