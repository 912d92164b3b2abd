export * from "./ledger.js";
export * from "./memory-ledger.js";
export * from "./records.js";
export * from "./steps.js";
