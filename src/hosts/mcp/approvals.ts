import { setTimeout as sleep } from "node:timers/promises";
import { type HostConversation, NotSentError } from "../../conversation/index.js";
import { cut, type Held, isObject, lengthOf, type PendingCall, stringify, visible } from "../../core/index.js";
import { HELD } from "../../decide/index.js";
import { type Caller, type Log, type Question, takesForms } from "./protocol/index.js";

const POLL_MS = 200;
const POLLS_PER_PROGRESS = 25;
const SHOWN_PER_ARGUMENT = 2_000;

export interface ApprovalOptions {
  /** Whether the person at the client is asked to confirm. */
  readonly elicit: boolean;
  /** How long one request waits for a decision made elsewhere. */
  readonly waitMs: number;
  readonly log: Log;
}

/** `answered`: by the client's user. `settled`: elsewhere, or by expiry. `replaced`: a later request waits in its place. */
type Waited =
  { readonly kind: "answered"; readonly approve: boolean } | { readonly kind: "settled" | "undecided" | "replaced" };

/** Keeps the requests of held calls open until a person has answered. */
export class Approvals {
  readonly #waiting = new Map<string, AbortController>();

  constructor(private readonly options: ApprovalOptions) {}

  /** Only the latest request for a held call waits, since a client that sends it again has given up on the first. */
  async wait(conversation: HostConversation, { approvalId }: Held, caller: Caller): Promise<Waited> {
    const place = new AbortController();
    this.#waiting.get(approvalId)?.abort("replaced");
    this.#waiting.set(approvalId, place);
    const signal = AbortSignal.any([caller.signal, place.signal]);
    try {
      const waited = await this.#wait(conversation, approvalId, { ...caller, signal });
      signal.throwIfAborted();
      return waited;
    } catch (error) {
      if (!signal.aborted) throw error;
      return { kind: place.signal.reason === "replaced" ? "replaced" : "undecided" };
    } finally {
      if (this.#waiting.get(approvalId) === place) this.#waiting.delete(approvalId);
    }
  }

  close(): void {
    for (const place of this.#waiting.values()) place.abort();
  }

  async #wait(conversation: HostConversation, approvalId: string, caller: Caller): Promise<Waited> {
    const { elicit, waitMs, log } = this.options;
    const { signal } = caller;
    const undecided = (): Promise<PendingCall | undefined> =>
      conversation.update(({ state, now }) => {
        const held = state.get(HELD, approvalId);
        return held && !held.approval && now < held.expiresAt ? held : undefined;
      });
    const call = await undecided();
    if (!call) return { kind: "settled" };

    // The answer to a form comes from the conversation's own user, who cannot approve an `ask`.
    if (elicit && call.otherwise === "confirm" && takesForms(caller.capabilities)) {
      const answers = await caller.ask({ approval: question(call) }, signal).catch(() => undefined);
      if (answers) return answerIn(answers.approval);
    }

    signal.throwIfAborted();
    log(`${call.tool} waits for approval ${approvalId}. Decide it with "checkrein approvals" or in the console.`);
    const deadline = Date.now() + waitMs;
    for (let polls = 0; Date.now() < deadline; polls += 1) {
      // Progress must rise, and the server's own reports come after these, so they stay just above zero.
      if (polls % POLLS_PER_PROGRESS === 0)
        caller.progress?.({ progress: polls / 1e9, message: "Waiting for approval" });
      await sleep(POLL_MS, undefined, { signal });
      if (!(await undecided())) return { kind: "settled" };
    }
    return { kind: "undecided" };
  }
}

/** Ends the held calls that can no longer run. One that still can is left for the request that asks for it. */
export async function endOverdue(conversation: HostConversation): Promise<void> {
  const { approvalExpiresMs } = conversation.setup.policy;
  const overdue = await conversation.update(({ state, now }) =>
    [...state.all(HELD).values()].filter(
      ({ approval, expiresAt }) => now >= (approval ? approval.at + approvalExpiresMs : expiresAt),
    ),
  );
  const execute = (): Promise<never> => Promise.reject(new NotSentError("No request asks for this call."));
  for (const { approvalId } of overdue) await conversation.resume({ only: approvalId, execute });
}

function question({ tool, args, problems, origins }: PendingCall): Question {
  const lines = [
    `Approve this call of ${tool}?`,
    ...problems.map(({ message }) => message),
    "",
    ...Object.entries(isObject(args) ? args : {}).map(([key, value]) => `${key}: ${shown(value)}`),
    ...origins.map(({ path, says }) => `Where ${path} came from: ${says}`),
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
function answerIn(answer: unknown): Waited {
  if (!isObject(answer) || (answer.action !== "accept" && answer.action !== "decline")) return { kind: "undecided" };
  const approve = answer.action === "accept" && isObject(answer.content) && answer.content.approve === true;
  return { kind: "answered", approve };
}
