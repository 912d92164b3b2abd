export type { Budgets, Policy } from "../policy/index.js";
export { hostConversation, type OpenConversation } from "./conversation.js";
export { createHostGuard, hostGuard } from "./guard.js";
export type * from "./host.js";
export type * from "./journal.js";
export type { Charge, Ledger, Reading } from "./ledger.js";
export { memoryLedger } from "./memory-ledger.js";
export type { Settled } from "./state.js";
export type * from "./types.js";
