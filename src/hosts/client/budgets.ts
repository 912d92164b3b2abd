import type { HostConversation, Step } from "../../conversation/index.js";
import { areValidPrices, ConfigError, type Prices, type Problem, type TokenUsage } from "../../core/index.js";
import {
  addUsage,
  contextOf,
  decideAnswer,
  type Exhausted,
  NO_USAGE,
  ONLY,
  reportedUsage,
  type Section,
} from "../../decide/index.js";
import type { BoundPolicy } from "../../policy/index.js";
import {
  correctionOf,
  countsTokens,
  endRun,
  exhausted,
  judgesText,
  PROGRESS,
  type Progress,
  progressOf,
  RunStoppedError,
  tally,
  tooManyCalls,
} from "../adapter/index.js";

// A loop written by hand shows the guard its replies and not its requests, so a run is stopped one request late.

export interface CountedReply {
  /** Names it in the conversation. Undefined if an equal reply may be a new one. */
  readonly key: string | undefined;
  readonly text: string;
  /** The guard's ids of its calls. */
  readonly callIds: readonly string[];
  readonly isComplete: boolean;
  readonly usage: TokenUsage | undefined;
}

export interface Judged {
  /** Why none of its calls may run. */
  readonly obstacle?: string | undefined;
  /** What to tell the model of an answer that may not be shown. */
  readonly correction?: string | undefined;
  readonly stop?: Exhausted | undefined;
}

/** By the reply's key, so that a reply which is given again is not counted again. */
const JUDGED: Section<Judged> = "client-reply";
/** When the run's time was last counted. */
const TIMED: Section<{ run: number; at: number }> = "client-timed";

/** Holds a reply to the `input`, `budgets` and `answer` that the policy writes. Throws `RunStoppedError` past them. */
export async function judgeReply(
  conversation: HostConversation,
  reply: CountedReply,
  prices: Prices | undefined,
): Promise<Judged> {
  const policy = { ...conversation.setup.policy, ...conversation.setup.policy.written };
  const { answerRetries, ...budgets } = policy.budgets;
  const limits = [...Object.values(budgets), ...Object.values(policy.input)];
  checkEnforceable(policy, reply, prices);
  if (!limits.some(Number.isFinite) && !judgesText(policy)) return {};
  const judged = await conversation.update((step) => {
    const { state, now } = step;
    const [before, timed] = [progressOf(state), state.get(TIMED, ONLY)];
    state.set(TIMED, ONLY, { run: before.run, at: now });
    // A loop that waits for a person gives the reply again, so that wait costs the run no time.
    const earlier = reply.key && state.get(JUDGED, reply.key);
    if (earlier) return earlier;
    const activeMs = before.activeMs + (timed?.run === before.run ? Math.max(0, now - timed.at) : 0);
    const usage = addUsage(before.usage, reportedUsage(reply.usage, prices) ?? NO_USAGE);
    const first = count(step, { ...before, activeMs, usage }, policy, reply);
    if (reply.key) state.set(JUDGED, reply.key, first);
    return first;
  });
  if (judged.stop) throw new RunStoppedError(judged.stop);
  return judged;
}

function checkEnforceable(policy: BoundPolicy, { usage }: CountedReply, prices: Prices | undefined): void {
  const refuse = (part: string, fix: string): never => {
    throw new ConfigError([{ message: `runToolCalls cannot enforce "${part}".`, fix }]);
  };
  if (prices && !areValidPrices(prices))
    throw new ConfigError("`prices` needs `input` and `output`, each a number for a million tokens.");
  if (policy.answer.from) refuse("answer.from", "Your loop takes its answer from a reply. Remove it from this policy.");
  if (Number.isFinite(policy.budgets.modelRetries))
    refuse("budgets.model_retries", "Remove it from this policy, and set your client's maxRetries.");
  if (policy.budgets.cost !== undefined && !prices) refuse("budgets.cost", "Pass the model's prices: { prices }.");
  if (countsTokens(policy) && !reportedUsage(usage, prices)) {
    const fix = "This reply has no usage. For a Chat stream, set stream_options: { include_usage: true }.";
    refuse(policy.budgets.cost === undefined ? "budgets.tokens" : "budgets.cost", fix);
  }
}

function count(step: Step, before: Progress, policy: BoundPolicy, reply: CountedReply): Judged {
  const { state } = step;
  const { progress, stop: repeating } = tally(state, before, policy);
  const stop = repeating ?? exhausted(state, progress, policy) ?? overspent(progress, policy);
  if (stop) {
    // The latest calls stay uncounted, so that the run's next reply is stopped too.
    state.set(PROGRESS, ONLY, before);
    endRun(step, progress, stop);
    return { stop };
  }
  const { callIds, text, isComplete } = reply;
  const obstacle = tooManyCalls(callIds.length, policy.budgets);
  const isAnswer = callIds.length === 0 && text.trim() !== "" && judgesText(policy);
  const problems = isAnswer ? problemsOf(step, policy, text) : undefined;
  if (problems) step.events.push({ type: "answer_blocked", problems });
  state.set(PROGRESS, ONLY, {
    ...progress,
    steps: progress.steps + 1,
    unusable: obstacle || (callIds.length > 0 && !isComplete) ? progress.unusable + 1 : 0,
    blockedAnswers: progress.blockedAnswers + Number(problems !== undefined),
    latest: callIds,
  });
  return { obstacle, correction: problems && correctionOf(problems) };
}

function overspent({ usage }: Progress, { budgets }: BoundPolicy): Exhausted | undefined {
  const { totalTokens, cost = 0 } = usage;
  if (totalTokens > budgets.tokens) {
    const reason = `The run has used ${totalTokens} tokens. Raise budgets.tokens to allow more.`;
    return { status: "token_budget", reason };
  }
  if (cost <= (budgets.cost ?? Infinity)) return undefined;
  return { status: "cost_budget", reason: `The run has cost ${cost}. Raise budgets.cost to allow more.` };
}

/** The program shows the reply's own text, so an answer that the policy would cut or redact goes back to the model. */
function problemsOf({ state, now }: Step, { answer }: BoundPolicy, text: string): readonly Problem[] | undefined {
  const { verdict } = decideAnswer(answer, text, { state, now, context: contextOf(state) });
  if (verdict.verdict === "deny") return verdict.problems;
  if (verdict.answer === text.trim()) return undefined;
  return [{ message: `It is too long, or holds something private. This much may be shown: ${verdict.answer}` }];
}
