export type { Execution, FileState, Fragment } from "./fragment.js";
export { NewerTrace, readRecord } from "./read-record.js";
