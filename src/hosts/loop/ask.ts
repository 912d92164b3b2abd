import type { AssistantMessage, ModelError, ModelReply, StopReason, Usage } from "../../core/index.js";
import { clip, type Ending, messageOf, mintCallId, redactSecrets, stringify, waitFor } from "../../core/index.js";
import { NO_USAGE, type Stop } from "./progress.js";
import type { Run } from "./run.js";
import { addUsage, reportedUsage, worstCase } from "./spend.js";
import { outOfSteps } from "./stops.js";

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
  const { progress, runtime } = run;
  for (let attempt = 0; ; attempt += 1) {
    const worst = run.interruption() ?? outOfSteps(run) ?? worstCase(run);
    if ("status" in worst) return worst;
    progress.reserved = worst;
    run.touch();
    if (runtime.recorder.journal) await runtime.recorder.commit();
    progress.reserved = undefined;
    const unsent = runtime.recorder.journal && run.interruption();
    if (unsent) return unsent;

    const started = run.at;
    let ending: Ending<ModelReply>;
    try {
      ending = await waitFor(request(run, worst), undefined, run.signal);
      if (ending.kind === "returned") return accept(run, ending.value, worst, run.tick() - started);
    } catch (error) {
      ending = { kind: "threw", error };
    }
    const retry = fail(
      run,
      ending.kind === "threw" ? ending.error : run.signal.reason,
      worst,
      attempt,
      run.tick() - started,
    );
    if (typeof retry !== "number") return retry;
    await waitFor(new Promise(() => {}), retry, run.signal);
  }
}

function request({ model, instructions, runtime, signal }: Run, worst: Usage): Promise<ModelReply> {
  const messages = runtime.state.history.items;
  return model.generate({
    instructions,
    messages,
    tools: runtime.setup.specs,
    answerTool: runtime.setup.policy.answer.from?.tool,
    maxOutputTokens: worst.outputTokens,
    signal,
  });
}

function accept(run: Run, reply: ModelReply, worst: Usage, ms: number): Turn {
  const { progress, model } = run;
  const message: AssistantMessage = { role: "assistant", parts: reply.parts.map(ownPart) };
  const reported = reportedUsage(reply.usage, model.prices);
  const messages = run.runtime.state.history.items.length;
  progress.known = reported
    ? { model: model.name, messages: messages + 1, tokens: reported.totalTokens }
    : { model: model.name, messages, tokens: worst.inputTokens };
  const usage = reported ?? worst;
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
function fail(run: Run, thrown: unknown, worst: Usage, attempt: number, ms: number): number | Stop {
  const { progress, model, budgets } = run;
  const known = thrown instanceof Error && thrown.name === "ModelError" ? (thrown as ModelError) : undefined;
  const usage = known?.billed === false ? NO_USAGE : worst;
  progress.usage = addUsage(progress.usage, usage);

  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** attempt, LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 2);
  const wait = Math.ceil(known?.retryAfterMs ?? backoff);
  const error = clip(redactSecrets(messageOf(thrown)), 1000);
  const interruption = run.interruption();
  const retryable = !interruption && known?.retryable === true;
  const again = retryable && attempt < budgets.modelRetries && wait < run.remainingMs();
  const { name, provider } = model;
  const retryInMs = again ? wait : undefined;
  run.runtime.recorder.emit({
    type: "model_failed",
    step: progress.steps + 1,
    model: name,
    provider,
    error,
    retryInMs,
    usage,
    ms,
  });
  if (again) return wait;

  const spent =
    attempt < budgets.modelRetries ? "the next would come after budgets.time" : "budgets.model_retries allows no more";
  const attempts = retryable ? ` (attempt ${attempt + 1}; ${spent})` : "";
  return interruption ?? { status: "model_error", reason: `The model failed${attempts}: ${error}` };
}
