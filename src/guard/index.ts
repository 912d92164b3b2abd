export type { Budgets, Policy } from "../policy/types.js";
export type * from "./host.js";
export type * from "./journal.js";
export type { Charge, Ledger, Reading } from "./ledger.js";
export type * from "./types.js";
