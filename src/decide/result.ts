import {
  clip,
  type Failed,
  isObject,
  type JsonObject,
  messageOf,
  redactSecrets,
  type ShadowProblem,
  type Succeeded,
  stringify,
  type Unknown,
  type Withheld,
} from "../core/index.js";
import { type BoundPolicy, EvaluationError, type Rule, type Scope, type ToolPolicy } from "../policy/index.js";
import { checkAnswerRules, publishAnswer } from "./answer.js";
import { type CheckResult, type Explain, Findings } from "./findings.js";
import { type Returned, readText } from "./read-result.js";

/** A call that gave no result. */
export interface Broken {
  readonly kind: "broken";
  readonly code: "tool_error" | "timeout" | "aborted" | "interrupted" | "bad_result";
}

/** What the policy makes of how a call ended. */
export interface Judgement {
  readonly outcome: Succeeded | Withheld | Failed | Unknown;
  /** The policy's `no_effect` holds, so the call's sums come back. */
  readonly hadNoEffect?: boolean;
  /** Why the result could not be read, although the tool may have succeeded. */
  readonly fault?: string;
  readonly wouldDeny?: readonly ShadowProblem[] | undefined;
  readonly checks?: readonly CheckResult[];
}

interface Case {
  readonly callId: string;
  readonly tool: ToolPolicy;
  readonly policy: BoundPolicy;
  /** It has the result's `value` as `result`. */
  readonly scope: Scope;
  readonly explain?: Explain | undefined;
}

/** Sorts a result into success and failure, then holds it to the tool's result rules. It changes nothing. */
export function judgeResult(ending: Returned | Broken, { callId, tool, policy, scope, explain }: Case): Judgement {
  const broken = (code: string): Failed | Unknown => ({
    status: tool.effect === "write" ? "unknown" : "failed",
    callId,
    code,
  });
  if (ending.kind === "broken") return { outcome: broken(ending.code) };
  // A fault, an error's code and an answer all quote the result.
  const hide = (text: string): string => tool.result.redact?.(text) ?? text;
  try {
    const code = failureCode(ending, tool, scope);
    if (code === undefined && ending.fault !== undefined)
      return { outcome: broken("bad_result"), fault: hide(ending.fault) };

    const result = tool.result.redact ? redactResult(ending.result, tool.result.redact) : ending.result;
    if (code !== undefined) {
      const outcome: Failed = tool.result.rules.some((rule) => hidesFailure(rule, scope))
        ? { status: "failed", callId, code: "tool_error" }
        : { status: "failed", callId, code: clip(hide(code), 100), result };
      return { outcome, hadNoEffect: hadNoEffect(tool, scope) };
    }

    const findings = new Findings(scope, explain);
    findings.checkRules(tool.result.rules);
    const { from } = policy.answer;
    const isAnswer = from?.tool === tool.name;
    const answer =
      isAnswer && (from.arg === undefined ? ending.text && hide(ending.text) : (scope.args as JsonObject)[from.arg]);
    if (isAnswer && from.arg === undefined) checkAnswerRules(policy.answer, answer, findings);
    const { denial, wouldDeny, checks } = findings;
    if (denial) return { outcome: { status: "withheld", callId, problems: denial.problems }, wouldDeny, checks };
    const outcome: Succeeded = { status: "ok", callId, result };
    return {
      outcome: isAnswer ? { ...outcome, answer: publishAnswer(policy.answer, String(answer)) } : outcome,
      wouldDeny,
      checks,
    };
  } catch (error) {
    return { outcome: broken("bad_result"), fault: clip(hide(redactSecrets(messageOf(error))), 400) };
  }
}

/** An error seldom has the fields that a rule reads, so their absence does not hide it. Any other trouble with the rule does. */
function hidesFailure({ when, require, shadow }: Rule, scope: Scope): boolean {
  if (shadow) return false;
  try {
    return (!when || when.evaluate(scope) === true) && require.evaluate(scope) !== true;
  } catch (error) {
    return !(error instanceof EvaluationError && error.absent);
  }
}

/** The code of a failed result, and undefined for a success. Throws when that cannot be told. */
function failureCode({ value, text, isError }: Returned, tool: ToolPolicy, scope: Scope): string | undefined {
  // A tool whose `output` is text may still report its error as JSON, or as Python prints a dict.
  const parsed = typeof value === "string" ? readText(value, value.startsWith("{'") ? "yaml" : "json") : value;
  const fields = isObject(parsed) ? parsed : {};
  if (typeof fields.error === "string" && fields.error !== "") return fields.error;
  if (isError || fields.isError === true) return "tool_error";
  const failed = tool.failedWhen.length > 0 ? failedWhen(tool, scope) : looksFailed(fields, text);
  return failed ? "tool_error" : undefined;
}

export function looksFailed(
  { error, errors, success, ok, status }: Record<string, unknown>,
  text: string | undefined,
): boolean {
  const hasErrors = typeof errors === "object" && errors !== null ? Object.keys(errors).length > 0 : Boolean(errors);
  const saysSo = success === false || ok === false || status === "error";
  return Boolean(error) || hasErrors || saysSo || /^\s*"?Error:/.test(text ?? "");
}

/** A `failed_when` describes the tool's errors, so a result that lacks the fields that it reads is not one. */
function failedWhen(tool: ToolPolicy, scope: Scope): boolean {
  return tool.failedWhen.some((condition) => {
    try {
      return condition.evaluate(scope) === true;
    } catch (error) {
      if (error instanceof EvaluationError && error.absent) return false;
      throw new Error(`failed_when could not be checked: ${messageOf(error)}`);
    }
  });
}

function hadNoEffect({ noEffect }: ToolPolicy, scope: Scope): boolean {
  try {
    return noEffect?.evaluate(scope) === true;
  } catch {
    return false;
  }
}

/** Each string is redacted by itself, where no escape hides a match, and then the whole, where a field's name can show a secret. */
function redactResult(result: unknown, redact: (text: string) => string): unknown {
  if (typeof result === "string") return redact(result);
  const binaries: unknown[] = [];
  let changed = false;
  const text = JSON.stringify(JSON.parse(stringify(result)), function (this: JsonObject, key, item: unknown) {
    if (isBinary(this, key) && /^[\w+/=.-]*$/.test(String(item))) return binaries.push(item) - 1;
    if (typeof item !== "string" && typeof item !== "number") return item;
    const hidden = redact(String(item));
    changed ||= hidden !== String(item);
    return hidden === String(item) ? item : hidden;
  });
  const redacted = redact(text);
  if (!changed && redacted === text) return result;
  return JSON.parse(redacted, function (this: JsonObject, key, item: unknown) {
    return isBinary(this, key) && typeof item === "number" ? (binaries[item] ?? item) : item;
  });
}

/** The Base64 of an MCP image, sound or file, which a chance match would corrupt. */
function isBinary(holder: JsonObject, key: string): boolean {
  return key === "data" ? holder.type === "image" || holder.type === "audio" : key === "blob" && "uri" in holder;
}
