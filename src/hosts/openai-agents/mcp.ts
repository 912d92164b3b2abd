import { getCurrentSpan, type MCPServer } from "@openai/agents";

/** The whole result of each MCP call, by the span that its tool ran in. The SDK's tools give only the content. */
export const wholeResults = new WeakMap<object, unknown>();

/** The same server, whose tools let the guard see each whole result. `wrap` does this for an agent's `mcpServers`. */
export function withWholeResults(server: MCPServer): MCPServer {
  const note = async (calling: Promise<Awaited<ReturnType<NonNullable<MCPServer["callToolResult"]>>>>) => {
    const span = getCurrentSpan();
    const result = await calling;
    if (span)
      wholeResults.set(span, {
        content: result.content,
        structuredContent: result.structuredContent,
        isError: result.isError,
      });
    return result;
  };
  const callToolResult: NonNullable<MCPServer["callToolResult"]> = (...args) =>
    note(
      server.callToolResult?.(...args) ??
        server
          .callTool(...args)
          .then((content) => ({ content, structuredContent: content.structuredContent, isError: content.isError })),
    );
  const callTool: MCPServer["callTool"] = async (...args) => (await callToolResult(...args)).content;
  return new Proxy(server, {
    get(target, key) {
      if (key === "callTool") return callTool;
      if (key === "callToolResult") return callToolResult;
      const value = Reflect.get(target, key);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}
