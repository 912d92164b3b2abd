export { HttpEndpoint, MCP_PATH, peekCapabilities, serveOverStdio } from "./clients/index.js";
export { conversationIdOf } from "./conversations.js";
export { Gateway } from "./gateway.js";
export type { CommandServer, Endpoint, ServerSpec, UrlServer } from "./protocol/index.js";
export { ALL_CAPABILITIES, GATEWAY_HOST, rounded } from "./protocol/index.js";
export { Upstream } from "./servers/index.js";
