import * as forAiSdk from "checkrein/ai-sdk";
import * as forLangChain from "checkrein/langchain";
import * as forAgents from "checkrein/openai-agents";
import { describe, expect, test } from "vitest";
import { aiSdk, langChain, openAiAgents } from "./hosts.fixture.js";
import { keepsItsPromises } from "./promises.fixture.js";

describe.each([aiSdk(), openAiAgents, langChain])("$name", (host) => {
  describe.each([false, true])("streaming: %s", (stream) => keepsItsPromises(host, stream));
});

test("tools passed in place of the options are refused, with the right form", () => {
  for (const { guardTools } of [forAiSdk, forAgents, forLangChain]) {
    for (const given of [[], {}, undefined]) expect(() => guardTools(given)).toThrow("guardTools({ tools, policy })");
  }
});
