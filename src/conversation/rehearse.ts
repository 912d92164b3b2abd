import { Decimal, mintCallId, type Outcome } from "../core/index.js";
import {
  type AnswerVerdict,
  type BegunCall,
  type CheckedCall,
  type CheckResult,
  changeHead,
  checkCall,
  contextOf,
  countLimits,
  type Decision,
  decide,
  decideAnswer,
  type Explain,
  type Fact,
  Findings,
  factsFrom,
  IN_DOUBT,
  identitiesOf,
  judgeResult,
  type LookUp,
  lookUpsFor,
  type Proposal,
  propose,
  readResult,
  type Situation,
  SUCCEEDED,
  scopeOf,
} from "../decide/index.js";
import { EvaluationError, type Rule, type ToolPolicy } from "../policy/index.js";
import { begin, decideIn, verdictOf } from "./authorize.js";
import { markIncomplete } from "./facts.js";
import type { HostConversation } from "./host.js";
import { lookUp } from "./look-ups.js";
import { report } from "./report.js";
import type { Setup } from "./setup.js";
import type { Step } from "./steps/index.js";
import type { Verdict } from "./types.js";

export interface RehearsalSetting {
  /** When the call was made, if the log says. */
  readonly now: number | undefined;
  /** Whether the conversation was opened with its real context. */
  readonly hasContext: boolean;
  readonly reply?: string | undefined;
  /** The default is `objections`. */
  readonly explain?: Explain | undefined;
  /** What the log shows that a fetched tool returned for these arguments. Without that, the call is undetermined. */
  readonly lookUp?: ((wanted: LookUp) => { readonly result: unknown } | undefined) | undefined;
  /** With it, a write is in doubt while it runs and if it ends unknown, until it is reconciled under this id. */
  readonly callId?: string | undefined;
  /** How full the log says that some shared limits were. It may lack the conversations that filled them. */
  readonly usedAtLeast?: readonly { readonly id: string; readonly used: number; readonly isSum: boolean }[] | undefined;
}

export interface Rehearsal {
  readonly verdict: Verdict;
  /** The verdict is a denial only because the log lacks a time, a context or a look-up. */
  readonly undetermined: boolean;
  readonly lacksLookUp: boolean;
  /** A shared limit was fuller, by `usedAtLeast`, than the replay had counted. */
  readonly wasFuller: boolean;
  /** The checks of the stages that the call reached, in order. */
  readonly checks: readonly CheckResult[];
  /** How the result rules would meet a result. It changes nothing. */
  checkResult(result: unknown): Promise<readonly CheckResult[]>;
  /** Counts the call, notes its `on: attempt` facts and forgets, whatever the verdict. Gives what could not be noted. */
  begin(): Promise<string[]>;
  /** After `begin`: judges the result and learns from it as a real call would. Undefined for a tool that the policy lacks. */
  end(ending: RecordedEnding): Promise<RehearsedEnding | undefined>;
}

/** `returned` is sorted into success and failure by the policy; `failed` is a result that the log flags as an error. */
export type RecordedEnding =
  | { readonly kind: "returned" | "failed"; readonly result: unknown }
  /** `unknown`: it threw or timed out. `withheld`: it succeeded, and the log lacks the result that the model never saw. */
  | { readonly kind: "unknown" | "withheld" };

export interface RehearsedEnding {
  readonly outcome: Outcome;
  /** Of the result rules. */
  readonly checks: readonly CheckResult[];
  /** Such as a `remember` that errored. */
  readonly notes: readonly string[];
}

/** Judges a recorded call by the live stages, and lets the recording, not the verdict, move facts and limits. */
export async function rehearse(
  conversation: HostConversation,
  name: string,
  args: unknown,
  setting: RehearsalSetting,
): Promise<Rehearsal> {
  const { setup, steps } = conversation;
  const { policy } = setup;
  const { explain = "objections", reply } = setting;
  const proposal = propose(name, args, setup.argumentLimits);
  const checked = await checkCall(setup.offered, proposal);
  const ran = checked.kind === "checked" ? checked : asItRan(setup, proposal);
  const known = ({ state }: Step) => ({ now: setting.now, context: setting.hasContext ? contextOf(state) : undefined });
  const fetched = ran?.tool.policy.fetch.length ? await lookUpInLog(conversation, ran, setting, known) : undefined;
  const request = { policy, name, text: proposal.text, options: { reply }, fetched };

  const counted =
    checked.kind === "deny"
      ? checked
      : await steps.run((step) => decideIn(step, request, checked, { replayed: { ...known(step), explain } }));
  const readings = "counted" in counted ? fullerReadings(counted, setting) : undefined;
  const decision =
    readings && checked.kind === "checked"
      ? await steps.run((step) =>
          decide(checked, { ...known(step), policy, state: step.state, shared: { readings }, fetched, reply, explain }),
        )
      : counted;
  const findings = "findings" in decision ? decision.findings : undefined;
  const undetermined = decision.kind === "deny" ? undefined : findings?.undetermined;
  let begun: BegunCall | undefined;
  return {
    verdict: verdictOf(undetermined && findings ? { ...undetermined, findings, counted: [] } : decision, ran?.args),
    undetermined: undetermined !== undefined,
    lacksLookUp: [...(fetched?.values() ?? [])].some((one) => one instanceof EvaluationError && one.lacks === "fetch"),
    wasFuller: readings !== undefined,
    checks: findings?.checks ?? [],

    async checkResult(result) {
      if (!ran || ran.tool.policy.result.rules.length === 0) return [];
      const ending = await readResult(ran.tool, result);
      return steps.run((step) => {
        const scope = scopeOf({ ...known(step), state: step.state, fetched }, ran.args);
        scope.result = ending.value;
        return judgeResult(ending, { callId: "", tool: ran.tool.policy, policy, scope, explain }).checks ?? [];
      });
    },

    async begin() {
      if (!ran) return [];
      return steps.run((step) => {
        const situation = { ...known(step), policy, state: step.state, shared: {}, fetched };
        const fresh = new Findings(scopeOf(situation, ran.args));
        const notes: string[] = [];
        const attempts = ran.tool.policy.remember.flatMap((entry): Fact[] => {
          try {
            return entry.on === "attempt" ? factsFrom(entry, fresh.scope) : [];
          } catch (error) {
            markIncomplete(step, entry, error);
            notes.push(`Nothing was remembered in ${entry.table}: ${(error as Error).message}`);
            return [];
          }
        });
        const counted = countLimits(ran.tool.policy.limits, fresh, situation);
        step.asks.charges = counted.flatMap(({ charge }) =>
          charge.across === "all" ? { ...charge, over: undefined } : [],
        );
        const summary = { callId: setting.callId ?? mintCallId(), tool: name, arguments: proposal.text, reply };
        begun = begin(step, summary, ran, { attempts, counted, findings: fresh }, request);
        if (setting.callId && begun.effect === "write") step.state.set(IN_DOUBT, begun.callId, begun);
        return notes;
      });
    },

    async end(recorded) {
      if (!ran || !begun) return undefined;
      const call = begun;
      const read = "result" in recorded ? await readResult(ran.tool, recorded.result) : NO_RESULT;
      const ending =
        recorded.kind === "unknown"
          ? ({ kind: "broken", code: "timeout" } as const)
          : { ...read, isError: read.isError || recorded.kind === "failed" };
      return steps.run((step) => {
        const circumstances = { ...known(step), fetched, explain };
        const given = {
          policy,
          tool: recorded.kind === "withheld" ? withholding(ran.tool.policy) : ran.tool.policy,
          args: ran.args,
          ending,
          notes: [],
          keep: false,
          listed: policy.reads.has("calls"),
          circumstances,
        };
        const { outcome, checks = [], notes } = report(step, step.state.get(IN_DOUBT, call.callId) ?? call, given);
        // A doubt stands only where the log can also say that it was reconciled.
        if (!setting.callId) step.state.delete(IN_DOUBT, call.callId);
        return { outcome, checks: recorded.kind === "withheld" ? [] : checks, notes };
      });
    },
  };
}

const NO_RESULT = { kind: "returned", result: undefined, value: undefined, isError: false } as const;

/** The tool with one result rule, which always fails. */
function withholding(tool: ToolPolicy): ToolPolicy {
  const rule = {
    id: "withheld",
    says: "The log withholds this result.",
    otherwise: "deny",
    shadow: false,
    require: { evaluate: () => false, explain: () => [] },
  };
  return { ...tool, failedWhen: [], result: { rules: [rule as unknown as Rule], redact: undefined } };
}

/** The readings of the shared limits, if the log shows one to have been fuller than the replay's own ledger. */
function fullerReadings(
  { counted }: Decision,
  { usedAtLeast = [] }: RehearsalSetting,
): Situation["shared"]["readings"] {
  const shared = counted.filter(({ charge }) => charge.across === "all");
  const recorded = shared.map(
    ({ charge, use }) => usedAtLeast.find(({ id, isSum }) => id === use.id && isSum === charge.isSum)?.used ?? 0,
  );
  if (shared.every(({ use }, at) => use.used >= (recorded[at] as number))) return undefined;
  return new Map(
    shared.map(({ charge: { key, amount, max }, use }, at) => {
      const used = Math.max(use.used, recorded[at] as number);
      return [key, { used, over: Decimal.of(used).plus(Decimal.of(amount)).compare(Decimal.of(max)) > 0 }];
    }),
  );
}

/** Makes the writes that have succeeded so far no ground for `duplicate`, for a scenario that repeats a call on purpose. */
export function forgetSuccesses(conversation: HostConversation): Promise<void> {
  return conversation.update(({ state }) => {
    for (const identity of [...state.all(SUCCEEDED).keys()]) state.delete(SUCCEEDED, identity);
    changeHead(state, { lastWrite: { identities: [], at: 0 } });
  });
}

/** As `checkAnswer`, with how each rule fared. */
export function rehearseAnswer(
  conversation: HostConversation,
  text: string,
  explain: Explain,
): Promise<{ verdict: AnswerVerdict; checks: readonly CheckResult[] }> {
  const { answer } = conversation.setup.policy;
  return conversation.steps.run(({ state, now }) =>
    decideAnswer(answer, text, { state, now, context: contextOf(state), explain }),
  );
}

/** The recorded tool ran even if the guard would have refused its arguments, or hidden it. */
function asItRan({ tools }: Setup, { name, text, parsed }: Proposal): CheckedCall | undefined {
  const tool = tools.get(name);
  const args = parsed.problem ? {} : parsed.value;
  return tool && { kind: "checked", tool, text, args, identities: identitiesOf(name, args, args), fixes: undefined };
}

async function lookUpInLog(
  { setup, steps, context }: HostConversation,
  call: CheckedCall,
  setting: RehearsalSetting,
  known: (step: Step) => { now: number | undefined; context: HostConversation["context"] | undefined },
): Promise<ReadonlyMap<string, unknown>> {
  const wanted = await steps.run((step) => lookUpsFor(call, { ...known(step), state: step.state }));
  const logged = new Map(wanted.map((one) => [one.name, one.error ? undefined : setting.lookUp?.(one)]));
  const lookUps = wanted.map((one) => {
    const lacking = !one.error && !logged.get(one.name);
    return lacking ? { ...one, error: new EvaluationError(`The log has no look-up of ${one.name}.`, "fetch") } : one;
  });
  const { fetched } = await lookUp(lookUps, setup, { context }, async ({ tool }, { name }) => ({
    ending: await readResult(tool, logged.get(name)?.result),
    notes: [],
  }));
  return fetched;
}
