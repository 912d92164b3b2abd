export { parseArguments } from "./parse.js";
export { type PreparedTool, prepareTool } from "./prepare.js";
