export { GATEWAY_HOST } from "../../hosts/mcp/index.js";
export { type LiveTool, liveTools } from "./live-tools.js";
export { type McpOptions, runGateway } from "./run.js";
