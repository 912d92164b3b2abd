import {
  Decimal,
  type Json,
  type JsonObject,
  type Outcome,
  type PendingCall,
  type ShadowProblem,
} from "../../core/index.js";
import {
  CALL_IDS,
  type Charge,
  CONTEXT,
  COUNTERS,
  ENDED,
  ENTRIES,
  entryKey,
  HEAD,
  HELD,
  IN_DOUBT,
  identitiesOf,
  ONLY,
  propose,
  REPEATS,
  taint,
  USER_MESSAGES,
  type WritableState,
} from "../../decide/index.js";
import { remember } from "../facts.js";
import { Sections } from "../steps/index.js";
import type { UnknownCall } from "../types.js";

// The records of version 1, in snapshots and in databases, were pairs of `<kind>:<key>` and a value.

type Across = "run" | "conversation" | "all";

interface OldRecords {
  head: { context: JsonObject; seq: number };
  fact: { value: Json; expiresAt?: number };
  counter: { total: string; entries: [number, string][] };
  held: Omit<PendingCall, "otherwise" | "origins" | "facts" | "limits"> & {
    arguments: string;
    plain: boolean;
    shown: string[];
    forLoop: boolean;
  };
  doubt: UnknownCall & {
    arguments: string;
    identities: string[];
    unfinished: boolean;
    sums: { runNumber: number } & Record<Across, Charge[]>;
  };
  settled: {
    tool: string;
    status: string;
    code?: string;
    text: string;
    answer?: string | false;
    wouldDeny?: ShadowProblem[];
  };
}

/** Gives a version 1 conversation's records as they are stored now, and the least revision that it may have. */
export function upgradeRecords(
  old: readonly (readonly [string, Json])[],
  now: number,
): { revision: number; records: [section: string, key: string, value: unknown][] } {
  const state = new Sections();
  const run = old.filter(([name]) => name.startsWith("user:")).length;
  /** The loop's calls whose outcome its model has not been told. */
  const waiting: string[] = [];
  let revision = 0;
  for (const [name, value] of old) {
    const [kind = ""] = name.split(":", 1);
    const key = name.slice(kind.length + 1);
    const as = <Kind extends keyof OldRecords>(_: Kind): OldRecords[Kind] => value as never;
    if (kind === "head") {
      revision = as(kind).seq;
      state.set(CONTEXT, ONLY, { context: as(kind).context, since: 0 });
    } else if (kind === "fact") {
      const [table = ""] = key.split(":", 1);
      remember(state, { ...as(kind), table, key: key.slice(table.length + 1) });
    } else if (kind === "counter" || kind === "run-counter") {
      upgradeCounter(state, key, as("counter"), { now, run: kind === "counter" ? undefined : run });
    } else if (kind === "held") {
      upgradeHeld(state, as(kind));
      if (as(kind).forLoop) waiting.push(as(kind).callId);
    } else if (kind === "doubt") upgradeDoubt(state, as(kind));
    else if (kind === "settled") {
      state.set(ENDED, key, { tool: as(kind).tool, outcome: outcomeOf(key, as(kind)) });
      waiting.push(key);
    } else if (kind === "repeat") state.set(REPEATS, key, { run, times: value });
    else if ([USER_MESSAGES, CALL_IDS, "message", "loop", "adapter"].includes(kind)) state.set(kind, key, value);
    else throw new Error(`it has a record of the unknown kind ${JSON.stringify(kind)}`);
  }
  // Version 1 listed no calls and kept no origins. `ran` is above the length of `calls`, which marks that list as incomplete.
  state.set(HEAD, ONLY, { run, replies: 0, ran: 1 });
  taint(state);
  const progress = state.get<object>("loop", "progress");
  if (progress) state.set("loop", "progress", { ...progress, waiting });
  return { revision, records: state.list() };
}

function upgradeCounter(
  state: WritableState,
  key: string,
  { total, entries }: OldRecords["counter"],
  { now, run }: { now: number; run: number | undefined },
): void {
  for (const [index, entry] of entries.entries()) state.set(ENTRIES, entryKey(key, index), entry);
  state.set(COUNTERS, key, {
    total: Decimal.of(total).toJSON(),
    first: 0,
    next: entries.length,
    oldest: entries[0]?.[0] ?? now,
    run,
  });
}

function upgradeHeld(state: WritableState, { forLoop: _, ...held }: OldRecords["held"]): void {
  const { parsed } = propose(held.tool, held.arguments, { maxBytes: Infinity, maxDepth: 1000 });
  const identities = identitiesOf(held.tool, held.args, parsed.problem ? null : parsed.value);
  state.set(HELD, held.approvalId, { ...held, identities, otherwise: "ask", origins: [], facts: [], limits: [] });
}

function upgradeDoubt(state: WritableState, old: OldRecords["doubt"]): void {
  const { callId, tool, args, identities, idempotencyKey, at, code, sums, unfinished } = old;
  const charges = (["run", "conversation", "all"] as const).flatMap((across) =>
    sums[across].map(({ key, amount, max, withinMs }) => ({ key, amount, max, withinMs, across, isSum: true })),
  );
  const call = { callId, tool, arguments: old.arguments, args, plain: true, identities, idempotencyKey, at, charges };
  const unknown = unfinished ? {} : { unknown: { code, reported: true } };
  state.set(IN_DOUBT, callId, { ...call, effect: "write", deadline: 0, run: sums.runNumber, revision: 0, ...unknown });
  if (!unfinished) state.set(ENDED, callId, { tool, outcome: { status: "unknown", callId, code } });
}

/** Version 1 kept the text for the model, and not the outcome that it came from. */
function outcomeOf(callId: string, { status, code, text, answer, wouldDeny }: OldRecords["settled"]): Outcome {
  const rest =
    status === "denied" ? { problems: JSON.parse(text).problems } : status === "unknown" ? {} : { result: text };
  return { status, callId, code, wouldDeny, answer: answer || undefined, ...rest } as Outcome;
}
