import {
  createHostGuard,
  type HostConversation,
  type HostGuard,
  memoryLedger,
  type Rehearsal,
  type RehearsalSetting,
  rehearse,
} from "../conversation/index.js";
import type { DenialCode, Problem, ShadowProblem, Tool } from "../core/index.js";
import { canonical, isObject, type Json, type JsonObject } from "../core/index.js";
import type { CheckResult } from "../decide/index.js";
import { type BoundPolicy, fromFactKey, type Policy } from "../policy/index.js";
import type { RecordedCall, Step } from "./logs/index.js";
import { type Ending, embedded } from "./messages/index.js";

export const VERDICTS = ["allow", "deny", "hold", "undetermined"] as const;
export type VerdictName = (typeof VERDICTS)[number];

export interface Judgement {
  readonly verdict: VerdictName;
  readonly code: DenialCode | undefined;
  readonly problems: readonly Problem[];
  /** Those of its result's rules join them when the call ends. */
  readonly checks: CheckResult[];
  /** Why its result would have been kept from the model. */
  withheld?: readonly Problem[];
  /** What the log lacks, if it is undetermined. */
  readonly lacks: "setting" | "fetch" | undefined;
  /** It rests on the trace's word for something that the trace does not hold, such as a pause. */
  readonly asRecorded: boolean;
  readonly wouldDeny: readonly ShadowProblem[];
  /** It counts against a shared window that has already seen a later call. */
  readonly outOfOrder: boolean;
}

/** What stands in where a log has no time or context of its own. */
export interface Assumptions {
  readonly now?: number | undefined;
  readonly context?: JsonObject | undefined;
}

export interface RememberError {
  readonly tool: string;
  readonly message: string;
}

/** How a limit's message says how full it was. */
const USED = /\((?<used>[\d.e+-]+) of \S+ (?<sum>is )?used[^(]*$/;

/** Calls that run at once are logged a little out of order. */
const ORDER_SLACK_MS = 60_000;

interface Clock {
  now: number;
  /** The latest call that counted against a shared window. */
  latest: number;
}

/** One policy, with the one ledger that all the conversations of a replay share. */
export class Judge {
  readonly policy: BoundPolicy;
  readonly hasSharedLimits: boolean;
  private readonly guard: HostGuard;
  private readonly clock: Clock = { now: 0, latest: 0 };
  private readonly assumed: Assumptions;

  /** Throws `ConfigError` if the policy does not fit the tools. */
  constructor(policy: Policy, tools: readonly Tool[], assumed: Assumptions = {}) {
    this.guard = createHostGuard(
      { tools, policy, ledger: memoryLedger(), clock: () => this.clock.now },
      { name: "replay", runsTools: true },
    );
    this.policy = this.guard.policy;
    this.hasSharedLimits = [...this.policy.tools.values()].some(({ limits }) =>
      limits.some(({ across }) => across === "all"),
    );
    this.assumed = assumed;
  }

  open(): ConversationJudge {
    return new ConversationJudge(this.guard, this.clock, this.assumed);
  }
}

/** Takes one recorded conversation through the guard. Facts and limits follow the recording, whatever the verdict. */
export class ConversationJudge {
  readonly rememberErrors: RememberError[] = [];
  private readonly guard: HostGuard;
  private readonly clock: Clock;
  private readonly assumed: Assumptions;
  private opened: HostConversation | undefined;
  /** The context that the log gave last. */
  private context: string | undefined;
  private readonly awaited = new Map<RecordedCall, Rehearsal>();
  private readonly judgements = new Map<RecordedCall, Judgement>();
  /** What the model's own reads returned since the last write or user message. They stand in for a `fetch`. */
  private readonly freshReads = new Map<string, unknown>();
  private since: unknown;
  private turns = 0;

  constructor(guard: HostGuard, clock: Clock, assumed: Assumptions) {
    this.guard = guard;
    this.clock = clock;
    this.assumed = assumed;
  }

  /** Gives a judgement for each call of a turn, and none for any other step. */
  async play(step: Step): Promise<Judgement[]> {
    this.clock.now = step.at ?? this.assumed.now ?? this.clock.now;
    if (step.kind === "turn") return this.playTurn(step.calls);
    if (step.kind === "user") {
      this.freshReads.clear();
      await this.conversation.user(step.text);
    } else if (step.kind === "assistant") await this.conversation.assistant(step.text);
    else if (step.kind === "untrusted")
      await this.conversation.noteUntrusted(step.source, `The text of ${step.source}.`);
    else if (step.kind === "opened") this.reopen(step);
    else if (step.kind === "deleted") [this.opened, this.context] = [undefined, undefined];
    else if (step.kind === "reconciled") await this.conversation.reconcile(step.callId, { happened: step.happened });
    else if (step.kind === "result") await this.end(step.call, step.ending);
    else if (step.kind === "approved") {
      const approved = { ...step.call, arguments: step.arguments, at: step.at };
      await this.begin(step.call, await this.rehearse(approved, { lookUp: this.lookUpFor(step.call, -1) }));
    }
    return [];
  }

  private get conversation(): HostConversation {
    this.opened ??= this.guard.open({ context: this.assumed.context });
    return this.opened;
  }

  private reopen({ context, facts: seeded = {}, since = this.since }: Step & { kind: "opened" }): void {
    // The conversation was deleted, and a new one has its id.
    if (this.since !== undefined && since !== this.since) [this.opened, this.context] = [undefined, undefined];
    this.since = since;
    // A service opens a conversation again for each request, and a copy of it each time would be quadratic.
    if (canonical(context) === this.context && Object.keys(seeded).length === 0) return;
    this.context = canonical(context);
    // The recording was made under another policy, whose tables this one may not have.
    const tables = this.guard.policy.tables.filter((table) => isObject(seeded[table]));
    this.opened = this.guard.open({
      context: { ...this.assumed.context, ...context },
      facts: Object.fromEntries(tables.map((table) => [table, entriesOf(seeded[table] as JsonObject)])),
      snapshot: this.opened?.snapshot(),
    });
  }

  /** As in the live guard, reads run side by side, while a write waits for earlier calls and later ones wait for it. */
  private async playTurn(calls: readonly RecordedCall[]): Promise<Judgement[]> {
    const judgements: Judgement[] = [];
    const running: RecordedCall[] = [];
    const reply = String(++this.turns);
    for (const call of calls) {
      const writes = this.guard.policy.tools.get(call.tool)?.effect === "write";
      if (writes) await this.finish(running);
      const rehearsal = await this.rehearse(call, {
        reply,
        lookUp: this.lookUpFor(call, 0),
        usedAtLeast: usageIn(call),
      });
      const judgement = judgementOf(rehearsal, call, { outOfOrder: this.isOutOfOrder(call) });
      judgements.push(judgement);
      this.judgements.set(call, judgement);
      if (call.ending.kind === "never_ran" || call.wasHeld) continue;
      await this.begin(call, rehearsal);
      running.push(call);
      if (writes) await this.finish(running);
    }
    await this.finish(running);
    return judgements;
  }

  private async rehearse(call: RecordedCall, given: Partial<RehearsalSetting>): Promise<Rehearsal> {
    const now = call.at ?? this.assumed.now;
    this.clock.now = now ?? this.clock.now;
    const hasContext = (this.context ?? this.assumed.context) !== undefined;
    const setting = { ...given, now, hasContext, callId: call.traced?.callId };
    const rehearsal = await rehearse(this.conversation, call.tool, call.arguments, setting);
    if (this.context !== "{}" || this.assumed.context || !rehearsal.checks.some(wasNotMade)) return rehearsal;
    // A trace records `{}` where the host gave no context. That suits a policy that can do without one, and no other.
    const without = await rehearse(this.conversation, call.tool, call.arguments, { ...setting, hasContext: false });
    return without.undetermined ? without : rehearsal;
  }

  /** A held call's look-ups are made again on approval, so `nth` is 0 for its verdict and -1 for its run. */
  private lookUpFor({ traced }: RecordedCall, nth: number): RehearsalSetting["lookUp"] {
    return ({ tool, args }) => {
      const key = keyOf(tool, args);
      const outcome = traced?.lookUps.filter((one) => keyOf(one.tool, one.args) === key).at(nth)?.outcome;
      if (outcome) return { result: outcome.status === "ok" ? outcome.result : { error: "tool_error" } };
      return this.freshReads.has(key) ? { result: this.freshReads.get(key) } : undefined;
    };
  }

  private isOutOfOrder({ tool, at }: RecordedCall): boolean {
    const limits = this.guard.policy.tools.get(tool)?.limits ?? [];
    if (at === undefined || !limits.some((limit) => limit.across === "all" && limit.withinMs)) return false;
    this.clock.latest = Math.max(this.clock.latest, at);
    return at < this.clock.latest - ORDER_SLACK_MS;
  }

  private async begin(call: RecordedCall, rehearsal: Rehearsal): Promise<void> {
    if (this.guard.policy.tools.get(call.tool)?.effect !== "read") this.freshReads.clear();
    this.keepRememberErrors(call, await rehearsal.begin());
    this.awaited.set(call, rehearsal);
  }

  private async finish(running: RecordedCall[]): Promise<void> {
    for (const call of running.splice(0)) if (!call.endsLater) await this.end(call, call.ending);
  }

  private async end(call: RecordedCall, ending: Ending): Promise<void> {
    if (ending.kind === "never_ran") return;
    const ended = await this.awaited.get(call)?.end(ending);
    // A write whose outcome is unknown may still be reported.
    if (ending.kind !== "unknown") this.awaited.delete(call);
    const judgement = this.judgements.get(call);
    if (!ended || !judgement) return;
    this.keepRememberErrors(call, ended.notes);
    judgement.checks.push(...ended.checks);
    if (ended.outcome.status === "withheld") judgement.withheld = ended.outcome.problems;
    if (ending.kind === "returned" && this.guard.policy.tools.get(call.tool)?.effect === "read") {
      this.freshReads.set(keyOf(call.tool, embedded(call.arguments)), ending.result);
    }
  }

  private keepRememberErrors({ tool }: RecordedCall, notes: readonly string[]): void {
    for (const message of notes)
      if (message.startsWith("Nothing was remembered")) this.rememberErrors.push({ tool, message });
  }
}

function keyOf(tool: string, args: unknown): string {
  return canonical([tool, args ?? {}]);
}

/** How full the guard found each limit that stopped a call. The export of one run lacks the others that filled it. */
function usageIn({ traced }: RecordedCall): RehearsalSetting["usedAtLeast"] {
  return traced?.stopped?.problems.flatMap(({ rule: id, message }) => {
    const { used, sum } = USED.exec(message.slice(-200))?.groups ?? {};
    return id !== undefined && Number.isFinite(Number(used))
      ? { id, used: Number(used), isSum: sum !== undefined }
      : [];
  });
}

function wasNotMade({ kind, result }: CheckResult): boolean {
  return result === "error" || (kind === "need" && result === "fail");
}

/** A trace writes each key as a `factKey`. One that has been damaged stays the text that it is. */
function entriesOf(table: JsonObject): Map<Json, Json> {
  const parsed = (key: string): Json => {
    try {
      return fromFactKey(key);
    } catch {
      return key;
    }
  };
  return new Map(Object.entries(table).map(([key, value]) => [parsed(key), value]));
}

function judgementOf(
  rehearsal: Rehearsal,
  { traced }: RecordedCall,
  { outOfOrder }: { outOfOrder: boolean },
): Judgement {
  const { verdict, undetermined, checks, lacksLookUp, wasFuller } = rehearsal;
  if (traced?.stopped?.stands) {
    const { code, problems } = traced.stopped;
    return {
      verdict: "deny",
      code: code as DenialCode,
      problems,
      checks: [],
      wouldDeny: [],
      lacks: undefined,
      asRecorded: true,
      outOfOrder,
    };
  }
  return {
    verdict: undetermined ? "undetermined" : verdict.verdict,
    code: verdict.verdict === "deny" && !undetermined ? verdict.code : undefined,
    problems: verdict.verdict === "allow" ? [] : verdict.problems,
    checks: [...checks],
    wouldDeny: verdict.wouldDeny ?? [],
    lacks: undetermined ? (lacksLookUp ? "fetch" : "setting") : undefined,
    asRecorded: wasFuller,
    outOfOrder,
  };
}
