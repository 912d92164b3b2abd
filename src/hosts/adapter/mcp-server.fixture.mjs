// An MCP server whose one look-up answers in whichever form its id names.
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const text = (value) => [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }];
const RESULTS = {
  text: { content: text({ id: "text", card: "4111 1111 1111 1111" }) },
  structured: { content: text("Found it."), structuredContent: { id: "structured" } },
  python: { content: text({ id: "python" }), structuredContent: { result: '{"id":"python"}' } },
  failed: { content: text({ id: "failed" }), isError: true },
};
const inputSchema = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };

const server = new Server({ name: "shop", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({
  tools: ["get_order", "refund"].map((name) => ({ name, inputSchema })),
}));
server.setRequestHandler("tools/call", ({ params: { name, arguments: args } }) =>
  name === "get_order" ? RESULTS[args.id] : { content: text(`Refund of ${args.id}`), isError: args.id === "python" },
);
await server.connect(new StdioServerTransport());
