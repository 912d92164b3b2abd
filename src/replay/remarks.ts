import { counted, figure, listOf } from "../core/index.js";
import type { Note } from "./logs/index.js";
import { labelOf, type Tally } from "./tally.js";

/** For each kind of note, a sentence about how many there are and which. */
const NOTES: Record<Note["note"], (count: number, which: string) => string> = {
  bookkeeping: (count) => `Passed over ${counted(count, "bookkeeping record")}, with no message or call`,
  repeat: (count) => `Counted ${counted(count, "repeated record")} once`,
  morePages: (count) => `The log is incomplete: it lacks the next page of ${counted(count, "list")}`,
  unknownRole: (count, which) => `Did not read the text of ${counted(count, "message")} with the role ${which}`,
  providerCall: (count, which) =>
    `The figures leave out ${counted(count, "call")} that the provider ran, which no guard sees: ${which}`,
  noArguments: (count, which) =>
    `The figures leave out ${counted(count, "call")} whose arguments the trace withholds: ${which}`,
  strayResult: (count) =>
    `The log has ${counted(count, "tool result")} without a call, so some calls or facts are missing`,
  cutResult: (count, which) =>
    `The export cut ${counted(count, "long result")} of ${which}, so some facts may be missing`,
  erased: (count, which) => `The figures leave out ${counted(count, "write")} of a deleted conversation: ${which}`,
  prefixRemoved: (count, which) =>
    `Took a client's prefix off the tool's name in ${counted(count, "call")}, reading ${which}`,
  prefixAmbiguous: (count, which) =>
    `Left the prefix on the tool's name in ${counted(count, "call")}, where it is ambiguous: ${which}`,
};

const LACKS: Readonly<Record<string, string>> = {
  setting: "The policy needs a time or a context that the log lacks. Give --now or --context.",
  fetch: "The policy needs a look-up (`fetch`) that the log lacks. Only checkrein's own traces record them.",
};

/** What was recognised, and everything that was read and not judged. */
export function remarksOnReading({ formats, notes, warnings }: Tally): string[] {
  const names = [...formats].map(([name, count]) => (formats.size > 1 ? `${name} (${figure(count)})` : name));
  return [
    ...(names.length > 0 ? [`Read as ${names.join(", ")}.`] : []),
    ...warnings,
    ...[...notes].map(([note, { count, details, file, line }]) => {
      return `${NOTES[note](count, details.join(", "))} (${count > 1 ? "first at " : ""}${file}:${line}).`;
    }),
  ];
}

/** What a reader must know to trust the figures. */
export function remarksOn(tally: Tally): string[] {
  const { policy, counts, rows, lacking, rememberErrors } = tally;
  const idle = rows.filter((row) => row.kind !== "stage" && row.evaluated === 0).map(labelOf);
  const seeded = policy.facts.filter((table) => table.seeded).map(({ name }) => name);
  return [
    ...remarksOnReading(tally),
    ...[...rememberErrors.values()].map(
      ({ tool, count, details, file, line }) =>
        `A remember of ${tool} errored ${counted(count, "time")}, first in the conversation at ${file}:${line}. ${details[0]}`,
    ),
    ...[...lacking].flatMap((lack) => LACKS[lack] ?? []),
    counts.asRecorded > 0 &&
      `The trace's own word was taken for ${counted(counts.asRecorded, "call")} that it cannot explain: a pause, a host's refusal, hidden arguments, or a limit that other conversations had filled.`,
    counts.withheld > 0 && `Result rules would have kept ${counted(counts.withheld, "result")} from the model.`,
    counts.wouldDeny > 0 && `Checks in shadow mode would have stopped ${counted(counts.wouldDeny, "allowed call")}.`,
    idle.length > 0 &&
      `No call reached ${listOf(idle, 5)}, so this log does not test ${idle.length === 1 ? "it" : "them"}.`,
    counts.outOfOrder > 0 &&
      `The log goes back in time at ${counted(counts.outOfOrder, "call")}, so a limit's window may be wrong there. Sort it by time.`,
    seeded.length > 0 &&
      `What the host puts in ${listOf(seeded, 5)} is known only where a checkrein trace recorded it.`,
    policy.answer.rules.length > 0 && !policy.answer.from && "Answer rules are not replayed.",
    counts.broken > 0 &&
      `${counted(counts.broken, "record")} could not be read, and the figures leave ${counts.broken === 1 ? "it" : "them"} out.`,
  ].filter((remark) => remark !== false);
}
