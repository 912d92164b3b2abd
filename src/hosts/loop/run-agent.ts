import {
  ClockError,
  DeletedError,
  type HostConversation,
  LedgerError,
  recordAssistant,
} from "../../conversation/index.js";
import type { RunEnded, TraceEvent } from "../../core/index.js";
import type { Budgets } from "../../policy/index.js";
import { ask } from "./ask.js";
import { begin } from "./begin.js";
import { callsOf, runCalls } from "./calls.js";
import { budgetsOf, conversationOf } from "./options.js";
import { newProgress, type Progress, type Stop } from "./progress.js";
import { takeReply } from "./reply.js";
import { resultOf } from "./result.js";
import { Run, TakenOverError } from "./run.js";
import { unstored } from "./stops.js";
import type { HostRunOptions, RunOptions, RunResult } from "./types.js";

/** What this process keeps for a conversation between calls of `runAgent`. */
interface Session {
  /** The last call, which the next one waits for. */
  last: Promise<unknown>;
  /** Of the latest run. It goes on listening through a hold, so that they include the decision. */
  events: TraceEvent[];
  stopListening: (() => void) | undefined;
}

const sessions = new WeakMap<HostConversation, Session>();

/** Lets a model work with the guard's tools until it answers or a budget ends the run. Throws only for bad configuration. */
export async function runAgent(options: RunOptions): Promise<RunResult> {
  const conversation = conversationOf(options);
  const budgets = budgetsOf(options, conversation.setup.policy.budgets);
  const session = sessions.get(conversation) ?? { last: Promise.resolve(), events: [], stopListening: undefined };
  sessions.set(conversation, session);
  const start = (): Promise<RunResult> => runOnce(conversation, session, options, budgets);
  const result = session.last.then(start, start);
  session.last = result;
  return result;
}

async function loop(run: Run): Promise<Stop> {
  for (;;) {
    const calls = callsOf(run.history.at(-1));
    const stop = calls.length > 0 ? await runCalls(run, calls) : undefined;
    if (stop) return stop;
    const turn = await ask(run);
    const ended = "status" in turn ? turn : await takeReply(run, turn);
    if (ended) return ended;
  }
}

async function runOnce(
  conversation: HostConversation,
  session: Session,
  options: HostRunOptions,
  budgets: Budgets,
): Promise<RunResult> {
  session.stopListening ??= conversation.listen((event) => session.events.push(event));
  const stopTelling = options.onEvent && conversation.listen(options.onEvent);
  const earlierEvents = session.events.length;
  let progress = newProgress(0, undefined);
  let run: Run | undefined;
  let stop: Stop | undefined;
  try {
    await conversation.resume({ signal: options.signal });
    const beginning = await conversation.update((step) => {
      const begun = begin(step, conversation, options.input, budgets);
      if (begun.kind === "refused") step.events.push(endOf(begun.progress, begun.progress.ended as Stop));
      return begun;
    });
    ({ progress } = beginning);
    if (beginning.kind === "started" || beginning.kind === "refused")
      session.events = session.events.slice(earlierEvents);
    if ("history" in beginning) run = new Run(conversation, options, budgets, progress, beginning.history);
    stop = progress.ended ?? (await loop(run as Run));
    if (run && stop.status !== "store_error") await end(run, stop);
  } catch (error) {
    if (![LedgerError, ClockError, DeletedError, TakenOverError].some((kind) => error instanceof kind)) throw error;
    // An end that cannot be stored has not happened, so its answer is not given out.
    stop = unstored((error as Error).message);
  } finally {
    run?.close();
    if (stop?.status === "store_error") conversation.steps.announce(endOf(progress, stop));
    stopTelling?.();
    if (stop?.status !== "held") {
      session.stopListening();
      session.stopListening = undefined;
    }
  }
  const calls = callsOf(run?.history.at(-1));
  const pending = conversation.pending().filter((held) => calls.some(({ callId }) => callId === held.callId));
  return resultOf(conversation, progress, stop.status === "held" ? { ...stop, pending } : stop, session.events);
}

async function end(run: Run, stop: Stop): Promise<void> {
  run.tick();
  if (stop.status !== "held") run.progress.ended = stop;
  run.later((step) => {
    if (stop.answer !== undefined) recordAssistant(step, stop.answer);
    step.events.push(endOf(run.progress, stop));
  });
  await run.save();
}

function endOf({ steps, validationErrors, usage }: Progress, { status, answer, reason, wouldDeny }: Stop): RunEnded {
  return { type: "run_ended", status, answer, reason, wouldDeny, steps, validationErrors, usage };
}
