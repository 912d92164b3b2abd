import { parsePolicy } from "../../policy/index.js";
import { Judge, type JudgedCall, type LogEntry, replay } from "../../replay/index.js";
import type { DescribedTool } from "../arguments.js";
import { hasFailed } from "./evidence.js";

/** Reads the logs from the start, each time that it is called. */
export type Logs = () => AsyncIterable<LogEntry>;

/** How a policy met some logs. Each figure counts runs. */
export interface Trial {
  interrupted: number;
  /** By the tool's name. */
  readonly called: Map<string, number>;
  /** By `ruleKey`, with a denial's code in place of a rule where no rule was the cause. */
  readonly stoppedBy: Map<string, number>;
}

export const ruleKey = (tool: string, id: string): string => `${tool}: ${id}`;

export async function tryOnLogs(text: string, tools: readonly DescribedTool[], logs: Logs): Promise<Trial> {
  const trial: Trial = { interrupted: 0, called: new Map(), stoppedBy: new Map() };
  for await (const entry of replay(logs(), { judge: new Judge(parsePolicy(text), tools) })) {
    if (entry.kind !== "conversation") continue;
    const recorded = entry.steps.flatMap((step) => (step.kind === "turn" ? step.calls : []));
    // A call that failed, or whose shape is wrong, costs the run only a retry.
    const calls = entry.calls.filter(({ index, judgement }) => {
      const call = recorded[index];
      return call && !hasFailed(call) && judgement.code !== "bad_args";
    });
    const causes = calls.flatMap(causesOf);
    if (causes.length > 0) trial.interrupted += 1;
    countOnce(
      trial.called,
      calls.map(({ tool }) => tool),
    );
    countOnce(trial.stoppedBy, causes);
  }
  return trial;
}

function causesOf({ tool, judgement: { verdict, code, checks } }: JudgedCall): string[] {
  if (verdict === "allow") return [];
  const rules = checks.filter(({ result }) => result === "fail" || result === "error").map(({ id }) => id);
  return (rules.length > 0 ? rules : [code ?? verdict]).map((cause) => ruleKey(tool, cause));
}

function countOnce(counts: Map<string, number>, keys: readonly string[]): void {
  for (const key of new Set(keys)) counts.set(key, (counts.get(key) ?? 0) + 1);
}
