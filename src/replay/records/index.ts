export type { Execution, FileState, Fragment } from "./fragment.js";
export { NewerTrace, readRecord, TRACE_FORMAT } from "./read-record.js";
