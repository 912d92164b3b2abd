import type { HostConversation, Step } from "../../conversation/index.js";
import {
  type Prices,
  type Problem,
  type RunStatus,
  SHAPE_CODES,
  type ShadowProblem,
  type Usage,
} from "../../core/index.js";
import {
  addUsage,
  allowanceFor,
  ENDED,
  type Exhausted,
  inputFault,
  outOfSteps,
  outOfTime,
  type State,
  USER_MESSAGES,
} from "../../decide/index.js";
import type { BoundPolicy, Budgets } from "../../policy/index.js";
import { notesOf, type Progress, progressOf } from "./records.js";

/** The policy's `input`, `budgets` or `answer` has ended the run. The message names the setting. */
export class RunStoppedError extends Error {
  override readonly name = "RunStoppedError";
  readonly status: RunStatus;

  constructor({ status, reason }: Exhausted) {
    super(reason);
    this.status = status;
  }
}

const TOKENS_PER_BYTE = 1 / 3;
/** A picture costs about this much, however many bytes it has. */
const FILE_BYTES = 4500;
const FILE_KEYS = new Set(["data", "image", "image_url", "file", "file_data"]);

/** Stops the run if the policy does not take this message. */
export async function checkInput(conversation: HostConversation, text: string): Promise<void> {
  const reason = faultOf(text, 0, conversation.setup.policy);
  if (reason === undefined) return;
  const stop = { status: "bad_input", reason } as const;
  await conversation.update((step) => endRun(step, progressOf(step.state), stop));
  throw new RunStoppedError(stop);
}

export function faultOf(text: string, run: number, { input, budgets }: BoundPolicy): string | undefined {
  return inputFault(text, run, { minLength: input.minLength ?? 0, maxLength: input.maxLength ?? Infinity }, budgets);
}

export function endRun(
  { events }: Step,
  { steps, validationErrors, usage }: Progress,
  ending: { status: RunStatus; reason?: string; wouldDeny?: readonly ShadowProblem[] | undefined },
): void {
  events.push({ type: "run_ended", ...ending, steps, validationErrors, usage });
}

/** Counts how the latest reply's calls ended, and finds the answer that one of them gave. */
export function tally(
  state: State,
  progress: Progress,
  { answer: { from }, budgets }: BoundPolicy,
): { progress: Progress; answer?: string | undefined; stop?: Exhausted | undefined } {
  const ended = progress.latest.flatMap((id) => state.get(ENDED, id) ?? []);
  const codes = ended.map(({ outcome }) => (outcome.status === "denied" ? outcome.code : undefined));
  const given = ended.find(({ tool }) => tool === from?.tool)?.outcome;
  const isBlocked = given?.status === "withheld" || (given?.status === "denied" && given.code === "policy");
  const counted = {
    ...progress,
    latest: [],
    validationErrors: progress.validationErrors + codes.filter((code) => SHAPE_CODES.has(code)).length,
    rateLimited: progress.rateLimited + Number(codes.includes("rate_limit")),
    blockedAnswers: progress.blockedAnswers + Number(isBlocked),
  };
  const reason = `The model asked again for a call that had run ${budgets.repeats} times, which is budgets.repeats.`;
  const stop = codes.includes("repeating") ? ({ status: "repeating", reason } as const) : undefined;
  return { progress: counted, answer: given?.status === "ok" ? given.answer : undefined, stop };
}

/** The budget that allows no further request, if there is one. */
export function exhausted(state: State, progress: Progress, policy: BoundPolicy): Exhausted | undefined {
  const { budgets } = policy;
  const { run, steps, unusable, failures, blockedAnswers, rateLimited, activeMs } = progress;
  const fault = run > 0 ? faultOf(state.get(USER_MESSAGES, String(run - 1)) ?? "", run, policy) : undefined;
  const over = (status: RunStatus, what: string, setting: string): Exhausted => ({
    status,
    reason: `${what}. Raise budgets.${setting} to allow more.`,
  });
  if (fault) return { status: "bad_input", reason: fault };
  if (blockedAnswers > budgets.answerRetries)
    return over("answer_blocked", `The answer broke a rule ${blockedAnswers} times`, "answer_retries");
  if (unusable > 0 && unusable >= budgets.parseRetries)
    return over("parse_budget", `The model's reply could not be used ${unusable} times in a row`, "parse_retries");
  if (rateLimited > budgets.retries) return over("refused", `${rateLimited} turns met a rate limit`, "retries");
  if (failures > budgets.modelRetries)
    return over("model_error", `The model failed ${failures} times in a row`, "model_retries");
  return activeMs >= budgets.timeMs ? outOfTime(budgets) : outOfSteps(steps, budgets);
}

export function tooManyCalls(count: number, { calls: most }: Budgets): string | undefined {
  return count > most ? `Your reply has ${count} calls, so none ran. Send at most ${most} at a time.` : undefined;
}

/** Whether the policy may block or change what the model says. */
export function judgesText({ answer: { rules, redact, from, maxLength } }: BoundPolicy): boolean {
  return rules.length > 0 || redact !== undefined || from !== undefined || Number.isFinite(maxLength);
}

export function correctionOf(problems: readonly Problem[]): string {
  const reasons = problems.map(({ message }) => message).join(" ");
  return `Your answer was not shown to the user. ${reasons} Correct it and answer again.`;
}

export function countsTokens({ budgets }: BoundPolicy): boolean {
  return Number.isFinite(budgets.tokens) || budgets.cost !== undefined;
}

/** What a request may use, going by what the provider counted for the last one. */
export function allowanceOf(
  state: State,
  { usage, reserved }: Progress,
  { budgets }: BoundPolicy,
  request: { bytes: number; maxOutputTokens: number | undefined; prices: Prices | undefined },
): Usage | Exhausted {
  const { bytes, tokens } = notesOf(state).measured ?? { bytes: 0, tokens: 0 };
  const estimate =
    request.bytes < bytes ? (tokens * request.bytes) / bytes : tokens + (request.bytes - bytes) * TOKENS_PER_BYTE;
  const used = Object.values(reserved).reduce(addUsage, usage);
  return allowanceFor({ ...request, inputTokens: Math.ceil(estimate) }, used, budgets);
}

export function sizeOf(request: unknown): number {
  let files = 0;
  const text = JSON.stringify(request, (key, value) => {
    const isFile = ArrayBuffer.isView(value) || (FILE_KEYS.has(key) && value?.length > FILE_BYTES);
    files += Number(isFile);
    return isFile || typeof value === "bigint" ? "" : value;
  });
  return new TextEncoder().encode(text).length + files * FILE_BYTES;
}
