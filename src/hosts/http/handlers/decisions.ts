import { setTimeout as sleep } from "node:timers/promises";
import {
  bounded,
  type Ending,
  type Execute,
  type HostConversation,
  LedgerError,
  OtherUserError,
} from "../../../conversation/index.js";
import {
  type Allowed,
  canonical,
  isRoundedInteger,
  type JsonObject,
  type Outcome,
  parseJsonText,
  rawMembers,
  replaceNumbers,
  sha256,
} from "../../../core/index.js";
import { HELD, isMcpResult } from "../../../decide/index.js";
import { API_HOST } from "../agents.js";
import type { Decisions } from "../contract/index.js";
import { beginRun, countCall, countStep, judgeAnswer, limitsCalls, skipWait, stoppedBy } from "./budgets.js";
import type { Api, Caller, Handlers } from "./handler.js";
import { OpenConversations } from "./open-conversations.js";
import { HttpProblem, notFound } from "./problems.js";
import { counted } from "./reviews.js";

type Names = "recordUser" | "authorize" | "report" | "resume" | "confirm" | "step" | "recordAssistant" | "answer";

const RESUME_POLL_MS = 200;
const OK = { status: "ok" } as const;

/** The decision API: each route is one verb of a stored conversation, whose tools its client runs. */
export function decisionHandlers(api: Api): Handlers<Names> {
  const open = api.decisions && new OpenConversations(api.decisions.guard);

  /** Gives a handler its request's conversation. */
  function verb<Request extends { caller: Caller; id: string; body: object; size: number }, Reply>(
    handle: (conversation: HostConversation, request: Request) => Promise<Reply>,
  ): (request: Request) => Promise<Reply> {
    return async (request) => {
      if (!open)
        throw new HttpProblem(404, "not_served", "Start `checkrein serve` with --policy and --tools for this route.");
      const { body, size } = request;
      const context = (body as { context?: JsonObject | null }).context ?? undefined;
      try {
        return await open.use(storedId(request), { context, size, isReport: "call_id" in body }, (conversation) =>
          handle(conversation, request),
        );
      } catch (error) {
        if (!(error instanceof OtherUserError)) throw error;
        throw new HttpProblem(409, "other_user", "This conversation belongs to another `context.user`.");
      }
    };
  }

  return {
    recordUser: verb(async (conversation, { body: { text, id } }) => {
      await conversation.update((step) => beginRun(step, conversation.setup.policy, text, id ?? undefined));
      return OK;
    }),

    authorize: verb(async (conversation, { body, sources }) => {
      const { budgets } = conversation.setup.policy;
      const id = body.id ?? undefined;
      // An object goes on as its source text, so that a repeated key or a long integer in it is denied as in raw text.
      const args = typeof body.arguments === "string" ? body.arguments : sources.get("arguments");
      const lookUps = new LookUps(sources.get("looked_up"));
      const missing = await lookUps.missingFor(conversation, body.tool, args);
      if (missing) return missing;

      const refusal = limitsCalls(budgets) && (await conversation.update((step) => countCall(step, budgets)));
      const maxRepeats = Number.isFinite(budgets.repeats) ? budgets.repeats : undefined;
      const decision = refusal
        ? await conversation.setAside(body.tool, args, refusal, { id })
        : await conversation.authorize(body.tool, args, { id, maxRepeats, lookUp: lookUps.give });
      return outcomeView(conversation, decision);
    }),

    report: verb(async (conversation, { body: { call_id: callId }, sources }) => {
      const outcome = await conversation.report(callId, endingOf(sources));
      // The client has run its tool, perhaps in a conversation that was then deleted. "It did not run" would invite a repeat.
      const isLost = outcome.status === "denied" && outcome.code === "not_run";
      return outcomeView(conversation, isLost ? { status: "unknown", callId, code: "interrupted" } : outcome);
    }),

    resume: verb(async (conversation, { c, body, sources }) => {
      const lookUps = new LookUps(sources.get("looked_up"));
      // A call that is handed to a client which has gone would end as unknown.
      const isWanted = (): boolean => !c.req.raw.signal.aborted && !api.closing.aborted;
      for (const until = Date.now() + body.wait * 1000; isWanted(); await sleep(RESUME_POLL_MS)) {
        const data = await carryOutDecided(conversation, lookUps);
        if (data.length > 0 || Date.now() >= until) return { data };
      }
      return { data: [] };
    }),

    async confirm(request) {
      const { approval_id, approve, reason } = request.body;
      const held = await api.store.reviews.get(approval_id);
      if (held?.kind !== "approval" || held.conversationId !== storedId(request)) throw notFound("approval");
      counted(await api.store.reviews.decide(held, { approve, reason, by: held.user || "user", byUser: true }));
      return OK;
    },

    step: verb(async (conversation, { body }) => {
      const stop = await conversation.update((step) => countStep(step, conversation.setup.policy.budgets, body.usage));
      return stop ? stoppedBy(stop) : OK;
    }),

    recordAssistant: verb(async (conversation, { body: { text, id } }) => {
      await conversation.assistant(text, { id: id ?? undefined });
      return OK;
    }),

    answer: verb((conversation, { body }) =>
      conversation.update((step) => judgeAnswer(step, conversation.setup.policy, body.text)),
    ),
  };
}

/** The stored id holds the name of the key's host, so two hosts that use one id never meet. */
function storedId({ caller, id }: { caller: Caller; id: string }): string {
  if (!/^[^\p{Cc}\p{Cs}]+$/u.test(id) || id.length > 128)
    throw new HttpProblem(
      422,
      "invalid_request",
      "A conversation's id has 1 to 128 characters, none a control character.",
    );
  const name = encodeURIComponent(caller.user);
  return `${API_HOST}:${name.length > 100 ? `#${sha256(name)}` : name}:${id}`;
}

/** Nothing is handed out until every approved call has its look-ups, so a client has one thing to do with each reply. */
async function carryOutDecided(conversation: HostConversation, lookUps: LookUps): Promise<Decisions.Outcome[]> {
  const due = await conversation.update(({ state, now }) =>
    [...state.all(HELD).values()].filter(({ approval, expiresAt }) => approval || now >= expiresAt),
  );
  const data: Decisions.Outcome[] = [];
  for (const { approval, tool, callId, arguments: sent } of due) {
    const missing = approval?.approve && (await lookUps.missingFor(conversation, tool, approval.arguments ?? sent));
    if (missing) data.push({ ...missing, call_id: callId });
  }
  if (data.length > 0 || due.length === 0) return data;

  if (Number.isFinite(conversation.setup.policy.budgets.timeMs)) await conversation.update(skipWait);
  for (const { approvalId, tool } of due.sort((a, b) => a.expiresAt - b.expiresAt)) {
    // An allowed call must reach its client even if the database fails on the next one.
    const outcomes = await conversation.resume({ only: approvalId, lookUp: lookUps.give }).catch((error) => {
      if (data.length === 0) throw error;
      return [];
    });
    for (const outcome of outcomes) data.push({ tool, ...outcomeView(conversation, outcome) });
  }
  return data;
}

/** The results that a client has sent for the look-ups of a policy's `fetch`, since only it can run the tools. */
class LookUps {
  readonly #endings = new Map<string, Ending>();
  readonly #missing = new Map<string, { tool: string; args: unknown }>();

  constructor(source = "[]") {
    for (const [, item] of rawMembers(source)) {
      const members = new Map(rawMembers(item)) as Map<string, string>;
      const [tool, args] = ["tool", "args"].map((key) => JSON.parse(members.get(key) ?? "null"));
      this.#endings.set(canonical([tool, args]), endingOf(members));
    }
  }

  readonly give: Execute = (args, _, { tool }) => {
    const key = canonical([tool, args]);
    const ending = this.#endings.get(key);
    if (!ending) this.#missing.set(key, { tool, args });
    if (ending && "result" in ending) return ending.result;
    throw ending?.error ?? new Error("The client has not made this look-up.");
  };

  /** Tries the call without counting it, and gives the request for the look-ups that it lacked. */
  async missingFor(
    conversation: HostConversation,
    tool: string,
    args: unknown,
  ): Promise<Decisions.Outcome | undefined> {
    if (!conversation.setup.offered.get(tool)?.policy.fetch.length) return undefined;
    this.#missing.clear();
    await conversation.check(tool, args, { lookUp: this.give });
    if (this.#missing.size === 0) return undefined;
    const message = JSON.stringify({
      error: "missing_fact",
      message: "The call could not be checked, and did not run.",
    });
    return { status: "look_up", tool, look_ups: [...this.#missing.values()], message };
  }
}

/** Reads `result` or `error` from their source text. */
function endingOf(sources: ReadonlyMap<string, string>): Ending {
  const [result, error = "null"] = [sources.get("result"), sources.get("error")];
  if (error !== "null" && (result ?? "null") === "null")
    return { error: error.startsWith('"') ? JSON.parse(error) : error };
  if (error !== "null" || result === undefined)
    throw new HttpProblem(422, "invalid_request", "Send `result`, or `error` for a tool that threw.");
  const value = parseJsonText(result);
  // The guard reads JSON text with its long integers intact, and they then reach the model as numbers.
  const keepsText = /^[[{]/.test(result) && hasRoundedInteger(result) && !isMcpResult(value);
  return { result: keepsText ? result : value };
}

function hasRoundedInteger(text: string): boolean {
  return replaceNumbers(text, (literal) => (isRoundedInteger(literal) ? "" : literal)) !== text;
}

function outcomeView(conversation: HostConversation, outcome: Allowed | Outcome): Decisions.Outcome {
  // The client is to send the request again, and not to pass this on as the call's outcome.
  if ("code" in outcome && outcome.code === "store_error" && !("result" in outcome))
    throw new LedgerError("A step of the decision API could not be stored.");
  const fields = Object.entries(outcome.status === "allowed" ? outcome : bounded(outcome));
  const renamed = fields.map(([name, value]) => [
    name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    value,
  ]);
  return { ...Object.fromEntries(renamed), message: conversation.describe(outcome) };
}
