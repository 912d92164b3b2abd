export { withBoundPatterns } from "./library-patterns.js";
export { expand, fixedParts, type Node, possibleParts } from "./node.js";
export { parseArguments } from "./parse.js";
export { type CheckedArgs, type PreparedTool, prepareTool } from "./prepare.js";
export { loadSchema } from "./read/index.js";
