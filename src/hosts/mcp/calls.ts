import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError } from "@modelcontextprotocol/server";
import type { Outcome, PendingCall, Tool } from "../../core/index.js";
import { canonical, messageOf, quote } from "../../core/index.js";
import type { HostCallOptions, HostConversation } from "../../guard/index.js";
import type { Approvals } from "./approvals.js";
import { errorResult, Forwarder } from "./forwarder.js";
import type { Desk, Keeper } from "./keeper.js";
import type { Caller, Log, Result } from "./protocol/index.js";

/** Another process that shares the identity may get its commit in first. */
const STORE_ATTEMPTS = 20;
const MAX_HELD = 100;

interface Request {
  readonly name: string;
  /** The arguments, as the client wrote them. */
  readonly text: string;
  readonly caller: Caller;
}

interface Held {
  readonly held: PendingCall;
}

type Step = (conversation: HostConversation, options: HostCallOptions) => Promise<Outcome | Held>;
type Ending = { readonly reply: Result } | Held;

/** The one path from a client's `tools/call` to a server. */
export class Calls {
  readonly #keeper: Keeper;
  readonly #approvals: Approvals;
  readonly #log: Log;
  readonly #deciding = new Map<string, Promise<unknown>>();

  constructor(keeper: Keeper, approvals: Approvals, log: Log) {
    this.#keeper = keeper;
    this.#approvals = approvals;
    this.#log = log;
  }

  async call(request: Request): Promise<Result> {
    try {
      let ending = await this.#begin(request);
      while ("held" in ending) {
        const { held } = ending;
        const decision = await this.#approvals.seek(held, request.caller);
        if (typeof decision === "string") return errorResult(decision);
        ending = await this.#take(request, (conversation, options) =>
          conversation.resolve(held.approvalId, { ...decision, ...options }),
        );
      }
      return ending.reply;
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      this.#log(`A call of ${quote(request.name)} could not be checked: ${messageOf(error)}`);
      return errorResult("The gateway could not check or record this call, so it stopped it. Its log has the cause.");
    }
  }

  #begin(request: Request): Promise<Ending> {
    const { name, text } = request;
    const policy = this.#keeper.catalog.guard.policy.tools.get(name);
    if (!policy?.rules.some(asks) && !policy?.limits.some(asks)) {
      return this.#take(request, (conversation, options) => conversation.call(name, text, options));
    }
    // Equal calls that arrive together take turns, so that the second finds the first one's approval.
    const key = `${name}\n${text}`;
    const start = (): Promise<Ending> =>
      this.#take(request, (conversation, options) => callOrRejoin(conversation, request, options));
    const turn = this.#deciding.get(key)?.then(start, start) ?? start();
    const leave = (): void => {
      if (this.#deciding.get(key) === turn) this.#deciding.delete(key);
    };
    this.#deciding.set(key, turn);
    turn.then(leave, leave);
    return turn;
  }

  async #take(request: Request, step: Step): Promise<Ending> {
    for (let attempt = 0; attempt < STORE_ATTEMPTS; attempt += 1) {
      const ending = await this.#keeper.use((desk, release) => attemptAt(desk, request, step, release));
      if (ending) return ending;
      await sleep(Math.random() * 5 * attempt);
    }
    throw new Error("The database does not take its commits.");
  }
}

/** Undefined when the store turned the call down and no write has run, so that it can be tried again. */
async function attemptAt(
  { conversation, catalog }: Desk,
  { name, text, caller }: Request,
  step: Step,
  release: () => void,
): Promise<Ending | undefined> {
  const describe = (outcome: Outcome): string => conversation.describe(outcome);
  const offer = catalog.offers.get(name);
  if (!offer) {
    const outcome = await conversation.call(name, text);
    const reason = catalog.withheld.get(name);
    const unknown = outcome.status === "denied" ? outcome.problems[0]?.message : undefined;
    throw new ProtocolError(-32602, reason ? `The tool ${quote(name)} is withheld: ${reason}` : String(unknown));
  }
  const { death } = offer.upstream;
  if (death) return { reply: errorResult(describe(conversation.setAside(name, text, death))) };

  const forwarder = new Forwarder(offer, caller);
  const { effect, remember, forget, noEffect } = catalog.guard.policy.tools.get(name) ?? {};
  const execute: Tool["execute"] = (args, context) => {
    if (effect === "read" && !remember?.length && !forget?.length && !noEffect) release();
    return forwarder.execute(args, context);
  };
  const outcome = await step(conversation, { execute, signal: caller.signal });
  if ("held" in outcome) return outcome;
  if (outcome.status === "denied" && outcome.code === "store_error") return undefined;
  if (outcome.status === "held") {
    const held = conversation.pending().find(({ approvalId }) => approvalId === outcome.approvalId);
    if (held) return { held };
  }
  // What a read teaches may forbid later calls, so its result is withheld unless that has been stored.
  if (effect === "read" && remember?.length && outcome.status === "ok" && !(await conversation.save()))
    return undefined;
  return { reply: forwarder.reply(outcome, describe) };
}

function asks({ otherwise }: { readonly otherwise: string }): boolean {
  return otherwise === "ask";
}

/** A client that retries a held call gets the approval that it already waits for, and not a second one. */
async function callOrRejoin(
  conversation: HostConversation,
  { name, text }: Request,
  options: HostCallOptions,
): Promise<Outcome | Held> {
  for (const { approvalId, expiresAt } of conversation.pending()) {
    if (expiresAt <= Date.now()) await conversation.resolve(approvalId, { approve: false, by: "checkrein" });
  }
  const verdict = conversation.pending().length > 0 ? await conversation.check(name, text) : undefined;
  if (verdict?.verdict === "hold") {
    const args = canonical(verdict.args);
    const pending = conversation.pending();
    const held = pending.find((call) => call.tool === name && canonical(call.args) === args);
    if (held) return { held };
    if (pending.length >= MAX_HELD)
      return conversation.setAside(name, text, `${MAX_HELD} calls already wait for approval.`);
  }
  return conversation.call(name, text, options);
}
