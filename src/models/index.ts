export type { AiSdkModel, ProviderOptions } from "./ai-sdk-types.js";
export { type AiSdkOptions, fromAiSdk } from "./from-ai-sdk.js";
export { jsonProtocol } from "./json-protocol.js";
