import type { ConfigProblem } from "../../core/index.js";

/** Policies name these in `checkrein-ignore` comments, so none is ever renamed. */
export const WARNING_CODES = [
  "broad-tool",
  "unguarded-write",
  "unbounded-argument",
  "doubtful-read",
  "left-out",
  "shadow",
  "always-true",
  "suspect-condition",
  "unsupplied-fact",
  "unread-fact",
  "untyped-fact",
  "unused-name",
  "undeclared-context",
  "nothing-trusted",
  "unfetched-tool",
  "no-name",
  "schema",
  "gateway",
  "no-policy",
  "bad-ignore",
] as const;

export interface Warning extends ConfigProblem {
  readonly code: (typeof WARNING_CODES)[number];
}
