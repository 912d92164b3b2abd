import type { Tool } from "../../core/index.js";
import type { AdapterConversation } from "../adapter/index.js";

/** What the SDK's `tool()` gives. */
export interface SdkTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: object;
  readonly annotations?: object | undefined;
  readonly _meta?: object | undefined;
  handler(args: never, extra: unknown): unknown;
}

/** A tool with a `handler` or an `execute` is run by the guard. One with neither is run by Claude Code, under that name. */
export type ClaudeTool = SdkTool | Tool;

export interface UserMessage {
  readonly message: { readonly content: string | readonly object[] };
  readonly uuid?: string | undefined;
}

/** What `query()` takes. */
export interface QueryParameters {
  readonly prompt: string | AsyncIterable<UserMessage>;
  readonly options?: object | undefined;
}

export interface ClaudeWrapOptions {
  /** Of a text prompt. One id is recorded once, so a retry is the same run. A streamed message has its `uuid`. */
  readonly id?: string | undefined;
  /** Names the MCP server that offers the guard's own tools, as `mcp__<server>__<tool>`. The default is `app`. */
  readonly server?: string | undefined;
}

export interface ClaudeConversation extends AdapterConversation {
  /** The parameters of one `query()`, with the guard's hooks and its own tools added. */
  wrap<Parameters extends QueryParameters>(parameters: Parameters, options?: ClaudeWrapOptions): Parameters;
}
