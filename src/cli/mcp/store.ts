import type { Decision, GatewayStore } from "../../hosts/mcp/store.js";
import type { Identity } from "../../store/identity.js";
import type { Review } from "../../store/reviews.js";
import type { Store } from "../../store/store.js";

const GONE: Decision = { approve: false, by: "checkrein", reason: "The conversation was reset." };

/** The service's database, as the gateway sees it. */
export function gatewayStore({ ledger, reviews }: Store, identity: Identity): GatewayStore {
  return {
    ledger,
    async load() {
      const { decisions, ...opened } = await identity.open();
      const findings = async () =>
        (await decisions())
          .filter(({ kind }) => kind === "write")
          .map(({ call, status, decision }) => ({
            callId: call.callId,
            happened: status === "happened",
            by: decision?.by,
          }));
      return { ...opened, findings };
    },
    decision: async (approvalId) => decisionOf(await reviews.get(approvalId)),
    async decide(approvalId, { approve, by }) {
      const review = await reviews.get(approvalId);
      const decided = review && (await reviews.decide(review, approve ? "approved" : "rejected", { by }));
      return decisionOf(decided?.review) ?? GONE;
    },
  };
}

function decisionOf(review: Review | undefined): Decision | undefined {
  if (!review) return GONE;
  if (review.status === "pending") return undefined;
  const { by = "checkrein", reason } = review.decision ?? {};
  return { approve: review.status === "approved", by, reason };
}
