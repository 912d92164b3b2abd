import type { Json } from "../core/index.js";

// These two are public, so they are spelled out: the declarations of @ai-sdk/provider cover one specification each,
// and import type packages that users do not have.

/** A language model of AI SDK provider specification v3 or v4. */
export interface AiSdkModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ readonly stream: unknown }>;
}

/** Settings or metadata, by the name of the provider that they are for. */
export type ProviderOptions = { readonly [provider: string]: { readonly [option: string]: Json | undefined } };
