import type { Attributes } from "@opentelemetry/api";
import type { CallEnded, ModelReplied, Problem, ShadowProblem, Usage } from "../core/index.js";

const VERDICTS = {
  ok: "allow",
  withheld: "allow",
  failed: "allow",
  unknown: "allow",
  denied: "deny",
  held: "hold",
} as const;

/** The conventions' names for providers, by the names that their AI SDK packages use where these differ. */
const PROVIDERS = new Map([
  ["amazon-bedrock", "aws.bedrock"],
  ["bedrock", "aws.bedrock"],
  ["bedrock-mantle", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["google", "gcp.gemini"],
  ["vertex", "gcp.vertex_ai"],
  ["mistral", "mistral_ai"],
  ["watsonx", "ibm.watsonx.ai"],
  ["xai", "x_ai"],
]);
const FINISH_REASONS = { end: "stop", pause: "stop", length: "length", refusal: "content_filter", malformed: "error" };

export function providerName(provider = "unknown"): string {
  return PROVIDERS.get(provider) ?? provider;
}

/** The conventions' value for why a reply ended. */
export function finishReason({ stop, calls }: ModelReplied): string {
  return stop === "end" && calls.length > 0 ? "tool_call" : FINISH_REASONS[stop];
}

export function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
    "checkrein.usage.cost": usage.cost,
    "checkrein.usage.estimated": usage.estimated,
  };
}

/** What the guard decided. The messages of problems quote arguments, so they count as content and are not here. */
export function verdictAttributes({ outcome, fixes, pending }: CallEnded): Attributes {
  return {
    "checkrein.verdict": VERDICTS[outcome.status],
    "checkrein.outcome": outcome.status,
    "checkrein.code": outcome.status === "denied" ? outcome.code : undefined,
    "checkrein.rules": "problems" in outcome ? ruleIds(outcome.problems) : undefined,
    "checkrein.approval.id": outcome.status === "held" ? outcome.approvalId : undefined,
    "checkrein.approval.otherwise": pending?.otherwise,
    "checkrein.fixes": distinct(fixes ?? []),
    ...shadowAttributes(outcome.wouldDeny),
  };
}

export function shadowAttributes(wouldDeny: readonly ShadowProblem[] = []): Attributes {
  return {
    "checkrein.would_deny.codes": distinct(wouldDeny.map((problem) => problem.code)),
    "checkrein.would_deny.rules": ruleIds(wouldDeny),
  };
}

export function ruleIds(problems: readonly Problem[]): string[] | undefined {
  return distinct(problems.flatMap((problem) => problem.rule ?? []));
}

function distinct(values: readonly string[]): string[] | undefined {
  return values.length > 0 ? [...new Set(values)] : undefined;
}
