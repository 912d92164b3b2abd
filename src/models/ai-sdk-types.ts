import type { Json, JsonObject, JsonSchema } from "../core/index.js";

/** A language model of AI SDK provider specification v3 or v4. It is spelled out so that neither need be installed. */
export interface AiSdkModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ readonly stream: unknown }>;
}

/** Settings or metadata, by the name of the provider that they are for. */
export type ProviderOptions = { readonly [provider: string]: { readonly [option: string]: Json | undefined } };

/** The types below are the part that v3 and v4 have in common and that checkrein uses. */
export interface CallOptions {
  readonly prompt: readonly PromptMessage[];
  readonly tools: readonly PromptTool[] | undefined;
  readonly maxOutputTokens: number;
  readonly temperature: number | undefined;
  readonly topP: number | undefined;
  readonly seed: number | undefined;
  readonly headers: Readonly<Record<string, string>> | undefined;
  readonly providerOptions: ProviderOptions;
  readonly includeRawChunks: true;
  readonly abortSignal: AbortSignal;
}

export interface PromptTool {
  readonly type: "function";
  readonly name: string;
  readonly description?: string;
  readonly inputSchema: JsonSchema;
  readonly strict?: boolean;
}

export type PromptMessage =
  | { readonly role: "system"; readonly content: string }
  | {
      readonly role: "user" | "assistant" | "tool";
      readonly content: readonly PromptPart[];
      readonly providerOptions?: ProviderOptions | undefined;
    };

export type PromptPart = { readonly providerOptions?: ProviderOptions | undefined } & (
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "tool-call"; readonly toolCallId: string; readonly toolName: string; readonly input: JsonObject }
  | {
      readonly type: "tool-result";
      readonly toolCallId: string;
      readonly toolName: string;
      readonly output: { readonly type: "text" | "error-text"; readonly value: string };
    }
);

export interface StreamResult {
  readonly stream: ReadableStream<StreamPart>;
  readonly response?: { readonly headers?: Readonly<Record<string, string>> };
}

export type StreamPart =
  | BlockPart
  | ToolCallPart
  | FinishPart
  | { readonly type: "tool-input-start"; readonly id: string; toolName: string; providerExecuted?: boolean }
  | { readonly type: "tool-input-delta"; readonly id: string; readonly delta: string }
  | { readonly type: "raw"; readonly rawValue: unknown }
  | { readonly type: "error"; readonly error: unknown };

export interface BlockPart {
  readonly type: `${"text" | "reasoning"}-${"start" | "delta" | "end"}`;
  readonly id: string;
  readonly delta?: string;
  readonly providerMetadata?: ProviderOptions;
}

export interface ToolCallPart {
  readonly type: "tool-call";
  readonly toolCallId: string;
  readonly toolName: string;
  readonly input: string;
  readonly providerExecuted?: boolean;
  readonly providerMetadata?: ProviderOptions;
}

export interface FinishPart {
  readonly type: "finish";
  readonly finishReason: { readonly unified: string; readonly raw?: string | undefined };
  readonly usage?: {
    readonly inputTokens?: { readonly total?: number; readonly cacheRead?: number; readonly cacheWrite?: number };
    readonly outputTokens?: { readonly total?: number };
    readonly raw?: { readonly total_tokens?: unknown };
  };
}

/** What `fromAiSdk` keeps in a part's `provider`. Snapshots hold it, so its keys are only ever added to. */
export type Kept = {
  /** The provider that sent the part. No other is given its fields. */
  readonly from: string;
  readonly options?: ProviderOptions;
  /** Fields of a Chat Completions message as a whole. */
  readonly message?: JsonObject;
};
