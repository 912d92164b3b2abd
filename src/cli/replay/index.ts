export { progressBar } from "./progress.js";
export { findLogs, identity } from "./sources.js";
export { terminalReport } from "./table.js";
