import type { Budgets } from "./types.js";

export const DEFAULT_BUDGETS: Budgets = Object.freeze({
  steps: 12,
  parseRetries: 3,
  repeats: 3,
  retries: 2,
  answerRetries: 2,
  modelRetries: 3,
  calls: 64,
  turns: 20,
  timeMs: 300_000,
  tokens: 200_000,
});

export const DEFAULT_TIMEOUT_MS = 30_000;
export const DEFAULT_ANSWER_LENGTH = 20_000;
export const DEFAULT_APPROVAL_MS = 86_400_000;
