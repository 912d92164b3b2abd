export type { Session } from "./session.js";
export { ToolList } from "./tool-list.js";
export { Upstream } from "./upstream.js";
