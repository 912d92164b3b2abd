import type { Tool } from "../../core/index.js";
import { ConfigError, type ConfigProblem, isObject, quote, toJson } from "../../core/index.js";
import { createHostGuard, type HostGuard, type OpenOptions } from "../../guard/index.js";
import { CallBook, type SavedCalls } from "./call-book.js";
import type { AdapterConversation, AdapterOptions } from "./types.js";
import { type SavedTurns, UserTurns } from "./user-turns.js";

/** What an adapter reads from one of its framework's tools: its schemas, or why it cannot be guarded. */
export type ToolReading = Omit<Tool, "execute"> | { readonly name: string; readonly obstacle: string };

/** What becomes of a tool: checked on every call, handed on as it is, or kept from the model. */
export type Treatment = "guard" | "pass" | "withhold";

/** One conversation, as an adapter's hooks see it. */
export interface Session {
  readonly calls: CallBook;
  readonly turns: UserTurns;
  readonly conversation: AdapterConversation;
  /** Throws for a tool that `guardTools` was not given. */
  treatmentOf(name: string): Treatment;
  isUnguarded(name: string): boolean;
}

const RECORD = "adapter";
const RECORD_VERSION = 1;
type Saved = { readonly version: number; readonly calls: SavedCalls; readonly turns: SavedTurns };

/** Without this, `guardTools(tools)` would read as a guard with no tools and no policy. */
export function checkOptions(options: AdapterOptions<unknown>): void {
  if (typeof options?.tools === "object" && options.tools !== null) return;
  throw new ConfigError([{ message: "guardTools was given no `tools`.", fix: "Call guardTools({ tools, policy })." }]);
}

/** Builds the one guard behind an adapter, and gives the function that opens a conversation on it. */
export function createAdapter<Item>(
  host: string,
  options: AdapterOptions<readonly Item[]>,
  nameOf: (tool: Item) => string,
  read: (tool: Item) => ToolReading,
): (options?: OpenOptions) => Session {
  const { tools, unguarded: unguardedNames, ...settings } = options;
  const unguarded = new Set(unguardedNames);
  const readings = [...new Set(tools)].filter((tool) => !unguarded.has(nameOf(tool))).map(read);
  const problems = readings.flatMap((tool) => ("obstacle" in tool ? [cannotGuard(tool.name, tool.obstacle)] : []));
  if (problems.length > 0) throw new ConfigError(problems);

  // Each call brings the tool that it runs, since programs often build their tools anew for each request.
  const execute = (): unknown => ({ error: "not_run" });
  const guard = createHostGuard(
    { ...settings, tools: readings.flatMap((tool) => ("obstacle" in tool ? [] : [{ ...tool, execute }])) },
    { host: { name: host, lacks: ["answer", "input", "budgets"] } },
  );
  const known = new Set(readings.map((tool) => tool.name));
  const allowed = new Set(guard.tools.map((tool) => tool.name));

  const treatmentOf = (name: string): Treatment => {
    if (unguarded.has(name)) return "pass";
    if (known.has(name)) return allowed.has(name) ? "guard" : "withhold";
    const fix = "Add it to the `tools` of guardTools, or to `unguarded` to let it run unchecked.";
    throw new ConfigError([{ message: `The guard does not know the tool ${quote(name)}.`, fix }]);
  };
  return (opening = {}) => ({ ...open(guard, opening), treatmentOf, isUnguarded: (name) => unguarded.has(name) });
}

export function cannotGuard(name: string, obstacle: string): ConfigProblem {
  return {
    message: `The tool ${quote(name)} cannot be guarded: ${obstacle}.`,
    fix: "Remove it, or list it in `unguarded` to let it run unchecked.",
  };
}

function open(guard: HostGuard, options: OpenOptions): Pick<Session, "calls" | "turns" | "conversation"> {
  const { snapshot } = options;
  // Whatever is not a snapshot goes to the guard as it is, which says what is wrong with it.
  const records = Array.isArray(snapshot?.records) ? snapshot.records : undefined;
  const saved = readSaved(records?.find((record) => record?.[0] === RECORD)?.[1]);
  const own = snapshot && records && { ...snapshot, records: records.filter((record) => record?.[0] !== RECORD) };
  const inner = guard.open({ ...options, snapshot: own ?? snapshot });
  const calls = new CallBook(inner, saved?.calls);
  const turns = new UserTurns((text) => {
    calls.dropAbandoned();
    inner.user(text);
  }, saved?.turns);

  const conversation: AdapterConversation = {
    id: inner.id,
    user: (text) => turns.told(text),
    pending: () => inner.pending(),
    unknown: () => inner.unknown(),
    reconcile: (callId, finding) => inner.reconcile(callId, finding),
    snapshot() {
      const taken = inner.snapshot();
      const state = { version: RECORD_VERSION, calls: calls.save(), turns: turns.save() };
      return { ...taken, records: [...taken.records, [RECORD, toJson(state)]] };
    },
  };
  return { calls, turns, conversation };
}

/** A snapshot of a conversation that no adapter has served has no such record. */
function readSaved(record: unknown): Saved | undefined {
  if (record === undefined) return undefined;
  const { version = 0, calls, turns } = (record ?? {}) as Partial<Saved>;
  if (version > RECORD_VERSION) {
    throw new ConfigError("This snapshot was saved by a later release of checkrein. Upgrade to open it.");
  }
  const lists = [calls?.entries, calls?.ids, turns?.unanswered];
  if (version === RECORD_VERSION && lists.every(Array.isArray) && calls?.entries.every(isObject))
    return record as Saved;
  throw new ConfigError(
    `This snapshot's ${quote(RECORD)} record is damaged. Pass what snapshot() returned, unchanged.`,
  );
}
