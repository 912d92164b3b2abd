import { deny, type HostConversation, recordAssistant, type Step } from "../../conversation/index.js";
import {
  areValidPrices,
  ConfigError,
  checkOptions,
  clip,
  type JsonObject,
  messageOf,
  mintCallId,
  type Prices,
  redactSecrets,
  SHAPE_CODES,
  type ShadowProblem,
  type TokenUsage,
  type Usage,
} from "../../core/index.js";
import {
  addUsage,
  contextOf,
  type Denial,
  decideAnswer,
  denial,
  NO_USAGE,
  ONLY,
  outOfTime,
  reportedUsage,
  type State,
} from "../../decide/index.js";
import type { Session } from "./adapter.js";
import {
  allowanceOf,
  correctionOf,
  countsTokens,
  endRun,
  exhausted,
  judgesText,
  RunStoppedError,
  sizeOf,
  tally,
  tooManyCalls,
} from "./budgets.js";
import { type Calling, checkShape, executeWith, type RunTool, type Told } from "./calls.js";
import {
  noteUncheckedResults,
  type PromptCall,
  type PromptMessage,
  recordUserMessages,
  takeNews,
  trueResults,
} from "./history.js";
import { mayBeRounded, ROUNDED, readable } from "./raw-arguments.js";
import { changeNotes, notesOf, PROGRESS, PROPOSED, type Progress, progressOf } from "./records.js";
import type { WrapOptions } from "./types.js";

/** A request that the framework is about to send to its model. */
export interface Request {
  /** Every call in its history, in order, but for those that a provider ran. */
  readonly calls: readonly PromptCall[];
  /** Its messages and tools in any form, to estimate its size by. */
  readonly content: unknown;
  readonly maxOutputTokens?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface AddedMessage {
  readonly role: "user" | "assistant";
  readonly text: string;
}

/** How to send it. */
export interface Plan {
  /** Results to put in the history, by call id, in place of what it has or lacks. */
  readonly results: ReadonlyMap<string, Told>;
  /** Messages to append, for this request only. */
  readonly added: readonly AddedMessage[];
  readonly maxOutputTokens: number | undefined;
  readonly signal: AbortSignal | undefined;
  /** The `answer.from` tool has given the answer: reply with this text, and do not ask the model. */
  readonly answer: string | undefined;
  readonly sent: { readonly id: string; readonly step: number; readonly bytes: number; readonly timeout?: AbortSignal };
}

export interface ReplyCall {
  /** The provider's, which may be empty or used. */
  readonly id: string | undefined;
  readonly name: string;
  readonly text: string;
  /** Whether the request offered this tool. */
  readonly offered: boolean;
  /** The framework answers it without a tool, as it does a handoff. */
  readonly builtIn?: boolean | undefined;
}

export interface Reply {
  readonly model: string;
  readonly provider?: string | undefined;
  readonly text: string;
  readonly calls: readonly ReplyCall[];
  /** Whether it came to a proper end. */
  readonly complete: boolean;
  readonly usage?: TokenUsage | undefined;
  /** What the provider's own tools found for it. */
  readonly found?: readonly { readonly name: string; readonly result: unknown }[] | undefined;
}

export interface ReviewedCall {
  /** Unique in the conversation. Frameworks pair results and approvals by it. */
  readonly id: string;
  /** To hand to the framework in place of the model's own text, which it may be unable to parse. */
  readonly args: JsonObject;
  /** Set when the call is already denied: what the model is told. */
  readonly refusal: string | undefined;
  /** The framework runs it as it came. */
  readonly unchecked: boolean;
}

export interface Review {
  /** In the order of the reply's. */
  readonly calls: readonly ReviewedCall[];
  /** The text to show in place of the reply's. Undefined where the policy says nothing of answers. */
  readonly text: string | undefined;
  /** The answer was blocked: ask again, with these messages. */
  readonly correction?: readonly AddedMessage[] | undefined;
}

const CUT_OFF = "Your reply was cut off, so none of its calls ran. Send them again, in a shorter reply.";
const NOT_OFFERED = "This tool is not available at this step.";
const ANSWER_TOO_EARLY = "Read the results of the other calls first, then give the answer on its own.";

/** The model's side of one `wrap`: what happens before each request, and after each reply. */
export class Turn implements Calling {
  readonly conversation: HostConversation;
  readonly approver: string | undefined;
  reply: string | undefined;
  /** The ids of that reply's calls. */
  latestCalls: readonly string[] = [];
  readonly #prices: Prices | undefined;
  /** What the model has been told of calls that its history lacks. Each request of the run repeats it. */
  #news: string[] = [];
  /** This turn's calls, where a browser keeps the history and may never get them. */
  #unsent: string[] | undefined;
  /** When the run's time was last counted. */
  #at: number | undefined;

  constructor(
    readonly session: Session,
    options: WrapOptions | undefined,
    readonly runTool: RunTool = session.runTool,
  ) {
    checkOptions("wrap", options, ["approver", "prices"]);
    const { approver, prices } = options ?? {};
    if (approver !== undefined && (typeof approver !== "string" || approver.trim() === ""))
      throw new ConfigError("`approver` must be the name of whoever answers.");
    if (prices && !areValidPrices(prices))
      throw new ConfigError("`prices` needs `input` and `output`, each a number for a million tokens.");
    this.conversation = session.conversation;
    this.approver = approver;
    this.#prices = prices;
    session.runTool = runTool;
  }

  /** Whether the policy may block or change what the model says, so that none of it may be shown before it is judged. */
  get judgesText(): boolean {
    return judgesText(this.conversation.setup.policy);
  }

  /** Whether the latest reply has calls that the framework is running, so that its next request is a step of the same run. */
  get isUnderWay(): boolean {
    return this.#at !== undefined && this.latestCalls.length > 0;
  }

  /** The run waits for a person, which costs it no time. */
  pause(): void {
    this.#at = undefined;
  }

  /** At the start of a turn: carries out what people have decided, and records what the user has typed. */
  async begin(messages: readonly PromptMessage[], signal?: AbortSignal): Promise<void> {
    [this.#news, this.#at] = [[], undefined];
    this.#unsent = messages.some(({ id }) => id !== undefined) ? [] : undefined;
    await this.conversation.resume({ signal, execute: executeWith(this.runTool) });
    await recordUserMessages(this.conversation, messages);
  }

  /** Gets a reply that may be used, asking again while the policy blocks the answer. `answer` builds one from text. */
  async ask<Raw>(
    request: Request,
    model: {
      send(plan: Plan): Promise<{ raw: Raw; reply: Reply }>;
      answer(text: string): Raw;
      revise(raw: Raw, review: Review): Raw;
    },
  ): Promise<Raw> {
    for (let corrections: readonly AddedMessage[] = []; ; ) {
      const plan = await this.beforeRequest(request, corrections);
      if (plan.answer !== undefined) return model.answer(plan.answer);
      const { raw, reply } = await model.send(plan).catch(async (error) => {
        throw await this.failed(plan, error);
      });
      const review = await this.afterReply(plan, reply);
      if (!review.correction) return model.revise(raw, review);
      corrections = [...corrections, ...review.correction];
    }
  }

  /** Counts a request against the budgets. Throws `RunStoppedError` if it may not be sent. */
  async beforeRequest(request: Request, corrections: readonly AddedMessage[] = []): Promise<Plan> {
    const { conversation } = this;
    const { policy } = conversation.setup;
    if (policy.budgets.cost !== undefined && !this.#prices)
      throw new ConfigError("budgets.cost needs the model's prices. Pass them: wrap(…, { prices }).");
    await noteUncheckedResults(conversation, request.calls);
    const id = mintCallId();
    const bytes = countsTokens(policy) ? sizeOf([request.content, corrections]) : 0;
    const next = { bytes, maxOutputTokens: request.maxOutputTokens, prices: this.#prices };
    const counted = await conversation.update((step) => {
      const { state, now } = step;
      const before = this.#timed(state, now);
      const tallied = tally(state, before, policy);
      let { progress } = tallied;
      const answer = request.calls.at(-1)?.id === before.latest[0] ? tallied.answer : undefined;
      const ending = answer === undefined ? (tallied.stop ?? exhausted(state, progress, policy)) : undefined;
      const allowance = ending ?? (bytes > 0 && !answer ? allowanceOf(state, progress, policy, next) : undefined);
      if (allowance && "status" in allowance) {
        state.set(PROGRESS, ONLY, { ...progress, failures: 0 });
        endRun(step, progress, allowance);
        return { stop: allowance };
      }
      const reserved = allowance ? { ...progress.reserved, [id]: allowance } : progress.reserved;
      if (answer === undefined) progress = { ...progress, steps: progress.steps + 1, reserved };
      else say(step, progress, answer, { endsRun: true });
      state.set(PROGRESS, ONLY, progress);
      const results = trueResults(state, conversation, request.calls);
      return { progress, now, answer, allowance, results, news: takeNews(step, request.calls, this.#unsent ?? []) };
    });
    if (counted.stop) throw new RunStoppedError(counted.stop);

    const { progress, now, answer, allowance, results, news } = counted;
    this.#at = now;
    this.#news = [...new Set([...this.#news, ...news])];
    const leftMs = policy.budgets.timeMs - progress.activeMs;
    const timeout = leftMs > 0 && leftMs < 2 ** 31 ? AbortSignal.timeout(Math.ceil(leftMs)) : undefined;
    return {
      results,
      added: [...this.#news.map((text) => ({ role: "user", text }) as const), ...corrections],
      maxOutputTokens: allowance?.outputTokens ?? request.maxOutputTokens,
      signal: timeout && request.signal ? AbortSignal.any([timeout, request.signal]) : (timeout ?? request.signal),
      answer,
      sent: { id, step: progress.steps, bytes, timeout },
    };
  }

  /** Traces a request that failed, and gives the error to throw. */
  async failed({ sent, signal }: Plan, thrown: unknown): Promise<unknown> {
    const timedOut = sent.timeout?.aborted && outOfTime(this.conversation.setup.policy.budgets);
    const error = clip(redactSecrets(messageOf(thrown)), 1000);
    const stopped = signal?.aborted || undefined;
    const since = this.#at;
    await this.#step((step, progress) => {
      // A request that was cut short may have been billed, so its allowance stays spent.
      const { [sent.id]: allowance = NO_USAGE, ...reserved } = progress.reserved;
      const usage = stopped ? allowance : NO_USAGE;
      const ms = step.now - (since ?? step.now);
      step.events.push({ type: "model_failed", step: sent.step, model: "", error, stopped, usage, ms });
      const [steps, failures] = [Math.max(0, progress.steps - 1), progress.failures + Number(!stopped)];
      const after = { ...progress, steps, failures, reserved, usage: addUsage(progress.usage, usage) };
      step.state.set(PROGRESS, ONLY, after);
      if (timedOut) endRun(step, after, timedOut);
    }).catch(() => {});
    return timedOut ? new RunStoppedError(timedOut) : thrown;
  }

  /** Stores a reply's calls, denies those that nothing could make right, and judges its text. */
  async afterReply({ sent }: Pick<Plan, "sent">, reply: Reply): Promise<Review> {
    const { conversation } = this;
    for (const { name, result } of reply.found ?? []) await conversation.noteUntrusted(name, result);
    const problem = reply.complete ? tooManyCalls(reply.calls.length, conversation.setup.policy.budgets) : CUT_OFF;
    const verdicts = await Promise.all(reply.calls.map((call) => this.#denialOf(call, reply, problem)));
    this.reply = sent.id;
    const reported = reportedUsage(reply.usage, this.#prices);
    const since = this.#at;
    const review = await this.#step((step, before) => {
      const { state, events, now } = step;
      const { [sent.id]: allowance = NO_USAGE, ...reserved } = before.reserved;
      const usage: Usage = reported ?? allowance;
      if (reported && sent.bytes > 0)
        changeNotes(state, { measured: { bytes: sent.bytes, tokens: usage.inputTokens } });
      const taken = new Set<string>();
      const made = reply.calls.map(({ id, name, text }) => ({
        callId: freeId(state, id, taken),
        name,
        arguments: text,
      }));
      const { model, provider, text, complete } = reply;
      const [stop, ms] = [complete ? "end" : "length", now - (since ?? now)] as const;
      events.push({
        type: "model_replied",
        step: sent.step,
        model,
        provider,
        text,
        calls: made,
        stop,
        problem,
        usage,
        ms,
      });

      const calls = made.map((call, at) => this.#enter(step, call, sent.id, verdicts[at]));
      const progress: Progress = {
        ...before,
        reserved,
        usage: addUsage(before.usage, usage),
        failures: 0,
        unusable: problem === undefined ? 0 : before.unusable + 1,
        latest: calls.map(({ id }) => id),
      };
      const judged = this.#judgeText(step, progress, reply);
      state.set(PROGRESS, ONLY, { ...progress, blockedAnswers: progress.blockedAnswers + Number(!!judged.correction) });
      return { calls, ...judged };
    });
    this.latestCalls = review.calls.map(({ id }) => id);
    this.#unsent?.push(...this.latestCalls);
    return review;
  }

  /** The provider's id, unless it is empty or has been used. For a stream, whose calls show their ids before they end. */
  freeId(id: string | undefined, taken: readonly string[]): Promise<string> {
    return this.conversation.update(({ state }) => freeId(state, id, new Set(taken)));
  }

  async #denialOf(call: ReplyCall, reply: Reply, problem: string | undefined): Promise<Verdict> {
    const { policy } = this.conversation.setup;
    const { name, text } = call;
    if (problem !== undefined) return denial("not_run", problem);
    if (call.builtIn) return "noted";
    if (call.offered && this.session.isUnguarded(name)) return "untrusted";
    const checked = await checkShape(this.conversation, name, text);
    if (checked.kind === "deny" && SHAPE_CODES.has(checked.code)) return checked;
    if (!call.offered) return denial("not_run", NOT_OFFERED);
    if (name === policy.answer.from?.tool && reply.calls.length > 1) return denial("not_run", ANSWER_TOO_EARLY);
    return mayBeRounded(text) ? denial("not_run", ROUNDED) : undefined;
  }

  #enter(
    step: Step,
    { callId: id, name, arguments: text }: { callId: string; name: string; arguments: string },
    reply: string,
    verdict: Verdict,
  ): ReviewedCall {
    const { state } = step;
    const { conversation } = this;
    if (typeof verdict === "string") {
      state.set(PROPOSED, id, { name, text: "", unchecked: verdict });
      return { id, args: readable(text, { isChecked: false }), refusal: undefined, unchecked: true };
    }
    state.set(PROPOSED, id, {
      name: clip(name, 200),
      text: verdict ? "" : text,
      reply,
      retriedRun: conversation.retriedRun,
    });
    const outcome = verdict && deny(step, { callId: id, tool: name, arguments: text, keep: true }, verdict);
    if (!outcome && conversation.setup.tools.get(name)?.policy.effect === "write")
      changeNotes(state, { untold: [...(notesOf(state).untold ?? []), id] });
    const refusal = outcome && conversation.describe(outcome);
    return { id, args: readable(text, { isChecked: !outcome }), refusal, unchecked: false };
  }

  #judgeText(step: Step, progress: Progress, { text, calls, complete }: Reply): Omit<Review, "calls"> {
    const { state, now, events } = step;
    const endsRun = calls.length === 0;
    if (!this.judgesText) {
      say(step, progress, text, { endsRun: endsRun && complete });
      if (endsRun && !complete) endRun(step, progress, { status: "model_error", reason: "The reply was cut off." });
      return { text: undefined };
    }
    const { answer } = this.conversation.setup.policy;
    const { verdict } = decideAnswer(answer, text, { state, now, context: contextOf(state) });
    if (verdict.verdict === "allow" && complete) {
      say(step, progress, verdict.answer, { endsRun, wouldDeny: verdict.wouldDeny });
      return { text: verdict.answer };
    }
    // What the model says beside its calls is no answer, so it is only left out.
    if (!endsRun) return { text: "" };
    const problems = verdict.verdict === "deny" ? verdict.problems : [{ message: "It was cut off." }];
    events.push({ type: "answer_blocked", problems });
    const told = { role: "user", text: correctionOf(problems) } as const;
    return { text: "", correction: text.trim() ? [{ role: "assistant", text }, told] : [told] };
  }

  async #step<T>(work: (step: Step, progress: Progress) => T): Promise<T> {
    const { value, now } = await this.conversation.update((step) => ({
      value: work(step, this.#timed(step.state, step.now)),
      now: step.now,
    }));
    this.#at = now;
    return value;
  }

  #timed(state: State, now: number): Progress {
    const progress = progressOf(state);
    return { ...progress, activeMs: progress.activeMs + Math.max(0, now - (this.#at ?? now)) };
  }
}

/** What is known of a call from its reply alone: that it is denied, that it runs unchecked, or nothing yet. */
type Verdict = Denial | "untrusted" | "noted" | undefined;

function say(
  step: Step,
  progress: Progress,
  text: string,
  { endsRun, wouldDeny }: { endsRun: boolean; wouldDeny?: readonly ShadowProblem[] | undefined },
): void {
  if (text.trim() !== "" && recordAssistant(step, text)) step.events.push({ type: "assistant_said", text });
  if (endsRun) endRun(step, progress, { status: "ok", wouldDeny });
}

function freeId(state: State, given: string | undefined, taken: Set<string>): string {
  const isFree = given && given.length <= 200 && !taken.has(given) && !state.get(PROPOSED, given);
  // Nine letters and digits is the narrowest form that a provider demands.
  const id = isFree ? given : `c${crypto.randomUUID().slice(0, 8)}`;
  taken.add(id);
  return id;
}
