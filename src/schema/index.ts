export { parseArguments } from "./parse.js";
export { type CheckedArgs, type PreparedTool, prepareTool } from "./prepare.js";
export { loadSchema } from "./read/index.js";
