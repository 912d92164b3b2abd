export { type LogSource, type ReadOptions, readLogs } from "./read-logs.js";
export type { BrokenRecord, LogEntry, Note, Place, RecordedCall, Recording, Step } from "./recording.js";
export { MAX_RECORD_MB } from "./split.js";
