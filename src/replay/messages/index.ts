export { embedded, fromPython, MAX_DEPTH, parseLogged, textOf, unquoted } from "./json.js";
export * from "./parts.js";
export { isMessage, readMessage } from "./read-message.js";
export { endingOf } from "./results.js";
export { readTime, timeOf } from "./time.js";
