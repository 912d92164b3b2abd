import { clip } from "../../../core/index.js";
import { checkCall, propose } from "../../../decide/index.js";
import {
  type Approval,
  alreadyDecided,
  beforeHold,
  type Decided,
  type Review,
  type ReviewFilter,
  type UnknownWrite,
} from "../../../store/index.js";
import { approvalForUser, approvalView, iso, type Json, pageView, unknownWriteView } from "../contract/index.js";
import { type Api, type ApiRequest, allServed, type Caller, type Handlers, isStaff } from "./handler.js";
import { seenBy } from "./ownership.js";
import { HttpProblem, notFound } from "./problems.js";

type Names =
  "listApprovals" | "getApproval" | "approve" | "reject" | "listUnknownWrites" | "getUnknownWrite" | "reconcile";

const MAX_TURN_LENGTH = 4000;

export function reviewHandlers(api: Api): Handlers<Names> {
  const { reviews, db } = api.store;

  /** Other hosts name their users as they like, so a user's key reaches only the calls of its own threads. */
  async function findApproval(caller: Caller, id: string): Promise<Approval> {
    const found = await reviews.get(id);
    const isVisible = found?.kind === "approval" && (isStaff(caller) || found.runId !== null);
    return seenBy(api, caller, isVisible ? { ...found, user_name: found.user } : undefined, "approval");
  }

  async function findWrite(id: string): Promise<UnknownWrite> {
    const found = await reviews.get(id);
    if (found?.kind !== "write") throw notFound("unknown write");
    return found;
  }

  function viewFor(caller: Caller, approval: Approval): Json.Approval {
    const view = approvalView(approval);
    return isStaff(caller) ? view : approvalForUser(view, api.agents.get(approval.agent));
  }

  async function decide(
    { caller, id, body }: { caller: Caller; id: string; body: ApiRequest<"approve">["body"] },
    { approve }: { approve: boolean },
  ): Promise<Json.Approval> {
    const held = await findApproval(caller, id);
    if (body.args) await checkShape(api, held, body.args);
    const decided = await reviews.decide(held, { ...body, approve, by: caller.user, byUser: !isStaff(caller) });
    api.nudge(held.agent);
    return viewFor(caller, counted(decided));
  }

  return {
    listApprovals: async ({ query }) => pageView(await reviews.list("approval", filterOf(query)), approvalView),

    async getApproval({ caller, id }) {
      const held = await findApproval(caller, id);
      const { policyHash = null, messages } = await beforeHold(db, held.conversationId, id);
      const turns = messages.map(({ role, text, at }) => ({
        role,
        text: clip(text, MAX_TURN_LENGTH),
        at: iso(at),
      }));
      return { ...viewFor(caller, held), policy_hash: policyHash, turns };
    },

    approve: (request) => decide(request, { approve: true }),
    reject: (request) => decide(request, { approve: false }),
    listUnknownWrites: async ({ query }) => pageView(await reviews.list("write", filterOf(query)), unknownWriteView),
    getUnknownWrite: async ({ id }) => unknownWriteView(await findWrite(id)),
    reconcile: async ({ id, caller, body }) =>
      unknownWriteView(counted(await reviews.reconcile(await findWrite(id), { ...body, by: caller.user }))),
  };
}

function filterOf(query: ApiRequest<"listApprovals" | "listUnknownWrites">["query"]): ReviewFilter {
  const { status, run_id, conversation_id, ...rest } = query;
  return { ...rest, runId: run_id, conversationId: conversation_id, status: status === "all" ? undefined : status };
}

/** Gives the review if the decision counted, and otherwise answers why it did not. */
export function counted<R extends Review>({ review, refused }: Decided<R>): R {
  if (refused === "already_decided") throw new HttpProblem(409, "already_decided", alreadyDecided(review));
  if (refused) throw new HttpProblem(403, "own_call", "This call is your own, so someone else must decide it.");
  return review;
}

/** A slip in an approver's arguments must not cost the held call. Only a process that has the tool can tell. */
async function checkShape(api: Api, { host, agent, call }: Approval, args: object): Promise<void> {
  const served = allServed(api).find((one) => one.host === host && one.name === agent);
  if (!served) return;
  const { offered, argumentLimits } = served.guard.open().setup;
  const checked = await checkCall(offered, propose(call.tool, args, argumentLimits));
  if (checked.kind !== "deny") return;
  const faults = checked.problems.slice(0, 5).map(({ path, message }) => (path ? `${path}: ${message}` : message));
  throw new HttpProblem(422, "bad_args", `${faults.join(" ")} The call still waits.`);
}
