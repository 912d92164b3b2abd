import type { Json, JsonObject } from "../core/index.js";
import { EvaluationError, type Facts, type Memory, type Scope } from "../policy/index.js";
import { isTainted, known, said } from "./origins/index.js";
import {
  ASSISTANT_MESSAGES,
  CALLS,
  factsOf,
  headOf,
  IN_DOUBT,
  listIn,
  type State,
  type StoredFact,
  TABLES,
  USER_MESSAGES,
} from "./state.js";

/** What conditions read beside a call. The time and the context are undefined only in a replay of a log without them. */
export interface Circumstances {
  readonly state: State;
  readonly now: number | undefined;
  readonly context: JsonObject | undefined;
  /** The results of the tool's `fetch` entries by name, with an `EvaluationError` for one that failed. */
  readonly fetched?: ReadonlyMap<string, unknown> | undefined;
}

export function scopeOf({ state, now, context, fetched }: Circumstances, args: unknown): Scope {
  const memory = new StateMemory(state, now);
  return {
    args,
    context,
    now,
    memory,
    fetched,
    result: undefined,
    item: undefined,
    answer: undefined,
    locals: undefined,
  };
}

/** A conversation's records, as its policy's conditions see them. */
class StateMemory implements Memory {
  constructor(
    private readonly state: State,
    private readonly now: number | undefined,
  ) {}

  table(name: string): Facts {
    const { state, now = 0 } = this;
    const { sweepAt, incomplete, lacks } = state.get(TABLES, name) ?? {};
    const expires = sweepAt !== undefined;
    if (lacks) throw new EvaluationError(`${name} rests on what the log does not hold.`, lacks);
    if (expires && this.now === undefined) {
      throw new EvaluationError(`${name} expires, and the time is not known.`, "now");
    }
    const section = factsOf(name);
    const isFresh = ({ expiresAt }: StoredFact): boolean => expiresAt === undefined || now < expiresAt;
    const all = (): Map<string, Json> => {
      const entries = new Map<string, Json>();
      for (const [key, fact] of state.all(section)) if (isFresh(fact)) entries.set(key, fact.value);
      return entries;
    };
    return {
      get(key) {
        const fact = state.get(section, key);
        return fact && isFresh(fact) ? fact.value : undefined;
      },
      all,
      size: () => (expires ? all() : state.all(section)).size,
      incomplete: incomplete && now < (incomplete.until ?? Infinity) ? incomplete.reason : undefined,
    };
  }

  userMessages(): string[] {
    return listIn(this.state, USER_MESSAGES);
  }

  assistantMessages(): string[] {
    return listIn(this.state, ASSISTANT_MESSAGES);
  }

  /** A write that is still running is listed as unknown, so that no rule overlooks it. */
  calls(): { items: Json[]; complete: boolean } {
    const ended = listIn(this.state, CALLS);
    const running = [...this.state.all(IN_DOUBT).values()]
      .filter((call) => !call.unknown)
      .map(({ tool, args }) => ({ tool, args, status: "unknown" }));
    return { items: [...ended, ...running] as Json[], complete: ended.length === headOf(this.state).ran };
  }

  tainted(): boolean {
    return isTainted(this.state);
  }

  said(value: Json): boolean {
    return said(this.state, value);
  }

  known(value: Json): boolean {
    return known(this.state, value);
  }
}
