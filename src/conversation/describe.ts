import type { Allowed, Outcome, Problem } from "../core/index.js";
import { clip, cut, stringify } from "../core/index.js";

const MOST_PROBLEMS = 20;
const LONGEST_PROBLEM = 2000;

const FAILURES = new Map([
  ["timeout", "The tool did not answer in time."],
  ["bad_result", "The tool's result was not of the form that it promises."],
  ["aborted", "The call was cancelled."],
  ["interrupted", "The call was interrupted."],
  ["not_sent", "The tool could not be reached, so nothing was done."],
  ["store_error", "The tool's result could not be recorded."],
]);

/** An outcome as a model reads it: the tool's own result, or JSON with `error` and `message`. */
export function describe(outcome: Allowed | Outcome, maxResultLength: number): string {
  const text = outcomeText(outcome, maxResultLength);
  if (outcome.changedArgs === undefined) return text;
  return `[A person changed the arguments to ${clip(stringify(outcome.changedArgs), LONGEST_PROBLEM)}.]\n${text}`;
}

function outcomeText(outcome: Allowed | Outcome, maxResultLength: number): string {
  switch (outcome.status) {
    case "allowed":
      return JSON.stringify({ status: "allowed", message: "The call may run, and has no result yet." });
    case "withheld":
      return refusal("withheld", "The call ran, and its result may not be shown.", outcome.problems);
    case "ok":
      return resultText(outcome.result, maxResultLength);
    case "denied":
      return refusal(outcome.code, "The call did not run.", outcome.problems);
    case "held":
      return refusal("held", "The call waits for a person's approval, and has not run.", outcome.problems);
    case "failed":
      if ("result" in outcome) return resultText(outcome.result, maxResultLength);
      return JSON.stringify({ error: outcome.code, message: failure(outcome.code) });
    case "unknown": {
      const message = `${failure(outcome.code)} It may or may not have happened. Do not try it again; tell the user.`;
      return JSON.stringify({ error: "outcome_unknown", message });
    }
  }
}

const failure = (code: string): string => FAILURES.get(code) ?? "The tool failed.";

function refusal(error: string, message: string, all: readonly Problem[]): string {
  const problems = all.slice(0, MOST_PROBLEMS).map((one) => ({ ...one, message: clip(one.message, LONGEST_PROBLEM) }));
  if (all.length > MOST_PROBLEMS) problems.push({ message: `There are ${all.length - MOST_PROBLEMS} more.` });
  return JSON.stringify({ error, message, problems });
}

function resultText(result: unknown, max: number): string {
  let text: string;
  try {
    text = typeof result === "string" ? result : stringify(result);
  } catch {
    return "[The tool ran, and its result cannot be written as JSON.]";
  }
  const shown = cut(text, max);
  return shown.length === text.length ? text : `${shown}\n[The result was cut here, at ${max} characters.]`;
}
