import { lengthOf, listOf, quote } from "../../../core/index.js";
import type { Charge } from "../../../decide/index.js";
import { admitter, type Refusal } from "../../../store/index.js";
import { queryLengths, type ServedAgent } from "../agents.js";
import type { Api, Caller, Handlers } from "./handler.js";
import { HttpProblem, needsKey, notFound } from "./problems.js";

const MINUTE = 60_000;

export function createRunHandler(api: Api): Handlers<"createRun"> {
  const { settings, agents } = api;
  const admit = admitter(api.store.db, () => api.store.queue(), {
    maxQueue: settings.maxQueue,
    caps: {
      user: { tokens: settings.userDailyTokens, cost: settings.userDailyCost },
      total: { tokens: settings.dailyTokens, cost: settings.dailyCost },
    },
  });
  return {
    async createRun({ c, caller, body }) {
      if (caller.role === "anonymous" && !settings.public.includes(body.agent)) throw needsKey();
      const agent = agents.get(body.agent);
      if (!agent) {
        const detail = `There is no agent ${quote(body.agent)}. Choose from: ${listOf([...agents.keys()]) || "none"}.`;
        throw new HttpProblem(404, "unknown_agent", detail);
      }
      checkLength(agent, body.query);
      if (api.closing.aborted) throw new HttpProblem(503, "shutting_down", "The service is restarting. Try again.", 1);
      const admitted = await admit({
        agent: agent.name,
        user: caller.user,
        query: body.query,
        threadId: body.thread_id ?? undefined,
        maxTurns: agent.guard.policy.budgets.turns,
        idempotencyKey: idempotencyKey(c.req.header("Idempotency-Key"), caller),
        charges: [rate("address", caller.address, settings.ipRate), rate("user", caller.user, settings.userRate)],
      });
      if ("refused" in admitted) throw problemOf(admitted, agent);
      api.nudge(agent.name);
      c.header("Location", `/v1/runs/${admitted.id}`);
      return { id: admitted.id, thread_id: admitted.thread_id, status: admitted.status };
    },
  };
}

function checkLength(agent: ServedAgent, query: string): void {
  const { min: minLength, max: maxLength } = queryLengths(agent);
  const [length, written] = [lengthOf(query), lengthOf(query.trim())];
  if (length > maxLength) {
    throw new HttpProblem(
      422,
      "query_too_long",
      `The question has ${length} characters, and the most is ${maxLength}.`,
    );
  }
  if (written < minLength)
    throw new HttpProblem(422, "query_too_short", `A question needs at least ${minLength} characters.`);
}

function idempotencyKey(header: string | undefined, { role }: Caller): string | undefined {
  // People behind one address share a name, so a key that is easy to guess would give one of them another's run.
  const least = role === "anonymous" ? 16 : 1;
  if (header === undefined || (header.length >= least && header.length <= 255)) return header;
  throw new HttpProblem(
    400,
    "bad_idempotency_key",
    `Idempotency-Key takes ${least} to 255 characters, such as a UUID.`,
  );
}

/** The scope is one that no policy can name, so no policy shares these counters. */
function rate(of: "address" | "user", who: string, max: number): Charge {
  return { key: JSON.stringify(["", of, "requests", who]), amount: 1, max, withinMs: MINUTE };
}

function problemOf(refusal: Refusal, agent: ServedAgent): HttpProblem {
  const wait = "until" in refusal ? Math.max(1, Math.ceil((refusal.until - Date.now()) / 1000)) : undefined;
  switch (refusal.refused) {
    case "no_thread":
      return notFound("thread");
    case "other_agent":
      return new HttpProblem(409, "other_agent", "This thread belongs to another agent. Start a new one.");
    case "thread_full": {
      const detail = `This thread has reached its ${agent.guard.policy.budgets.turns} turns. Start a new thread.`;
      return new HttpProblem(409, "thread_full", detail);
    }
    case "key_reused":
      return new HttpProblem(422, "idempotency_key_reused", "This Idempotency-Key was used for a different request.");
    case "queue_full":
      return new HttpProblem(503, "queue_full", "Too many runs are waiting. Try again in a few seconds.", 5);
    case "rate": {
      const { key, max } = refusal.charge;
      const detail = `One ${JSON.parse(key)[1]} may start ${max} runs a minute. Try again in ${wait} s.`;
      return new HttpProblem(429, "rate_limited", detail, wait);
    }
    case "user_spend":
      return new HttpProblem(
        429,
        "user_spend_cap",
        "You have used your allowance for today. It renews at 00:00 UTC.",
        wait,
      );
    case "total_spend":
      return new HttpProblem(
        429,
        "spend_cap",
        "The service has used its allowance for today. It renews at 00:00 UTC.",
        wait,
      );
  }
}
