import type { Failed, Succeeded, Unknown } from "../core/index.js";
import {
  clip,
  type Ending,
  endOfString,
  isObject,
  type MaybePromise,
  messageOf,
  parseStrict,
  redactSecrets,
  waitFor,
} from "../core/index.js";
import type { Expression } from "../policy/index.js";
import { isExhausted } from "../policy/index.js";
import { type AllowedCall, CHECK_TIMEOUT_MS, type Runtime } from "./call.js";
import { doubtAbout } from "./doubt.js";
import { learn } from "./learn.js";

export type Ran = Succeeded | Failed | Unknown;

const CODES = { threw: "tool_error", timeout: "timeout", aborted: "aborted" } as const;
const ONE_NUMBER = { maxBytes: 400, maxDepth: 1 };

/** Sorts how a tool ended into an outcome, and leaves its result in the scope. Never rejects. */
export function classify(allowed: AllowedCall, ending: Ending<unknown>, flagged = false): MaybePromise<Ran> {
  if (ending.kind !== "returned") return broken(allowed, CODES[ending.kind]);
  const { call, tool, scope } = allowed;
  const { callId } = call;
  const result = ending.value;
  try {
    const parsed = tool.prepared.signature.output?.type === "string" ? result : parseText(result);
    scope.result = typeof result === "string" && parsed !== result ? keepLongIntegers(result, parsed) : parsed;
    const code = errorCode(allowed) ?? (flagged ? "tool_error" : undefined);
    if (code !== undefined) return { status: "failed", callId, code, result };
    const accept = (fault: string | undefined): Ran =>
      fault === undefined ? { status: "ok", callId, result } : badResult(allowed, fault);
    const fault = tool.prepared.checkResult?.(parsed);
    if (typeof fault !== "object") return accept(fault);
    return waitFor(fault, CHECK_TIMEOUT_MS).then((checked) =>
      accept(checked.kind === "returned" ? checked.value : "it could not be checked"),
    );
  } catch (error) {
    return badResult(allowed, messageOf(error));
  }
}

/** Updates the conversation after a call that ran. True when the call had no effect, so that its sums come back. */
export function absorb(runtime: Runtime, allowed: AllowedCall, outcome: Ran): boolean {
  const { call, tool, scope } = allowed;
  const { noEffect } = tool.policy;
  const harmless = outcome.status === "failed" && "result" in outcome && !!noEffect && holds(noEffect, allowed);
  learn(runtime.state.facts, tool.policy, call, scope, outcome.status === "ok");
  if (outcome.status === "unknown") runtime.state.doubts.set(call.callId, doubtAbout(runtime, allowed, outcome.code));
  return harmless;
}

function broken({ call, tool }: AllowedCall, code: string): Ran {
  return { status: tool.policy.effect === "write" ? "unknown" : "failed", callId: call.callId, code };
}

function badResult(allowed: AllowedCall, fault: string): Ran {
  allowed.call.note(`The result does not fit the tool's output: ${clip(redactSecrets(fault), 2000)}`);
  allowed.scope.result = undefined;
  return broken(allowed, "bad_result");
}

function parseText(result: unknown): unknown {
  if (typeof result !== "string" || !/^\s*[[{]/.test(result)) return result;
  try {
    return JSON.parse(result);
  } catch {
    return result;
  }
}

/** An integer that a double would round is read as text, or the fact would vouch for its neighbour's id. */
function keepLongIntegers(text: string, parsed: unknown): unknown {
  if (!/\d{16}/.test(text)) return parsed;
  const token = /"|-?\d[\d.eE+-]*/g;
  let exact = "";
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const [literal] = found;
    if (literal === '"') token.lastIndex = endOfString(text, found.index);
    if (!/^-?\d{16,}$/.test(literal) || parseStrict(literal, ONE_NUMBER).error === undefined) continue;
    exact += `${text.slice(copied, found.index)}"${literal}"`;
    copied = token.lastIndex;
  }
  return copied === 0 ? parsed : JSON.parse(exact + text.slice(copied));
}

function errorCode(allowed: AllowedCall): string | undefined {
  const { result } = allowed.scope;
  if (isObject(result) && typeof result.error === "string" && result.error !== "") return clip(result.error, 100);
  for (const failedWhen of allowed.tool.policy.failedWhen) {
    if (holds(failedWhen, allowed)) return "tool_error";
    if (isExhausted()) throw new Error("it is too large for failed_when to read");
  }
  return undefined;
}

/** These conditions describe a tool's errors. A result of another shape makes them err, and is not such an error. */
function holds(condition: Expression<boolean>, { scope }: AllowedCall): boolean {
  try {
    return condition.evaluate(scope) === true;
  } catch {
    return false;
  }
}
