import { describe } from "vitest";
import { hasPeer } from "../../../test/peers.js";
import { keepsItsPromises } from "../adapter/promises.fixture.js";

const { mastra } = hasPeer("@mastra/core", { node: 22 }) ? await import("./mastra.fixture.js") : {};

describe.runIf(mastra)("Mastra", () => {
  describe.each([false, true])("streaming: %s", (stream) => keepsItsPromises(mastra, stream));
});
