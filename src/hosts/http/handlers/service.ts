import { ConfigError } from "../../../core/index.js";
import type { Role } from "../../../store/index.js";
import { queryLengths } from "../agents.js";
import { iso, type Json, openApiDocument } from "../contract/index.js";
import type { Api, Handlers } from "./handler.js";
import { metricsText } from "./metrics.js";
import { HttpProblem } from "./problems.js";

type Names = "health" | "metrics" | "openapi" | "signIn" | "me" | "listAgents" | "listPauses" | "pause" | "unpause";

export function serviceHandlers(api: Api, requests: ReadonlyMap<string, number>): Handlers<Names> {
  const { store, agents, settings } = api;
  let document: object | undefined;

  async function listPauses(): Promise<Json.PauseList> {
    return { data: (await store.pauses.list()).map(({ tool = null, by, at }) => ({ tool, by, at: iso(at) })) };
  }

  return {
    async health() {
      if (api.closing.aborted) throw new HttpProblem(503, "shutting_down", "This process is shutting down.");
      await store.checkHealth();
      return { status: "ok" };
    },

    metrics: async ({ c }) =>
      c.body(await metricsText(store.db, requests), 200, {
        "Content-Type": "text/plain; version=0.0.4; charset=utf-8",
      }),

    async openapi({ c }) {
      document ??= openApiDocument(api.version);
      return c.json(document);
    },

    async signIn({ body }) {
      const signedIn = await store.keys.signIn(body.token);
      if (signedIn) return signedIn;
      const detail = "This sign-in link was already used or has expired. `checkrein keys create` makes a key.";
      throw new HttpProblem(401, "bad_sign_in", detail);
    },

    me: async ({ caller }) => ({ user: caller.user, role: caller.role as Role }),

    async listAgents({ caller }) {
      const all = [...agents.values()].map((agent) => ({
        name: agent.name,
        description: agent.description ?? null,
        notice: agent.notice ?? null,
        examples: [...(agent.examples ?? [])],
        input: { min_length: queryLengths(agent).min, max_length: queryLengths(agent).max },
        max_turns: agent.guard.policy.budgets.turns,
        public: settings.public.includes(agent.name),
      }));
      return { data: all.filter((agent) => agent.public || caller.role !== "anonymous") };
    },

    listPauses,

    async pause({ caller, body }) {
      await store.pauses.pause({ tool: body.tool, by: caller.user });
      return listPauses();
    },

    async unpause({ caller, body }) {
      await store.pauses.unpause({ tool: body.tool, by: caller.user }).catch((error) => {
        throw error instanceof ConfigError ? new HttpProblem(409, "all_paused", error.message) : error;
      });
      return listPauses();
    },
  };
}
