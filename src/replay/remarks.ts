import { counted, listOf } from "../core/index.js";
import { labelOf, type Tally } from "./tally.js";

/** What a reader must know to trust the figures. */
export function remarksOn({ policy, verdicts, counts, gaps, rows }: Tally): string[] {
  const idle = rows.filter((row) => row.kind !== "stage" && row.evaluated === 0).map(labelOf);
  const seeded = policy.facts.filter((table) => table.seeded).map(({ name }) => name);
  const { undetermined } = verdicts;
  return [
    undetermined > 0 &&
      `The policy needs a time or a context that the log lacks for ${counted(undetermined, "call")}. Give --now or --context.`,
    counts.wouldDeny > 0 && `Checks in shadow mode would have stopped ${counted(counts.wouldDeny, "allowed call")}.`,
    idle.length > 0 &&
      `No call reached ${listOf(idle, 5)}, so this log does not test ${idle.length === 1 ? "it" : "them"}.`,
    counts.outOfOrder > 0 &&
      `The log goes back in time at ${counted(counts.outOfOrder, "call")}, so a limit's window may be wrong there. Sort it by time.`,
    gaps.strayResults > 0 &&
      `The log has ${counted(gaps.strayResults, "tool result")} without a call, so some calls or facts are missing. A record must hold its whole conversation.`,
    gaps.providerCalls > 0 &&
      `The figures leave out ${counted(gaps.providerCalls, "call")} that the provider ran, which no guard sees.`,
    gaps.withheldCalls > 0 &&
      `The figures leave out ${counted(gaps.withheldCalls, "call")} whose arguments the trace withholds. An approver's or an admin's export has them.`,
    seeded.length > 0 &&
      `What the host puts in ${listOf(seeded, 5)} is known only where a checkrein trace recorded it.`,
    policy.answer.rules.length > 0 && !policy.answer.from && "Answer rules are not replayed.",
    counts.broken > 0 &&
      `${counted(counts.broken, "record")} could not be read, and the figures leave ${counts.broken === 1 ? "it" : "them"} out.`,
  ].filter((remark) => remark !== false);
}
