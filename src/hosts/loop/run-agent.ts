import type { TraceEvent } from "../../core/index.js";
import type { Budgets, OpenConversation } from "../../guard/index.js";
import { ask } from "./ask.js";
import { begin } from "./begin.js";
import { callsOf, runCalls } from "./calls.js";
import { budgetsOf, conversationOf } from "./options.js";
import type { Progress, Stop } from "./progress.js";
import { takeReply } from "./reply.js";
import { resultOf } from "./result.js";
import { Run } from "./run.js";
import { unstored } from "./stops.js";
import type { RunOptions, RunResult } from "./types.js";

/** What the loop keeps in memory for a conversation between calls to `runAgent`. */
interface Attendance {
  /** The last call, which the next one waits for: two continuations of one run must not both go on. */
  last: Promise<unknown> | undefined;
  events: TraceEvent[];
  stopListening: (() => void) | undefined;
}

/** Lets a model work with the guard's tools until it answers or a budget ends the run. Throws only for bad configuration. */
export async function runAgent(options: RunOptions): Promise<RunResult> {
  const conversation = conversationOf(options);
  const budgets = budgetsOf(options, conversation.runtime.setup.policy.budgets);
  conversation.runtime.loop ??= { last: undefined, events: [], stopListening: undefined } satisfies Attendance;
  const attendance = conversation.runtime.loop as Attendance;
  const start = (): Promise<RunResult> => attend(conversation, attendance, options, budgets);
  const result = (attendance.last ?? Promise.resolve()).then(start, start);
  attendance.last = result;
  return result;
}

async function loop(run: Run): Promise<Stop> {
  for (;;) {
    const calls = callsOf(run.runtime.state.history.items.at(-1));
    const stop = calls.length > 0 ? await runCalls(run, calls) : undefined;
    if (stop) return stop;
    const turn = await ask(run);
    const ended = "status" in turn ? turn : takeReply(run, turn);
    if (ended) return ended;
  }
}

async function attend(
  conversation: OpenConversation,
  attendance: Attendance,
  options: RunOptions,
  budgets: Budgets,
): Promise<RunResult> {
  const { recorder, state, resolving } = conversation.runtime;
  while (resolving.size > 0) await Promise.all(resolving);
  const before = state.loop.get("progress") as Progress | undefined;
  const goesOn = options.input === undefined && before?.run === state.run;
  if (goesOn && before.ended) return resultOf(conversation, before, before.ended, attendance.events);

  if (!goesOn) attendance.events = [];
  // It goes on listening through a hold, so that the run's events include the decision.
  attendance.stopListening ??= recorder.listen((event) => attendance.events.push(event));
  const stopTelling = options.onEvent && recorder.listen(options.onEvent);
  try {
    const progress = begin(conversation, options.input, budgets);
    const stop = await end(
      conversation,
      progress,
      progress.ended ?? (await drive(conversation, progress, options, budgets)),
    );
    if (stop.status !== "held") {
      attendance.stopListening();
      attendance.stopListening = undefined;
    }
    return resultOf(conversation, progress, stop, attendance.events);
  } finally {
    stopTelling?.();
  }
}

async function drive(
  conversation: OpenConversation,
  progress: Progress,
  options: RunOptions,
  budgets: Budgets,
): Promise<Stop> {
  const run = new Run(conversation, progress, options.model, options.instructions, budgets, options.signal);
  try {
    const stop = await loop(run);
    if (stop.status !== "held") progress.ended = stop;
    return stop;
  } finally {
    run.close();
    run.touch();
  }
}

/** Traces and stores the end. One that cannot be stored has not happened, so its answer is not given out. */
async function end(conversation: OpenConversation, progress: Progress, stop: Stop): Promise<Stop> {
  const { recorder } = conversation.runtime;
  const { steps, validationErrors, usage } = progress;
  const { status, answer, reason, wouldDeny } = stop;
  const event = { type: "run_ended", status, answer, reason, wouldDeny, steps, validationErrors, usage } as const;
  if (!recorder.journal) {
    recorder.emit(event);
    return stop;
  }
  await recorder.commit({ event });
  if (recorder.failure === undefined) return stop;
  progress.ended = unstored(recorder.failure);
  recorder.emit({ type: "run_ended", ...progress.ended, steps, validationErrors, usage });
  return progress.ended;
}
