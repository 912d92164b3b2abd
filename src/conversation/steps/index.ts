export * from "./ledger.js";
export * from "./memory-ledger.js";
export * from "./records.js";
export * from "./step.js";
export * from "./steps.js";
export { bounded, MAX_STORED_RESULT } from "./trace.js";
