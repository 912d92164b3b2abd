import { ConfigError, type ConfigProblem, formatProblem, type Place } from "../core/errors.js";

const MAX_PROBLEMS = 100;

/** Collects mistakes, each once, so that all are reported together. */
export class Problems {
  private readonly found = new Map<string, ConfigProblem>();
  private overflowed = false;

  get isFull(): boolean {
    return this.overflowed;
  }

  add(place: Place, message: string, fix?: string): void {
    const problem = { message, ...(fix ? { fix } : {}), place };
    if (this.found.size < MAX_PROBLEMS) this.found.set(formatProblem(problem), problem);
    else this.overflowed = true;
  }

  /** In the order of the file. */
  list(): ConfigProblem[] {
    const order = ({ place: a }: ConfigProblem, { place: b }: ConfigProblem): number =>
      a && b ? a.line - b.line || a.column - b.column : 0;
    const sorted = [...this.found.values()].sort(order);
    return this.overflowed ? [...sorted, { message: `Only the first ${MAX_PROBLEMS} problems are shown.` }] : sorted;
  }

  throwIfAny(): void {
    if (this.found.size > 0) throw new ConfigError(this.list());
  }
}
