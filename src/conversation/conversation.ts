import {
  type Allowed,
  ConfigError,
  checkOptions,
  type EventListener,
  type JsonObject,
  type Outcome,
  type PendingCall,
} from "../core/index.js";
import {
  type AnswerVerdict,
  contextOf,
  decideAnswer,
  denial,
  IN_DOUBT,
  noteResult,
  type Proposal,
  propose,
} from "../decide/index.js";
import { pendingIn } from "./approvals.js";
import { authorize, decideIn, findCall, verdictOf } from "./authorize.js";
import { allowed, authorizeCall, call, denialFor, finish, prepare, reportCall, type Session, update } from "./call.js";
import { describe } from "./describe.js";
import { denied } from "./end-call.js";
import type { HostApprovalDecision, HostCallOptions, HostConversation, HostEnding, ResumeOptions } from "./host.js";
import { checkMessage, recordAssistant, recordUser } from "./messages.js";
import { CallQueue } from "./queue.js";
import { checkFinding, reconcile, unknownCallOf } from "./report.js";
import { resolve, resume } from "./resolve.js";
import type { Setup } from "./setup.js";
import { type Snapshot, snapshotOf } from "./snapshot/index.js";
import { Draft, type Step, type Steps } from "./steps/index.js";
import type { Finding, MessageOptions, UnknownCall, Verdict } from "./types.js";

const CALL_OPTIONS = ["id", "signal", "reply", "execute", "lookUp", "once", "claim", "rejoin", "maxRepeats"];
const RUNNING = denial("in_doubt", "This call is already running. Its outcome is not known yet.");

/** The methods of a conversation, as `Conversation` and `HostConversation` describe them. */
export class OpenConversation implements HostConversation, Session {
  readonly id: string;
  readonly queue = new CallQueue();
  readonly running = new Set<string>();
  retriedRun: number | undefined;
  readonly #steps: Steps;
  readonly #currentSetup: () => Setup;

  constructor(steps: Steps, currentSetup: () => Setup) {
    this.id = steps.id;
    this.#steps = steps;
    this.#currentSetup = currentSetup;
  }

  get steps(): Steps {
    return this.#steps;
  }

  get setup(): Setup {
    return this.#currentSetup();
  }

  get context(): JsonObject {
    return contextOf(this.steps.records.values);
  }

  async call(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Outcome> {
    checkOptions("call", options, CALL_OPTIONS);
    return await call(this, this.#propose(name, args), options);
  }

  async authorize(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Allowed | Outcome> {
    checkOptions("authorize", options, CALL_OPTIONS);
    const authorized = await authorizeCall(this, { proposal: this.#propose(name, args), options });
    if (authorized.status === "elsewhere") return denied(authorized.callId, RUNNING);
    return authorized.status === "begun" ? allowed(this, authorized) : authorized;
  }

  report(callId: string, ending: HostEnding): Promise<Outcome> {
    return reportCall(this, callId, ending);
  }

  resolve(approvalId: string, decision: HostApprovalDecision): Promise<Allowed | Outcome> {
    return resolve(this, approvalId, decision);
  }

  async resume(options: ResumeOptions = {}): Promise<(Allowed | Outcome)[]> {
    checkOptions("resume", options, ["signal", "execute", "lookUp", "only"]);
    return resume(this, options);
  }

  async check(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Verdict> {
    checkOptions("check", options, CALL_OPTIONS);
    const proposal = this.#propose(name, args);
    const turn = await this.queue.enter({ alone: this.#writes(name), signal: options.signal });
    try {
      const request = await prepare(this, { proposal, options });
      const { checked } = request;
      if (checked.kind === "deny") return verdictOf(checked, undefined);
      return verdictOf(await this.steps.run((step) => decideIn(step, request, checked)), checked.args);
    } catch (error) {
      return verdictOf(denialFor(error), undefined);
    } finally {
      turn?.leave();
    }
  }

  async holdIfAsked(name: string, args: unknown, options: HostCallOptions = {}): Promise<Outcome | undefined> {
    const proposal = this.#propose(name, args);
    const turn = await this.queue.enter({ alone: this.#writes(name), signal: options.signal });
    try {
      const request = await prepare(this, { proposal, options });
      const { checked } = request;
      return await this.update((step) => {
        const earlier = options.once ? findCall(step.state, String(options.id)) : undefined;
        if (earlier) return earlier.status === "held" ? earlier : undefined;
        if (checked.kind === "deny" || decideIn(step, request, checked).kind !== "hold") return undefined;
        return authorize(step, request) as Outcome;
      });
    } finally {
      turn?.leave();
    }
  }

  async setAside(name: string, args: unknown, message: string, options: HostCallOptions = {}): Promise<Outcome> {
    const attempt = { proposal: this.#propose(name, args), options, refusal: denial("not_run", message) };
    return finish(this, await authorizeCall(this, attempt), options);
  }

  // These two are not `async`, so that a wrong argument throws even where nobody awaits them.

  user(text: string, options: MessageOptions = {}): Promise<void> {
    const id = checkMessage("user", text, options);
    return this.update((step) => {
      this.retriedRun = recordUser(step, this.setup.policy, text, id);
    });
  }

  assistant(text: string, options: MessageOptions = {}): Promise<void> {
    const id = checkMessage("assistant", text, options);
    return this.update((step) => {
      if (recordAssistant(step, text, id)) step.events.push({ type: "assistant_said", text });
    });
  }

  noteUntrusted(source: string, result: unknown): Promise<void> {
    return this.update(({ state, events }) => {
      noteResult(state, this.setup.policy, { callId: "", tool: source, args: {}, result, value: result, trusted: [] });
      events.push({ type: "untrusted_read", source });
    });
  }

  checkAnswer(text: string): AnswerVerdict {
    const state = new Draft(this.steps.records);
    const now = this.steps.nowOr(undefined);
    const { verdict } = decideAnswer(this.setup.policy.answer, text, { state, now, context: this.context });
    return state.missing.length === 0
      ? verdict
      : { verdict: "deny", problems: [{ message: "The answer could not be checked." }] };
  }

  async reconcile(callId: string, finding: Finding): Promise<boolean> {
    checkFinding(finding);
    return this.update((step) => reconcile(step, callId, finding)).catch(() => false);
  }

  pending(): PendingCall[] {
    return pendingIn(this.steps.records.values);
  }

  unknown(): UnknownCall[] {
    const now = this.steps.nowOr(0);
    return [...this.steps.records.values.all(IN_DOUBT).values()]
      .filter(({ unknown, deadline, callId }) => unknown || (now >= deadline && !this.running.has(callId)))
      .sort((a, b) => a.at - b.at)
      .map((write) => unknownCallOf(this.id, write));
  }

  describe(outcome: Allowed | Outcome): string {
    return describe(outcome, this.setup.maxResultLength);
  }

  snapshot(): Snapshot {
    if (this.steps.isStored)
      throw new ConfigError("A conversation from load() is already stored. snapshot() is for one from open().");
    return snapshotOf(this.id, this.steps.records);
  }

  update<T>(work: (step: Step) => T): Promise<T> {
    return update(this, work);
  }

  listen(listener: EventListener): () => void {
    const { steps } = this;
    steps.listeners = [...steps.listeners, listener];
    return () => {
      steps.listeners = steps.listeners.toSpliced(steps.listeners.lastIndexOf(listener), 1);
    };
  }

  #propose(name: string, args: unknown): Proposal {
    return propose(name, args, this.setup.argumentLimits);
  }

  #writes(name: string): boolean {
    return this.setup.offered.get(name)?.policy.effect === "write";
  }
}
