import { createHash } from "node:crypto";
import type { DenialCode, Fix, Problem, Tool } from "../core/index.js";
import { canonical, cut, type Json, stringify } from "../core/index.js";
import type { Scope } from "../policy/index.js";
import type { Fact } from "./facts.js";
import type { Bill } from "./limits.js";
import type { CallQueue } from "./queue.js";
import type { Recorder } from "./recorder.js";
import type { Review } from "./review.js";
import type { AllowedTool, Setup } from "./setup.js";
import type { ConversationState, HeldCall } from "./state.js";

/** The parts of one open conversation, which every stage works on. */
export interface Runtime {
  readonly setup: Setup;
  readonly state: ConversationState;
  readonly recorder: Recorder;
  readonly queue: CallQueue;
  /** The write that is running, which a snapshot must show as in doubt. */
  writing: AllowedCall | undefined;
  /** Approvals that are being carried out. Their calls are no longer held, and have not ended yet. */
  readonly resolving: Set<Promise<unknown>>;
  /** The loop's own, for what it keeps in memory. */
  loop: unknown;
}

/** One call, from the model's words to its outcome. */
export class Call {
  /** The arguments once parsed, and then once validated. */
  parsed: Json | undefined;
  args: unknown;
  fixes: Fix[] | undefined;
  notes: string[] | undefined;
  review: Review | undefined;
  signal: AbortSignal | undefined;
  execute: Tool["execute"] | undefined;
  /** The hold that a person has approved. */
  approved: HeldCall | undefined;
  /** Set for the loop's calls, whose outcomes are kept for it. */
  forLoop = false;
  maxRepeats: number | undefined;
  #identity: string | undefined;

  constructor(
    public callId: string,
    readonly name: string,
    readonly input: unknown,
    /** When it was last looked at: on arrival, and again after any wait. */
    public at: number,
  ) {}

  /** Equal for two calls to one tool with the same checked arguments. */
  get identity(): string {
    this.#identity ??= `${this.name} ${this.depiction()}`;
    return this.#identity;
  }

  /** Equal for two calls with the same arguments as sent, even if validation adds a fresh id to each. */
  get sentIdentity(): string {
    return `${this.name} ${canonical(this.parsed)}`;
  }

  /** The checked arguments as canonical JSON. A transform may make what has no such form, such as a cycle. */
  depiction(): string {
    try {
      return canonical(this.args);
    } catch {
      return canonical(this.parsed);
    }
  }

  idempotencyKey(conversationId: string): string {
    return createHash("sha256")
      .update(stringify([conversationId, this.callId, this.identity]))
      .digest("hex")
      .slice(0, 32);
  }

  /** The arguments as text, for the trace. Text past the size limit is cut short, which leaves it as invalid as it was. */
  text(maxBytes: number): string {
    if (typeof this.input === "string") return this.input.length > maxBytes ? `${cut(this.input, 1000)}…` : this.input;
    if (this.input === undefined) return "";
    return this.parsed === undefined ? "(a value that is not JSON)" : stringify(this.parsed);
  }

  note(text: string): void {
    this.notes ??= [];
    this.notes.push(text);
  }
}

/** A call that has passed every stage and holds its reservations. Only this can be run. */
export interface AllowedCall {
  readonly kind: "allow";
  readonly call: Call;
  readonly tool: AllowedTool;
  readonly scope: Scope;
  /** Its `on: attempt` facts. */
  readonly attempts: readonly Fact[];
  readonly reservation: Bill;
}

export interface Denial {
  readonly kind: "deny";
  readonly code: DenialCode;
  readonly problems: readonly Problem[];
}

export interface Hold {
  readonly kind: "hold";
  readonly review: Review;
}

export type Decision = AllowedCall | Hold | Denial;

export function denial(code: DenialCode, message: string): Denial {
  return { kind: "deny", code, problems: [{ message }] };
}

export const ABORTED = denial("aborted", "The call was cancelled before it ran.");
export const STORE_ERROR = denial("store_error", "The call could not be recorded, so it did not run.");

/** How long a validator or a ledger may take before its silence denies the call. */
export const CHECK_TIMEOUT_MS = 30_000;
