import type { z } from "zod";
import { clip } from "../../core/index.js";
import type { Review, ReviewFilter, ReviewOf } from "../../store/reviews.js";
import type { Api, Caller, Handlers } from "./handler.js";
import { HttpProblem, notFound } from "./problems.js";
import type { ApprovalFilter, UnknownWriteFilter } from "./schemas.js";
import { approvalView, pageView, unknownWriteView } from "./views.js";

type Names =
  "listApprovals" | "getApproval" | "approve" | "reject" | "listUnknownWrites" | "getUnknownWrite" | "reconcile";

export function reviewHandlers(api: Api): Handlers<Names> {
  const { reviews } = api.store;

  async function find<Kind extends Review["kind"]>(kind: Kind, id: string): Promise<ReviewOf<Kind>> {
    const review = await reviews.get(id);
    if (review?.kind === kind) return review as ReviewOf<Kind>;
    throw notFound(kind === "approval" ? "approval" : "unknown write");
  }

  async function decide<R extends Review>(
    found: R,
    status: Exclude<R["status"], "pending">,
    { user }: Caller,
    reason?: string,
  ): Promise<R> {
    if (isSelfApproval(found, status, user) && !api.settings.allowSelfApproval) {
      const detail =
        "This call is your own, so someone else must decide it, unless the service runs with --allow-self-approval.";
      throw new HttpProblem(403, "own_call", detail);
    }
    const { won, review } = await reviews.decide(found, status, { by: user, reason });
    api.nudge(review.agent);
    if (won) return review;
    throw new HttpProblem(409, "already_decided", alreadyDecided(review));
  }

  const filterOf = ({
    status,
    run_id,
    ...rest
  }: z.output<typeof ApprovalFilter | typeof UnknownWriteFilter>): ReviewFilter => {
    return { ...rest, runId: run_id, status: status === "all" ? undefined : status };
  };

  return {
    listApprovals: async ({ query }) => pageView(await reviews.list("approval", filterOf(query)), approvalView),
    getApproval: async ({ id }) => approvalView(await find("approval", id)),
    approve: async ({ id, caller, body }) =>
      approvalView(await decide(await find("approval", id), "approved", caller, body.reason)),
    reject: async ({ id, caller, body }) =>
      approvalView(await decide(await find("approval", id), "rejected", caller, body.reason)),
    listUnknownWrites: async ({ query }) => pageView(await reviews.list("write", filterOf(query)), unknownWriteView),
    getUnknownWrite: async ({ id }) => unknownWriteView(await find("write", id)),
    reconcile: async ({ id, caller, body: { happened, reason } }) =>
      unknownWriteView(await decide(await find("write", id), happened ? "happened" : "not_happened", caller, reason)),
  };
}

/** Saying that one's own write did not happen frees its sums, so it counts. Turning one's own call down does not. */
export function isSelfApproval(review: Review, status: Review["status"], by: string): boolean {
  return review.status === "pending" && review.user === by && (status === "approved" || status === "not_happened");
}

export function alreadyDecided({ status, decision }: Review): string {
  if (status === "expired") return "This approval has expired.";
  if (status === "cancelled") return "This call's run has ended, so it can no longer be decided.";
  const by = decision?.by === undefined ? "" : ` by ${clip(decision.by, 200)}`;
  const what = status === "approved" || status === "rejected" ? status : `reconciled as ${status.replace("_", " ")}`;
  return `This call was already ${what}${by}.`;
}
