import type { Message, RunStatus, ShadowProblem, Usage } from "../../core/index.js";
import { NO_USAGE, type Section } from "../../decide/index.js";

/** How a run stops, or pauses. */
export interface Stop {
  readonly status: RunStatus;
  readonly answer?: string;
  readonly reason?: string;
  readonly wouldDeny?: readonly ShadowProblem[];
}

/** How far a run has come. It is stored with the conversation, so that budgets hold across a pause or a crash. */
export interface Progress {
  /** The user message that it answers. */
  readonly run: number;
  /** Names the call of `runAgent` that took it up last. An earlier one stops at its next step. */
  owner: string;
  steps: number;
  validationErrors: number;
  /** Unusable turns in a row. */
  unusable: number;
  /** Turns that met a rate limit. */
  rateLimited: number;
  blockedAnswers: number;
  activeMs: number;
  usage: Usage;
  /** The allowance of the request that is out. It is charged if no reply is ever stored. */
  reserved?: Usage | undefined;
  /** How many tokens the first `messages` of the history came to for this model, and how many a new byte has cost. */
  known?:
    | {
        readonly model: string;
        readonly messages: number;
        readonly tokens: number;
        readonly perByte?: number | undefined;
      }
    | undefined;
  /** The calls of which the model was last told that they had not ended. */
  waiting: readonly string[];
  ended?: Stop | undefined;
}

export const LOOP: Section<Progress> = "loop";
export const PROGRESS = "progress";
/** What the model has been sent and has replied, numbered from 0. */
export const HISTORY: Section<Message> = "message";

export function newProgress(run: number, last: Progress | undefined): Progress {
  return {
    run,
    owner: "",
    steps: 0,
    validationErrors: 0,
    unusable: 0,
    rateLimited: 0,
    blockedAnswers: 0,
    activeMs: 0,
    usage: NO_USAGE,
    reserved: undefined,
    known: last?.known,
    waiting: last?.waiting ?? [],
    ended: undefined,
  };
}
