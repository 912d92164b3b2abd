import {
  type Allowed,
  ConfigError,
  checkOptions,
  type EventListener,
  type JsonObject,
  type Outcome,
  type PendingCall,
} from "../core/index.js";
import { type AnswerVerdict, contextOf, decideAnswer, denial, IN_DOUBT, noteResult } from "../decide/index.js";
import { pendingIn } from "./approvals.js";
import { authorize, decideIn, findCall, type Request, verdictOf } from "./authorize.js";
import {
  type Attempt,
  allowed,
  authorizeCall,
  call,
  decideCall,
  denialFor,
  finish,
  proposalOf,
  reportCall,
  type Session,
  update,
} from "./call.js";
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

  call(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Outcome> {
    return call(this, name, args, options);
  }

  async authorize(name: string, args?: unknown, options: HostCallOptions = {}): Promise<Allowed | Outcome> {
    const authorized = await authorizeCall(this, {
      proposal: proposalOf(this, "authorize", name, args, options),
      options,
    });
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
    const proposal = proposalOf(this, "check", name, args, options);
    try {
      return await this.#inTurn({ proposal, options }, (step, request) => {
        const { checked } = request;
        return checked.kind === "deny"
          ? verdictOf(checked, undefined)
          : verdictOf(decideIn(step, request, checked), checked.args);
      });
    } catch (error) {
      return verdictOf(denialFor(error), undefined);
    }
  }

  async holdIfAsked(name: string, args: unknown, options: HostCallOptions = {}): Promise<Outcome | undefined> {
    return this.#inTurn(
      { proposal: proposalOf(this, "holdIfAsked", name, args, options), options },
      (step, request) => {
        const { checked } = request;
        const earlier = options.once ? findCall(step.state, String(options.id)) : undefined;
        if (earlier) return earlier.status === "held" ? earlier : undefined;
        if (checked.kind === "deny" || decideIn(step, request, checked).kind !== "hold") return undefined;
        return authorize(step, request) as Outcome;
      },
    );
  }

  async setAside(name: string, args: unknown, message: string, options: HostCallOptions = {}): Promise<Outcome> {
    const attempt = {
      proposal: proposalOf(this, "setAside", name, args, options),
      options,
      refusal: denial("not_run", message),
    };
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
    return state.willRetry ? { verdict: "deny", problems: [{ message: "The answer could not be checked." }] } : verdict;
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
    const { trace } = this.steps;
    trace.listeners = [...trace.listeners, listener];
    return () => {
      trace.listeners = trace.listeners.toSpliced(trace.listeners.lastIndexOf(listener), 1);
    };
  }

  /** Decides a call when `call` would, without running it. */
  async #inTurn<T>(attempt: Attempt, work: (step: Step, request: Request) => T): Promise<T> {
    const alone = this.setup.offered.get(attempt.proposal.name)?.policy.effect === "write";
    const turn = await this.queue.enter({ alone, signal: attempt.options.signal });
    try {
      return await decideCall(this, attempt, work);
    } finally {
      turn?.leave();
    }
  }
}
