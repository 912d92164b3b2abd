export { originsOf } from "./explain.js";
export { isTainted, known, noteResult, noteUserText, ORIGIN_SECTIONS, said, taint } from "./known.js";
