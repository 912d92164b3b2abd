export { originsOf } from "./explain.js";
export { GAPS, isTainted, known, noteResult, noteUserText, ORIGIN_SECTIONS, said, TAINTED, taint } from "./known.js";
