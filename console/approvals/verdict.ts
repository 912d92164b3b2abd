import type { Approval } from "../lib/types.js";
import { callVerdict, SERVICE, spelled, type Verdict } from "../lib/words.js";
import { current } from "../shell/session.js";
import { isHeld, type Review } from "./waiting.js";

const VERDICTS: Readonly<Record<Review["status"], Verdict>> = {
  pending: { label: "Waiting", tone: "wait" },
  approved: { label: "Approved", tone: "good", means: "approved" },
  rejected: { label: "Rejected", tone: "bad", means: "rejected" },
  happened: { label: "Happened", tone: "good", means: "recorded as having happened" },
  not_happened: { label: "Did not happen", tone: "plain", means: "recorded as not having happened" },
  expired: { label: "Expired", tone: "plain", means: "Nobody decided this call in time, so it did not run." },
  cancelled: { label: "Withdrawn", tone: "plain", means: "Its run was stopped, so this call did not run." },
};

/** An approved call is checked again, so it is green only once it has run. */
const AFTER_APPROVAL = new Map<string | undefined, Verdict>([
  [undefined, { label: "Approved, not yet run", tone: "plain" }],
  ["denied", { label: "Approved, then denied", tone: "bad" }],
  ["held", { label: "Approved, held again", tone: "wait" }],
  ["failed", { label: "Approved, then failed", tone: "bad" }],
  ["unknown", { label: "Approved, outcome unknown", tone: "wait" }],
]);

export function reviewVerdict(review: Review): Verdict {
  const after = isHeld(review) && review.status === "approved" && AFTER_APPROVAL.get(review.outcome?.status);
  return after || (VERDICTS[review.status] ?? { label: spelled(review.status), tone: "plain" });
}

/** Who decided what. */
export function sentenceOf(review: Review): string {
  const { status, decided_by: by } = review;
  const means = VERDICTS[status]?.means ?? spelled(status);
  if (by === null || status === "expired" || status === "cancelled") return means;
  const what = isHeld(review) && review.changed_args !== null ? `${means} with changes` : means;
  return by === current().me?.user ? `This call was ${what} by you.` : `This call was already ${what} by ${by}.`;
}

/** What became of an approved call. */
export function aftermath({ outcome, host }: Approval, { paused }: { paused: boolean }): string {
  if (outcome === null) {
    if (paused) return "It cannot run until the pause is lifted.";
    if (host === "mcp") return "It runs when its MCP client asks for it, and has not run so far.";
    return host === SERVICE ? "It has not run yet." : "It runs when its program next resumes the conversation.";
  }
  if (outcome.status === "ok") return "It ran and succeeded.";
  if (outcome.status === "withheld") return "It ran, and its result was withheld from the model.";
  if (outcome.status === "held") return "It was checked again, and another rule now asks for approval.";
  const { means = "" } = callVerdict(outcome);
  if (outcome.status !== "denied") return means;
  // A rule's sentence says what must hold, and would read as what does.
  const why = outcome.code === "policy" ? "It did not meet this:" : means;
  return `It was checked again and denied, so it did not run. ${why}`;
}
