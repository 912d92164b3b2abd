import {
  type AssistantMessage,
  clip,
  type Ending,
  type ModelError,
  type ModelReply,
  messageOf,
  mintCallId,
  redactSecrets,
  type StopReason,
  stringify,
  type Usage,
  waitFor,
} from "../../core/index.js";
import { addUsage, allowanceFor, NO_USAGE, outOfSteps, reportedUsage } from "../../decide/index.js";
import { afterReply, type Estimate, estimateInput } from "./estimate.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";

/** A model's turn, with our own id on each call. */
export interface Turn {
  readonly message: AssistantMessage;
  readonly stop: StopReason;
  readonly problem: string | undefined;
  readonly usage: Usage;
  readonly ms: number;
}

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

/** Gets one turn from the model, within the budgets, trying again where that may help. */
export async function ask(run: Run): Promise<Turn | Stop> {
  const { progress, budgets } = run;
  const { model, beforeRequest } = run.options;
  for (let attempt = 0; ; attempt += 1) {
    const estimate = estimateInput(run);
    const next = { inputTokens: estimate.tokens, maxOutputTokens: model.maxOutputTokens, prices: model.prices };
    const allowance =
      run.interruption() ?? outOfSteps(progress.steps, budgets) ?? allowanceFor(next, progress.usage, budgets);
    if ("status" in allowance) return allowance;
    const refusal = beforeRequest && (await beforeRequest(allowance));
    if (refusal) return refusal;
    progress.reserved = allowance;
    await run.save();
    progress.reserved = undefined;
    const unsent = run.interruption();
    if (unsent) return unsent;

    const started = run.at;
    let ending: Ending<ModelReply>;
    try {
      ending = await waitFor(request(run, allowance), undefined, run.signal);
      if (ending.kind === "returned")
        return accept(run, ending.value, { estimate, allowance, ms: run.tick() - started });
    } catch (error) {
      ending = { kind: "threw", error };
    }
    const error = ending.kind === "threw" ? ending.error : run.signal.reason;
    const retry = await fail(run, error, { allowance, attempt, ms: run.tick() - started });
    if (typeof retry !== "number") return retry;
    await waitFor(new Promise(() => {}), retry, run.signal);
  }
}

function request(
  { options: { model, instructions }, conversation: { setup }, history, signal }: Run,
  allowance: Usage,
): Promise<ModelReply> {
  return model.generate({
    instructions,
    messages: history,
    tools: setup.specs,
    answerTool: setup.policy.answer.from?.tool,
    maxOutputTokens: allowance.outputTokens,
    signal,
  });
}

function accept(
  run: Run,
  reply: ModelReply,
  { estimate, allowance, ms }: { estimate: Estimate; allowance: Usage; ms: number },
): Turn {
  const { progress, options } = run;
  const message: AssistantMessage = { role: "assistant", parts: reply.parts.map(ownPart) };
  const reported = reportedUsage(reply.usage, options.model.prices);
  const usage = reported ?? allowance;
  progress.known = afterReply(run, estimate, reported);
  progress.usage = addUsage(progress.usage, usage);
  return { message, stop: reply.stop, problem: reply.problem, usage, ms };
}

function ownPart(part: ModelReply["parts"][number]): AssistantMessage["parts"][number] {
  if (part.type !== "call") {
    if (typeof part.text !== "string") throw new TypeError("The model gave a part that is neither text nor a call.");
    return part;
  }
  const sent: unknown = part.arguments ?? "";
  const text = typeof sent === "string" ? sent : stringify(sent);
  const { wireId, provider } = part;
  return { type: "call", callId: mintCallId(), name: String(part.name), arguments: text, wireId, provider };
}

/** Charges and traces a failed request. Gives the wait before the next attempt, or the end of the run. */
async function fail(
  run: Run,
  thrown: unknown,
  { allowance, attempt, ms }: { allowance: Usage; attempt: number; ms: number },
): Promise<number | Stop> {
  const { progress, budgets } = run;
  const known = thrown instanceof Error && thrown.name === "ModelError" ? (thrown as ModelError) : undefined;
  const usage = known?.billed === false ? NO_USAGE : allowance;
  progress.usage = addUsage(progress.usage, usage);

  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** attempt, LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 2);
  const wait = Math.ceil(known?.retryAfterMs ?? backoff);
  const error = clip(redactSecrets(messageOf(thrown)), 1000);
  const interruption = run.interruption();
  const retryable = !interruption && known?.retryable === true;
  const again = retryable && attempt < budgets.modelRetries && wait < run.remainingMs();
  const { name: model, provider } = run.options.model;
  const retryInMs = again ? wait : undefined;
  const stopped = interruption && true;
  const step = progress.steps + 1;
  run.later(({ events }) =>
    events.push({ type: "model_failed", step, model, provider, error, stopped, retryInMs, usage, ms }),
  );
  await run.save();
  if (again) return wait;

  const spent =
    attempt < budgets.modelRetries ? "the next would come after budgets.time" : "budgets.model_retries allows no more";
  const attempts = retryable ? ` (attempt ${attempt + 1}; ${spent})` : "";
  return interruption ?? { status: "model_error", reason: `The model failed${attempts}: ${error}` };
}
