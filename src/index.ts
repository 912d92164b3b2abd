export type {
  DenialCode,
  EventListener,
  Json,
  JsonObject,
  JsonSchema,
  Message,
  Outcome,
  PendingCall,
  Problem,
  RunStatus,
  ShadowProblem,
  ToolResult,
  TraceEvent,
} from "./core/index.js";
export {
  ConfigError,
  type ConfigProblem,
  defineTool,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Place,
  type Prices,
  redactEvent,
  type Schema,
  type StopReason,
  type TokenUsage,
  type Tool,
  type ToolContext,
  type ToolSpec,
  type Usage,
} from "./core/index.js";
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
export { type Agent, defineAgent, type RunOptions, type RunResult, runAgent } from "./hosts/loop/index.js";
export type { Budgets, Policy } from "./policy/index.js";
export { loadPolicy, parsePolicy } from "./policy/index.js";
