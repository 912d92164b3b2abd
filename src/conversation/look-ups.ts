import { type EventBody, type JsonObject, mintCallId, type Outcome } from "../core/index.js";
import { checkCall, judgeResult, type LookUp, propose, scopeOf } from "../decide/index.js";
import { EvaluationError } from "../policy/index.js";
import { denied } from "./end-call.js";
import type { HostCallOptions } from "./host.js";
import { idempotencyKeyOf } from "./report.js";
import { type Ran, type Run, runTool } from "./run-tool.js";
import type { Setup } from "./setup.js";
import { Sections } from "./steps/index.js";

export interface Fetched {
  /** Each result by its name, or the `EvaluationError` that stands for it. */
  readonly fetched: Map<string, unknown>;
  lookedUp(callId: string): EventBody[];
}

/** Makes the look-ups of a call's `fetch`, side by side. Their tools' own rules, limits and facts play no part. */
export async function lookUp(
  lookUps: readonly LookUp[],
  setup: Setup,
  { context, execute, signal }: HostCallOptions & { readonly context: JsonObject },
  run: (run: Run, wanted: LookUp) => Promise<Ran> = runTool,
): Promise<Fetched> {
  const one = async ({
    name,
    tool,
    args,
    error,
  }: LookUp): Promise<{ value: unknown; outcome?: Outcome; notes?: string[] }> => {
    if (error) return { value: error };
    const callId = mintCallId();
    const failed = (why: string): EvaluationError => new EvaluationError(`The look-up of ${name} failed (${why}).`);
    const checked = await checkCall(setup.tools, propose(tool, args, setup.argumentLimits), signal);
    if (checked.kind === "deny") return { value: failed(checked.code), outcome: denied(callId, checked) };

    const idempotencyKey = (): string => idempotencyKeyOf("", { callId, identities: checked.identities });
    const { ending, notes } = await run(
      { tool: checked.tool, callId, args: checked.args, context, idempotencyKey, execute, signal },
      { name, tool, args },
    );
    if (ending.kind !== "returned") {
      const code = ending.kind === "broken" ? ending.code : ending.kind;
      return { value: failed(code), outcome: { status: "failed", callId, code }, notes };
    }
    const scope = scopeOf({ state: new Sections(), now: undefined, context }, checked.args);
    scope.result = ending.value;
    const policy = { ...checked.tool.policy, result: { rules: [], redact: checked.tool.policy.result.redact } };
    const { outcome, fault } = judgeResult(ending, { callId, tool: policy, policy: setup.policy, scope });
    // A tool's own code is its text, which the model is not to see.
    const value = outcome.status === "ok" ? ending.value : failed(fault ? "bad_result" : "tool_error");
    return { value, outcome, notes: fault ? [...notes, fault] : notes };
  };

  const results = await Promise.all(lookUps.map(async (entry) => ({ ...entry, ...(await one(entry)) })));
  return {
    fetched: new Map(results.map(({ name, value }) => [name, value])),
    lookedUp: (callId) =>
      results.flatMap(({ name, tool, args, outcome, notes }) =>
        outcome
          ? [{ type: "looked_up", callId, name, tool, args, outcome, notes: notes?.length ? notes : undefined }]
          : [],
      ),
  };
}
