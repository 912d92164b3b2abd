import { describe } from "vitest";
import { aiSdk, langChain, openAiAgents } from "./hosts.fixture.js";
import { keepsItsPromises } from "./promises.fixture.js";

describe.each([aiSdk(), openAiAgents, langChain])("$name", (host) => {
  describe.each([false, true])("streaming: %s", (stream) => keepsItsPromises(host, stream));
});
