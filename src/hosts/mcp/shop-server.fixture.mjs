// A server on the official SDK that speaks only the 2026 revision. Each refund that it pays adds a line to a file.
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export function shop(paidFile) {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  const properties = { amount: { type: "number" }, region: { type: "string", "x-mcp-header": "Region" } };
  const inputSchema = fromJsonSchema({ type: "object", properties, required: ["amount"] });
  const requestedSchema = { type: "object", properties: { note: { type: "string" } } };

  // Two rounds of questions, then the payment.
  server.registerTool("refund", { inputSchema }, ({ amount }, { mcpReq }) => {
    const notes = JSON.parse(mcpReq.requestState() ?? "[]");
    if (mcpReq.inputResponses?.why) notes.push(mcpReq.inputResponses.why.content?.note);
    if (notes.length < 2) {
      const why = inputRequired.elicit({ message: `Note ${notes.length + 1}?`, requestedSchema });
      return inputRequired({ inputRequests: { why }, requestState: JSON.stringify(notes) });
    }
    appendFileSync(paidFile, `${amount}\n`);
    return { content: [{ type: "text", text: `Paid ${amount}: ${notes}` }] };
  });
  const outputSchema = fromJsonSchema({ type: "array", items: { type: "number" } });
  server.registerTool("totals", { outputSchema }, () => ({
    content: [{ type: "text", text: "[1,2]" }],
    structuredContent: [1, 2],
  }));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(() => shop(process.argv[2]), { legacy: "reject" });
