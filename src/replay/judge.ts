import type { DenialCode, Problem, ShadowProblem, Tool } from "../core/index.js";
import { canonical, isObject, type Json, type JsonObject } from "../core/index.js";
import type { CheckResult, HostConversation, HostGuard, Rehearsal } from "../guard/host.js";
import { createHostGuard, memoryLedger } from "../guard/index.js";
import type { BoundPolicy, Policy } from "../policy/index.js";
import { fromFactKey } from "../policy/index.js";
import type { RecordedCall, Step } from "./recording.js";

export const VERDICTS = ["allow", "deny", "hold", "undetermined"] as const;
export type VerdictName = (typeof VERDICTS)[number];

export interface Judgement {
  readonly verdict: VerdictName;
  readonly code: DenialCode | undefined;
  readonly problems: readonly Problem[];
  readonly checks: readonly CheckResult[];
  readonly wouldDeny: readonly ShadowProblem[];
  /** It counts against a shared window that has already seen a later call. */
  readonly outOfOrder: boolean;
}

/** What stands in where a log has no time or context of its own. */
export interface Assumptions {
  readonly now?: number | undefined;
  readonly context?: JsonObject | undefined;
}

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
  private readonly guard: HostGuard;
  private readonly clock: Clock = { now: 0, latest: 0 };
  private readonly assumed: Assumptions;

  /** Throws `ConfigError` if the policy does not fit the tools. */
  constructor(policy: Policy, tools: readonly Tool[], assumed: Assumptions = {}) {
    this.guard = createHostGuard({ tools, policy, ledger: memoryLedger(), clock: () => this.clock.now });
    this.policy = this.guard.policy;
    this.assumed = assumed;
  }

  open(): Hearing {
    return new Hearing(this.guard, this.clock, this.assumed);
  }
}

/** Takes one recorded conversation through the guard. Facts and limits follow the recording, whatever the verdict. */
export class Hearing {
  private readonly guard: HostGuard;
  private readonly clock: Clock;
  private readonly assumed: Assumptions;
  private opened: HostConversation | undefined;
  /** The context that the log gave last. */
  private context: string | undefined;
  private readonly awaited = new Map<RecordedCall, Rehearsal>();

  constructor(guard: HostGuard, clock: Clock, assumed: Assumptions) {
    this.guard = guard;
    this.clock = clock;
    this.assumed = assumed;
  }

  /** Gives a judgement for each call of a turn, and none for any other step. */
  async play(step: Step): Promise<Judgement[]> {
    if (step.kind === "turn") return this.playTurn(step.calls);
    if (step.kind === "user") this.conversation.user(step.text);
    else if (step.kind === "opened") this.reopen(step.context, step.facts);
    else if (step.kind === "reconciled") await this.conversation.reconcile(step.callId, step);
    else if (step.kind === "approved") await this.begin(step.call, await this.rehearse(step.call, step.at));
    else if (step.kind === "result") {
      await this.awaited.get(step.call)?.end(step.ending);
      this.awaited.delete(step.call);
    }
    return [];
  }

  private get conversation(): HostConversation {
    this.opened ??= this.guard.open({ context: this.assumed.context });
    return this.opened;
  }

  private reopen(context: JsonObject, seeded: JsonObject = {}): void {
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
    for (const call of calls) {
      const writes = this.guard.policy.tools.get(call.tool)?.effect === "write";
      if (writes) await this.finish(running);
      const rehearsal = await this.rehearse(call, call.at);
      judgements.push(judgementOf(rehearsal, this.isOutOfOrder(call)));
      if (call.ending.kind === "never_ran") continue;
      await this.begin(call, rehearsal);
      running.push(call);
      if (writes) await this.finish(running);
    }
    await this.finish(running);
    return judgements;
  }

  private async rehearse(call: RecordedCall, at: number | undefined): Promise<Rehearsal> {
    const now = at ?? this.assumed.now;
    this.clock.now = now ?? this.clock.now;
    const hasContext = (this.context ?? this.assumed.context) !== undefined;
    const rehearsal = await this.conversation.rehearse(call.tool, call.arguments, { now, hasContext });
    if (this.context !== "{}" || this.assumed.context || !rehearsal.checks.some(wasNotMade)) return rehearsal;
    // A trace records `{}` where the host gave no context. That suits a policy that can do without one, and no other.
    const without = await this.conversation.rehearse(call.tool, call.arguments, { now, hasContext: false });
    return without.undetermined ? without : rehearsal;
  }

  private isOutOfOrder({ tool, at }: RecordedCall): boolean {
    const limits = this.guard.policy.tools.get(tool)?.limits ?? [];
    if (at === undefined || !limits.some((limit) => limit.across === "all" && limit.withinMs)) return false;
    this.clock.latest = Math.max(this.clock.latest, at);
    return at < this.clock.latest - ORDER_SLACK_MS;
  }

  private async begin(call: RecordedCall, rehearsal: Rehearsal): Promise<void> {
    await rehearsal.begin();
    this.awaited.set(call, rehearsal);
  }

  private async finish(running: RecordedCall[]): Promise<void> {
    for (const call of running.splice(0)) {
      const { ending } = call;
      if (ending.kind === "running" || ending.kind === "never_ran") continue;
      await this.awaited.get(call)?.end(ending);
      // A result that is missing from its turn may still come.
      if (ending.kind !== "unknown") this.awaited.delete(call);
    }
  }
}

function wasNotMade({ kind, result }: CheckResult): boolean {
  return result === "error" || (kind === "need" && result === "fail");
}

/** A trace writes each key as a `factKey`. One that has been damaged stays the text that it is. */
function entriesOf(table: JsonObject): Map<Json, Json> {
  const keyOf = (key: string): Json => {
    try {
      return fromFactKey(key);
    } catch {
      return key;
    }
  };
  return new Map(Object.entries(table).map(([key, value]) => [keyOf(key), value]));
}

function judgementOf({ verdict, undetermined, checks }: Rehearsal, outOfOrder: boolean): Judgement {
  return {
    verdict: undetermined ? "undetermined" : verdict.verdict,
    code: verdict.verdict === "deny" && !undetermined ? verdict.code : undefined,
    problems: verdict.verdict === "allow" ? [] : verdict.problems,
    checks,
    outOfOrder,
    wouldDeny: verdict.wouldDeny ?? [],
  };
}
