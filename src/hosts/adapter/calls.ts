import { type Execute, type HostCallOptions, type HostConversation, setAside } from "../../conversation/index.js";
import type { Outcome, ToolContext } from "../../core/index.js";
import { type CheckedCall, checkCall, type Denial, HELD, propose, STORE_ERROR } from "../../decide/index.js";
import { startTool } from "./current-call.js";
import {
  changeCall,
  hasRun,
  PROPOSED,
  type ProposedCall,
  type Standing,
  standingOf,
  TOOLS_OWN_QUESTION,
} from "./records.js";

/** Runs a framework's tool on checked arguments, and gives what the policy is to read. */
export type RunTool = (name: string, args: unknown, context: ToolContext, callId: string) => unknown;

/** What the tools of one `wrap` share. */
export interface Calling {
  readonly conversation: HostConversation;
  readonly runTool: RunTool;
  readonly approver: string | undefined;
  /** The model's latest reply, if it came through this `wrap`. */
  readonly reply?: string | undefined;
  pause?(): void;
}

/** A person's answer, as it came through the framework. */
export interface Answer {
  readonly approve: boolean;
  readonly reason?: string | undefined;
  /** In place of the model's. */
  readonly args?: unknown;
}

/** A call that the framework has brought to its tool. */
export interface Reached {
  readonly id: string;
  readonly name: string;
  /** As the framework has them. They are only traced, for a call that the model never made. */
  readonly args: unknown;
  readonly signal?: AbortSignal | undefined;
  readonly answer?: Answer | undefined;
  /** Runs this very call, with what the framework gives a tool. */
  run(args: unknown, context: ToolContext): unknown;
}

/** What the framework and the model get for a call: its result, redacted, with a note to put before it, or an error. */
export type Told = { readonly value: unknown; readonly note?: string | undefined } | { readonly error: string };

const UNSEEN = "The guard did not see the model make this call.";
const NEVER_HELD = "This call was not waiting for approval.";
const NOT_APPROVED = "The call was not approved.";
const HELD_LATE = "Nobody could be asked at this point. Make it again, on its own, to ask.";

export function executeWith(runTool: RunTool, reached?: Reached): Execute {
  return (checked, context, { tool, callId }) =>
    startTool(checked, context, (args) =>
      tool === reached?.name ? reached.run(args, context) : runTool(tool, args, context, callId),
    );
}

/** Holds arguments to their tool's schema, and decides nothing. */
export function checkShape({ setup }: HostConversation, name: string, args: unknown): Promise<CheckedCall | Denial> {
  return checkCall(setup.offered, propose(name, args, setup.argumentLimits));
}

export async function findProposed(
  conversation: HostConversation,
  id: string,
): Promise<{ call: ProposedCall | undefined; standing: Standing }> {
  return conversation.update(({ state }) => ({ call: state.get(PROPOSED, id), standing: standingOf(state, id) }));
}

/** Answers a framework's `needsApproval`: yes if the guard holds the call, or if the tool itself asks. */
export async function needsApproval(
  calling: Calling,
  id: string,
  toolAsks: (call: ProposedCall) => unknown,
): Promise<boolean> {
  const { conversation } = calling;
  const { call, standing } = await findProposed(conversation, id);
  if (call?.asked) return true;
  if (!call || standing) return false;
  const held = conversation.setup.policy.holds
    ? await conversation.holdIfAsked(call.name, call.text, optionsFor(calling, id, call))
    : undefined;
  if (held && held.status !== "held") return false;
  if (!held && !(await toolAsks(call))) return false;
  const asked = held?.approvalId ?? TOOLS_OWN_QUESTION;
  await changeCall(conversation, id, { asked, waited: true });
  calling.pause?.();
  return true;
}

/** Takes a call as far as it can go. It runs once, however often and in whichever process its tool is reached. */
export async function runCall(calling: Calling, reached: Reached): Promise<Outcome> {
  const { conversation } = calling;
  const { id, name, args, signal } = reached;
  try {
    const { call, standing } = await findProposed(conversation, id);
    if (!call || (call.name !== name && standing?.status !== "denied"))
      return await conversation.setAside(name, args, UNSEEN, { id });
    conversation.retriedRun ??= call.retriedRun;
    const options = { ...optionsFor(calling, id, call), signal, execute: executeWith(calling.runTool, reached) };
    const outcome = await advance(calling, call, standing, reached.answer, options);
    const waited = isWaiting(conversation, outcome) || outcome.changedArgs !== undefined;
    if (waited !== Boolean(call.waited)) {
      // The outcome stands even if this note is lost.
      await changeCall(conversation, id, { waited }).catch(() => {});
    }
    return withWayToAsk(outcome, id, call);
  } catch {
    return { status: "denied", callId: id, code: "store_error", problems: STORE_ERROR.problems };
  }
}

async function advance(
  calling: Calling,
  call: ProposedCall,
  standing: Standing,
  answer: Answer | undefined,
  options: HostCallOptions,
): Promise<Outcome> {
  const { conversation } = calling;
  const { signal, execute } = options;
  if (standing === undefined && call.asked && !answer?.approve)
    return conversation.setAside(call.name, call.text, NOT_APPROVED, options);
  if (standing?.status === "held") {
    const { approvalId } = standing;
    // An answer counts only for the question that was put, or a repeated request would answer the next one unseen.
    if (answer && call.asked === approvalId) {
      const decision = { ...decisionOf(calling, answer), signal, execute };
      const outcome = (await conversation.resolve(approvalId, decision)) as Outcome;
      if (outcome.status !== "denied" || outcome.code !== "approval_unknown") return outcome;
    } else await conversation.resume({ only: approvalId, signal, execute });
  }
  return conversation.call(call.name, call.text, { ...options, id: standing?.callId ?? options.id });
}

/** The framework has turned a call down itself, and will never bring it to its tool. */
export async function reject(calling: Calling, id: string, reason: string | undefined): Promise<void> {
  const { conversation } = calling;
  const { call, standing } = await findProposed(conversation, id);
  if (standing?.status === "held" && standing.approvalId === call?.asked)
    await conversation.resolve(standing.approvalId, decisionOf(calling, { approve: false, reason }));
  else if (call?.reply !== undefined && !standing) {
    const message = reason ? `The call was turned down: ${reason}` : NOT_APPROVED;
    await conversation.setAside(call.name, call.text, message, optionsFor(calling, id, call));
  }
  // The no came too late, so the history is wrong to say that the call did not run.
  if (hasRun(standing) && !call?.waited) await changeCall(conversation, id, { waited: true });
}

/** Denies a call that comes with an answer although nobody was asked about it. */
export function refuseUnasked(conversation: HostConversation, id: string): Promise<void> {
  return conversation.update((step) => {
    const call = step.state.get(PROPOSED, id);
    if (call && !call.asked && !standingOf(step.state, id))
      setAside(step, { callId: id, tool: call.name, arguments: call.text }, NEVER_HELD);
  });
}

function decisionOf({ conversation, approver }: Calling, answer: Answer): Answer & { by: string; byUser: boolean } {
  const { user } = conversation.context;
  const by = approver ?? (typeof user === "string" && user.trim() ? user : "user");
  return { ...answer, by, byUser: approver === undefined };
}

function optionsFor({ conversation, runTool, reply }: Calling, id: string, call: ProposedCall): HostCallOptions {
  const { repeats } = conversation.setup.policy.budgets;
  return {
    id: call.attempt ?? id,
    once: true,
    // A call that paused may be in a snapshot, and two copies of that could otherwise each run it.
    claim: !conversation.steps.isStored && (call.asked === TOOLS_OWN_QUESTION || call.reply !== reply),
    reply: call.reply,
    maxRepeats: Number.isFinite(repeats) ? repeats : undefined,
    execute: executeWith(runTool),
  };
}

/** A call may be held when the framework can no longer ask. The same call again joins it, and is asked about. */
export function withWayToAsk(outcome: Outcome, id: string, call: ProposedCall | undefined): Outcome {
  const isUnasked = outcome.status === "held" && outcome.callId === id && outcome.approvalId !== call?.asked;
  return isUnasked ? { ...outcome, problems: [...outcome.problems, { message: HELD_LATE }] } : outcome;
}

/** A denial may leave its call held, as that of an approval by the wrong person does. */
function isWaiting({ steps }: HostConversation, outcome: Outcome): boolean {
  const held = [...steps.records.values.all(HELD).values()];
  return outcome.status === "held" || held.some(({ callId }) => callId === outcome.callId);
}

export function toldOf(conversation: HostConversation, outcome: Outcome): Told {
  const hasResult = outcome.status === "ok" || (outcome.status === "failed" && "result" in outcome);
  if (!hasResult) return { error: conversation.describe(outcome) };
  const { from } = conversation.setup.policy.answer;
  const isAnswer = outcome.status === "ok" && outcome.answer !== undefined && from?.arg === undefined;
  const value = isAnswer && typeof outcome.result === "string" ? outcome.answer : outcome.result;
  if (outcome.changedArgs === undefined) return { value };
  return { value, note: conversation.describe({ ...outcome, result: "" }) };
}

/** Whether the policy may withhold or change this tool's result, so that no part of it may be shown before it is judged. */
export function judgesResult({ setup }: HostConversation, name: string): boolean {
  const result = setup.tools.get(name)?.policy.result;
  return !result || result.rules.length > 0 || result.redact !== undefined || setup.policy.answer.from?.tool === name;
}
