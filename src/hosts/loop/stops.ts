import type { ShadowProblem } from "../../core/index.js";
import type { Stop } from "./progress.js";
import type { Run } from "./run.js";

// Each function that takes a run counts one mishap, and gives the end of the run once its budget is spent.

export function answered(answer: string, wouldDeny?: readonly ShadowProblem[]): Stop {
  const status = answer.startsWith("cannot:") ? "refused" : "ok";
  return wouldDeny ? { status, answer, wouldDeny } : { status, answer };
}

export function unusableTurn({ progress, budgets }: Run): Stop | undefined {
  progress.unusable += 1;
  if (progress.unusable < budgets.parseRetries) return undefined;
  const reason = `The model's reply was unparsable, blank or cut off, and budgets.parse_retries allows ${budgets.parseRetries} such turns in a row.`;
  return { status: "parse_budget", reason };
}

export function blockedAnswer({ progress, budgets }: Run): Stop | undefined {
  progress.blockedAnswers += 1;
  if (progress.blockedAnswers <= budgets.answerRetries) return undefined;
  const reason = `The answer still broke a rule after ${budgets.answerRetries} corrections, which is budgets.answer_retries.`;
  return { status: "answer_blocked", reason };
}

export function rateLimitedTurn({ progress, budgets }: Run): Stop | undefined {
  progress.rateLimited += 1;
  return progress.rateLimited > budgets.retries ? answered("cannot: rate limited") : undefined;
}

export function unstored(failure: string): Stop {
  return { status: "store_error", reason: `A step could not be stored: ${failure}` };
}
