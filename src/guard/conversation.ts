import type { CallPart, Outcome, PendingCall } from "../core/index.js";
import { ConfigError, mintCallId, toJson } from "../core/index.js";
import { publishAnswer, reviewAnswer } from "./answer.js";
import { resolve } from "./approval.js";
import { Call, denial, type Runtime } from "./call.js";
import { scopeOf } from "./decide.js";
import { describe } from "./describe.js";
import { doubtRecord, reconcile } from "./doubt.js";
import { denied, finish, pendingOf } from "./finish.js";
import type { HostCallOptions, HostConversation, HostDecision, Rehearsal, RehearsalSetting } from "./host.js";
import { SNAPSHOT_VERSION, type Snapshot } from "./journal.js";
import { perform, preview, stop } from "./pipeline.js";
import { rehearse } from "./rehearse.js";
import { Review } from "./review.js";
import type { AnswerVerdict, CallOptions, Conversation, UnknownCall, Verdict } from "./types.js";
import { verdictOf } from "./verdict.js";

/** The methods of a conversation, as `Conversation` and `HostConversation` describe them, and the loop's way in. */
export class OpenConversation implements HostConversation {
  readonly id: string;
  readonly #runtime: Runtime;

  constructor(runtime: Runtime) {
    this.id = runtime.state.id;
    this.#runtime = runtime;
  }

  get runtime(): Runtime {
    return this.#runtime;
  }

  call(name: string, args?: unknown, options?: HostCallOptions): Promise<Outcome> {
    return perform(this.#runtime, this.#newCall(name, args, options));
  }

  check(name: string, args?: unknown): Promise<Verdict> {
    const call = this.#newCall(name, args);
    return preview(this.#runtime, call, (decision) => verdictOf(call, decision));
  }

  holdIfAsked(name: string, args: unknown, options?: CallOptions): Promise<Outcome | undefined> {
    const call = this.#newCall(name, args, { signal: options?.signal });
    return preview(this.#runtime, call, (decision) => {
      if (decision.kind !== "hold") return undefined;
      if (options?.id) call.callId = this.#unused(options.id);
      return stop(this.#runtime, call, decision);
    });
  }

  setAside(name: string, args: unknown, message: string, options?: CallOptions): Outcome {
    const call = this.#newCall(name, args, options);
    return finish(this.#runtime, call, denied(call, denial("not_run", message)));
  }

  /** Runs one of the loop's calls, whose outcome is then kept under `state.settled`. */
  callForLoop(part: CallPart, maxRepeats: number, signal: AbortSignal): Promise<Outcome> {
    const call = this.#loopCall(part);
    call.maxRepeats = maxRepeats;
    call.signal = signal;
    return perform(this.#runtime, call);
  }

  setAsideForLoop(part: CallPart, message: string): void {
    const call = this.#loopCall(part);
    finish(this.#runtime, call, denied(call, denial("not_run", message)));
  }

  user(text: string): void {
    if (typeof text !== "string") throw new ConfigError("user() takes the text that the user typed.");
    this.#runtime.state.beginRun(text);
    this.#runtime.recorder.emit({ type: "run_started", input: text });
  }

  checkAnswer(text: string): AnswerVerdict {
    const { state, setup } = this.#runtime;
    const review = new Review(scopeOf(state, {}, setup.clock()));
    reviewAnswer(setup.policy.answer, text, review);
    const { denial: refusal, wouldDeny } = review;
    const shadow = wouldDeny && { wouldDeny };
    if (refusal) return { verdict: "deny", problems: refusal.problems, ...shadow };
    return { verdict: "allow", answer: publishAnswer(setup.policy.answer, text), ...shadow };
  }

  resolve(approvalId: string, decision: HostDecision): Promise<Outcome> {
    const { resolving } = this.#runtime;
    const outcome: Promise<Outcome> = resolve(this.#runtime, approvalId, { ...decision }).finally(() =>
      resolving.delete(outcome),
    );
    resolving.add(outcome);
    return outcome;
  }

  async reconcile(callId: string, finding: Parameters<Conversation["reconcile"]>[1]): Promise<boolean> {
    // Guessing either way would free a write to run twice, or keep money that was never spent.
    if (typeof finding?.happened !== "boolean") throw new ConfigError("reconcile() needs { happened: true or false }.");
    return reconcile(this.#runtime, callId, finding.happened, finding.by);
  }

  pending(): PendingCall[] {
    return Array.from(this.#runtime.state.held.entries.values(), pendingOf);
  }

  unknown(): UnknownCall[] {
    return Array.from(
      this.#runtime.state.doubts.entries.values(),
      ({ callId, tool, args, code, idempotencyKey, at }) => ({
        callId,
        tool,
        args,
        code,
        idempotencyKey,
        at,
      }),
    );
  }

  describe(outcome: Outcome): string {
    return describe(outcome, this.#runtime.setup.maxResultLength);
  }

  snapshot(): Snapshot {
    const { state, writing } = this.#runtime;
    const records = state.records();
    if (writing) records.push(doubtRecord(this.#runtime, writing));
    return toJson({ version: SNAPSHOT_VERSION, id: this.id, records }) as unknown as Snapshot;
  }

  async save(): Promise<boolean> {
    const { recorder } = this.#runtime;
    await recorder.commit();
    return recorder.failure === undefined;
  }

  rehearse(name: string, args: unknown, setting: RehearsalSetting): Promise<Rehearsal> {
    return rehearse(this.#runtime, name, args, setting);
  }

  #newCall(name: string, args: unknown, options?: HostCallOptions): Call {
    const callId = options?.id ? this.#unused(String(options.id)) : mintCallId();
    const call = new Call(callId, typeof name === "string" ? name : "", args, this.#runtime.setup.clock());
    call.signal = options?.signal;
    call.execute = options?.execute;
    return call;
  }

  #loopCall(part: CallPart): Call {
    const call = new Call(part.callId, part.name, part.arguments, this.#runtime.setup.clock());
    call.forLoop = true;
    return call;
  }

  /** Providers reuse ids, and a second call must not inherit the first one's idempotency key. */
  #unused(id: string): string {
    const { givenIds } = this.#runtime.state;
    const uses = (givenIds.get(id) ?? 0) + 1;
    givenIds.set(id, uses);
    return uses === 1 ? id : this.#unused(`${id}~${uses}`);
  }
}

/** A public conversation, as checkrein's own hosts and its loop see it. */
export function hostConversation(conversation: Conversation): OpenConversation {
  // Not `instanceof`: an agent's module may have loaded another copy of the package.
  if (!(conversation as Partial<OpenConversation> | undefined)?.runtime) {
    throw new ConfigError("This is not a conversation. Make one with guard.open().");
  }
  return conversation as OpenConversation;
}
