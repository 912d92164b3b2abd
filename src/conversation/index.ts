export { isSameName } from "./approvals.js";
export { findCall } from "./authorize.js";
export { deny, setAside } from "./end-call.js";
export {
  createGuard,
  createHostGuard,
  hostConversation,
  hostGuard,
} from "./guard.js";
export type * from "./host.js";
export { recordAssistant, recordUser } from "./messages.js";
export * from "./rehearse.js";
export { unknownCallOf } from "./report.js";
export * from "./review.js";
export { NotSentError } from "./run-tool.js";
export { type Setup, signatureOf } from "./setup.js";
export type { Snapshot } from "./snapshot/index.js";
export { upgradeRecords } from "./snapshot/index.js";
export {
  bounded,
  type Changes,
  ClockError,
  type Commit,
  type CommitResult,
  contradicts,
  DeletedError,
  type GuardInfo,
  type Ledger,
  LedgerError,
  MAX_STORED_RESULT,
  memoryLedger,
  OtherUserError,
  type RecordQuery,
  type Step,
  type StoredRecord,
} from "./steps/index.js";
export type * from "./types.js";
