export { HttpEndpoint, MCP_PATH } from "./http.js";
export { peekCapabilities, serveOverStdio } from "./stdio.js";
