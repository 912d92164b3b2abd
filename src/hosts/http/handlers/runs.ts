import { pageView, runView, threadView } from "../contract/index.js";
import { withdrawHeldCalls } from "../worker/index.js";
import { type Api, type Handlers, isStaff } from "./handler.js";
import { listedUser, requireOwnerOrAdmin, seenBy } from "./ownership.js";
import { HttpProblem } from "./problems.js";

type Names = "listRuns" | "getRun" | "cancelRun" | "listThreads" | "getThread" | "deleteThread";

export function runHandlers(api: Api): Handlers<Names> {
  const { runs } = api.store;
  return {
    async listRuns({ caller, query }) {
      const page = await runs.list({ ...query, user: listedUser(caller, query.user) });
      return pageView(page, (run) => runView(run, { forStaff: isStaff(caller) }));
    },

    getRun: async ({ caller, id }) =>
      runView(seenBy(api, caller, await runs.get(id), "run"), { forStaff: isStaff(caller) }),

    async cancelRun({ caller, id }) {
      const run = seenBy(api, caller, await runs.get(id), "run");
      requireOwnerOrAdmin(caller, run);
      if (!(await runs.cancel(run, caller.user)))
        throw new HttpProblem(409, "already_ended", "This run has already ended.");
      await withdrawHeldCalls(api.store, run, { by: caller.user });
      api.nudge(run.agent);
      return runView((await runs.get(id)) ?? run, { forStaff: isStaff(caller) });
    },

    listThreads: async ({ caller, query }) =>
      pageView(await runs.threads({ ...query, user: listedUser(caller, query.user) }), threadView),

    async getThread({ caller, id }) {
      const thread = seenBy(api, caller, await runs.thread(id), "thread");
      const { items } = await runs.list({ thread_id: id, limit: 200 });
      items.sort((a, b) => a.turn - b.turn);
      return { ...threadView(thread), runs: items.map((run) => runView(run, { forStaff: isStaff(caller) })) };
    },

    async deleteThread({ caller, id }) {
      requireOwnerOrAdmin(caller, seenBy(api, caller, await runs.thread(id), "thread"));
      if ((await runs.deleteThreads([id])).length > 0) return undefined;
      const detail = "This thread has a run that has not ended, or a write that is not reconciled. Settle that first.";
      throw new HttpProblem(409, "thread_busy", detail);
    },
  };
}
