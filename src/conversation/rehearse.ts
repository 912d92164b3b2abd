import { mintCallId, type Outcome } from "../core/index.js";
import {
  type AnswerVerdict,
  type BegunCall,
  type CheckedCall,
  type CheckResult,
  checkCall,
  contextOf,
  countLimits,
  decideAnswer,
  type Explain,
  type Fact,
  Findings,
  factsFrom,
  IN_DOUBT,
  identitiesOf,
  lookUpsFor,
  type Proposal,
  propose,
  readResult,
  scopeOf,
} from "../decide/index.js";
import { EvaluationError } from "../policy/index.js";
import { begin, decideIn } from "./authorize.js";
import { verdictOf } from "./conversation.js";
import { markIncomplete } from "./facts.js";
import type { HostConversation } from "./host.js";
import { lookUp } from "./look-ups.js";
import { report } from "./report.js";
import type { Setup } from "./setup.js";
import type { Step } from "./steps.js";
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
  lookUp?(tool: string, args: unknown): { readonly result: unknown } | undefined;
}

export interface Rehearsal {
  readonly verdict: Verdict;
  /** The verdict is a denial only because the log lacks a time, a context or a look-up. */
  readonly undetermined: boolean;
  /** The checks of the stages that the call reached, in order. */
  readonly checks: readonly CheckResult[];
  /** Counts the call, notes its `on: attempt` facts and forgets, whatever the verdict. Gives what could not be noted. */
  begin(): Promise<string[]>;
  /** After `begin`: judges the result and learns from it as a real call would. Undefined for a tool that the policy lacks. */
  end(ending: RecordedEnding): Promise<RehearsedEnding | undefined>;
}

/** `returned` is sorted into success and failure by the policy; `failed` is a result that the log flags as an error. */
export type RecordedEnding =
  | { readonly kind: "returned" | "failed"; readonly result: unknown }
  /** Threw or timed out. With `callId`, a write stays in doubt until it is reconciled under that id. */
  | { readonly kind: "unknown"; readonly callId?: string | undefined };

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

  const decision =
    checked.kind === "deny"
      ? checked
      : await steps.run((step) => decideIn(step, { ...request, checked }, undefined, { ...known(step), explain }));
  const findings = "findings" in decision ? decision.findings : undefined;
  const undetermined = decision.kind === "deny" ? undefined : findings?.undetermined;
  let begun: BegunCall | undefined;
  return {
    verdict: verdictOf(undetermined && findings ? { ...undetermined, findings, counted: [] } : decision, ran?.args),
    undetermined: undetermined !== undefined,
    checks: findings?.checks ?? [],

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
        const summary = { callId: mintCallId(), tool: name, arguments: proposal.text, reply };
        begun = begin(step, summary, ran, { attempts, counted, findings: fresh }, request);
        return notes;
      });
    },

    async end(recorded) {
      if (!ran || !begun) return undefined;
      const call = recorded.kind === "unknown" && recorded.callId ? { ...begun, callId: recorded.callId } : begun;
      const read = recorded.kind === "unknown" ? undefined : await readResult(ran.tool, recorded.result);
      const ending = read
        ? { ...read, isError: read.isError || recorded.kind === "failed" }
        : ({ kind: "broken", code: "timeout" } as const);
      return steps.run((step) => {
        const circumstances = { ...known(step), fetched, explain };
        const given = {
          policy,
          tool: ran.tool.policy,
          args: ran.args,
          ending,
          notes: [],
          keep: false,
          listed: policy.reads.has("calls"),
          circumstances,
        };
        const { outcome, checks = [], notes } = report(step, call, given);
        // A doubt stands only where the log can also say that it was reconciled.
        if (call === begun) step.state.delete(IN_DOUBT, call.callId);
        return { outcome, checks, notes };
      });
    },
  };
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
  const lookUps = wanted.map((one) => {
    const lacking = !one.error && !setting.lookUp?.(one.tool, one.args);
    return lacking ? { ...one, error: new EvaluationError(`The log has no look-up of ${one.name}.`, "fetch") } : one;
  });
  const { fetched } = await lookUp(lookUps, setup, { context }, async ({ tool }, { tool: name, args }) => ({
    ending: await readResult(tool, setting.lookUp?.(name, args)?.result),
    notes: [],
  }));
  return fetched;
}
