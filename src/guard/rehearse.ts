import type { Json } from "../core/index.js";
import { mintCallId } from "../core/index.js";
import type { Scope } from "../policy/index.js";
import { EvaluationError } from "../policy/index.js";
import { admit, checkShape } from "./admit.js";
import { type AllowedCall, Call, type Decision, type Runtime } from "./call.js";
import { decide, scopeOf } from "./decide.js";
import type { Facts } from "./facts.js";
import type { CheckResult, RecordedEnding, Rehearsal, RehearsalSetting } from "./host.js";
import { attemptFacts } from "./learn.js";
import { addLocally, Bill, giveBack } from "./limits.js";
import { absorb, classify } from "./result.js";
import { Review } from "./review.js";
import type { AllowedTool } from "./setup.js";
import { verdictOf } from "./verdict.js";

/** Refuses to show a table whose contents rest on what the log lacks, such as expiring entries without a time. */
class RecordedTables extends Map<string, Map<string, Json>> {
  constructor(
    private readonly facts: Facts,
    private readonly timeless: boolean,
  ) {
    super();
  }

  override get(table: string): Map<string, Json> | undefined {
    const unknown = this.facts.undetermined?.get(table);
    if (unknown) throw unknown;
    if (this.timeless && this.facts.expires(table)) {
      throw new EvaluationError(`${table} expires, and the time is not known.`, "now");
    }
    return this.facts.tables.get(table);
  }
}

/** Judges a recorded call by the live stages, and lets the recording, not the verdict, move facts and limits. */
export async function rehearse(
  runtime: Runtime,
  name: string,
  args: unknown,
  setting: RehearsalSetting,
): Promise<Rehearsal> {
  const call = new Call(mintCallId(), name, args, setting.now ?? 0);
  const checks: CheckResult[] = [];
  const admitted = admit(runtime.setup, call);
  let decision: Decision | undefined = "kind" in admitted ? admitted : await checkShape(admitted, call);
  if (!decision) {
    call.review = new Review(recordedScope(runtime, call.args, setting), undefined, checks);
    decision = await decide(runtime, admitted as AllowedTool, call, false);
  }
  const undetermined = decision.kind === "deny" ? undefined : call.review?.undetermined;
  const tool = runtime.setup.tools.get(name);
  let begun: AllowedCall | undefined;
  return {
    verdict: verdictOf(call, undetermined ?? decision),
    undetermined: undetermined !== undefined,
    checks,
    async begin() {
      begun = tool && (await begin(runtime, tool, call, setting));
    },
    async end(ending) {
      if (begun) await end(runtime, begun, ending);
    },
  };
}

function recordedScope({ state }: Runtime, args: unknown, { now, hasContext }: RehearsalSetting): Scope {
  const scope = scopeOf(state, args, now ?? 0);
  const facts = new RecordedTables(state.facts, now === undefined);
  return { ...scope, now, facts, context: hasContext ? scope.context : undefined };
}

async function begin(runtime: Runtime, tool: AllowedTool, call: Call, setting: RehearsalSetting): Promise<AllowedCall> {
  const { state, setup } = runtime;
  // The recorded tool ran even with arguments that the guard would have refused.
  call.args ??= call.parsed ?? {};
  const review = new Review(recordedScope(runtime, call.args, setting));
  const attempts = attemptFacts(tool.policy, review, call.at, true, state.facts);
  for (const fact of attempts) state.facts.set(fact);
  const bill = new Bill(setup.policy.name, tool.policy.limits, review, state, call.at);
  addLocally(state, bill);
  const unenforced = bill.all.map((charge) => ({ ...charge, enforce: false }));
  if (unenforced.length > 0) await setup.ledger.reserve(unenforced, bill.at);
  return { kind: "allow", call, tool, scope: review.scope, attempts, reservation: bill };
}

async function end(runtime: Runtime, begun: AllowedCall, ending: RecordedEnding): Promise<void> {
  const { doubts } = runtime.state;
  const { callId } = begun.call;
  const ended =
    ending.kind === "unknown" ? ({ kind: "timeout" } as const) : ({ kind: "returned", value: ending.result } as const);
  const outcome = await classify(begun, ended, ending.kind === "failed");
  if (absorb(runtime, begun, outcome)) await giveBack(runtime, begun.reservation.sums());
  // A doubt stands only where the log can also say that it was reconciled.
  const doubt = doubts.get(callId);
  doubts.delete(callId);
  if (doubt && ending.kind === "unknown" && ending.callId)
    doubts.set(ending.callId, { ...doubt, callId: ending.callId });
}
