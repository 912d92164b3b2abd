import { randomUUID } from "node:crypto";
import type { Opened } from "../core/index.js";
import {
  ConfigError,
  deepFreeze,
  type Json,
  type JsonObject,
  listOf,
  messageOf,
  quote,
  toJson,
} from "../core/index.js";
import { factKey } from "../policy/index.js";
import { Call, type Runtime } from "./call.js";
import { scopeOf } from "./decide.js";
import { finish } from "./finish.js";
import type { HostOpenOptions } from "./host.js";
import { learn } from "./learn.js";
import { CallQueue } from "./queue.js";
import { Recorder } from "./recorder.js";
import type { Setup } from "./setup.js";
import { ConversationState } from "./state.js";

const OPTIONS = ["context", "facts", "snapshot", "onEvent"];

/** Starts a conversation, or resumes one from its snapshot. */
export function open(setup: Setup, options: HostOpenOptions): Runtime {
  checkOptions(options);
  const { snapshot, context, facts, journal, onEvent } = options;
  const journaled = journal !== undefined;
  const state =
    snapshot === undefined
      ? new ConversationState(options.id ?? randomUUID(), journaled)
      : ConversationState.restore(journaled ? snapshot : copyOf("snapshot", snapshot), journaled);
  if (context !== undefined) {
    if (!isRecord(context)) throw new ConfigError("`context` must be an object, such as { user: 'u1' }.");
    state.context = deepFreeze(copyOf("context", context));
  }

  const { name, hash } = setup.policy;
  const seeded = facts && seed(setup, state, facts);
  const opened: Opened = { type: "opened", policy: { name, hash }, context: state.context, facts: seeded };
  const listeners = [setup.onEvent, onEvent].filter((listener) => listener !== undefined);
  const recorder = new Recorder(state, setup.clock, journal, listeners, opened);
  const runtime: Runtime = {
    setup,
    state,
    recorder,
    queue: new CallQueue(),
    writing: undefined,
    resolving: new Set(),
    loop: undefined,
  };
  endInterrupted(runtime);
  return runtime;
}

/** An option that was ignored would start an empty conversation, with no list of who is blocked and no counts. */
function checkOptions(options: HostOpenOptions): void {
  if (!isRecord(options)) throw new ConfigError(`open() takes an object with any of ${OPTIONS.join(", ")}.`);
  for (const key in options) {
    if (OPTIONS.includes(key) || key === "id" || key === "journal") continue;
    const fix = "records" in options ? "Write open({ snapshot })." : `It takes ${OPTIONS.join(", ")}.`;
    throw new ConfigError([{ message: `open() has no option ${quote(key)}.`, fix }]);
  }
  if (options.facts !== undefined && !isRecord(options.facts)) {
    throw new ConfigError("`facts` must be an object of tables, such as { orders: { A1: { total: 400 } } }.");
  }
}

/** Not a Promise, a Map, a Set or the like, whose JSON is `{}` whatever it holds. */
function isRecord(value: unknown): boolean {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function copyOf<T>(name: string, value: T): T {
  try {
    return toJson(value) as T;
  } catch (error) {
    throw new ConfigError(`\`${name}\` must be JSON: ${messageOf(error)}`);
  }
}

/** Gives what it seeded, by table and `factKey`, for the trace. */
function seed({ policy }: Setup, state: ConversationState, facts: NonNullable<HostOpenOptions["facts"]>): JsonObject {
  const seeded = Object.entries(facts).map(([table, given]) => {
    if (!policy.tables.includes(table)) {
      const known = policy.tables.length > 0 ? `Its tables are: ${listOf(policy.tables)}. ` : "";
      const fix = `${known}A table that no tool remembers is declared under "facts:".`;
      throw new ConfigError([{ message: `The policy has no fact table ${quote(table)}.`, fix }]);
    }
    if (!isRecord(given) && !(given instanceof Map))
      throw new ConfigError(`facts.${table} must be an object or a Map of keys to values.`);
    const pairs = copyOf(`facts.${table}`, given instanceof Map ? [...given] : Object.entries(given)) as [Json, Json][];
    const entries = pairs.map(([key, value]) => [factKey(key), deepFreeze(value)] as const);
    for (const [key, value] of entries) state.facts.set({ table, key, value, expiresAt: undefined });
    return [table, Object.fromEntries(entries)];
  });
  return Object.fromEntries(seeded);
}

/** A write that was running when the snapshot was taken, or the process died, ends as `unknown`. */
function endInterrupted(runtime: Runtime): void {
  const { state, setup } = runtime;
  for (const doubt of state.doubts.entries.values()) {
    if (!doubt.unfinished) continue;
    const call = new Call(doubt.callId, doubt.tool, doubt.arguments, setup.clock());
    call.args = doubt.args;
    call.forLoop = doubt.forLoop;
    const tool = setup.tools.get(doubt.tool);
    if (tool) learn(state.facts, tool.policy, call, scopeOf(state, doubt.args, call.at), false);
    state.doubts.set(doubt.callId, { ...doubt, unfinished: false });
    finish(runtime, call, { status: "unknown", callId: doubt.callId, code: doubt.code });
  }
}
