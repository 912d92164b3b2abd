import type { Call, Decision } from "./call.js";
import type { Verdict } from "./types.js";

/** A decision as the public sees it. */
export function verdictOf({ args, review }: Call, decision: Decision): Verdict {
  const wouldDeny = review?.wouldDeny;
  const shadow = wouldDeny && { wouldDeny };
  switch (decision.kind) {
    case "allow":
      return { verdict: "allow", args, ...shadow };
    case "hold":
      return { verdict: "hold", args, problems: decision.review.asks.map(({ problem }) => problem), ...shadow };
    case "deny":
      return { verdict: "deny", code: decision.code, problems: decision.problems, ...shadow };
  }
}
