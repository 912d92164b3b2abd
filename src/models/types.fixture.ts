// Compiled by a test, never run.
import { anthropic } from "@ai-sdk/anthropic";
import { anthropic as anthropic4 } from "@ai-sdk/anthropic-v4";
import { openai } from "@ai-sdk/openai";
import { openai as openai4 } from "@ai-sdk/openai-v4";
import { fromAiSdk } from "./index.js";

fromAiSdk(anthropic("m"), { providerOptions: { anthropic: { thinking: { type: "adaptive" } } } });
fromAiSdk(anthropic4("m"), { prices: { input: 3, output: 15 } });
fromAiSdk(openai.chat("m"));
fromAiSdk(openai4.responses("m"));
// @ts-expect-error An embedding model does not write replies.
fromAiSdk(openai.embedding("m"));
// @ts-expect-error A name is not a model.
fromAiSdk("openai/m");
