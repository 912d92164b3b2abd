import { setTimeout as sleep } from "node:timers/promises";
import type { PendingCall } from "../../core/index.js";
import { cut, isObject, lengthOf, stringify, visible } from "../../core/index.js";
import { type Caller, type Log, type Question, takesForms } from "./protocol/index.js";
import type { Decision, GatewayStore } from "./store.js";

const POLL_MS = 200;
const POLLS_PER_PROGRESS = 25;
const SHOWN_PER_ARGUMENT = 2_000;

export interface ApprovalOptions {
  readonly store: GatewayStore | undefined;
  /** Whether the person at the client may decide. */
  readonly elicit: boolean;
  /** How long one request waits for a decision made elsewhere. */
  readonly waitMs: number;
  readonly log: Log;
}

/** Finds a person to decide held calls: at the client if it can ask, otherwise through the store. */
export class Approvals {
  readonly #options: ApprovalOptions;
  readonly #waiting = new Map<string, AbortController>();

  constructor(options: ApprovalOptions) {
    this.#options = options;
  }

  /** Gives the decision, or else what to tell the model. Of the requests for one held call, only the latest waits. */
  async seek(call: PendingCall, caller: Caller): Promise<Decision | string> {
    const place = new AbortController();
    this.#waiting.get(call.approvalId)?.abort();
    this.#waiting.set(call.approvalId, place);
    const signal = AbortSignal.any([caller.signal, place.signal]);
    try {
      const decision = await this.#seek(call, caller, signal);
      signal.throwIfAborted();
      return decision ?? this.#stillHeld(call, caller);
    } catch (error) {
      if (!signal.aborted) throw error;
      return "Not run: the same call was sent again, and that request now waits for the approval.";
    } finally {
      if (this.#waiting.get(call.approvalId) === place) this.#waiting.delete(call.approvalId);
    }
  }

  async #seek(call: PendingCall, caller: Caller, signal: AbortSignal): Promise<Decision | undefined> {
    const { store, waitMs, log } = this.#options;
    const earlier = await store?.decision(call.approvalId);
    if (earlier) return earlier;

    if (this.#canAsk(caller)) {
      const answers = await caller.ask({ approval: question(call) }, signal).catch(() => undefined);
      const decision = decisionIn(answers?.approval, caller);
      if (decision) return store ? store.decide(call.approvalId, decision) : decision;
      if (answers) return undefined;
    }
    if (!store) return undefined;

    signal.throwIfAborted();
    log(`${call.tool} waits for approval ${call.approvalId}. Decide it with "checkrein approvals" or in the console.`);
    const deadline = Math.min(Date.now() + waitMs, call.expiresAt);
    for (let polls = 0; Date.now() < deadline; polls += 1) {
      // Progress must rise, and the server's own reports come after these, so they stay just above zero.
      if (polls % POLLS_PER_PROGRESS === 0)
        caller.progress?.({ progress: polls / 1e9, message: "Waiting for approval" });
      await sleep(POLL_MS, undefined, { signal });
      const decision = await store.decision(call.approvalId);
      if (decision) return decision;
    }
    return undefined;
  }

  #canAsk(caller: Caller): boolean {
    return this.#options.elicit && takesForms(caller.capabilities);
  }

  #stillHeld({ approvalId, problems }: PendingCall, caller: Caller): string {
    const reasons = problems.map(({ message }) => message).join(" ");
    const next =
      this.#options.store || this.#canAsk(caller)
        ? `Nobody has decided yet (approval ${approvalId}). Tell the user, then send the same call again: it runs once it is approved.`
        : "This client cannot ask, and the gateway was started without --db, so nobody can approve it. Tell the user.";
    return `Not run: a person must approve this call. ${reasons} ${next}`;
  }
}

function question({ tool, args, problems }: PendingCall): Question {
  const lines = [
    `Approve this call of ${tool}?`,
    ...problems.map(({ message }) => message),
    "",
    ...Object.entries(isObject(args) ? args : {}).map(([key, value]) => `${key}: ${shown(value)}`),
  ];
  const approve = { type: "boolean", title: "Run this call", default: false };
  const requestedSchema = { type: "object", properties: { approve }, required: ["approve"] };
  const message = lines.map(visible).join("\n");
  return { method: "elicitation/create", params: { mode: "form", message, requestedSchema } };
}

/** Each argument is cut by itself, so that a long one cannot push another out of sight. */
function shown(value: unknown): string {
  const text = stringify(value);
  const hidden = lengthOf(text) - SHOWN_PER_ARGUMENT;
  return hidden > 0 ? `${cut(text, SHOWN_PER_ARGUMENT)}… (${hidden} more characters are not shown)` : text;
}

/** Only a ticked box approves: some clients accept every form without showing it. A dismissed form decides nothing. */
function decisionIn(answer: unknown, { user: name = "client" }: Caller): Decision | undefined {
  if (!isObject(answer) || (answer.action !== "accept" && answer.action !== "decline")) return undefined;
  const approve = answer.action === "accept" && isObject(answer.content) && answer.content.approve === true;
  return { approve, by: `mcp:${name}` };
}
