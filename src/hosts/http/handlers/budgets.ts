import { recordAssistant, recordUser, type Step } from "../../../conversation/index.js";
import { Decimal, type RunStatus } from "../../../core/index.js";
import {
  contextOf,
  decideAnswer,
  type Exhausted,
  headOf,
  inputFault,
  MESSAGE_IDS,
  ONLY,
  outOfSteps,
  outOfTime,
  type Section,
  type State,
} from "../../../decide/index.js";
import type { BoundPolicy, Budgets } from "../../../policy/index.js";
import type { Decisions } from "../contract/index.js";
import { HttpProblem } from "./problems.js";

// The decision API does not see the model, so it holds a run to the policy's `input`, `budgets` and `answer` by what its
// client tells it. A budget that the policy does not write is infinite here.

/** How far the client's current run has come. */
interface Progress {
  readonly run: number;
  readonly steps: number;
  /** Since the last step. */
  readonly calls: number;
  readonly tokens: number;
  readonly cost: number;
  readonly blockedAnswers: number;
  readonly activeMs: number;
  /** When the time was last counted. */
  readonly at: number | undefined;
  readonly stopped?: Exhausted | undefined;
}

const PROGRESS: Section<Progress> = "api";
const COUNTED_BY_STEP = ["steps", "calls", "tokens", "cost", "timeMs"] as const;
const CLIENTS_OWN = { parseRetries: "parse_retries", retries: "retries", modelRetries: "model_retries" } as const;

function progressOf(state: State): Progress {
  const [stored, { run }] = [state.get(PROGRESS, ONLY), headOf(state)];
  if (stored?.run === run) return stored;
  return { run, steps: 0, calls: 0, tokens: 0, cost: 0, blockedAnswers: 0, activeMs: 0, at: undefined };
}

function needsSteps(budgets: Budgets): boolean {
  return COUNTED_BY_STEP.some((name) => Number.isFinite(budgets[name]));
}

/** What of a policy the service cannot hold its clients to, in sentences for whoever starts it. */
export function unenforced({ budgets, answer }: BoundPolicy): string[] {
  const sentences = Object.entries(CLIENTS_OWN)
    .filter(([name]) => Number.isFinite(budgets[name as keyof Budgets]))
    .map(([, key]) => `budgets.${key} counts retries in the client's own loop, so the client must keep it.`);
  if (answer.rules.length > 0 || answer.redact || answer.from)
    sentences.push(
      "The policy's `answer` applies to the text that a client sends to /answer. Send every answer there.",
    );
  return sentences;
}

export function beginRun(step: Step, policy: BoundPolicy, text: string, id: string | undefined): void {
  const { minLength = 0, maxLength = Number.POSITIVE_INFINITY } = policy.input;
  const isRetry = id !== undefined && step.state.get(MESSAGE_IDS, `user ${id}`) !== undefined;
  const fault = inputFault(text, headOf(step.state).run + 1, { minLength, maxLength }, policy.budgets);
  if (fault && !isRetry) throw new HttpProblem(422, "bad_input", fault);
  recordUser(step, policy, text, id);
}

/** Counts the last reply's usage and the request that is about to be made. Gives the budget that allows none. */
export function countStep({ state, now }: Step, budgets: Budgets, usage: Decisions.Usage): Exhausted | undefined {
  const last = progressOf(state);
  if (last.stopped) return last.stopped;
  const lacks =
    (budgets.cost !== undefined && usage?.cost === undefined) || (Number.isFinite(budgets.tokens) && !usage);
  if (last.steps > 0 && lacks) {
    const what = budgets.cost === undefined ? "`usage`" : "`usage`, with its `cost`";
    throw new HttpProblem(422, "usage_required", `The policy's budgets need the last reply's ${what}.`);
  }
  const tokens = last.tokens + (usage ? usage.input_tokens + usage.output_tokens : 0);
  const cost = Decimal.of(last.cost)
    .plus(Decimal.of(usage?.cost ?? 0))
    .toNumber();
  const activeMs = last.activeMs + Math.max(0, now - (last.at ?? now));
  let stopped = activeMs >= budgets.timeMs ? outOfTime(budgets) : outOfSteps(last.steps, budgets);
  if (tokens >= budgets.tokens) stopped = spent("token_budget", `The run has used ${tokens} tokens`, "tokens");
  if (cost >= (budgets.cost ?? Number.POSITIVE_INFINITY))
    stopped = spent("cost_budget", `The run has cost ${cost}`, "cost");
  state.set(PROGRESS, ONLY, { ...last, steps: last.steps + 1, calls: 0, tokens, cost, activeMs, at: now, stopped });
  return stopped;
}

export function limitsCalls(budgets: Budgets): boolean {
  return needsSteps(budgets) || Number.isFinite(budgets.answerRetries);
}

/** Gives the reason why the budgets allow no further call. */
export function countCall({ state }: Step, budgets: Budgets): string | undefined {
  const progress = progressOf(state);
  if (progress.stopped) return progress.stopped.reason;
  if (progress.steps === 0 && needsSteps(budgets)) {
    const detail = "The policy has budgets, so POST /step before each request to the model. This run has had none.";
    throw new HttpProblem(409, "step_required", detail);
  }
  if (progress.calls >= budgets.calls) return `One reply may have ${budgets.calls} calls, which is budgets.calls.`;
  if (Number.isFinite(budgets.calls)) state.set(PROGRESS, ONLY, { ...progress, calls: progress.calls + 1 });
  return undefined;
}

/** Leaves the time in which a person decided out of the run's. */
export function skipWait({ state, now }: Step): void {
  state.set(PROGRESS, ONLY, { ...progressOf(state), at: now });
}

export function judgeAnswer(step: Step, { answer, budgets }: BoundPolicy, text: string): Decisions.Verdict {
  const { state, now, events } = step;
  const progress = progressOf(state);
  if (progress.stopped) return stoppedBy(progress.stopped);
  const { verdict } = decideAnswer(answer, text, { state, now, context: contextOf(state) });
  if (verdict.verdict === "allow") {
    recordAssistant(step, verdict.answer);
    events.push({ type: "assistant_said", text: verdict.answer });
    return { status: "ok", answer: verdict.answer, would_deny: verdict.wouldDeny };
  }
  const { problems } = verdict;
  events.push({ type: "answer_blocked", problems });
  const blockedAnswers = progress.blockedAnswers + 1;
  const stopped =
    blockedAnswers > budgets.answerRetries
      ? spent("answer_blocked", `The answer broke a rule ${blockedAnswers} times`, "answer_retries")
      : undefined;
  state.set(PROGRESS, ONLY, { ...progress, blockedAnswers, stopped });
  if (stopped) return { ...stoppedBy(stopped), problems };
  const reasons = problems.map(({ message }) => message).join(" ");
  const message = `Your answer was not shown to the user. ${reasons} Correct it and answer again.`;
  return { status: "denied", message, problems, would_deny: verdict.wouldDeny };
}

export function stoppedBy({ status, reason }: Exhausted): Decisions.Verdict {
  return { status: "stopped", code: status, message: reason };
}

function spent(status: RunStatus, what: string, setting: string): Exhausted {
  return { status, reason: `${what}. Raise budgets.${setting} to allow more.` };
}
