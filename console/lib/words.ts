import type { ApiError } from "./api.js";
import { span } from "./format.js";
import type { Outcome } from "./types.js";

export type Tone = "good" | "bad" | "wait" | "shadow" | "busy" | "plain";

export interface Verdict {
  readonly label: string;
  readonly tone: Tone;
  /** The same in a sentence. */
  readonly means?: string | undefined;
}

const stopped = (label: string, means: string): Verdict => ({ label, tone: "bad", means });

export const RUN_STATUSES: ReadonlyMap<string, Verdict> = new Map<string, Verdict>([
  ["ok", { label: "Answered", tone: "good" }],
  ["refused", { label: "Declined", tone: "plain" }],
  ["held", { label: "Needs approval", tone: "wait", means: "It goes on as soon as its call is decided." }],
  ["queued", { label: "Queued", tone: "busy", means: "Waiting for its turn…" }],
  ["running", { label: "Running", tone: "busy", means: "Working…" }],
  ["aborted", { label: "Stopped", tone: "plain", means: "The run was stopped before it had an answer." }],
  ["answer_blocked", stopped("Answer blocked", "The agent's answer broke a rule, so it is not shown.")],
  ["bad_input", stopped("Not accepted", "The question was outside what this agent accepts.")],
  ["max_steps", stopped("Too many steps", "The agent used all of its steps without reaching an answer.")],
  ["repeating", stopped("Repeated itself", "The agent kept making the same call.")],
  ["parse_budget", stopped("Unusable replies", "The model's replies could not be understood.")],
  ["token_budget", stopped("Out of tokens", "The run reached the amount of text that it may use.")],
  ["cost_budget", stopped("Over budget", "The run reached the amount that it may cost.")],
  ["timeout", stopped("Timed out", "The run took longer than it may.")],
  ["model_error", stopped("Model error", "The model could not answer. Try again later.")],
  ["store_error", stopped("Not recorded", "A step could not be recorded, so the run went no further.")],
]);

const DENIALS = new Map([
  ["unknown_tool", "The agent asked for a tool that it does not have."],
  ["bad_json", "The agent's arguments could not be read."],
  ["bad_args", "The arguments do not fit the tool."],
  ["missing_fact", "The agent has not looked up what this call depends on."],
  ["in_doubt", "The same action may already have happened, and a person has to check first."],
  ["duplicate", "The same action had already succeeded, so it was not repeated."],
  ["paused", "An operator had paused writes, so it did not run."],
  ["self_approval", "It needs the approval of someone other than the person who asked."],
  ["approval_rejected", "It was turned down, so it did not run."],
  ["approval_expired", "Nobody approved it in time."],
  ["approval_unknown", "It was no longer waiting for approval."],
  ["repeating", "The agent has already made this call too often."],
  ["not_run", "The call was set aside."],
  ["aborted", "The run was stopped first, so it did not run."],
  ["store_error", "The call could not be recorded, so it did not run."],
  ["internal_error", "A check could not be made, so the call did not run."],
]);

/** The denials in which no rule found fault with the call. */
const SET_ASIDE = new Map<string | undefined, Verdict>([
  ["aborted", { label: "Not run", tone: "plain" }],
  ["duplicate", { label: "Not repeated", tone: "plain" }],
  ["paused", { label: "Paused", tone: "wait" }],
]);

const FAILURES = new Map([
  ["timeout", "The tool did not answer in time."],
  ["tool_error", "The tool broke off with an error."],
  ["bad_result", "The tool's reply was not in the expected form."],
  ["aborted", "The run was stopped while the tool was working."],
  ["not_sent", "The tool could not be reached, so nothing was sent."],
  ["interrupted", "Nothing reported how the tool's work ended."],
]);

export const FIXES: ReadonlyMap<string, string> = new Map([
  ["empty_arguments", "Missing arguments were read as none."],
  ["code_fence", "Formatting around the arguments was removed."],
  ["double_encoded", "An extra layer of quoting around the arguments was removed."],
  ["null_dropped", "An optional argument without a value was dropped."],
  ["coerced", "A value in quotes was converted, as the policy allows."],
]);

/** A code that this release has no words for, made readable. */
export function spelled(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}

export function runVerdict(status: string): Verdict {
  return RUN_STATUSES.get(status) ?? { label: spelled(status), tone: "plain" };
}

export function failureOf(code = "tool_error"): string {
  return FAILURES.get(code) ?? `The tool reported: ${code.replaceAll("_", " ")}.`;
}

export function callVerdict({ status, code }: { status: Outcome["status"] | string; code?: string }): Verdict {
  switch (status) {
    case "ok":
      return { label: "Allowed", tone: "good" };
    case "withheld":
      return { label: "Ran, result withheld", tone: "bad" };
    case "denied":
      return { label: "Denied", tone: "bad", ...SET_ASIDE.get(code), means: DENIALS.get(code ?? "") };
    case "held":
      return { label: "Held for approval", tone: "wait" };
    case "failed":
      return { label: "Failed", tone: "bad", means: failureOf(code) };
    case "unknown":
      return { label: "Outcome unknown", tone: "wait", means: `${failureOf(code)} It may or may not have happened.` };
    default:
      return { label: spelled(status), tone: "plain" };
  }
}

/** What went wrong and what to do, for someone who has never seen an HTTP status. */
export function explain({ code, message, at, retryAfter = 60 }: ApiError): string {
  const left = at + retryAfter * 1000 - Date.now();
  if (left <= 0 && ["rate_limited", "user_spend_cap", "spend_cap"].includes(code)) return "You can ask again now.";
  switch (code) {
    case "thread_full":
      return "This conversation has reached its limit of questions. Start a new one to go on.";
    case "other_agent":
      return "This conversation belongs to another agent. Start a new one to go on.";
    case "rate_limited":
      return `Too many questions were asked in the last minute. Try again in ${span(Math.max(left, 1000))}.`;
    case "user_spend_cap":
      return `You have used your allowance for today. It renews in about ${span(left)}.`;
    case "spend_cap":
      return `The service has used its allowance for today. It renews in about ${span(left)}.`;
    case "queue_full":
      return "The service is busy. Try again in a few seconds.";
    case "body_too_large":
      return "That is too long to send. Shorten it and try again.";
    case "own_call":
      return "This call is your own, so someone else has to decide it.";
    case "bad_sign_in":
      return "This sign-in link was already used or has expired. Sign in with a key instead.";
    default:
      return message;
  }
}

/** Callers without a key are stored under their address. */
export function personName(user: string): string {
  return user.replace(/^anonymous:(.*)$/, "Visitor ($1)") || "No named user";
}

/** The host of the service's own threads. */
export const SERVICE = "http";

export const HOSTS: ReadonlyMap<string, string> = new Map([
  [SERVICE, "This service"],
  ["api", "Decision API"],
  ["mcp", "MCP gateway"],
  ["library", "Library"],
  ["ai-sdk", "AI SDK"],
  ["openai-agents", "OpenAI Agents"],
  ["langchain", "LangChain"],
  ["mastra", "Mastra"],
  ["claude-agent", "Claude Agent SDK"],
]);

export const hostName = (host: string): string => HOSTS.get(host) ?? host;

/** An agent's name, with its host unless that is the service. */
export function agentName({ host, agent }: { host: string; agent: string }): string {
  return host === SERVICE ? agent : `${agent} (${hostName(host)})`;
}

/** The conversation whose events say who paused, unpaused and reloaded. */
export const OPERATIONS = "checkrein:operations";
