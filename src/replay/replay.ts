import type { ConversationJudge, Judge, Judgement, RememberError } from "./judge.js";
import type { BrokenRecord, LogEntry, Note, Recording, Step } from "./logs/index.js";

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
  readonly rememberErrors: readonly RememberError[];
}

export interface ReplayOptions {
  readonly judge: Judge;
  readonly against?: Judge | undefined;
}

/** Under a shared limit, this many steps wait to be put in order of time with those of later conversations. */
const SORTED_STEPS = 5000;

interface UnderWay {
  readonly replayed: Replayed;
  readonly current: ConversationJudge;
  readonly older: ConversationJudge | undefined;
  stepsLeft: number;
}

/** Judges every call, and gives each conversation in the order that it came. No tool runs. */
export async function* replay(
  log: AsyncIterable<LogEntry>,
  { judge, against }: ReplayOptions,
): AsyncGenerator<Replayed | BrokenRecord | Note> {
  const keep = judge.hasSharedLimits || against?.hasSharedLimits ? SORTED_STEPS : 0;
  const underWay: UnderWay[] = [];
  const waiting: { readonly step: Step; readonly at: number; readonly position: number; readonly of: UnderWay }[] = [];

  async function* playAllBut(count: number): AsyncGenerator<Replayed> {
    waiting.sort((a, b) => a.at - b.at || a.position - b.position);
    for (const { step, of } of waiting.splice(0, waiting.length - count)) await play(step, of);
    // In a log that runs backwards the first conversation would wait for all the others.
    const unfinished = count > 0 && underWay.length < keep ? underWay.findIndex(({ stepsLeft }) => stepsLeft > 0) : -1;
    const ready = underWay.splice(0, unfinished < 0 ? underWay.length : unfinished);
    for (const one of ready) if (one.stepsLeft === 0) yield one.replayed;
    underWay.unshift(...ready.filter(({ stepsLeft }) => stepsLeft > 0));
  }

  let latest = 0;
  for await (const entry of log) {
    if (entry.kind !== "conversation") {
      yield entry;
      continue;
    }
    const current = judge.open();
    const replayed = { ...entry, calls: [], rememberErrors: current.rememberErrors };
    const of = { replayed, current, older: against?.open(), stepsLeft: entry.steps.length };
    underWay.push(of);
    // A conversation's own steps keep their order whatever their times say. One without times follows the last.
    let [at, position] = [entry.steps.find((step) => step.at !== undefined)?.at ?? latest, 0];
    for (const step of entry.steps) {
      [at, position] = [Math.max(at, step.at ?? at), Math.max(position, step.position)];
      waiting.push({ step, at, position, of });
    }
    latest = Math.max(latest, at);
    if (waiting.length + underWay.length > keep * 1.5) yield* playAllBut(Math.min(keep, waiting.length));
  }
  yield* playAllBut(0);
}

async function play(step: Step, of: UnderWay): Promise<void> {
  const judgements = await of.current.play(step);
  const before = await of.older?.play(step);
  const { calls } = of.replayed;
  for (const [at, { tool, arguments: text }] of (step.kind === "turn" ? step.calls : []).entries()) {
    calls.push({
      index: calls.length,
      tool,
      arguments: text,
      judgement: judgements[at] as Judgement,
      was: before?.[at],
    });
  }
  of.stepsLeft -= 1;
}

/** Whether a report shows the call: its verdict changed or, with one policy, something objected to it. */
export function isNotable({ judgement, was }: JudgedCall): boolean {
  if (was) return was.verdict !== judgement.verdict;
  return judgement.verdict !== "allow" || judgement.wouldDeny.length > 0 || judgement.withheld !== undefined;
}
