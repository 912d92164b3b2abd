export { bindPolicy, checkPolicy } from "./bind/index.js";
export { DEFAULT_BUDGETS } from "./defaults.js";
export { parseDuration } from "./duration.js";
export { EvaluationError } from "./evaluation-error.js";
export { factKey } from "./fact-key.js";
export { loadPolicy, parsePolicy, readPolicyFile } from "./load.js";
export type * from "./types.js";
