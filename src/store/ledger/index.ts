export { type ChainBreak, checkChain, type EventRow, eventsOf, nextHash } from "./chain.js";
export {
  type Addition,
  type ConversationRow,
  isDenial,
  lockConversations,
  pauseKey,
  Rows,
  recordRow,
} from "./changes.js";
export { type CounterRow, Counters } from "./counters.js";
export { erase } from "./erase.js";
export { type LedgerDatabase, ledgersOn } from "./ledger.js";
export { endOverdueWrites } from "./overdue.js";
export * from "./tallies.js";
