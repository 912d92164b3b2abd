export { ConfigError, type ConfigProblem, type Place } from "./core/errors.js";
export type { EventListener, RunStatus, TraceEvent } from "./core/events.js";
export type { Json, JsonObject, JsonSchema } from "./core/json.js";
export type { Message, ToolResult } from "./core/messages.js";
export {
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Prices,
  type StopReason,
  type TokenUsage,
  type Usage,
} from "./core/model.js";
export type { DenialCode, Outcome, PendingCall, Problem, ShadowProblem } from "./core/outcome.js";
export { redactEvent } from "./core/redact.js";
export { defineTool, type Schema, type Tool, type ToolContext, type ToolSpec } from "./core/tool.js";
export { createGuard } from "./guard/guard.js";
export type { Snapshot } from "./guard/journal.js";
export type { Charge, Ledger, Reading } from "./guard/ledger.js";
export { memoryLedger } from "./guard/memory-ledger.js";
export type {
  AnswerVerdict,
  ApprovalDecision,
  CallOptions,
  Conversation,
  Guard,
  GuardOptions,
  OpenOptions,
  UnknownCall,
  Verdict,
} from "./guard/types.js";
export { type Agent, defineAgent, type RunOptions, type RunResult, runAgent } from "./loop/index.js";
export { loadPolicy, parsePolicy } from "./policy/index.js";
export type { Budgets, Policy } from "./policy/types.js";
