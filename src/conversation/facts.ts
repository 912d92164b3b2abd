import { messageOf } from "../core/index.js";
import {
  type BegunCall,
  changeHead,
  type Fact,
  FORGOTTEN,
  factsFrom,
  factsOf,
  headOf,
  type Judgement,
  reasonOf,
  type Section,
  type State,
  TABLES,
  type WritableState,
} from "../decide/index.js";
import { EvaluationError, type Remember, type Scope, type ToolPolicy } from "../policy/index.js";
import type { Step } from "./steps/index.js";

export function remember(state: WritableState, { table, key, value, expiresAt }: Fact): void {
  state.set(factsOf(table), key, { value, expiresAt });
  const notes = state.get(TABLES, table);
  if (expiresAt === undefined || notes?.sweepAt !== undefined) return;
  state.set(TABLES, table, { ...notes, sweepAt: expiresAt });
}

/** Drops a table's expired entries, at most once in an entry's lifetime, so that the cost of a call stays constant. */
function sweep({ state, now }: Step, { table, expiresMs }: Remember): void {
  const notes = state.get(TABLES, table);
  if (expiresMs === undefined || notes?.sweepAt === undefined || now < notes.sweepAt) return;
  for (const [key, { expiresAt = Infinity }] of [...state.all(factsOf(table))]) {
    if (expiresAt <= now) state.delete(factsOf(table), key);
  }
  state.set(TABLES, table, { ...notes, sweepAt: now + expiresMs });
}

/** Notes that entries are missing, so that no condition takes the table to be whole. */
export function markIncomplete({ state, now }: Step, { table, expiresMs }: Remember, error: unknown): void {
  const notes = state.get(TABLES, table);
  if (error instanceof EvaluationError && error.lacks) {
    state.set(TABLES, table, { ...notes, lacks: error.lacks });
    return;
  }
  // Entries that would have expired by now are no longer missed.
  const lasts = expiresMs === undefined || (notes?.incomplete && notes.incomplete.until === undefined);
  const until = lasts ? undefined : Math.max(now + expiresMs, notes?.incomplete?.until ?? 0);
  state.set(TABLES, table, { ...notes, incomplete: { reason: reasonOf(error), until } });
}

/** Forgets what a call may outdate, as it begins. Gives what its report will need to know of that. */
export function forgetAtStart(
  step: Step,
  tool: ToolPolicy,
  scope: Scope,
): Pick<BegunCall, "forgotten" | "forgetsLater"> {
  if (tool.forget.length === 0) return {};
  const waits = tool.forget.filter(({ key }) => key?.reads.names.includes("result"));
  const outdated = outdatedBy(
    tool.forget.filter((one) => !waits.includes(one)),
    scope,
    [],
  );
  const stillRead = readsAfterResult(tool).flatMap(({ tables }) => tables);
  const forgotten = outdated.flatMap(({ table, key }) => {
    if (!stillRead.includes(table)) return [];
    return (key === undefined ? [...step.state.all(factsOf(table)).keys()] : [key]).flatMap((one) => {
      const fact = step.state.get(factsOf(table), one);
      return fact ? [{ ...fact, table, key: one }] : [];
    });
  });
  for (const { table, key } of outdated) forget(step, table, key);
  return { forgotten, forgetsLater: waits.map(({ table }) => table) };
}

/** What the conditions that follow a result read. */
export function readsAfterResult(tool: ToolPolicy): Remember["reads"][] {
  const rules = tool.result.rules.flatMap(({ when, require }) => [when, require]);
  const all = [...tool.remember, ...tool.forget.map(({ key }) => key), ...tool.failedWhen, tool.noEffect, ...rules];
  return all.flatMap((one) => one?.reads ?? []);
}

/** The state as a call found it, with the facts that it has since forgotten. */
export function withForgotten(state: State, { forgotten }: BegunCall): State {
  if (!forgotten?.length) return state;
  const inSection = <V>(section: Section<V>): Map<string, V> =>
    new Map(forgotten.filter(({ table }) => factsOf(table) === section).map((fact) => [fact.key, fact as V]));
  return {
    get: (section, key) => state.get(section, key) ?? inSection(section).get(key),
    all: (section) => new Map([...inSection(section), ...state.all(section)]),
  };
}

/** After a call that ran: forgets again, since a read may have come in between, then remembers what a success shows. */
export function learn(
  step: Step,
  call: BegunCall,
  { tool, scope, judgement, notes }: { tool: ToolPolicy; scope: Scope; judgement: Judgement; notes: string[] },
): void {
  if (tool.remember.length + tool.forget.length === 0) return;
  const missed: [Remember, unknown][] = [];
  let learned: Fact[] = [];
  // Every expression is read before any table changes, so that their order in the policy does not matter.
  for (const entry of tool.remember.filter(({ on }) => on === "result")) {
    try {
      if (judgement.fault !== undefined) throw unreadable(tool, judgement.fault);
      if (judgement.outcome.status === "ok") learned = learned.concat(factsFrom(entry, scope));
    } catch (error) {
      missed.push([entry, error]);
      notes.push(`Nothing was remembered in ${entry.table}: ${messageOf(error)}`);
    }
  }
  learned = learned.filter((fact) => !isOutdated(step.state, fact, call));
  for (const { table, key, error } of outdatedBy(tool.forget, scope, notes)) {
    forget(step, table, key);
    if (error instanceof EvaluationError && error.lacks) step.state.set(TABLES, table, { lacks: error.lacks });
  }
  for (const entry of tool.remember) sweep(step, entry);
  for (const fact of learned) remember(step.state, fact);
  for (const [entry, error] of missed) markIncomplete(step, entry, error);
}

/** The model may be told why a table is incomplete, so a guarded result's fault, which quotes it, is left out. */
function unreadable({ name, result }: ToolPolicy, fault: string): Error {
  const isGuarded = result.rules.length > 0 || result.redact !== undefined;
  return new Error(`The result of ${name} could not be read${isGuarded ? "." : `: ${fault}`}`);
}

function outdatedBy(
  entries: ToolPolicy["forget"],
  scope: Scope,
  notes: string[],
): { table: string; key?: string | undefined; error?: unknown }[] {
  return entries.map(({ table, key }) => {
    try {
      return { table, key: key?.evaluate(scope) };
    } catch (error) {
      notes.push(`All of ${table} was forgotten, since its key could not be read: ${messageOf(error)}`);
      return { table, error };
    }
  });
}

/** Without a key, it empties the table. */
export function forget({ state, revision }: Step, table: string, key?: string): void {
  const section = factsOf(table);
  for (const one of key === undefined ? [...state.all(section).keys()] : [key]) state.delete(section, one);
  if (key === undefined) state.delete(TABLES, table);
  state.set(FORGOTTEN, key === undefined ? table : `${table} ${key}`, revision);
  changeHead(state, { forgotAt: revision });
}

/** Whether a write forgot the fact while the call that read it was running. */
function isOutdated(state: State, { table, key }: Fact, { revision }: BegunCall): boolean {
  if ((headOf(state).forgotAt ?? 0) <= revision) return false;
  return [table, `${table} ${key}`].some((name) => (state.get(FORGOTTEN, name) ?? 0) > revision);
}
