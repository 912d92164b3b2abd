import type { Hearing, Judge, Judgement } from "./judge.js";
import type { BrokenRecord, Gap, Recording, Step, Stretch } from "./recording.js";

export interface JudgedCall {
  /** Its place among the conversation's calls, from 0. */
  readonly index: number;
  readonly tool: string;
  readonly arguments: string;
  readonly judgement: Judgement;
  /** The older policy's judgement, when two are compared. */
  readonly was: Judgement | undefined;
}

export interface Replayed extends Recording {
  readonly calls: JudgedCall[];
  readonly gaps: Gap[];
  /** Empty unless `keepSteps` is set. */
  readonly steps: Step[];
}

export interface ReplayOptions {
  readonly judge: Judge;
  readonly against?: Judge | undefined;
  readonly keepSteps?: boolean | undefined;
}

interface UnderWay {
  readonly replayed: Replayed;
  readonly hearing: Hearing;
  readonly older: Hearing | undefined;
}

/** Judges every call, and gives each conversation as soon as it is over. No tool runs. */
export async function* replay(
  log: AsyncIterable<Stretch | BrokenRecord>,
  { judge, against, keepSteps }: ReplayOptions,
): AsyncGenerator<Replayed | BrokenRecord> {
  // A Map that is often added to and deleted from keeps its old entries alive until the next full collection.
  const open = new WeakMap<Recording, UnderWay>();
  for await (const entry of log) {
    if ("message" in entry) {
      yield entry;
      continue;
    }
    const { recording, steps, last } = entry;
    const one = open.get(recording) ?? {
      replayed: { ...recording, calls: [], gaps: [], steps: [] },
      hearing: judge.open(),
      older: against?.open(),
    };
    for (const step of steps) {
      if (step.kind === "gap") one.replayed.gaps.push(step.gap);
      else if (keepSteps) one.replayed.steps.push(step);
      await hear(one, step);
    }
    if (last) {
      open.delete(recording);
      yield one.replayed;
    } else open.set(recording, one);
  }
}

async function hear({ replayed: { calls }, hearing, older }: UnderWay, step: Step): Promise<void> {
  const judgements = await hearing.play(step);
  const before = await older?.play(step);
  for (const [at, judgement] of judgements.entries()) {
    const call = step.kind === "turn" ? step.calls[at] : undefined;
    if (call)
      calls.push({ index: calls.length, tool: call.tool, arguments: call.arguments, judgement, was: before?.[at] });
  }
}

/** Whether a report shows the call: its verdict changed or, with one policy, something objected to it. */
export function isNotable({ judgement, was }: JudgedCall): boolean {
  if (was) return was.verdict !== judgement.verdict;
  return judgement.verdict !== "allow" || judgement.wouldDeny.length > 0;
}
