import {
  ConfigError,
  checkOptions,
  deepFreeze,
  type EventListener,
  type Json,
  type JsonObject,
  listOf,
  messageOf,
  quote,
  refuseOptions,
  toJson,
} from "../core/index.js";
import { CONTEXT, contextOf, type Fact, ONLY, type WritableState } from "../decide/index.js";
import { type BoundPolicy, factKey } from "../policy/index.js";
import { OpenConversation } from "./conversation.js";
import { remember } from "./facts.js";
import type { HostConversation, HostGuard, HostSettings } from "./host.js";
import { RESERVED_IDS, recordOperation } from "./review.js";
import { setUp } from "./setup.js";
import { restore } from "./snapshot/index.js";
import { memoryLedger, Records, Steps, type StepsOptions, useContext } from "./steps/index.js";
import type { Conversation, Guard, GuardOptions, OpenOptions } from "./types.js";

const OPEN_OPTIONS = ["context", "facts", "snapshot", "onEvent"];
const MAX_ID_LENGTH = 256;

/** Checks the policy against the tools. Throws a `ConfigError` with every problem, its place and a fix. */
export function createGuard(options: GuardOptions): Guard {
  return createHostGuard(options, { name: "library" });
}

export function createHostGuard(given: GuardOptions, settings: HostSettings): HostGuard {
  let [options, host] = [given, settings];
  let setup = host.setup ?? setUp(options, host);
  const { ledger = memoryLedger(), clock = () => Date.now() } = options;

  function start(
    { id, ledger, records, seeded, context }: Pick<StepsOptions, "id" | "ledger" | "records" | "seeded" | "context">,
    onEvent: EventListener | undefined,
  ): OpenConversation {
    const steps = new Steps({ id, ledger, records, seeded, context, clock, guard: () => setup });
    steps.trace.listeners = [given.onEvent, onEvent].filter((listener) => listener !== undefined);
    return new OpenConversation(steps, () => setup);
  }

  function checkStored(method: string, id: unknown): void {
    if (!given.ledger) {
      const fix = "Pass one from checkrein/store to createGuard, or memoryLedger() in a test.";
      throw new ConfigError([{ message: `${method}() needs a ledger to store conversations in.`, fix }]);
    }
    checkConversationId(id);
  }

  return {
    get tools() {
      return setup.specs;
    },
    get policy() {
      return setup.policy;
    },

    open(opening = {}) {
      if ("records" in Object(opening)) throw new ConfigError("This is a snapshot. Write open({ snapshot }).");
      const { context, facts, seeded } = readOptions("open", opening, setup.policy);
      const { id, records } =
        opening.snapshot === undefined
          ? { id: crypto.randomUUID(), records: new Records({ revision: 0, isComplete: true }) }
          : restore(opening.snapshot);
      enter(records.values, { context, facts, revision: 0 });
      return start({ id, ledger, records, seeded }, opening.onEvent);
    },

    async load(id, loading = {}) {
      checkStored("load", id);
      checkOptions("load", loading, [...OPEN_OPTIONS, "ledger"]);
      const { ledger: own = ledger, ...opening } = loading;
      const { context, facts, seeded } = readOptions("load", opening, setup.policy);
      const imported = opening.snapshot === undefined ? undefined : restore(opening.snapshot).records;
      const conversation = start({ id, ledger: own, seeded, context }, opening.onEvent);
      // A snapshot's records name its revisions, such as when a fact was forgotten, so the count goes on from there.
      conversation.steps.trace.seq = imported?.revision ?? 0;
      await conversation.update(({ state, revision }) => {
        if (imported && !state.get(CONTEXT, ONLY)) {
          for (const [section, key, value] of imported.values.list()) state.set<unknown>(section, key, value);
          state.set(CONTEXT, ONLY, { context: contextOf(state), since: revision });
          if (context) useContext(state, id, context);
        }
        enter(state, { context: state.get(CONTEXT, ONLY)?.context ?? context, facts, revision });
      });
      return conversation;
    },

    async delete(id, ...none: []) {
      refuseOptions("delete", none);
      checkStored("delete", id);
      return ledger.delete(id);
    },

    reload(policy, reloading = {}) {
      checkOptions("reload", reloading, ["by"]);
      if (policy === undefined) throw new ConfigError("reload() takes a policy.");
      setup = setUp({ ...options, policy }, host, setup);
      options = { ...options, policy };
      const event = { type: "reloaded", by: reloading.by, policy: { name: policy.name, hash: policy.hash } } as const;
      return recordOperation(ledger, event, { clock, onEvent: given.onEvent }).then(
        () => true,
        () => false,
      );
    },

    replaceTools(tools, bind = host.bind, policy = options.policy) {
      setup = setUp({ ...options, tools, policy }, { ...host, bind }, setup);
      [options, host] = [
        { ...options, tools, policy },
        { ...host, bind },
      ];
    },
  };
}

function checkConversationId(id: unknown): void {
  if (typeof id !== "string" || id === "" || id.length > MAX_ID_LENGTH || /[\p{Cc}\p{Cs}]/u.test(id)) {
    throw new ConfigError(
      `A conversation's id is text of 1 to ${MAX_ID_LENGTH} characters, with no control characters.`,
    );
  }
  if (id.startsWith(RESERVED_IDS)) throw new ConfigError(`Ids that begin with "${RESERVED_IDS}" are checkrein's own.`);
}

/** Gives a conversation its context, unless it has that one already, and the facts that its host seeds. */
function enter(
  state: WritableState,
  { context, facts, revision }: { context: JsonObject | undefined; facts: Fact[]; revision: number },
): void {
  const stored = state.get(CONTEXT, ONLY);
  if (!stored || (context && context !== stored.context)) {
    state.set(CONTEXT, ONLY, { context: context ?? Object.freeze({}), since: stored?.since ?? revision });
  }
  for (const fact of facts) remember(state, fact);
}

/** `seeded` has the facts by table and key, for the trace. */
function readOptions(
  method: string,
  options: OpenOptions,
  policy: BoundPolicy,
): { context: JsonObject | undefined; facts: Fact[]; seeded: JsonObject | undefined } {
  checkOptions(method, options, OPEN_OPTIONS);
  if (!isRecord(options)) throw new ConfigError(`${method}() takes an object with any of ${OPEN_OPTIONS.join(", ")}.`);
  if (options.context !== undefined && !isRecord(options.context)) {
    throw new ConfigError("`context` must be an object, such as { user: 'u1' }.");
  }
  if (options.facts !== undefined && !isRecord(options.facts)) {
    throw new ConfigError("`facts` must be an object of tables, such as { orders: { A1: { total: 400 } } }.");
  }
  const tables = Object.entries(options.facts ?? {}).map(
    ([table, given]) => [table, entriesOf(table, given, policy)] as const,
  );
  return {
    context: options.context && frozenCopy("context", options.context),
    facts: tables.flatMap(([table, entries]) => entries.map(([key, value]) => ({ table, key, value }))),
    seeded: options.facts && Object.fromEntries(tables.map(([table, entries]) => [table, Object.fromEntries(entries)])),
  };
}

function entriesOf(
  table: string,
  given: JsonObject | ReadonlyMap<Json, Json>,
  { tables }: BoundPolicy,
): [string, Json][] {
  if (!tables.includes(table)) {
    const known = tables.length > 0 ? `Its tables are: ${listOf(tables)}. ` : "";
    const fix = `${known}A table that no tool remembers is declared under "facts:".`;
    throw new ConfigError([{ message: `The policy has no fact table ${quote(table)}.`, fix }]);
  }
  if (!isRecord(given) && !(given instanceof Map))
    throw new ConfigError(`facts.${table} must be an object or a Map of keys to values.`);
  const pairs: [Json, Json][] = given instanceof Map ? [...given] : Object.entries(given);
  return frozenCopy(`facts.${table}`, pairs).map(([key, value]) => [factKey(key), value]);
}

/** Not a Promise, a Map, a Set or the like, whose JSON is `{}` whatever it holds. */
function isRecord(value: unknown): boolean {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function frozenCopy<T>(name: string, value: T): T {
  try {
    return deepFreeze(toJson(value) as T);
  } catch (error) {
    throw new ConfigError(`\`${name}\` must be JSON: ${messageOf(error)}`);
  }
}

// These two do not use `instanceof`: an agent's module may have loaded another copy of the package.

export function hostGuard(guard: Guard): HostGuard {
  if ((guard as Partial<HostGuard> | undefined)?.policy?.tools) return guard as HostGuard;
  throw new ConfigError("This is not a guard. Make one with createGuard().");
}

export function hostConversation(conversation: Conversation): HostConversation {
  if ((conversation as Partial<HostConversation> | undefined)?.steps) return conversation as HostConversation;
  throw new ConfigError("This is not a conversation. Make one with guard.open(), or await guard.load().");
}
