import type { CallEnded, EventBody, Outcome, Problem, TraceEvent } from "../../../core/index.js";
import { isObject } from "../../../core/index.js";
import type { StoredEvent } from "../../../store/index.js";
import type { ServedAgent } from "../agents.js";
import type * as Json from "./schemas.js";

/** The messages of these denials quote what the model sent, so a user gets a fixed one. */
const PLAIN_DENIALS: Readonly<Record<string, string>> = {
  unknown_tool: "The model asked for a tool that it does not have.",
  bad_json: "The arguments were not valid JSON.",
  bad_args: "The arguments did not fit the tool's schema.",
  not_run: "The call was set aside, and did not run.",
};

/** A provider's error is for the operator. */
export function reasonForUser(status: string, reason: string | undefined): string | undefined {
  if (status === "model_error") return "The model could not answer.";
  return status === "answer_blocked" ? "The answer broke a rule of the policy." : reason;
}

/**
 * An event as someone who is not staff may see it: without the model's own text, an unchecked answer, or what is
 * meant for operators. Each field is let through by name, so that one which a later release adds stays hidden.
 */
export function eventForUser(
  { event, answerTool }: StoredEvent,
  agent: ServedAgent | undefined,
): TraceEvent | undefined {
  const { version, conversationId, run, seq, at } = event;
  const body = new UserView(agent, answerTool).of(event);
  return body && { version, conversationId, run, seq, at, ...body };
}

/** A held call as its own user may see it: without what only the policy has read, or an approver's note. */
export function approvalForUser(approval: Json.Approval, agent: ServedAgent | undefined): Json.Approval {
  const view = new UserView(agent, agent?.guard.policy.answer.from?.tool);
  const { tool, status, reason, outcome } = approval;
  return {
    ...approval,
    ...{ seen: [], facts: [], limits: [] },
    args: view.data(tool, approval.args) ?? null,
    changed_args: view.data(tool, approval.changed_args) ?? null,
    origins: approval.origins.map((origin) => ({ ...origin, says: String(view.data(tool, origin.says) ?? "") })),
    problems: view.problems(tool, approval.problems),
    reason: status === "approved" ? null : reason,
    outcome: outcome && { ...outcome, problems: outcome.problems && view.problems(tool, outcome.problems) },
  };
}

class UserView {
  constructor(
    private readonly agent: ServedAgent | undefined,
    private readonly answerTool: string | undefined,
  ) {}

  of(event: EventBody): EventBody | undefined {
    const { type } = event;
    switch (type) {
      case "opened":
        return { type, policy: event.policy, context: event.context };
      case "run_started":
        return { type, input: event.input };
      case "model_replied": {
        const { step, model, stop, usage, ms } = event;
        const calls = event.calls.map(({ callId, name }) => ({ callId, name: this.toolName(name), arguments: "" }));
        const problem = event.problem && "The model's reply could not be used.";
        return { type, step, model, text: "", calls, stop, problem, usage, ms };
      }
      case "model_failed": {
        const { step, model, stopped, retryInMs, usage, ms } = event;
        const error = stopped ? "The request was broken off." : "The model's provider gave an error.";
        return { type, step, model, error, stopped, retryInMs, usage, ms };
      }
      case "call_started": {
        const { callId, tool, args, effect } = event;
        return { type, callId, tool, args: this.data(tool, args), effect };
      }
      case "call_ended":
        return this.callEnded(event);
      case "approval_decided": {
        const { approvalId, callId, approve, by, reason, withdrawn } = event;
        return { type, approvalId, callId, approve, by, reason: approve ? undefined : reason, withdrawn };
      }
      case "reconciled":
        return { type, callId: event.callId, happened: event.happened, by: event.by };
      case "answer_blocked":
        return { type, problems: event.problems.map((problem) => this.sentenceOnly(problem)) };
      case "run_ended": {
        const { status, answer, steps, validationErrors, usage } = event;
        return { type, status, answer, reason: reasonForUser(status, event.reason), steps, validationErrors, usage };
      }
      default:
        return undefined;
    }
  }

  private callEnded({ type, callId, tool, args: checked, outcome: full, pending: held, ms }: CallEnded): CallEnded {
    const args = this.data(tool, checked);
    const outcome = {
      ...this.outcome(tool, full),
      cutFrom: full.cutFrom,
      changedArgs: this.data(tool, full.changedArgs),
    };
    const pending =
      held && outcome.status === "held"
        ? {
            approvalId: held.approvalId,
            callId,
            tool,
            args,
            problems: outcome.problems,
            otherwise: held.otherwise ?? "ask",
            ...{ seen: [], origins: [], facts: [], limits: [] },
            expiresAt: held.expiresAt,
          }
        : undefined;
    return {
      type,
      callId,
      tool: this.toolName(tool),
      arguments: JSON.stringify(args) ?? "",
      args,
      outcome,
      pending,
      ms,
    };
  }

  private outcome(tool: string, outcome: Outcome): Outcome {
    const { callId } = outcome;
    switch (outcome.status) {
      case "ok":
        return { status: "ok", callId, result: this.data(tool, outcome.result) };
      case "failed":
        return { status: "failed", callId, code: outcome.code, result: this.data(tool, outcome.result) };
      case "withheld":
        return { status: "withheld", callId, problems: outcome.problems.map((one) => this.sentenceOnly(one)) };
      case "held":
        return {
          status: "held",
          callId,
          approvalId: outcome.approvalId,
          problems: this.problems(tool, outcome.problems),
        };
      case "denied": {
        const message = PLAIN_DENIALS[outcome.code];
        const problems = message ? [{ message }] : this.problems(tool, outcome.problems);
        return { status: "denied", callId, code: outcome.code, problems };
      }
      default:
        return { status: outcome.status, callId, code: outcome.code };
    }
  }

  problems(tool: string, problems: readonly Problem[]): Problem[] {
    return problems.map((problem) => {
      const message = this.data(tool, problem.message);
      return typeof message === "string" ? { message, rule: problem.rule } : this.sentenceOnly(problem);
    });
  }

  private sentenceOnly({ rule }: Problem): Problem {
    const policy = this.agent?.guard.policy;
    const checks = [...(policy?.tools.values() ?? [])].flatMap(({ rules, limits, result }) => [
      ...rules,
      ...limits,
      ...result.rules,
    ]);
    const says = [...(policy?.answer.rules ?? []), ...checks].find(({ id }) => id === rule)?.says;
    return { message: says ?? "The policy did not allow this.", rule };
  }

  private toolName(name: string): string {
    return this.agent?.tools.some((tool) => tool.name === name) ? name : "(unknown)";
  }

  /** What the policy hides in answers is hidden in calls too. Without the policy at hand, nothing is shown. */
  data(tool: string, value: unknown): unknown {
    if (!this.agent || tool === this.answerTool) return undefined;
    const { redact } = this.agent.guard.policy.answer;
    return redact ? mapText(value, redact) : value;
  }
}

function mapText(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (typeof value === "number") return change(`${value}`) === `${value}` ? value : change(`${value}`);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapText(item, change)]));
}
