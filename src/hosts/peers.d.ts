// What the source uses of the peers that are too large to install with it. The tests run against the real ones.

declare module "@anthropic-ai/claude-agent-sdk" {
  export function createSdkMcpServer(options: { name: string; tools: object[]; alwaysLoad: boolean }): object;
}

declare module "@mastra/core/llm" {
  export function resolveModelConfig(model: unknown, requestContext: unknown, mastra: unknown): Promise<object>;
}

declare module "@mastra/core/tools" {
  export function createTool(options: object): object;
  export function isValidationError(value: unknown): value is { message: string };
  export function isVercelTool(tool: object): boolean;
}
