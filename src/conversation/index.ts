export { findCall } from "./authorize.js";
export { setAside } from "./end-call.js";
export {
  checkConversationId,
  createGuard,
  createHostGuard,
  hostConversation,
  hostGuard,
  OtherUserError,
} from "./guard.js";
export type * from "./host.js";
export * from "./ledger.js";
export { memoryLedger } from "./memory-ledger.js";
export { recordAssistant, recordUser } from "./messages.js";
export * from "./rehearse.js";
export * from "./review.js";
export { NotSentError } from "./run-tool.js";
export { type Setup, signatureOf } from "./setup.js";
export type { Snapshot } from "./snapshot.js";
export { DeletedError, LedgerError, MAX_STORED_RESULT, type Step } from "./steps.js";
export type * from "./types.js";
export { upgradeRecords } from "./upgrade.js";
