import type { RunStatus, ShadowProblem, Usage } from "../../core/index.js";

/** How a run stops, or pauses. */
export interface Stop {
  readonly status: RunStatus;
  readonly answer?: string;
  readonly reason?: string;
  readonly wouldDeny?: readonly ShadowProblem[];
}

/** How far a run has come. It is part of the conversation's snapshot, so that budgets hold across a pause or a crash. */
export interface Progress {
  /** The user message that it answers. */
  readonly run: number;
  steps: number;
  validationErrors: number;
  /** Unusable turns in a row. */
  unusable: number;
  /** Turns that met a rate limit. */
  rateLimited: number;
  blockedAnswers: number;
  activeMs: number;
  usage: Usage;
  /** The worst case of the request that is out. It is charged if no reply is ever stored. */
  reserved?: Usage | undefined;
  /** How many tokens the first `messages` of the history came to, for this model. */
  known?: { readonly model: string; readonly messages: number; readonly tokens: number } | undefined;
  ended?: Stop | undefined;
}

export const NO_USAGE: Usage = Object.freeze({
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  totalTokens: 0,
  estimated: false,
});

export function newProgress(run: number, known: Progress["known"]): Progress {
  return {
    run,
    steps: 0,
    validationErrors: 0,
    unusable: 0,
    rateLimited: 0,
    blockedAnswers: 0,
    activeMs: 0,
    usage: NO_USAGE,
    reserved: undefined,
    known,
    ended: undefined,
  };
}
