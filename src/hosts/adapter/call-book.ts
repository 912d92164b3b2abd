import { randomBytes } from "node:crypto";
import type { JsonObject, Tool } from "../../core/index.js";
import { type Held, type Outcome, type PendingCall, SHAPE_CODES } from "../../core/index.js";
import type { HostConversation, Verdict } from "../../guard/index.js";
import { asExecute } from "./current-call.js";
import { mayBeRounded, readable } from "./raw-arguments.js";

/** A call as the model sent it, from the model-level hook until its tool is reached. */
export interface Entry {
  readonly id: string;
  name: string;
  /** The raw argument text. This is what is checked, whatever the framework makes of it. */
  text: string;
  /** Set when the call is already denied: what the model is told. */
  refusal?: string | undefined;
  /** Set while the guard holds the call. */
  approvalId?: string | undefined;
  /** The framework has asked a person about it, for the guard or for the tool itself. */
  asked?: boolean | undefined;
  /** LangGraph only: how many of the guard's questions have been answered. It replays those answers on a resume. */
  answers?: number | undefined;
  /** LangGraph only: set once the tool itself has paused, to the rules that a person had waived by then. */
  waived?: readonly string[] | undefined;
}

export type SavedCalls = { readonly entries: readonly Entry[]; readonly ids: readonly string[] };

export interface Proposal {
  /** From `uniqueId`. */
  readonly id: string;
  readonly name: string;
  readonly text: string;
  /** Whether the request that it answers offered this tool. */
  readonly offered: boolean;
  /** Whether the reply that it is in came to a proper end. */
  readonly complete: boolean;
}

/** What the framework is handed in place of the model's own text, which it may be unable to parse. */
export interface Reviewed {
  readonly args: JsonObject;
  readonly refusal: string | undefined;
}

export interface Attempt {
  readonly execute: Tool["execute"];
  readonly signal: AbortSignal | undefined;
}

export interface Decision {
  readonly approve: boolean;
  readonly by: string | undefined;
  readonly reason?: string | undefined;
}

/** The tool's own value, for the framework to treat as it always does, or what the model is told in its place. */
export type Ending = { readonly value: unknown } | { readonly error: string };

const CUT_OFF = "Your reply was cut off, so none of its calls ran. Send them again, in a shorter reply.";
const NOT_OFFERED = "This tool is not available at this step.";
const ROUNDED = "An integer above 9007199254740991 may have been rounded on its way here.";
const UNSEEN = "The guard did not see the model make this call.";
const DECIDED = "This call has already been decided, and is not run again.";
const NEVER_HELD = "This call was not waiting for approval.";
const HELD_LATE = "This call needs approval, which could not be asked for at this point. Make it again, on its own.";

/** Carries each call from the model-level hook to its tool. A call that is not in the book does not run. */
export class CallBook {
  readonly #conversation: HostConversation;
  readonly #entries: Map<string, Entry>;
  readonly #ids: Set<string>;

  constructor(conversation: HostConversation, saved: SavedCalls = { entries: [], ids: [] }) {
    this.#conversation = conversation;
    this.#entries = new Map(saved.entries.map((entry) => [entry.id, { ...entry }]));
    this.#ids = new Set(saved.ids);
  }

  /** The provider's id, unless it is empty or has been used. Frameworks pair results and approvals by it. */
  uniqueId(wireId: string | undefined): string {
    let id = wireId;
    // Nine letters and digits is the narrowest form that a provider demands.
    while (!id || this.#ids.has(id)) id = `c${randomBytes(4).toString("hex")}`;
    this.#ids.add(id);
    return id;
  }

  /** Enters a call, and denies it at once if nothing that runs before it could change that. */
  async review(proposal: Proposal): Promise<Reviewed> {
    const { id, name, text } = proposal;
    const denial = await this.#denyEarly(proposal);
    const refusal = denial && this.#conversation.describe(denial);
    this.#entries.set(id, { id, name, text: denial ? "" : text, refusal });
    return { args: readable(text, denial !== undefined), refusal };
  }

  async #denyEarly({ id, name, text, offered, complete }: Proposal): Promise<Outcome | undefined> {
    const conversation = this.#conversation;
    if (!complete) return conversation.setAside(name, text, CUT_OFF, { id });
    const verdict = await conversation.check(name, text);
    if (verdict.verdict === "deny" && SHAPE_CODES.has(verdict.code)) return conversation.call(name, text, { id });
    if (!offered) return conversation.setAside(name, text, NOT_OFFERED, { id });
    return mayBeRounded(text) ? conversation.setAside(name, text, ROUNDED, { id }) : undefined;
  }

  check(name: string, args: unknown): Promise<Verdict> {
    return this.#conversation.check(name, args);
  }

  peek(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  /**
   * Answers a framework's `needsApproval`: yes if the guard holds the call, or if the tool itself asks.
   * `resumed` says that the history already holds a person's answer.
   */
  async needsApproval(id: string, toolAsks: () => unknown, resumed = false): Promise<boolean> {
    const entry = this.#entries.get(id);
    // A yes sends a stale or forged approval on to `run`, which refuses it and traces that.
    if (!entry || entry.refusal !== undefined) return resumed;
    if (entry.asked) return true;
    if (resumed) {
      entry.refusal = this.#setAside(id, entry.name, entry.text, NEVER_HELD);
      return true;
    }
    const held = await this.#conversation.holdIfAsked(entry.name, entry.text, { id });
    if (held?.status === "held") entry.approvalId = held.approvalId;
    else if (held) entry.refusal = this.#conversation.describe(held);
    entry.asked = held ? held.status === "held" : Boolean(await toolAsks());
    return entry.asked;
  }

  /** Runs a call for a framework that asks for approval before it reaches the tool. */
  async run(id: string, name: string, args: unknown, attempt: Attempt, decision: Decision): Promise<Ending> {
    const entry = this.take(id, name, args);
    if ("error" in entry) return entry;
    const watched = watch(attempt);
    const outcome = await this.advance(entry, watched.attempt, decision);
    return this.ending(outcome.status === "held" ? await this.withdraw(outcome) : outcome, watched.value());
  }

  /** Removes a call from the book, so that it runs once however often its tool is reached. */
  take(id: string, name: string, args: unknown): Entry | { readonly error: string } {
    const entry = this.#entries.get(id);
    if (entry && (entry.name === name || entry.refusal !== undefined)) {
      this.#entries.delete(id);
      return entry.refusal === undefined ? entry : { error: entry.refusal };
    }
    return { error: this.#setAside(id, name, args, !entry && this.#ids.has(id) ? DECIDED : UNSEEN) };
  }

  /** Returns a call to the book while its run is paused. */
  putBack(entry: Entry): void {
    entry.asked = true;
    this.#entries.set(entry.id, entry);
  }

  /** Checks and runs a call that was taken, or decides it if the guard holds it. */
  async advance(entry: Entry, { execute, signal }: Attempt, decision?: Decision): Promise<Outcome> {
    const { id, name, text, approvalId } = entry;
    const options = { signal, execute: asExecute(execute) };
    const outcome = await (approvalId === undefined
      ? this.#conversation.call(name, text, { id, ...options })
      : this.#conversation.resolve(approvalId, {
          approve: false,
          ...decision,
          by: decision?.by ?? "user",
          ...options,
        }));
    entry.approvalId = outcome.status === "held" ? outcome.approvalId : undefined;
    return outcome;
  }

  /** Ends a hold that no person will be shown. */
  withdraw({ approvalId }: Pick<Held, "approvalId">): Promise<Outcome> {
    return this.#conversation.resolve(approvalId, { approve: false, by: "checkrein", reason: HELD_LATE });
  }

  pendingOf(entry: Entry): PendingCall | undefined {
    return this.#conversation.pending().find((call) => call.approvalId === entry.approvalId);
  }

  ending(outcome: Outcome, value: unknown): Ending {
    const reported = outcome.status === "failed" && outcome.result !== undefined && outcome.code !== "bad_result";
    return outcome.status === "ok" || reported ? { value } : { error: this.#conversation.describe(outcome) };
  }

  /** The history has a result for this call. If it is still held, that is how the framework turned it down. */
  async answered(id: string, by: string | undefined, reason: () => string | undefined): Promise<void> {
    this.#ids.add(id);
    const approvalId = this.#entries.get(id)?.approvalId;
    this.#entries.delete(id);
    if (approvalId === undefined) return;
    await this.#conversation.resolve(approvalId, { approve: false, by: by ?? "user", reason: reason() });
  }

  /** Forgets the calls of a run that ended before it reached their tools. */
  dropAbandoned(): void {
    for (const entry of this.#entries.values()) if (!entry.asked) this.#entries.delete(entry.id);
  }

  save(): SavedCalls {
    return { entries: [...this.#entries.values()], ids: [...this.#ids] };
  }

  #setAside(id: string, name: string, args: unknown, message: string): string {
    return this.#conversation.describe(this.#conversation.setAside(name, args, message, { id }));
  }
}

/** Keeps what the tool itself returned, since an outcome may hold a checked copy instead. */
function watch({ execute, signal }: Attempt): { attempt: Attempt; value(): unknown } {
  let latest: { value?: unknown } = {};
  const watched: Attempt["execute"] = async (args, context) => {
    // An attempt that timed out may still return, after the retry that replaced it.
    const slot: typeof latest = {};
    latest = slot;
    slot.value = await execute(args, context);
    return slot.value;
  };
  return { attempt: { execute: watched, signal }, value: () => latest.value };
}
